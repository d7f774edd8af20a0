#!/usr/bin/env bats
# What the interposer makes of programs whose imbalance is known.

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "the rank that waits at a collective is told from the one that it waits for" {
    for mpi in openmpi mpich; do
        run -0 measure 2 "$(mpi_program skewed.c)" allreduce 4 100000
        report_holds '.format == 1 and .complete and [.ranks[].rank] == [0, 1]'
        report_holds 'all(.ranks[]; .calls.MPI_Allreduce.count == 4)'
        report_holds '.ranks[1].measured_slack_s > .ranks[0].slack_s'
        run -0 weft report report.json
        contains "$output" MPI_Allreduce
    done
}
