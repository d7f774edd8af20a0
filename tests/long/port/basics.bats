#!/usr/bin/env bats
# What tests/long/ports.bats runs on each platform. It requires only libweft.so and a C compiler.

load ../../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "calls of every family bring the right data and are counted once" {
    run -0 --separate-stderr measure 2 "$(mpi_program families.c)"
    report_holds ".complete and (.ranks[0].calls | map_values(.count)) == $output"
}

@test "slack is measured, at the program's own call site" {
    run -0 --separate-stderr measure 2 "$(mpi_program skewed.c)" allreduce 4 100000
    report_holds ".ranks[1] | .slack_s > 0.9 * ${output}[1] and .measured_slack_s > 0"
    report_holds '.ranks[1].sites[0].module | contains("/skewed")'
}

@test "a waiting rank sleeps" {
    run -0 measure 2 WEFT_SLACK=sleep "$(mpi_program skewed.c)" allreduce 4 100000
    report_holds '.complete and .agreement != "none" and .ranks[1].sleep.slept_s > 0'
}

@test "calls from several threads at once are counted exactly" {
    run -0 measure 2 "$(mpi_program awkward.c)" threads 1000
    report_holds 'all(.ranks[]; .calls.MPI_Send.count == 3000 and .calls.MPI_Allreduce.count == 30)'
}

@test "a rank without Weft is noticed, and MPI_Abort leaves a report" {
    program=$(mpi_program awkward.c)
    run -0 measure 1 "$program" plain : -n 1 env -u GUEST_PRELOAD "$program" plain
    report_holds '.agreement == "none" and .finished == 1'
    run -42 measure 2 "$program" abort
    report_holds 'any(.ranks[]; .ended == "abort")'
}
