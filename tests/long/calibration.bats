#!/usr/bin/env bats
# Timing a change of frequency from srun to the doctor, on a stand-in that really slows the core.

load ../lib/slurm
load ../lib/sysfs

setup_file() {
    standin_sysfs "$BATS_FILE_TMPDIR/sys"
    sandbox_start --spank-only --plugin-arg "power_sysfs=$BATS_FILE_TMPDIR/sys" --plugin-arg dvfs=yes
}
teardown_file() { sandbox_stop; }
teardown() { [[ -z ${enforcer-} ]] || kill "$enforcer"; }

# Other load on the core changes the speeds that it measures.
# bats test_tags=retry
@test "a node finds a latency of 4 ms and a busy core's top frequency, and plans with them" {
    needs_two_cores
    chrt --fifo 50 true || skip "this user may not run in real time"
    cd "$BATS_TEST_TMPDIR"
    sys=$BATS_FILE_TMPDIR/sys
    rm -f "$SANDBOX_DIR/nodes/n1/weft/calibration"
    "$build_dir/tests/programs/enforce_limit" 0 "$sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq" \
        2000000 4000 >enforcer.out 3>&- &
    enforcer=$!
    eventually 10 grep -q ready enforcer.out
    # A disturbed measurement has no result, and the next step measures again.
    for _ in {1..10}; do
        WEFT_REPORT=report.json run -0 srun --quiet --mpi=pmix -n2 --exclusive --cpu-bind=cores \
            --slack=dvfs "$build_dir/tests/programs/stragglers" steady 2 1000
        ! cat "$SANDBOX_DIR/nodes/n1/weft/calibration" || break
    done
    json_holds "$(<report.json)" '.ranks[0].dvfs |
        .latency_s > 0.0025 and .latency_s < 0.006 and .top_khz > 1.5e6 and .top_khz < 2.7e6'
    run in_sandbox weft doctor --sysfs "$sys"
    contains "$output" 'a change took '
}
