#!/usr/bin/env bats
# --slack=elastic on two ranks with a core each, as most job scripts configure them.

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    needs clang
    (($(nproc) > 1)) || skip "this machine has one CPU"
    unset "${!OMP_@}"
    export WEFT_SLACK=elastic OMP_NUM_THREADS=1 OMPI_MCA_hwloc_base_binding_policy=hwthread
}

# declines REASON ARGUMENT...: no team is widened, and the user is told.
declines() {
    run -0 --separate-stderr measure 2 "${@:2}"
    contains "$output" 'long 1, short 1, clause 1'
    contains "$stderr" 'a rank could not borrow cores'
    report_holds ".ranks[0].lending.not_borrowing.reason == \"$1\""
}

@test "only long regions of the late rank are widened, within the bound and never against a clause" {
    for program in "$(mpi_program elastic.c -fopenmp)" "$(OMPI_CC=clang mpi_program elastic.c -fopenmp=libomp)"; do
        run -0 measure 2 "$program" plain
        equal "$output" 'bound 2, long 2, short 1, clause 1'
        report_holds '.ranks[0].lending | .widened and .borrowed_s > 0 and .not_borrowing == null'
    done
}

@test "a program that may rely on its team is left as it is" {
    program=$(mpi_program elastic.c -fopenmp)
    declines fixed-teams OMP_DYNAMIC=false "$program" plain
    declines early "$program" early
    declines explicit "$program" sets
    declines thread-data "$(mpi_program elastic.c -fopenmp -DTHREAD_DATA)" plain
}

@test "lend says before the program's own output that OMP_NUM_THREADS stops it" {
    # shellcheck disable=SC2016 # for the rank's shell
    run -0 measure 2 WEFT_SLACK=lend sh -c 'exec "$0" plain 2>&1' "$(mpi_program elastic.c -fopenmp)"
    contains "${lines[0]}" 'use --slack=elastic'
    equal "${#lines[@]}" 2
}
