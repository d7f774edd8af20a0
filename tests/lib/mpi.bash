# shellcheck shell=bash
# For tests that run MPI programs without Slurm. $mpi says which MPI: openmpi (the default), mpich,
# or a prefix that has bin/mpicc and bin/mpiexec.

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

# mpi_tool NAME: prints the command of $mpi for mpicc, mpiexec and the like.
mpi_tool() {
    if [[ $mpi == /* ]]; then echo "$mpi/bin/$1"; else echo "$1.$mpi"; fi
}

# mpi_program FILE [FLAG...]: compiles tests/programs/FILE for $mpi, once in a run of Bats, and
# prints the program's path.
mpi_program() {
    local source=$top_dir/tests/programs/$1 compiler=mpicc directory program
    [[ $1 != *.cc ]] || compiler=mpicxx
    [[ $1 != *.[fF]90 ]] || compiler=mpif90
    directory=${BATS_SUITE_TMPDIR:-$PWD}/$(cksum <<<"$mpi ${*:2}" | cut -d' ' -f1)
    program=$directory/${1%.*}
    mkdir -p "$directory"
    [[ -x $program ]] || (cd "$directory" &&
        "$(mpi_tool "$compiler")" -O1 -g -D_GNU_SOURCE -I"$top_dir" -o "$program" "$source" "${@:2}" >&2) || return
    echo "$program"
}

# launch RANKS COMMAND...: without Weft.
launch() {
    timeout -k 5 "${launch_limit_s:-120}" "${isolated[@]}" "$(mpi_tool mpiexec)" -n "$@" </dev/null
}

# measure RANKS [VARIABLE=VALUE...] COMMAND...: with Weft, which writes report.json here.
measure() {
    launch "$1" env LD_PRELOAD="$libweft" WEFT_REPORT=report.json "${@:2}"
}

# report_holds FILTER [FILE]: the jq filter is true of the report.
report_holds() {
    json_holds "$(cat "${2:-report.json}")" "$1"
}
