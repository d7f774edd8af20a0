#!/usr/bin/env bats
# Progress that the agent samples itself. CPU time stands in for instructions, which few virtual
# machines count; the rest of the path is the same.

load ../lib/slurm
load ../lib/sharing

setup_file() { sandbox_start --cores 4 --plugin-arg shutter=10 --plugin-arg progress=cpu-time; }
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

@test "a job without the interposer is measured from outside, and earns its discount" {
    cd "$BATS_TEST_TMPDIR"
    eventually 60 grep -q started "$(desk)/agent.log"
    grep -q 'progress by cpu-time' "$(desk)/agent.log" || skip "perf events are not allowed here"
    cpu=$(proc_field $$ Cpus_allowed_list | sed 's/.*[-,]//')
    start_job runner --stripe taskset -c "$cpu" sh -c 'env >environment; while :; do :; done'
    start_job partner --stripe "$intruder" "$cpu" 50
    eventually 300 account_holds runner '.samples >= 8 and .low > 0'
    json_holds "$(account_of runner)" '.basis == "cpu-time" and .charge < 1'
    run -1 grep libweft environment
}
