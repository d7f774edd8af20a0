#!/usr/bin/env bats
# Tests of the interposer that wait for its timeouts, or rebuild it.
# shellcheck disable=SC2034 # tests/lib/mpi.bash reads $mpi

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "ranks that fall out of step stop comparing, and the job goes on" {
    for mpi in openmpi mpich; do
        run -0 measure 2 "$(mpi_program awkward.c)" unseen
        equal "$output" ""
        report_holds '.complete and [.ranks[].calls.MPI_Allreduce.count] == [100, 100]'
        report_holds 'any(.notes[]; contains("out of step"))'
    done
}

@test "the portable clock measures slack without rdtsc" {
    program=$(mpi_program skewed.c)
    "$(sed -n 's/^abs_top_srcdir = //p' "$build_dir/Makefile")/configure" --quiet \
        CPPFLAGS=-DWEFT_PORTABLE_CLOCK CFLAGS=-O0 >configure.log
    make -s -j"$(nproc)" pmpi/libweft.la >make.log
    libweft=$PWD/pmpi/.libs/libweft.so
    run -1 grep -q rdtsc < <(objdump --disassemble "$libweft")
    run -0 measure 2 "$program" allreduce 3 100000
    report_holds ".ranks[1] | .slack_s > 0.95 * ${output}[1] and .slack_s <= .wall_s"
}
