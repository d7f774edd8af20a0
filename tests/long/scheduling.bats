#!/usr/bin/env bats
# Scheduling tests that take minutes, or require the accounting database.

load ../lib/selector

setup_file() {
    sandbox_start --nodes 2 --cores 2 --accounting --conf SchedulerParameters=weft_protect_qos=gold \
        --conf MCSPlugin=mcs/account --conf MCSParameters=enforced
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

@test "a QOS, named or by default, decides who may ask for --protect" {
    sacctmgr -i add qos gold
    sacctmgr -i add account sea,land
    sacctmgr -i add user "$(id -un)" account=sea qos=gold defaultqos=gold
    sacctmgr -i add user "$(id -un)" account=land qos=normal,gold defaultqos=normal
    eventually 30 submit ocean --stripe --protect --hold --account=sea
    refused "the QOS 'gold'" submit ice --stripe --protect --account=land
    job=$(submit ice --stripe --protect --hold --account=land --qos=gold)
    run ! scontrol update job "$job" qos=normal
}

@test "jobs with different MCS labels are not partners" {
    start ocean --stripe -n2 --account=sea >/dev/null
    job=$(submit ice --stripe -n2 --account=land)
    eventually 30 state_is "$job" waits owner
}
