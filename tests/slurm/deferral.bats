#!/usr/bin/env bats
# Deferring a job when only the main scheduler runs, on five invented nodes of 2x2 cores.
# bats file_tags=parallel

load ../lib/selector

setup_file() {
    sandbox_start --nodes 5 --sockets 2 --cores 2 --conf SchedulerParameters=bf_interval=3600 \
        --conf 'PartitionName=debug Nodes=n[4-5]' --conf PriorityType=priority/basic
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

# queue_behind_deferral OPTION...: leaves one node and four lanes free. The queue then has $first,
# $plain with those options, and $better, which suits the running job better than $first does.
queue_behind_deferral() {
    start ocean --stripe -n8 -N2 -w 'n[1-4]' --stripe-class=compute -t10 >/dev/null
    scontrol update partition=main state=down
    first=$(submit ice --stripe -n8 --stripe-class=compute -t10)
    plain=$(submit plain "$@" -t10)
    better=$(submit air --stripe -n8 --stripe-class=memory -t10 --nice=100)
    sleep 1 # the snapshot of the queue is renewed when the second changes
    scontrol update partition=main state=up
}

@test "a job is deferred if the plain job behind it could not start anyway" {
    queue_behind_deferral -N2 -n8
    eventually 30 state_is "$first" waits better-partner
    equal "$(job_field "$first" State) $(job_field "$better" State)" "PENDING PENDING"
}

@test "a job is not deferred if that would hold up a plain job" {
    queue_behind_deferral -n1
    eventually 30 job_is "$plain" RUNNING
    job_is "$first" RUNNING
}

@test "a deferral ends when a plain job arrives in an overlapping partition" {
    queue_behind_deferral -n1 --hold
    eventually 30 state_is "$first" waits better-partner
    plain=$(start late -n1 -t10 --partition=debug)
    job_is "$first" RUNNING
}
