# shellcheck shell=bash
# The host's hardware, and stand-ins for what it lacks.

needs_two_cores() {
    (($(nproc) > 1 && $(lscpu --parse=core | sort -u | grep -c '^[0-9]') > 1)) ||
        skip "this machine has one core"
}

# standin_sysfs DIRECTORY: plain files in place of cpufreq and RAPL, for one package with a policy for
# each of the host's CPUs. They change no speed and count nothing; tests/guest/power.bats has the
# kernel's own.
standin_sysfs() {
    local cpu zone=$1/class/powercap/intel-rapl:0 last=$(($(nproc --all) - 1))
    for ((cpu = 0; cpu <= last; cpu++)); do
        mkdir -p "$1/devices/system/cpu/cpu$cpu"/{cpufreq,topology}
        (
            cd "$1/devices/system/cpu/cpu$cpu" || exit
            echo 0 >topology/physical_package_id
            echo "0-$last" >topology/core_siblings_list
            cd cpufreq || exit
            echo "$cpu" | tee affected_cpus >related_cpus
            echo 3000000 | tee cpuinfo_max_freq scaling_cur_freq >scaling_max_freq
            echo 1000000 >scaling_min_freq
            echo files >scaling_driver
        )
    done
    mkdir -p "$zone"
    echo package-0 >"$zone/name"
    echo 1000000000 >"$zone/energy_uj"
    echo 262143328850 >"$zone/max_energy_range_uj"
}
