#!/usr/bin/env bats
# `off` in plugstack.conf, on this machine's real cores.
# bats file_tags=parallel

load ../lib/slurm
load ../lib/sysfs

setup_file() {
    needs_two_cores
    standin_sysfs "$BATS_FILE_TMPDIR/sys"
    mkdir "$BATS_FILE_TMPDIR/resctrl"
    sandbox_start --spank-only --plugin-arg off --plugin-arg shutter --plugin-arg dvfs \
        --plugin-arg dvfs_latency_us=900 --plugin-arg progress=heartbeat --plugin-arg "power_sysfs=$BATS_FILE_TMPDIR/sys" \
        --plugin-arg "resctrl=$BATS_FILE_TMPDIR/resctrl"
}
teardown_file() { sandbox_stop; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { sandbox_clear; }

@test "steps with any options run as they do under stock Slurm without them" {
    cat >task <<'END'
grep -E '^(Cpus|Mems)_allowed_list' /proc/self/status
env | grep -E '^(WEFT_|SLURM_WEFT|_?SLURM_SPANK|OMP_P|LD_PRELOAD|SLURM_CPUS_PER|SLURM_CPU_BIND)' | sort
END
    cat >steps <<'END'
srun --quiet -n1 --exclusive ${1:+--stripe=1 --lane-print --slack=dvfs --protect=5} sh task
srun --quiet -n1 -c1 --exclusive ${1:+--spread --isolate --slack} sh task
sbatch --quiet -n1 --exclusive -o job.out ${1:+--spread --slack} --wrap 'srun -c1 sh task'
sandboxctl wait
cat job.out
END
    stock=$("$top_dir/contrib/sandbox" --stock -- sh -e steps 2>&1)
    contains "$stock" Cpus_allowed_list
    equal "$(in_sandbox sh -e steps with-options 2>&1)" "$stock"
    [[ ! -e $SANDBOX_DIR/nodes/n1/weft/sharing/agent.pid ]]
    run -1 compgen -G 'weft-*.json'
}

# Leaves a lowered frequency limit and a resctrl group, as a killed slurmstepd and agent would.
leave_behind() {
    mkdir -p "$SANDBOX_DIR/nodes/n1/weft/cpufreq" "$BATS_FILE_TMPDIR/resctrl/weft-0"
    echo 1000000 >"$limit"
    cp "$top_dir/tests/data/cpufreq-1.txt" "$SANDBOX_DIR/nodes/n1/weft/cpufreq/0"
}

is_restored() {
    [[ $(<"$limit") == 2600000 && ! -e $BATS_FILE_TMPDIR/resctrl/weft-0 ]]
}

@test "what an earlier run left is restored when slurmd starts, and when a job ends" {
    limit=$BATS_FILE_TMPDIR/sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq
    sandboxctl stop n1
    leave_behind
    sandboxctl start n1
    eventually 30 is_restored
    leave_behind
    srun -n1 true
    eventually 30 is_restored
}
