#!/usr/bin/env bats
# The power service against the kernel's own cpufreq and powercap, above stand-in drivers.
# shellcheck disable=SC2016 # the jobs' shells expand these

load ../lib/common
load ../lib/guest

slow_core=$build_dir/tests/programs/slow_core
policy=/sys/devices/system/cpu/cpu0/cpufreq
# The kernel applies a limit asynchronously.
show=(sh -c 'until [ "$(cat $0/scaling_cur_freq)" != 3000000 ]; do sleep 0.1; done
    cat $0/scaling_cur_freq' "$policy")

limit_is() { [[ $(cpufreq 0 scaling_max_freq) == "$1" ]]; }

setup() {
    needs_guest
    plugin_settings dvfs=yes dvfs_latency_us=900 # the driver changes no speed
    cd /tmp || return
}

teardown() {
    needs_guest
    plugin_settings
    unload_driver cpufreq
    unload_driver rapl
}

@test "a user's job slows its own core to a listed step, cannot write the sysfs file, and gets its energy" {
    load_driver cpufreq style=table
    load_driver rapl watts=100 range_uj=50000000
    echo performance >"$policy/scaling_governor"
    run -0 setpriv --reuid=nobody --regid=nogroup --clear-groups srun --quiet -t10 -n1 -c2 --slack=dvfs \
        "$slow_core" 0 1500000 sh -c '"$@"; test ! -w $0/scaling_max_freq && sleep 1' \
        "$policy" "${show[@]}"
    equal "${lines[0]}" 1800000
    # A second at 100 W is two wraps of the counter.
    [[ ${lines[1]} =~ ^[0-9]{3,}\.[0-9]\ J,\ node-wide$ ]]
    eventually 120 limit_is 3000000
}

@test "amd-pstate stays above its lowest useful frequency, and its earlier limit is restored when the task is killed" {
    load_driver cpufreq style=amd delay_us=900
    echo 2800000 >"$policy/scaling_max_freq"
    eventually 120 limit_is 2800000
    run srun --quiet -t10 -n1 -c2 --slack=dvfs "$slow_core" 0 400000 \
        sh -c 'until grep -x 1400000 $0/scaling_cur_freq; do sleep 0.1; done; kill -KILL $PPID' "$policy"
    equal "${lines[0]}" 1400000
    ((status != 0))
    eventually 120 limit_is 2800000
}

@test "a driver that applies each limit one write late is left at full speed" {
    load_driver cpufreq style=amd lags=1
    run -0 srun --quiet -t10 -n1 -c2 --slack=dvfs "$slow_core" 0 1500000 \
        sh -c 'until grep -x 1500000 $0/scaling_max_freq; do sleep 0.1; done' "$policy"
    eventually 120 limit_is 3000000
    (($(cpufreq 0 scaling_cur_freq) >= 2999999))
}

@test "a driver that ignores limits, or never reaches its top, gets its limit back all the same" {
    for quirk in ignores=1 busy_khz=2400000; do
        load_driver cpufreq style=amd "$quirk"
        before=$(cpufreq 0 scaling_cur_freq)
        run -0 srun --quiet -t10 -n1 -c2 --slack=dvfs "$slow_core" 0 1500000 \
            sh -c 'until grep -x 1500000 $0/scaling_max_freq; do sleep 0.1; done' "$policy"
        eventually 120 limit_is 3000000
        equal "$(cpufreq 0 scaling_cur_freq)" "$before"
    done
}

@test "intel_pstate's limit is restored when slurmstepd is killed" {
    load_driver cpufreq style=intel
    note=$BATS_TEST_TMPDIR/stepd
    sbatch --quiet -t10 -n1 -c2 --slack=dvfs -o /dev/null --wrap \
        "echo \$SLURM_JOB_ID \$(ps -o ppid= -p \$\$) >$note; exec $slow_core 0 1230000 sleep 600"
    eventually 240 limit_is 1300000
    read -r job stepd <"$note"
    equal "$(<"/proc/$stepd/comm")" slurmstepd
    kill -KILL "$stepd"
    limit_is 1300000
    scancel "$job"
    eventually 240 limit_is 3000000
    # Slurm leaves the task behind.
    echo 1 >"/sys/fs/cgroup$(find /sys/fs/cgroup -name "job_$job" -printf /%P)/cgroup.kill" || true
    sandboxctl wait
}

@test "a domain that reaches beyond the step is not lowered" {
    load_driver cpufreq style=intel domain=4
    run -0 srun --quiet -t10 -n1 -c2 --slack=dvfs "$slow_core" 0 1000000 cat "$policy/scaling_max_freq"
    equal "$output" "refused: CPU 0 shares its frequency with CPUs that are not this step's
3000000"
}

@test "a job that runs while turbo is off does not keep it off" {
    load_driver cpufreq style=intel
    echo 0 >/sys/devices/system/cpu/cpufreq/boost
    eventually 120 limit_is 2200000
    run -0 srun --quiet -t10 -n1 -c2 --slack=dvfs "$slow_core" 0 1500000 \
        sh -c 'until grep -x 1500000 $0/scaling_cur_freq; do sleep 0.1; done' "$policy"
    eventually 120 limit_is 2200000
    echo 1 >/sys/devices/system/cpu/cpufreq/boost
    eventually 120 limit_is 3000000
}

@test "a core under a firmware cap is left alone, and the cap does not outlast its cause" {
    load_driver cpufreq style=intel cap_khz=2000000
    eventually 120 limit_is 2000000
    run -0 srun --quiet -t10 -n1 -c2 --slack=dvfs "$slow_core" 0 1000000 true
    contains "$output" 'is under a thermal or firmware cap'
    echo 3000000 >/sys/module/standin_cpufreq/parameters/cap_khz
    eventually 120 limit_is 3000000
}
