# shellcheck shell=bash disable=SC2154 # run sets partitions
# The soak's faults. It runs in the sandbox's PID namespace, so every process it sees is its own.

faults=(cancel requeue node_failure reconfigure suspend restart_slurmctld
    kill_slurmctld kill_slurmd kill_slurmstepd kill_agent contention unfit_requests)
[[ -z ${SOAK_FAULTS-} ]] || read -ra faults <<<"$SOAK_FAULTS"
# shellcheck disable=SC2034 # run counts, and verdict.sh prints
declare -A faults_injected

faults_shuffle() {
    local i j swapped
    for ((i = ${#faults[@]} - 1; i > 0; i--)); do
        j=$((RANDOM % (i + 1))) swapped=${faults[i]}
        faults[i]=${faults[j]} faults[j]=$swapped
    done
}

# Starts two partners that run until release_victims, so that the fault hits a running pair.
# Sets `victim`, `partner`, and `node`, which runs the victim.
start_victims() {
    local options=(--parsable --requeue --time=1 --output=/dev/null --stripe -n1 --nice=-1000
        --partition="${partitions[-1]}")
    release=go.$SECONDS.$RANDOM
    local work="srun sh -c 'touch started.\$SLURM_JOB_ID; until [ -e $release ]; do sleep 0.1; done'"
    node=n$((RANDOM % SANDBOX_NODES + 1))
    victim=$(sbatch "${options[@]}" -w "$node" --job-name=victim --protect --wrap "$work")
    partner=$(sbatch "${options[@]}" -w "$node" --job-name=partner --wrap "$work")
    printf '%s\n' "$victim" "$partner" >>submitted
    eventually 150 test -e "started.$victim" -a -e "started.$partner" ||
        { squeue --long && die "jobs $victim and $partner failed to start"; }
}

release_victims() {
    touch "$release"
}

fault_cancel() {
    start_victims
    scancel "$victim"
    # Also cancel the last job in the queue, unless it has just finished.
    squeue --noheader --sort=i --format=%F | tail -n 1 | xargs -r scancel --quiet
    release_victims
}

fault_requeue() {
    start_victims
    scontrol requeue "$partner"
    release_victims
}

fault_node_failure() {
    start_victims
    scontrol update nodename="$node" state=down reason=soak
    release_victims
    sandboxctl restart "$node"
    scontrol update nodename="$node" state=resume 2>/dev/null || true # it may be back already
}

fault_reconfigure() {
    sed -i -E "s/weft_patience=[0-9]+/weft_patience=$((RANDOM % 3))/" "$SLURM_CONF"
    scontrol reconfigure
}

fault_suspend() {
    start_victims
    scontrol suspend "$partner"
    scontrol resume "$partner"
    release_victims
}

fault_restart_slurmctld() {
    sandboxctl restart slurmctld
}

fault_kill_slurmctld() {
    # Stock Slurm too loses a job, or starts it twice, if it is killed before it has saved its state.
    # So stop starting jobs, and wait for a last one to be saved. The restart reopens the partitions.
    local marker partition
    marker=saved-after-$(wc -l <submitted)-jobs
    for partition in "${partitions[@]}"; do
        scontrol update partition="$partition" state=down
    done
    jobs_submit_one --comment="$marker"
    eventually 120 grep -qsaF "$marker" "$SANDBOX_DIR/state/job_state"
    sandboxctl kill slurmctld
    sandboxctl start slurmctld
}

fault_kill_slurmd() {
    start_victims
    sandboxctl kill "$node"
    sandboxctl start "$node"
    release_victims
}

fault_kill_slurmstepd() {
    start_victims
    kill -KILL "$(pgrep --oldest -f "^slurmstepd: \[$victim\.0\]")"
    release_victims
    scancel --quiet "$victim"
}

fault_kill_agent() {
    start_victims
    kill -KILL "$(pgrep --oldest -f "weft-agent .*$SANDBOX_DIR/nodes/$node/")"
    release_victims
}

# Slurm learns of the jobs that ended while it was dead when their nodes register again.
faults_recover() {
    local number
    for ((number = 1; number <= SANDBOX_NODES; number++)); do
        sandboxctl restart "n$number"
    done
}
