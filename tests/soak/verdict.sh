# shellcheck shell=bash disable=SC2154 # faults.sh sets faults and faults_struck
# What must hold during the soak and after it.

# Of the controller's anonymous memory, between two passes of the same jobs.
allowed_growth_kib=512
failures=0

fail() {
    echo "FAILED: $*"
    failures=$((failures + 1))
}

frequency_limits() {
    cat /sys/devices/system/cpu/cpufreq/policy*/scaling_{min,max}_freq 2>/dev/null || true
}

# Reads `scontrol -d show job`, one job to a line, and prints each CPU that two running jobs hold.
cpus_given_twice() {
    awk '
        function expand(ranges, out,    parts, ends, i, n, count) {
            split("", out)
            for (i = split(ranges, parts, ","); i > 0; i--) {
                if (split(parts[i], ends, "-") == 1)
                    ends[2] = ends[1]
                for (n = ends[1] + 0; n <= ends[2] + 0; n++)
                    out[n] = ++count
            }
        }
        / JobState=RUNNING / {
            for (f = 1; f < NF; f++) {
                if ($f !~ /^Nodes=/ || $(f + 1) !~ /^CPU_IDs=/)
                    continue
                list = $f; gsub(/Nodes=|[n\[\]]/, "", list); expand(list, nodes)
                expand(substr($(f + 1), 9), cpus)
                for (node in nodes)
                    for (cpu in cpus) {
                        if ((node, cpu) in holder)
                            print "n" node " CPU " cpu ": " holder[node, cpu] " and " $1
                        holder[node, cpu] = $1
                        seen++
                    }
            }
        }
        END { print seen + 0 >>"cpus-seen" }'
}

verdict_begin() {
    limits_before=$(frequency_limits)
    : >given-twice
    # scontrol fails, or even crashes, if the controller goes between its two requests.
    while sleep 0.1; do
        scontrol --details --oneliner show job | cpus_given_twice >>given-twice || true
    done 2>watcher.txt &
    watcher=$!
}

verdict_check_daemons() {
    local daemon
    for daemon in slurmctld $(seq -f n%g "$SANDBOX_NODES"); do
        kill -0 "$(sandboxctl pid "$daemon")" || die "$daemon ended by itself"
    done
    local drained
    drained=$(sinfo --noheader --list-reasons --states=drain,fail --format='%N: %E')
    [[ -z $drained ]] || die "drained: $drained"
}

# verdict_weigh_controller warm|measured JOBS
verdict_weigh_controller() {
    # Slurm holds finished jobs until its next purge.
    while [[ -n $(squeue --noheader --states=all) ]]; do
        sleep 1
    done
    local now_kib
    now_kib=$(awk '/^RssAnon:/ { print $2 }' "/proc/$(sandboxctl pid slurmctld)/status")
    if [[ $1 == measured ]]; then
        echo "slurmctld: $warm_kib KiB before $2 more jobs, and $now_kib KiB after"
        ((now_kib - warm_kib <= allowed_growth_kib)) || fail "the controller's memory grew"
    fi
    warm_kib=$now_kib
}

verdict_check_jobs() {
    # An array's first task can have another id than the one that sbatch printed.
    local lost
    lost=$(grep -vE 'JobState=(PENDING|REQUEUED)' completed | grep -oE '(^JobId|ArrayJobId)=[0-9]+' |
        cut -d= -f2 | sort -u | comm -13 - <(sort -u submitted))
    [[ -z $lost ]] || fail "no end is on record for jobs ${lost//$'\n'/ }"
    [[ -z $(sort submitted | uniq -d) ]] || fail "a job was forgotten, and its id used again"
    ! grep -E '^weft: cannot|More processors requested' jobs.txt || fail "a job could not use its lane"
    echo "$(wc -l <submitted) jobs; their runs ended as:" \
        "$(grep -oE 'JobState=[A-Z_]+' completed | cut -d= -f2 | sort | uniq -c | xargs)"
}

verdict_check_nodes() {
    local stopped left
    stopped=$(pgrep --list-full --runstates T || true)
    [[ -z $stopped ]] || fail "left paused: $stopped"
    [[ $SANDBOX_CGROUP == no ]] || ! grep -rlx 1 --include=cgroup.freeze /sys/fs/cgroup ||
        fail "left frozen"
    [[ $(frequency_limits) == "$limits_before" ]] || fail "frequency limits were not put back"
    left=$(find "$SANDBOX_DIR"/nodes/*/weft -type f ! -name layout ! -name agent.pid ! -name '*.log')
    [[ -z $left ]] || fail "left on the nodes: $left"
    [[ $(sinfo --noheader --format=%C) == 0/* ]] || fail "Slurm still counts CPUs as allocated"
}

verdict_end() {
    kill "$watcher"
    verdict_check_daemons
    verdict_check_jobs
    verdict_check_nodes
    local fault seen
    for fault in "${faults[@]}"; do
        printf '%s %s, ' "${faults_struck[$fault]}" "$fault"
    done
    seen=$(awk '{ sum += $1 } END { print sum + 0 }' cpus-seen)
    echo "in $SECONDS s; $seen allocated CPUs were looked at"
    ((seen > 0)) || fail "no allocation was ever seen"
    [[ ! -s given-twice ]] || fail "given twice: $(sort -u given-twice)"
    ! grep -iE 'segmentation|fatal:|underflow|double free|assert' ./*.log ./*.out ||
        fail "a daemon logged a fault"
    ((failures == 0))
}
