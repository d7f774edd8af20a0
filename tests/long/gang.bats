#!/usr/bin/env bats
# The rules on pairs under suspension and time slices, on two invented nodes of 2x4 cores. Only jobs
# of one account may be partners.

load ../lib/selector

setup_file() {
    sandbox_start --nodes 2 --sockets 2 --cores 4 --conf DefMemPerCPU=100 \
        --conf PreemptType=preempt/partition_prio --conf PreemptMode=SUSPEND,GANG \
        --conf SchedulerTimeSlice=5 \
        --conf 'PartitionName=sliced Nodes=ALL PriorityTier=2 OverSubscribe=FORCE:2' \
        --conf 'PartitionName=urgent Nodes=ALL PriorityTier=3 PreemptMode=OFF' \
        --conf SchedulerParameters=weft_share=account,weft_protect_partitions=ALL
}
teardown_file() { sandbox_stop; }
teardown() {
    sandbox_clear
    run ! grep -E 'job overflow|error: weft' "$SANDBOX_DIR/log/slurmctld.log"
}

@test "a job suspends the one on its lane, gets all of the lane, and is the other's partner" {
    first=$(start sea --stripe=0 -n8 -A sea)
    second=$(start ice --stripe=1 -n8 -A sea)
    job=$(start air -p urgent --stripe=0 -N1 -A sea)
    equal "$(states_of "$first" "$second") $(cores_of "$job")" "SUSPENDED RUNNING n[1-2]:0,2,4,6"
    equal "$(state_field "$second" partner)" "$job+$first"

    scancel "$second"
    third=$(start ice --stripe -n8 -A sea)
    equal "$(state_field "$third" partner)" "$job"
    scancel "$job"
    eventually 60 job_is "$first" RUNNING
    equal "$(state_field "$third" partner)" "$first+$job"
}

@test "no job starts beside one that will resume and may not be its partner" {
    first=$(start sea --stripe=0 -n8 -A sea)
    start land -p urgent --stripe -n8 -A land
    job_is "$first" SUSPENDED
    job=$(submit ice --stripe -n8 -A land)
    eventually 60 state_is "$job" waits owner
}

@test "a job that may pair with neither lane's job waits, because only one would be suspended" {
    first=$(start sea --stripe -n8 -A sea)
    second=$(start ice --stripe -n8 -A sea)
    job=$(submit land -p urgent --stripe -n8 -A land)
    eventually 60 has_reason "$job" Resources
    equal "$(states_of "$first" "$second")" "RUNNING RUNNING"
}

@test "a plain job of any size suspends a protected job, and does not run beside it" {
    protected=$(start sea --stripe=1 --protect -n8)
    for options in -n1 -n9 --exclusive; do
        job=$(start plain -p urgent "$options")
        equal "$options $(job_field "$protected" State)" "$options SUSPENDED"
        scancel "$job"
        eventually 60 job_is "$protected" RUNNING
    done
}

@test "striped jobs share time slices on whole lanes, as many as the partition allows" {
    first=$(start sea -p sliced --stripe=0 -N1)
    second=$(submit ice -p sliced --stripe=0 -N1)
    third=$(submit air -p sliced --stripe=0 -N1)
    eventually 120 job_is "$first" SUSPENDED
    eventually 120 job_is "$second" SUSPENDED
    equal "$(cores_of "$second") $(job_field "$third" State)" "n[1-2]:0,2,4,6 PENDING"
}

@test "a job does not start on a lane of which a part is taken in every time slice" {
    start sea -p sliced --stripe=1 -n8
    start air -p sliced --stripe=0 -n8
    other=$(submit ice -p sliced --stripe=1 -n8)
    eventually 60 state_is "$other" lane 1
    plain=$(submit plain -p sliced -n1)
    eventually 60 has_reason "$plain" None
    job=$(submit land -p sliced --stripe=0 -N1)
    eventually 60 has_reason "$job" Resources
    scancel "$plain"
    eventually 60 state_is "$job" lane 0
}
