#!/usr/bin/env bats
# The rules on pairs when jobs are preempted, suspended by hand or resized, on two invented nodes of
# 2x4 cores. Only jobs of one account may be partners. gang.bats has gang scheduling.

load ../lib/selector

setup_file() {
    sandbox_start --nodes 2 --sockets 2 --cores 4 \
        --conf PreemptType=preempt/partition_prio --conf PreemptMode=CANCEL \
        --conf 'PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF' \
        --conf SchedulerParameters=permit_job_expansion,weft_share=account,weft_protect_partitions=ALL
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

# expand JOB OPTION...: allocates more, and hands it over to the job.
expand() {
    salloc --no-shell --job-name=more --dependency="expand:$1" "${@:2}"
    scontrol update job "$(squeue --noheader --name=more --sort=-i --format=%i | head -n 1)" NumNodes=0
}

@test "a job preempts everything on its lane and no partner, and gets the whole lane" {
    partner=$(start sea --stripe=1 -n8 -A sea)
    small=("$(start plain -n1 -w n1)" "$(start plain -n1 -w n1)")
    job=$(start air -p urgent --stripe=0 -N1 -A sea)
    equal "$(states_of "$partner" "${small[@]}")" "RUNNING PREEMPTED PREEMPTED"
    equal "$(cores_of "$job") $(state_field "$job" partner)" "n[1-2]:0,2,4,6 $partner"
}

@test "a job preempts nothing unless it can then start, and then all that it may not pair with" {
    stays=$(start sea -p urgent --stripe -n8 -A sea -t60)
    victim=$(start ice --stripe -n8 -A sea)
    job=$(submit land -p urgent --stripe -n8 -A land)
    eventually 60 is_planned_for "$job" "$(seconds_of "$stays" EndTime)"
    equal "$(states_of "$victim" "$job")" "RUNNING PENDING"

    scontrol hold "$job"
    scancel "$stays"
    other=$(start air --stripe -n8 -A sea)
    scontrol release "$job"
    eventually 60 job_is "$job" RUNNING
    equal "$(states_of "$victim" "$other")" "PREEMPTED PREEMPTED"
}

@test "a job that has preempted starts, although the larger partner has sped up meanwhile" {
    printf '%s\n' job,partner,speedup whale,idle,2 krill,idle,1 whale,krill,0.85 krill,whale,0.85 \
        >"$SANDBOX_DIR/tmp/speedups.csv"
    in_sandbox weft profiles import "$SANDBOX_DIR/tmp/speedups.csv"
    sandboxctl restart slurmctld
    large=$(start whale -p urgent --stripe -n8)
    job=$(submit krill -p urgent --stripe -n4)
    eventually 60 state_is "$job" waits larger-partner
    scontrol hold "$job"
    victim=$(start krill --stripe -n8)
    scontrol release "$job"
    eventually 60 state_is "$job" partner "$large"
    job_is "$victim" PREEMPTED
}

@test "a heterogeneous job is preempted whole, through any component" {
    low=$(sbatch --parsable -o /dev/null -n1 -w n1 : --stripe -n4 -w n2 -A sea --wrap 'exec sleep 600')
    eventually 60 job_is "$((low + 1))" RUNNING
    start land -p urgent --stripe -n4 -w n2 -A land
    equal "$(squeue --noheader --format=%j)" land
}

@test "a plain job starts beside a protected one only by preempting it" {
    fixed=$(start sea -p urgent --stripe --protect -n4 -w n1)
    movable=$(start ice --stripe --protect -n4 -w n2)
    job=$(start plain -p urgent -n1)
    equal "$(job_field "$job" NodeList) $(states_of "$fixed" "$movable")" "n2 RUNNING PREEMPTED"
}

@test "a plain job is planned for the end of a protected job, and a shorter job may pass it" {
    protected=$(start sea --stripe --protect -n8 -t60)
    plain=$(submit plain -N2 -t10)
    eventually 60 is_planned_for "$plain" "$(seconds_of "$protected" EndTime)"
    job=$(start ice --stripe -n8 -t10)
    equal "$(state_field "$job" partner)" "$protected"
}

@test "a suspended job keeps its lane and its rules, across a restart" {
    protected=$(start sea --stripe=0 --protect -n8 -A sea -t60)
    scontrol suspend "$protected"
    sandboxctl restart slurmctld
    stranger=$(submit land --stripe -n8 -A land)
    eventually 60 state_is "$stranger" waits owner
    scancel "$stranger"
    plain=$(submit plain -n1)
    eventually 60 has_reason "$plain" Resources
    scancel "$plain"
    job=$(start ice --stripe -n8 -A sea)
    equal "$(state_field "$job" lane) $(state_field "$job" partner)" "1 "
    scontrol resume "$protected"
    equal "$(state_field "$job" partner)" "$protected"
}

@test "a job that shrinks frees its nodes, and only jobs without lanes can be merged" {
    cd "$BATS_TEST_TMPDIR" # scontrol writes scripts
    job=$(start sea --stripe=0 --protect -n8)
    scontrol update job "$job" NumNodes=1
    plain=$(start plain -n1)
    equal "$(cores_of "$job") $(job_field "$plain" NodeList)" "n1:0,2,4,6 n2"

    run ! expand "$job" -n1
    run ! expand "$plain" -n1 --stripe -w n1
    equal "$(job_field "$job" NumCPUs) $(job_field "$plain" NumCPUs)" "4 1"
    expand "$plain" -n1
}
