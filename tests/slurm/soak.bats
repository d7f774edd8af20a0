#!/usr/bin/env bats
# bats file_tags=parallel

load ../lib/common

setup() {
    # shellcheck source=../soak/verdict.sh
    . "$top_dir/tests/soak/verdict.sh"
    # shellcheck source=../soak/rules.sh
    . "$top_dir/tests/soak/rules.sh"
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a mixed queue survives one fault of every kind, while jobs preempt each other" {
    "$top_dir/tests/soak/run" 60 1 --preempt=kill
}

@test "the rules on pairs hold under gang scheduling" {
    SOAK_FAULTS=contention SOAK_STEPS=8 "$top_dir/tests/soak/run" 0 1 --preempt=gang --sockets 2 --cores 2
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
    run -0 broken_rules 2 <<'END'
JobId=1 JobState=RUNNING NumNodes=2 Nodes=n[1-2] CPU_IDs=0,2-3 Mem=1
JobId=2 JobState=COMPLETED NumNodes=1 Nodes=n1 CPU_IDs=0 Mem=1
JobId=3 JobState=RUNNING NumNodes=2 Nodes=n1 CPU_IDs=1 Mem=1 Nodes=n2 CPU_IDs=3-4 Mem=1
END
    equal "$output" "allocated twice: n2 CPU 3: JobId=1 and JobId=3"
}

@test "the soak detects the breach of each rule on pairs" {
    local stripe=AdminComment=weft=1,layout:stripe first second
    while IFS='|' read -r expected first second; do
        run -0 broken_rules 2 <<END
JobId=1 JobState=RUNNING $first Nodes=n1 CPU_IDs=0,2 Mem=1
JobId=2 JobState=RUNNING $second Nodes=n1 CPU_IDs=1,3 Mem=1
END
        equal "${output%%:*}" "$expected"
    done <<END
|$stripe,protect_permille:50 Account=sea|$stripe Account=sea
|$stripe Account=sea|Account=land
owner|$stripe Account=sea|$stripe Account=land
promise|$stripe,protect_permille:50|AdminComment=weft=1,layout:compact
promise|$stripe,protect_permille:50|$stripe,protect_permille:10
lane-kind|$stripe,isolate:yes|$stripe
slowdown|$stripe JobName=lamp|$stripe JobName=moth
spread|AdminComment=weft=1,layout:spread|
END
    contains "$(broken_rules 2 <<<"JobId=1 JobState=RUNNING $stripe Nodes=n1 CPU_IDs=0 Mem=1")" 'part of a lane'
}
