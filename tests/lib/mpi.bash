# shellcheck shell=bash
# For tests that run MPI programs without Slurm. $mpi says which MPI: Debian's openmpi (the
# default) or mpich, a name that contrib/fetch-mpi knows, or a prefix that has bin/mpicc and
# bin/mpiexec.

# shellcheck source=common.bash
. "$(dirname "${BASH_SOURCE[0]}")/common.bash"

libweft=$stage_dir/lib/libweft.so
mpi=${mpi:-openmpi}

# Open MPI: allow root and more ranks than cores, skip the search for a fabric, and stay on loopback.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=^ucx
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_odls_base_sigkill_timeout=1
export UCX_TLS=self,sm UCX_LOG_LEVEL=error
export HWLOC_COMPONENTS=-gl,-opencl,-pci,-linuxio HWLOC_PLUGINS_PATH=/nonexistent

# The MPIs of contrib/fetch-mpi: use the system's compilers, and stay on this machine.
export OMPI_CC=gcc OMPI_CXX=g++ OMPI_FC=gfortran MPICH_CC=gcc MPICH_CXX=g++ MPICH_FC=gfortran
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none
export FI_PROVIDER=tcp I_MPI_ROOT=$cache_dir/mpi/intel I_MPI_FABRICS=shm I_MPI_HYDRA_BOOTSTRAP=fork
export I_MPI_PIN=off

# shellcheck disable=SC2034 # for the tests
fetched_mpis=(openmpi4 openmpi5 mpich43 mpich5 mvapich intel)

# mpi_tool NAME: prints the command of $mpi for mpicc, mpiexec and the like.
mpi_tool() {
    case $mpi in
    openmpi | mpich) echo "$1.$mpi" ;;
    /*) echo "$mpi/bin/$1" ;;
    *) echo "$cache_dir/mpi/$mpi/bin/$1" ;;
    esac
}

# use_mpi NAME: sets $mpi, and skips the test or fails it, as `needs` does, if that MPI is missing.
use_mpi() {
    mpi=$1
    needs "$(mpi_tool mpiexec)"
}

# mpi_program FILE [FLAG...]: compiles tests/programs/FILE for $mpi, once in a run of Bats, and
# prints the program's path.
mpi_program() {
    local source=$top_dir/tests/programs/$1 compiler=mpicc directory program flags=()
    [[ $1 != *.cc ]] || compiler=mpicxx
    [[ $1 != *.[fF]90 ]] || compiler=mpif90
    [[ $mpi == @(openmpi|mpich|/*) ]] || flags=("-Wl,--no-as-needed,-rpath,$cache_dir/mpi/$mpi/lib")
    directory=${BATS_SUITE_TMPDIR:-$PWD}/$(cksum <<<"$mpi ${*:2}" | cut -d' ' -f1)
    program=$directory/${1%.*}
    mkdir -p "$directory"
    [[ -x $program ]] || (cd "$directory" &&
        "$(mpi_tool "$compiler")" -O1 -g -D_GNU_SOURCE -I"$top_dir" -o "$program" "$source" \
            "${flags[@]}" "${@:2}" >&2) || return
    echo "$program"
}

# launch RANKS COMMAND...: without Weft.
launch() {
    local mpiexec=("$(mpi_tool mpiexec)")
    # Newer versions of Hydra look up this machine's name, which the namespace cannot resolve.
    [[ $mpi != @(mpich?*|mvapich) ]] || mpiexec+=(-hosts 127.0.0.1)
    [[ $mpi != intel ]] || mpiexec=(env "PATH=$(mpi_tool ''):$PATH" "${mpiexec[@]}")
    timeout -k 5 "${launch_limit_s:-120}" "${isolated[@]}" "${mpiexec[@]}" -n "$@" </dev/null
}

# measure RANKS [VARIABLE=VALUE...] COMMAND...: with Weft, which writes report.json here.
measure() {
    launch "$1" env LD_PRELOAD="$libweft" WEFT_REPORT=report.json "${@:2}"
}

# report_holds FILTER [FILE]: the jq filter is true of the report.
report_holds() {
    json_holds "$(cat "${2:-report.json}")" "$1"
}
