#!/usr/bin/env bats
# --protect and --isolate under a real kernel: the freezer, cpufreq, NUMA placement and tiers.
# A directory stands in for resctrl, and takes each write as a new line.

load ../lib/common
load ../lib/guest
load ../lib/sharing

resctrl=$BATS_FILE_TMPDIR/resctrl
traffic=$resctrl/mon_data/mon_L3_00/mbm_total_bytes

setup_file() {
    needs_guest
    load_driver cpufreq
    mkdir -p "$resctrl"/{info/{L3,MB},weft-{0,1}} "${traffic%/*}"
    printf 'L3:0=7ff\nMB:0=100\n' >"$resctrl/schemata"
    echo 0-15 >"$resctrl/cpus_list"
    echo 7ff >"$resctrl/info/L3/cbm_mask"
    echo 1 >"$resctrl/info/L3/min_cbm_bits"
    echo 10 >"$resctrl/info/MB/min_bandwidth"
    echo 1 >"$traffic"
    touch "$resctrl"/weft-{0,1}/schemata # or the agent would remove them as stale
    sed -i.before 's/^SchedulerParameters=/&weft_protect_partitions=main,/' "$SLURM_CONF"
    scontrol reconfigure
    plugin_settings protect progress=heartbeat "resctrl=$resctrl" bandwidth_watermarks=1000:2000
    sandboxctl restart n1 3>&-
}

teardown_file() {
    [[ -e ${SLURM_CONF-}.before ]] || return 0
    mv "$SLURM_CONF.before" "$SLURM_CONF"
    scontrol reconfigure
    plugin_settings
    sandboxctl restart n1 3>&-
    unload_driver cpufreq
}

setup() {
    needs_guest
    cd "$BATS_TEST_TMPDIR" || return
    truncate --size=0 "$resctrl"/weft-{0,1}/{schemata,cpus_list}
}

teardown() {
    [[ -n ${SANDBOX_DIR-} ]] || return 0
    tail "$(registry_dir)/agent.log" ./*.out || true
    umount --quiet /sys/class/net /sys/devices/system/cpu/cpu8/cache/index3/id || true
    scancel --quiet --user=root
    sandboxctl wait
}

# In one read, since the lines of a running task's status shift between reads.
cpus_of() {
    sed -n 's/^Cpus_allowed_list:\s*//p' "/proc/$(<"$1.pid")/status"
}

policy_of() {
    sed -n '/ stack /{s/^[^ ]* //; s/ stack .*//; s/ (many)//; p}' "/proc/$(<"$1.pid")/numa_maps"
}

is_slowed() {
    local limit
    read -r limit <"/sys/devices/system/cpu/cpu$1/cpufreq/scaling_max_freq"
    ((limit < 3000000))
}

is_slowed_and_frozen() {
    local frozen
    read -r frozen <"$2"
    ((frozen)) && is_slowed "$1"
}

is_at_full_speed() {
    [[ $(sort -u /sys/devices/system/cpu/cpu*/cpufreq/scaling_max_freq) == 3000000 ]]
}

raise_traffic_until() {
    echo $(($(<"$traffic") + 10 ** 12)) >"$traffic.new"
    mv "$traffic.new" "$traffic"
    "$@"
}

@test "isolated jobs get whole NUMA nodes, their tiers, and halves of a cache that they share" {
    # As under sub-NUMA clustering, one cache spans both nodes. A network card is attached to each.
    echo 0 >cache
    mount --bind cache /sys/devices/system/cpu/cpu8/cache/index3/id
    mkdir -p net/ib{0,1}/device
    echo 0-7 >net/ib0/device/local_cpulist
    echo 8-15 >net/ib1/device/local_cpulist
    mount --bind net /sys/class/net

    UCX_NET_DEVICES=ib0:1,ib1 start_job protected --stripe --isolate --protect --cpus-per-task=8 sleep 600
    start_job partner --stripe --isolate --cpus-per-task=8 sleep 600
    equal "$(cpus_of protected) $(policy_of protected)" '0-7 prefer:0-1'
    equal "$(cpus_of partner) $(policy_of partner)" '8-15 prefer:1-2'
    equal "$(<protected.out)" "weft: network card ib1 is near CPUs 8-15, none of which is in this job's lane"

    eventually 120 test -s "$resctrl/weft-1/schemata"
    equal "$(cat "$resctrl"/weft-{0,1}/{cpus_list,schemata})" $'8-15\nL3:0=3f\n0-7\nL3:0=7c0'
}

@test "a partner overflows into the slow tier, and not into the other lane's NUMA node" {
    # Node 0 has 1 GiB in all.
    run -0 weft exec --stripe=0 --isolate sh -c 'dd if=/dev/zero bs=1050M count=1 status=none |
        { head -c1 >/dev/null; grep -E "anon=[0-9]{6}" /proc/$(pgrep -nx dd)/numa_maps; }'
    [[ $output =~ \ N0=[0-9]+\ N2=[0-9]+ ]]
}

@test "the report gives the share of a job's memory in each tier" {
    job=(srun --quiet -n1 -t10 --mem=100 --stripe --slack --mpi=pmix)
    for case in '0 > 0.95' '2 < 0.05'; do
        WEFT_REPORT=report.json "${job[@]}" hwloc-bind --membind --physical "numa:${case%% *}" -- \
            "$build_dir/tests/programs/stragglers" steady 1 1
        json_holds "$(weft report --json report.json)" ".fast_tier_share | numbers | . ${case#* }"
    done
    contains "$(weft report report.json)" 'of its memory was in the fast tier'
}

# bytes_on NAME NODES: the task's private memory on the nodes of that pattern.
bytes_on() {
    grep anon= "/proc/$(<"$1.pid")/numa_maps" | grep -oE " N$2=[0-9]+" | awk -F= '{ sum += $2 } END { print sum * 4096 }'
}

is_mostly_in_fast_tier() {
    (($(bytes_on "$1" 2) * 19 <= $(bytes_on "$1" '[01]')))
}

@test "a partner that came first gives up the fast tier, and its memory stays intact" {
    # The fast tier has 2 GiB, of which the partner keeps half.
    holder=$build_dir/tests/programs/holder
    # From its first CPU, the kernel fills both NUMA nodes before the slow one.
    # shellcheck disable=SC2016 # the task's shell expands these
    start_job partner --stripe --cpus-per-task=8 --mem=100 sh -c \
        'exec taskset -c "$(taskset -cp $$ | sed "s/.*: //; s/[-,].*//")" "$0" 1500' "$holder"
    eventually 240 grep -q full partner.out
    before=$(bytes_on partner '[01]')
    grep -h 'anon=[0-9]\{5\}' "/proc/$(<partner.pid)/numa_maps"
    ((before > 1400 << 20))
    start_job protected --stripe --protect --mem=100 "$holder" 450
    eventually 240 grep -q full protected.out
    eventually 120 is_mostly_in_fast_tier protected
    (($(bytes_on partner '[01]') < before - (100 << 20)))
    kill -USR1 "$(<partner.pid)" "$(<protected.pid)"
    eventually 120 grep -q intact partner.out
    eventually 120 grep -q intact protected.out
}

@test "the partner alone is slowed and frozen; a dead agent's changes are undone, but not a suspension" {
    start_job partner --stripe sleep 600
    cgroup=$(<"/proc/$(<partner.pid)/cgroup")
    freezer=/sys/fs/cgroup${cgroup#0::}/cgroup.freeze
    cpu=$(cpus_of partner | sed 's/[-,].*//')
    start_job protected --stripe --protect "$build_dir/tests/programs/follower" "$freezer" \
        "/sys/devices/system/cpu/cpu$cpu/cpufreq/scaling_max_freq"

    eventually 240 is_slowed "$cpu"
    run -1 is_slowed "$(cpus_of protected | sed 's/[-,].*//')"
    contains "$(<"$(registry_dir)/agent.log")" 'by pause, frequency, cache, bandwidth'
    eventually 120 raise_traffic_until grep -q '^MB:0=50;' "$resctrl/weft-0/schemata"

    stop_agent_when is_slowed_and_frozen "$cpu" "$freezer"
    scontrol suspend "$(<partner.job)"
    kill_agent
    eventually 120 grep -qx 0 "$freezer"
    eventually 120 is_at_full_speed
    eventually 120 is_paused partner
    scontrol resume "$(<partner.job)"
    eventually 120 is_unpaused partner
}

@test "the site can turn the hardware controls off" {
    plugin_settings protect progress=heartbeat "resctrl=$resctrl" protect_controls=pause
    sandboxctl restart n1 3>&-
    start_job partner --stripe sleep 600
    start_job protected --stripe --protect "$build_dir/tests/programs/follower" \
        "/sys/fs/cgroup$(sed 's/^0:://' "/proc/$(<partner.pid)/cgroup")/cgroup.freeze" \
        /sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq
    eventually 120 grep -q "protecting job $(<protected.job) .*, by pause$" "$(registry_dir)/agent.log"
    is_at_full_speed
    equal "$(cat "$resctrl"/weft-{0,1}/schemata)" ''
}
