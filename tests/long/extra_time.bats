#!/usr/bin/env bats
# Extra time: the cases that wait for a time limit, or require the accounting database.

load ../lib/selector

setup_file() {
    sandbox_start --nodes 4 --cores 2 --accounting --conf AccountingStorageEnforce=limits,qos
    sacctmgr -i add qos brief maxwall=1
    sacctmgr -i add account sea,land
    sacctmgr -i add user "$(id -un)" account=sea qos=normal,brief defaultqos=normal
    sacctmgr -i add user "$(id -un)" account=land qos=normal defaultqos=normal maxwall=1
    eventually 60 submit ice --hold -t1 --account=land
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

@test "a job with a partner outlives its time limit, unless that is its MaxWall" {
    alone=$(start alone --stripe -w n1 -t1 --account=sea)
    by_qos=$(start ocean --stripe -w n2 -t1 --account=sea --qos=brief)
    by_association=$(start ocean --stripe -w n3 -t1 --account=land)
    shared=$(start ocean --stripe -w n4 -t1 --account=sea)
    start air --stripe -N3 -n3 -w 'n[2-4]' --account=sea >/dev/null
    for job in "$alone" "$by_qos" "$by_association"; do
        eventually 150 job_is "$job" TIMEOUT
        equal "$(state_field "$job" grace_min)" ""
    done
    eventually 200 job_is "$shared" TIMEOUT
    [[ $(job_field "$shared" TimeUsed) == [2-9]:* ]]
    (($(state_field "$shared" grace_min) >= 1))
    equal "$(job_field "$shared" TimeLimit)" 1:00
}

@test "weft_grace=0 gives no extra time" {
    set_policy weft_grace=0
    job=$(start ocean --stripe -w n1 -t1 --account=sea)
    start air --stripe -w n1 --account=sea >/dev/null
    eventually 150 job_is "$job" TIMEOUT
    equal "$(state_field "$job" grace_min)" ""
    (($(state_field "$job" paired_s) > 0))
}
