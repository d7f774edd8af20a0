# shellcheck shell=bash
# The MPIs and networks on which sleeping and lending are tried. Load tests/lib/mpi.bash first.

# shellcheck disable=SC2034 # for the tests
transports=(openmpi openmpi/ucx openmpi4 openmpi5 openmpi5/ucx mpich mpich43/ofi mpich5/ucx
    mpich5/ofi mvapich/ucx intel intel/ofi)

# use_transport MPI[/NETWORK]: sets $mpi, and the array `network` to the variables that choose it.
use_transport() {
    mpi=${1%/*}
    case $1 in
    openmpi*/ucx) network=(OMPI_MCA_pml=ucx OMPI_MCA_opal_common_ucx_{tls,devices}"=any") ;;
    intel/ofi) network=(I_MPI_FABRICS=shm:ofi) ;;
    */*) network=("MPIR_CVAR_CH4_NETMOD=${1#*/}") ;;
    *) network=() ;;
    esac
}
