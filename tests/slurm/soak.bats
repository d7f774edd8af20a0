#!/usr/bin/env bats

load ../lib/common

setup() {
    # shellcheck source=../soak/verdict.sh
    . "$top_dir/tests/soak/verdict.sh"
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a mixed queue survives one fault of every kind" {
    "$top_dir/tests/soak/run" 60 1
}

@test "the soak detects an error in a job's output or a daemon's log, and a missing log" {
    printf '%s\n' 'weft: any wording' 'weft: dvfs disabled' 'primes: found 2' >jobs.txt
    equal "$(job_errors jobs.txt)" 'weft: any wording'
    contains "$(verdict_check_logs)" FAILED
    touch slurmctld.log slurmctld.out
    equal "$(verdict_check_logs)" ''
    echo 'error: cons_tres: node n1 memory underflow' >slurmctld.log
    contains "$(verdict_check_logs)" FAILED
}

@test "the soak detects a CPU that is allocated to two jobs" {
    run -0 cpus_allocated_twice <<'END'
JobId=1 JobState=RUNNING NumNodes=2 Nodes=n[1-2] CPU_IDs=0,2-3 Mem=1
JobId=2 JobState=COMPLETED NumNodes=1 Nodes=n1 CPU_IDs=0 Mem=1
JobId=3 JobState=RUNNING NumNodes=2 Nodes=n1 CPU_IDs=1 Mem=1 Nodes=n2 CPU_IDs=3-4 Mem=1
END
    equal "$output" "n2 CPU 3: JobId=1 and JobId=3"
}
