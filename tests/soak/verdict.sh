# shellcheck shell=bash disable=SC2154 # faults.sh sets faults and faults_injected
# What must hold during the soak and after it.

# The most that the controller's anonymous memory may grow between two passes of the same jobs.
allowed_growth_kib=512
failures=0 preemptions=0

fail() {
    echo "FAILED: $*"
    failures=$((failures + 1))
}

frequency_limits() {
    cat /sys/devices/system/cpu/cpufreq/policy*/scaling_{min,max}_freq 2>/dev/null || true
}

# job_errors FILE: prints the lines of job output in which Weft, or Slurm's step allocation, reports
# a problem. Every message from Weft counts, whatever its wording, except those about frequency
# scaling and energy counters, which the machine may lack, and about the agent, which a fault kills.
job_errors() {
    awk '/^weft: / && !/dvfs|frequenc|energy|agent is not running|another run of this job/ || /More processors requested/' "$1"
}

verdict_begin() {
    srun --stripe=invalid true 2>refusal.txt || true
    [[ -n $(job_errors refusal.txt) ]] || die "failed to recognise an error from Weft: $(<refusal.txt)"
    limits_before=$(frequency_limits)
    while sleep 0.1; do
        rules_check
    done 2>watcher.txt &
    watcher=$!
}

verdict_check_daemons() {
    local daemon
    for daemon in slurmctld $(seq -f n%g "$SANDBOX_NODES"); do
        kill -0 "$(sandboxctl pid "$daemon")" || die "$daemon exited unexpectedly"
    done
    local drained
    drained=$(sinfo --noheader --list-reasons --states=drain,fail --format='%N: %E')
    [[ -z $drained ]] || die "drained: $drained"
}

# verdict_check_memory warm|measured JOBS
verdict_check_memory() {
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
    local lost errors
    lost=$(grep -vE 'JobState=(PENDING|REQUEUED)' completed | grep -oE '(^JobId|ArrayJobId)=[0-9]+' |
        cut -d= -f2 | sort -u | comm -13 - <(sort -u submitted))
    [[ -z $lost ]] || fail "no completion is recorded for jobs ${lost//$'\n'/ }"
    [[ -z $(sort submitted | uniq -d) ]] || fail "a job was lost, and its id reused"
    errors=$(job_errors jobs.txt)
    [[ -z $errors ]] || fail "jobs reported errors: $errors"
    echo "$(wc -l <submitted) jobs; their runs ended as:" \
        "$(grep -oE 'JobState=[A-Z_]+' completed | cut -d= -f2 | sort | uniq -c | xargs)"
}

# Prints what the jobs have left behind on the nodes.
leftovers() {
    pgrep --list-full --runstates T | sed 's/^/stopped process: /' || true
    [[ $SANDBOX_CGROUP == no ]] || grep -rlx 1 --include=cgroup.freeze /sys/fs/cgroup || true
    [[ $(frequency_limits) == "$limits_before" ]] || echo "changed frequency limits"
    find "$SANDBOX_DIR"/nodes/*/weft -type f ! -name layout ! -name energy-read ! -name agent.pid \
        ! -name '*.log' 2>&1
    [[ $(sinfo --noheader --format=%C) == 0/* ]] || echo "CPUs that Slurm counts as allocated"
}

are_nodes_clean() {
    [[ -z $(leftovers) ]]
}

verdict_end() {
    kill "$watcher"
    verdict_check_daemons
    verdict_check_jobs
    # The agent cleans up a moment after a job has left the queue.
    eventually 30 are_nodes_clean || fail "left on the nodes: $(leftovers)"
    local fault seen pairs suspended
    for fault in "${faults[@]}"; do
        printf '%s %s, ' "${faults_injected[$fault]}" "$fault"
    done
    read -r seen pairs suspended < <(awk '{ for (i = 1; i <= 3; i++) sum[i] += $i }
        END { print sum[1] + 0, sum[2] + 0, sum[3] + 0 }' allocations-seen)
    echo "in $SECONDS s; $preemptions preemptions were followed up"
    echo "the checks saw $seen allocated CPUs, $pairs pairs and $suspended suspended jobs"
    ((seen > 0 && pairs > 0)) || fail "no pair was checked"
    [[ ! -s broken-rules ]] || fail "rules were broken: $(sort -u broken-rules)"
    verdict_check_logs
    ((failures == 0))
}

# These are the words of Slurm and libc, not of Weft.
verdict_check_logs() {
    local status=0
    grep -iE 'segmentation|fatal:|underflow|double free|assert|job overflow|overallocated' ./*.{log,out} || status=$?
    ((status == 1)) || fail "a daemon logged a fault, or its log is missing"
}
