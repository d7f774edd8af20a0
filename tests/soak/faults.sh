# shellcheck shell=bash
# The soak's faults. It runs in the sandbox's PID namespace, so every process it sees is its own.

faults=(cancel requeue node_failure reconfigure suspend restart_slurmctld
    kill_slurmctld kill_slurmd kill_slurmstepd kill_agent)
declare -A faults_struck

faults_shuffle() {
    local i j held
    for ((i = ${#faults[@]} - 1; i > 0; i--)); do
        j=$((RANDOM % (i + 1))) held=${faults[i]}
        faults[i]=${faults[j]} faults[j]=$held
    done
}

struck() {
    faults_struck[$1]=$((${faults_struck[$1]-0} + 1))
}

# Starts two partners that last until they are told, so that the fault has something to hit.
# Sets `victim`, `partner`, and `node`, which runs the victim.
start_victims() {
    local options=(--parsable --requeue --time=1 --output=/dev/null --stripe -n1 --nice=-1000)
    local work="srun sh -c 'touch started.\$SLURM_JOB_ID; while [ ! -e go.$SECONDS.$RANDOM ]; do sleep 0.1; done'"
    [[ $work =~ go\.[0-9.]+ ]] && release=${BASH_REMATCH[0]}
    node=n$((RANDOM % SANDBOX_NODES + 1))
    victim=$(sbatch "${options[@]}" -w "$node" --job-name=victim --protect --wrap "$work")
    partner=$(sbatch "${options[@]}" -w "$node" --job-name=partner --wrap "$work")
    printf '%s\n' "$victim" "$partner" >>submitted
    local deadline=$((SECONDS + 150))
    until [[ -e started.$victim && -e started.$partner ]]; do
        ((SECONDS < deadline)) || { squeue --long && die "jobs $victim and $partner never started"; }
        sleep 0.05
    done
}

release_victims() {
    touch "$release"
}

fault_cancel() {
    start_victims
    scancel "$victim"
    # And whichever is last in the queue, unless it has just finished.
    squeue --noheader --sort=i --format=%F | tail -n 1 | xargs -r scancel --quiet
    struck cancel
    release_victims
}

fault_requeue() {
    start_victims
    scontrol requeue "$partner"
    struck requeue
    release_victims
}

fault_node_failure() {
    start_victims
    scontrol update nodename="$node" state=down reason=soak
    release_victims
    sandboxctl restart "$node"
    scontrol update nodename="$node" state=resume 2>/dev/null || true # it may be back already
    struck node_failure
}

fault_reconfigure() {
    sed -i -E "s/weft_patience=[0-9]+/weft_patience=$((RANDOM % 3))/" "$SLURM_CONF"
    scontrol reconfigure
    struck reconfigure
}

fault_suspend() {
    start_victims
    scontrol suspend "$partner"
    scontrol resume "$partner"
    struck suspend
    release_victims
}

fault_restart_slurmctld() {
    sandboxctl restart slurmctld
    struck restart_slurmctld
}

fault_kill_slurmctld() {
    # Slurm itself forgets a job, or starts it twice, unless it has saved that. It does so within five
    # seconds of a submission. The partition comes up again with the controller.
    scontrol update partition=main state=down
    jobs_submit 1
    local deadline=$((SECONDS + 7))
    until [[ $SANDBOX_DIR/state/job_state -nt submitted ]] || ((SECONDS > deadline)); do
        sleep 0.05
    done
    sandboxctl kill slurmctld
    sandboxctl start slurmctld
    struck kill_slurmctld
}

fault_kill_slurmd() {
    start_victims
    sandboxctl kill "$node"
    sandboxctl start "$node"
    struck kill_slurmd
    release_victims
}

fault_kill_slurmstepd() {
    start_victims
    kill -KILL "$(pgrep --oldest -f "^slurmstepd: \[$victim\.0\]")"
    struck kill_slurmstepd
    release_victims
    scancel "$victim"
}

fault_kill_agent() {
    start_victims
    kill -KILL "$(pgrep --oldest -f "weft-agent .*$SANDBOX_DIR/nodes/$node/")"
    struck kill_agent
    release_victims
}

# Slurm learns of the jobs that ended while it was dead when their nodes register again.
faults_mend() {
    local number
    for ((number = 1; number <= SANDBOX_NODES; number++)); do
        sandboxctl restart "n$number"
    done
}
