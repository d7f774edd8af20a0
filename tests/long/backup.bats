#!/usr/bin/env bats
# A real backup slurmctld that takes over twice, on two invented nodes of 2x4 cores.

load ../lib/selector

setup_file() {
    sandbox_start --nodes 2 --sockets 2 --cores 4 --backup --conf SlurmctldTimeout=10 \
        --conf SchedulerParameters=weft_protect_partitions=ALL
}
teardown_file() { sandbox_stop; }
teardown() { tail "$SANDBOX_DIR"/log/{slurmctld,backup}.log; }

# has_led DAEMON TIMES
has_led() {
    (($(grep -c 'Running as primary controller' "$SANDBOX_DIR/log/$1.log") == $2))
}

# take_over TIMES
take_over() {
    sandboxctl stop slurmctld
    eventually 120 has_led backup "$1"
}

@test "at its second takeover, a backup knows only the jobs that still run" {
    gone=$(start sea --stripe=0 --protect -n8)
    take_over 1
    stays=$(start ice --stripe -n4 -w n1)
    equal "$(state_field "$stays" partner)" "$gone"

    sandboxctl start slurmctld
    eventually 120 has_led slurmctld 2
    scancel "$gone"
    eventually 60 job_is "$gone" CANCELLED
    new=$(start air --stripe=0 -n4 -w n1)

    take_over 2
    plain=$(start plain -n4 -w n2)
    scancel "$plain" "$stays"
    job=$(start land --stripe=1 -n8)
    equal "$(state_field "$job" partner) $(state_field "$new" partner)" "$new $job+$stays"
}
