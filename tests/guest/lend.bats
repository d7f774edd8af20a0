#!/usr/bin/env bats
# Lending across the guest's NUMA nodes, together with sleep and dvfs, as srun starts it.

load ../lib/common
load ../lib/guest

setup() {
    load_driver cpufreq
    plugin_settings dvfs=yes dvfs_latency_us=900
}

teardown() {
    plugin_settings
    unload_driver cpufreq
}

@test "ranks borrow from their own NUMA node first, from the other if need be, and at full speed" {
    cd "$BATS_TEST_TMPDIR"
    WEFT_LEND_ACROSS_NUMA=yes run -0 --separate-stderr srun --mpi=pmix -n4 -c2 --spread --slack=lend,sleep,dvfs \
        "$build_dir/tests/programs/lend_numa"
    equal "$(sort -u <<<"$output")" 'far: rank 0 borrows from rank 3
near: rank 0 borrows from rank 1
near: rank 2 borrows from rank 3
slowed: the borrowed core was slow 0 times'
}
