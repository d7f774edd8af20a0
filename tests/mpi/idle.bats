#!/usr/bin/env bats
# The ways into MPI's waits that sleeping and lending use. tests/long/idle.bats tries more MPIs, and
# tests/bench/idle measures how much of a wait becomes idle.
# shellcheck disable=SC2034 # tests/lib/mpi.bash reads $mpi

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a rank sleeps in a loop that only polls, and gets every message" {
    for case in openmpi:{test,testany,each,iprobe} mpich:testany; do
        mpi=${case%:*}
        run -0 measure 2 WEFT_SLACK=sleep "$(mpi_program polls.c -O2)" "${case#*:}" 4 50000
        equal "$output" '28 0000000000000000'
        report_holds '.ranks[1].sleep.naps > 0'
    done
}

# Sleeping at every chance would make ten thousand naps.
@test "a loop that computes between its polls is not put to sleep, wherever its state is" {
    expected=$(launch 2 "$(mpi_program polls.c -O2)" registers 1 1000000)
    for loop in registers statics heap; do
        run -0 measure 2 WEFT_SLACK=sleep "$(mpi_program polls.c -O2)" $loop 1 1000000
        equal "$output" "$expected"
        report_holds '.ranks[1] | .calls.MPI_Test.count == 999999 and .sleep.naps < 1500'
    done
}

# yields VARIABLE=VALUE: prints how often the ranks yielded their CPUs in a wait.
yields() {
    rm -f trace.*
    measure 2 WEFT_SLACK=sleep "$@" strace -ff -o trace --seccomp-bpf \
        -e trace=sched_yield,getpriority "$(mpi_program stalls.c)" marked 1 || return
    awk '/^getpriority/ { inside = !inside } inside && /^sched_yield/ { n++ } END { print n + 0 }' trace.*
}

@test "Open MPI's yields reach the kernel if it was told to yield in any way, and only then" {
    needs strace
    skip_if_sanitized "the sanitizers cannot run under strace"
    (($(nproc) > 1)) || skip "Open MPI always yields on one CPU"
    echo 'mpi_yield_when_idle = 1' >yield.conf
    (($(yields OMPI_MCA_mca_base_param_files="$PWD/yield.conf") > 0))
    (($(yields OMPI_MCA_mpi_yield_when_idle=1) > 0))
    equal "$(yields OMPI_MCA_mpi_yield_when_idle=0)" 0
    report_holds '.ranks[1].sleep.naps > 0'
}

@test "where there is no way in, the job is told so once, and runs as it would without" {
    mpi=mpich
    run -0 measure 2 WEFT_SLACK=sleep "$(mpi_program awkward.c)" threads 10
    equal "${#lines[@]}" 1
    contains "$output" 'weft: sleeping disabled: this MPI holds a lock while it waits'
    report_holds '.complete and all(.ranks[]; .sleep == null)'
}
