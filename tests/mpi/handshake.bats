#!/usr/bin/env bats
# All ranks reach the same verdict on whether all of them run Weft. tests/slurm/interposer.bats has
# the cases on several nodes.
# shellcheck disable=SC2034 # tests/lib/mpi.bash reads $mpi

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    awkward=$(mpi_program awkward.c)
}

@test "ranks whose MPI commits nothing to PMIx agree with a rank whose MPI does" {
    cc -shared -fPIC -o hide.so "$top_dir/tests/programs/hide_commit.c"
    run -0 measure 1 "$awkward" plain 3 : -n 2 env LD_PRELOAD="$PWD/hide.so:$libweft" "$awkward" plain 3
    report_holds '.complete and .agreement == "pmix"'
}

@test "a rank that comes late to an MPI_Init that does not synchronise hangs nobody" {
    export OMPI_MCA_pmix_base_collect_data=0 OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_async_mpi_init=1
    # shellcheck disable=SC2016 # the ranks' shells expand these
    run -0 measure 3 sh -c '[ "$PMIX_RANK" != 1 ] || sleep 0.5; exec "$@"' sh "$awkward" plain 3
    report_holds '.complete and [.ranks[].calls.MPI_Allreduce.count] == [3, 3, 3]'
}

@test "WEFT_ALL_RANKS is checked wherever it can be" {
    export WEFT_ALL_RANKS=1
    for mpi in openmpi mpich; do
        program=$(mpi_program awkward.c)
        run -0 measure 1 "$program" plain : -n 1 "$program" plain
        report_holds '.agreement == "none" and .finished == 1'
    done
}

@test "Hydra's store connects the ranks of two proxies" {
    mpi=mpich
    run -0 launch 3 -launcher fork -hosts 127.0.0.1,127.0.0.2 \
        env LD_PRELOAD="$libweft" WEFT_REPORT=report.json "$(mpi_program skewed.c)" allreduce 3 20000
    report_holds '.complete and .agreement == "pmi" and any(.ranks[]; .measured_slack_s > 0)'
}
