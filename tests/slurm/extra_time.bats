#!/usr/bin/env bats
# Extra time, on seven invented nodes. tests/long/extra_time.bats has the cases that take minutes.
# bats file_tags=parallel

load ../lib/selector

setup_file() {
    sandbox_start --nodes 7 --cores 2 --conf 'PartitionName=short Nodes=ALL MaxTime=10'
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

# near_end NAME NODE OPTION...: starts a job of 10 minutes. Extra time is given before a job's
# signal, so this one gets it at once.
near_end() {
    start "$1" --stripe -w "$2" -t10 --signal=B:CONT@600 "${@:3}"
}

# limit_is JOB MINUTES
limit_is() {
    [[ $(job_field "$1" TimeLimit) == "$2:00" ]]
}

end_of() {
    SLURM_TIME_FORMAT=%s job_field "$1" EndTime
}

# has_run JOB SECONDS
has_run() {
    (($(run_time_of "$1") >= $2))
}

run_time_of() {
    job_field "$1" TimeUsed | awk -F: '{ print 60 * $1 + $2 }'
}

@test "only a job that a partner has slowed gets extra time, and only within Slurm's limits" {
    in_sandbox weft profiles pin gainer --gain 1.5 --sensitivity 0.1 --pressure 0.5
    in_sandbox weft profiles pin calm --gain 1 --sensitivity 0 --pressure 0.1
    alone=$(near_end alone n1)
    scontrol suspend "$alone"
    sandboxctl restart slurmctld
    scontrol resume "$alone"

    longest=$(near_end ocean n2 --partition=short)
    urgent=$(near_end ocean n3 --deadline=now+659)
    reserved=$(near_end ocean n4)
    scontrol create reservation=repair users="$(id -un)" nodes=n4 duration=10 \
        starttime="$(date -d "@$(($(end_of "$reserved") + 59))" +%FT%T)"
    gainer=$(near_end gainer n5)
    measured=$(near_end ocean n6)
    scontrol update job "$measured" AdminComment=weft_sharing=1,shared_s:600,charge:1,basis:instructions,samples:900,slowdown:0,low:0,high:0
    partner=$(start calm --stripe -N5 -n5 -t5 -w 'n[2-6]')
    eventually 30 has_run "$partner" 3

    # This pair is the last, so the others have earned more by the time that it gets its minute.
    slowed=$(near_end ocean n7)
    end=$(end_of "$slowed")
    start air --stripe -w n7 >/dev/null
    eventually 60 limit_is "$slowed" 11
    equal "$(state_field "$slowed" grace_min) $(($(end_of "$slowed") - end))" "1 60"
    for job in "$alone" "$longest" "$urgent" "$reserved" "$gainer" "$measured"; do
        equal "$job $(job_field "$job" TimeLimit) $(state_field "$job" grace_min)" "$job 10:00 "
    done

    sandboxctl restart slurmctld
    scontrol suspend "$slowed"
    scontrol resume "$slowed"
    limit_is "$slowed" 11
    (($(end_of "$slowed") >= end + 60))
    scontrol requeuehold "$slowed"
    limit_is "$slowed" 10

    scontrol delete reservation=repair
    eventually 60 limit_is "$reserved" 11
}

@test "a restart, a reconfiguration and a suspension neither add to the earned time nor lose it" {
    job=$(start ocean --stripe -w n1)
    eventually 30 has_run "$job" 3
    partner=$(start air --stripe -w n1)
    eventually 30 has_run "$partner" 3
    sandboxctl restart slurmctld
    set_policy
    scontrol suspend "$partner"
    eventually 30 has_run "$job" $(($(run_time_of "$job") + 3))
    scontrol resume "$partner"
    eventually 30 has_run "$partner" $(($(run_time_of "$partner") + 2))
    scancel "$partner"
    paired_s=$(state_field "$job" paired_s)
    error_s=$((paired_s - $(run_time_of "$partner")))
    ((error_s >= -1 && error_s <= 1))
    lost_s=$(state_field "$job" lost_s)
    ((3 * lost_s >= paired_s - 2 && 3 * lost_s <= paired_s + 2))

    record=$(job_field "$job" admin_comment)
    scontrol suspend "$job"
    sandboxctl restart slurmctld
    scontrol resume "$job"
    equal "$(job_field "$job" admin_comment)" "$record"
}
