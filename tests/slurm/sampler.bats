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
    run in_sandbox "$build_dir/tests/programs/can_sample"
    ((status != 77)) || skip "perf events are not allowed here"
    eventually 60 grep -q started "$(registry_dir)/agent.log"
    contains "$(<"$(registry_dir)/agent.log")" 'progress by cpu-time'
    cpu=$(proc_field $$ Cpus_allowed_list | sed 's/.*[-,]//')
    start_job measured --stripe taskset -c "$cpu" sh -c 'env >environment; while :; do :; done'
    start_job partner --stripe "$intruder" "$cpu" 50
    eventually 300 usage_holds measured '.samples >= 8 and .low > 0'
    json_holds "$(<measured.usage)" '.basis == "cpu-time" and .charge < 1'
    run -1 grep libweft environment
}
