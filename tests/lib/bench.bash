# shellcheck shell=bash
# For benchmarks of two bound ranks. Loads the MPI tests' helpers without Bats, and changes to a
# temporary directory.

bats_require_minimum_version() { :; }
# shellcheck source=mpi.bash
. "$(dirname "${BASH_SOURCE[0]}")/mpi.bash"
# shellcheck source=workloads.bash
. "$(dirname "${BASH_SOURCE[0]}")/workloads.bash"

export OMPI_MCA_hwloc_base_binding_policy=core OMPI_MCA_rmaps_base_oversubscribe=0 OMP_NUM_THREADS=1
scratch=$(mktemp -d)
export TMPDIR=$scratch HYDRA_BINDING=core I_MPI_PIN=on
export PRTE_MCA_rmaps_default_mapping_policy=core PRTE_MCA_hwloc_default_binding_policy=core
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
