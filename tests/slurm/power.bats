#!/usr/bin/env bats
# --slack=dvfs from srun to the report, with plain files in place of sysfs.
# shellcheck disable=SC2016 # the jobs' shells expand these

load ../lib/slurm
load ../lib/sysfs

stragglers=$build_dir/tests/programs/stragglers
job=(--quiet --mpi=pmix -n2 --exclusive --cpu-bind=cores)

setup_file() {
    standin_sysfs "$BATS_FILE_TMPDIR/sys"
    sandbox_start --spank-only --plugin-arg "power_sysfs=$BATS_FILE_TMPDIR/sys" --plugin-arg dvfs=yes \
        --plugin-arg dvfs_latency_us=900
    cp "$SANDBOX_DIR/plugstack.conf" "$BATS_FILE_TMPDIR"
}
teardown_file() { sandbox_stop; }

setup() {
    needs_two_cores
    cd "$BATS_TEST_TMPDIR" || return
    sys=$BATS_FILE_TMPDIR/sys
    export WEFT_REPORT=report.json WEFT_PRINT=warnings
}

teardown() {
    cp "$BATS_FILE_TMPDIR/plugstack.conf" "$SANDBOX_DIR"
    sandbox_clear
}

limits() { sort -u "$sys"/devices/system/cpu/cpu*/cpufreq/scaling_max_freq; }

@test "the waiting rank is slowed, the result stays, and the report shows what was achieved" {
    run -0 srun "${job[@]}" "$stragglers" steady 30 8000
    expected=${lines[0]}
    WEFT_SLOWDOWN_BUDGET=50 run -0 srun "${job[@]}" --slack=dvfs "$stragglers" steady 30 8000
    equal "${lines[0]}" "$expected"
    json_holds "$(<report.json)" '.energy == {joules: 0, node_wide: false} and
        (.ranks[1].dvfs | .policy == "model" and .slowed_waits > 0 and .lowered_s > 0 and
            .floor_khz == 1000000 and .top_khz == 3000000)'
    equal "$(limits)" 3000000
    # These files never follow a request, as under a governor that overrides it.
    jq '.ranks[1].dvfs += {requested_khz: 1e6, achieved_khz: 3e6} | del(.ranks[0].dvfs)' \
        report.json >overridden.json
    contains "$(weft report overridden.json | tr '\n' ' ')" '1.00 GHz was requested but 3.00 GHz'
}

# Other load on the core can starve that thread, which then counts as idle.
# bats test_tags=retry
@test "a core on which another thread computes is not slowed in a wait" {
    WEFT_DVFS_POLICY=timeout run -0 srun "${job[@]}" --slack=dvfs "$stragglers" thread 10 8000
    json_holds "$(<report.json)" '.ranks[1].dvfs.lowered_s < 0.5 * .ranks[1].slack_s + 0.02'
}

# A disturbed measurement has no result, and the next step measures again.
# bats test_tags=retry
@test "a limit that does nothing is found out once, dvfs is refused, and the doctor says so" {
    sed -i 's/dvfs_latency_us=900//' "$SANDBOX_DIR/plugstack.conf"
    run -0 --separate-stderr srun "${job[@]}" --slack=dvfs "$stragglers" steady 2 1000
    equal "$stderr" "weft: dvfs disabled: lowering scaling_max_freq does not slow this node's cores"
    equal "$(limits)" 3000000

    touch before
    run -0 srun "${job[@]}" --slack=dvfs "$stragglers" steady 2 1000
    contains "$output" 'does not slow'
    equal "$(find "$sys/devices" -newer before)" ''
    run in_sandbox weft doctor --json --sysfs "$sys"
    json_holds "$output" 'any(.. | strings; contains("does not slow"))'
}

@test "the user's --cpu-freq disables dvfs" {
    run -0 --separate-stderr srun "${job[@]}" --slack=dvfs --cpu-freq=high "$stragglers" steady 2 1000
    contains "$stderr" 'weft: dvfs disabled: --cpu-freq was given'
    json_holds "$(<report.json)" 'all(.ranks[]; .dvfs == null)'
}

@test "without dvfs=yes the job still runs, and is warned once" {
    sed -i 's/dvfs=yes/energy=yes/' "$SANDBOX_DIR/plugstack.conf"
    run -0 --separate-stderr srun "${job[@]}" --slack=dvfs "$stragglers" steady 2 1000
    equal "$stderr" 'weft: dvfs disabled: the administrator has not set dvfs=yes in plugstack.conf'
    json_holds "$(<report.json)" '.energy.joules == 0 and all(.ranks[]; .dvfs == null)'
}

@test "a batch script does not hold the cores that its step needs" {
    run -0 sbatch --wait -n2 --exclusive --slack=dvfs -o out --wrap \
        "srun ${job[*]} $stragglers steady 2 1000"
    json_holds "$(<report.json)" 'all(.ranks[]; .dvfs.driver == "files")'
}

@test "weft model measure runs every policy, and compares the energy that the reports give" {
    # The job itself moves the counter: by 100 J at full speed, and by 80 J otherwise.
    export COUNTER=$sys/class/powercap/intel-rapl:0/energy_uj
    export STRAGGLERS_FINALLY='[ $WEFT_DVFS_POLICY = none ] && joules=100 || joules=80
        echo $(($(cat $COUNTER) + joules * 1000000)) 1<>$COUNTER'
    run -0 --separate-stderr weft model measure --json --rounds 1 srun "${job[@]}" \
        "$stragglers" steady 2 1000
    json_holds "$output" '.simulated == false and .policies.none.joules == 100 and
        (.policies | del(.none) | length == 3 and all(.saving - 0.2 | fabs < 1e-6))'

    unset STRAGGLERS_FINALLY
    run -1 weft model measure srun "${job[@]}" "$stragglers" steady 2 1000
    contains "$output" "the job's energy is unavailable: the energy counters did not change"
}
