# shellcheck shell=bash disable=SC2154 # run and jobs.sh set these variables
# Two rounds of the soak that need an otherwise empty queue, because they judge why a job waits.

is_settled() {
    [[ -z $(squeue --noheader --all --states=completing) ]]
}

# job_matches JOB PATTERN: of its state and reason, as in "PENDING Resources".
job_matches() {
    [[ $(squeue --noheader --all --states=all --jobs="$1" --format='%T %r' 2>&1 | head -n 1) =~ $2 ]]
}

has_left_pending() {
    ! job_matches "$1" ^PENDING
}

was_tested() {
    ! job_matches "$1" '^PENDING (None|Priority)'
}

# Preemption

# Sets `options` to those of a random job. `$1` is "striped" to leave out plain ones.
contender() {
    local placement tasks name account memory isolate=''
    ((node_sockets == 1)) || isolate=--isolate
    local placements=(--stripe --stripe --stripe '--stripe --protect' '--stripe --protect'
        "--stripe $isolate" --stripe=1)
    [[ ${1-} == striped ]] || placements+=(--spread --exclusive '' '' '')
    pick placement "${placements[@]}"
    pick tasks 1 1 $((node_cores / 2)) "$node_cores" "$node_cores" $((node_cores + 1)) $((2 * node_cores))
    pick name moth lamp lamp fern
    pick account sea sea sea land
    pick memory 10 10 10 10 $((node_memory_mb * 3 / 5))
    [[ $memory == 10 || $placement != --s* ]] || memory=10
    read -ra options <<<"$placement -n$tasks --job-name=$name --account=$account --mem=$memory"
}

# contend_once [striped [SBATCH OPTION...]]
# Submits a job that stays. If it preempts others, it must start. If it just waits, it is cancelled.
contend_once() {
    local job options partition log_lines
    contender "${1-}"
    options+=("${@:2}")
    pick partition "${partitions[@]}"
    log_lines=$(wc -l <slurmctld.log)
    job=$(sbatch --parsable --requeue --time=30 --output=/dev/null -p "$partition" "${options[@]}" \
        --wrap 'exec sleep 1800' 2>>sbatch.txt) || return 0
    echo "$job" >>submitted
    eventually 120 was_tested "$job"
    if tail -n +"$log_lines" slurmctld.log | grep "to reclaim resources for JobId=$job\$" >/dev/null; then
        preemptions=$((preemptions + 1))
        eventually 60 has_left_pending "$job" ||
            fail "job $job (${options[*]}) preempted others in vain: $(squeue -O jobid,state,reason,admin_comment:90)"
    fi
}

# Slurm's gang scheduler ignores heterogeneous jobs, and lets others run on their cores.
contend_heterogeneous() {
    local job options first
    [[ $preemption != gang ]] || return 0
    contender striped
    first=("${options[@]}" -n1 -p "${partitions[0]}")
    contender
    job=$(sbatch --parsable --time=30 --output=/dev/null "${first[@]}" : "${options[@]}" -n1 \
        -p "${partitions[0]}" --wrap 'exec sleep 1800' 2>>sbatch.txt) || return 0
    echo "$job" >>submitted
    eventually 2 has_left_pending "$job" 2>/dev/null || true
}

# pick_running VARIABLE [shrinkable]: fails if there is no such job. Stock Slurm too can lose the use of
# a node that an exclusive job has given up, until it is reconfigured.
pick_running() {
    local running
    mapfile -t running < <(squeue --noheader --states=running --sort=i --format='%i %D %h' |
        awk -v shrinks="${2-}" '$1 !~ /\+/ && (!shrinks || $2 > 1 && $3 != "NO") { print $1 }')
    ((${#running[@]} > 0)) && pick "$1" "${running[@]}"
}

# Stock Slurm too gives a plain job the cores of a job that was suspended by hand, and its gang
# scheduler loses track of one that is resumed by hand.
contend_while_suspended() {
    local job
    [[ $preemption != gang ]] && pick_running job || return 0
    scontrol suspend "$job"
    contend_once striped
    scancel --quiet --me --state=pending
    scontrol resume "$job" 2>/dev/null || true # it may have been preempted
}

# Two partners take every lane, so that the very first jobs contend.
fill_lanes() {
    local lane job
    for lane in 0 1; do
        job=$(sbatch --parsable --requeue --time=30 --output=/dev/null --stripe="$lane" --account=sea \
            --mem=10 -n$((SANDBOX_NODES * (node_cores / 2))) -J fern --wrap 'exec sleep 1800' 2>>sbatch.txt)
        echo "$job" >>submitted
        eventually 120 has_left_pending "$job"
    done
    rules_check
}

fault_contention() {
    local step action job
    jobs_drain
    fill_lanes
    contend_once striped --partition="${partitions[-1]}" --account=sea -n1
    for ((step = 0; step < contention_steps; step++)); do
        case $((RANDOM % 20)) in
        0 | 1 | 2) action=cancel ;;
        3) action=shrink ;;
        4) action=contend_while_suspended ;;
        5) action=contend_heterogeneous ;;
        6) action=fault_reconfigure ;;
        *) action=contend_once ;;
        esac
        case $action in
        cancel) ! pick_running job || scancel --quiet "$job" ;;
        shrink) ! pick_running job shrinkable || scontrol update job "$job" NumNodes=1 >/dev/null || true ;;
        *) "$action" ;;
        esac
        rules_check
        scancel --quiet --me --state=pending
        eventually 120 is_settled
        scancel --quiet --me --state=pending # those that were requeued
        rules_check
    done
    scancel --quiet --me
    jobs_drain
}

# A job that is accepted can start

is_done_or_refused() {
    job_matches "$1" '^(COMPLETED|PENDING BadConstraints)|Invalid job id'
}

# Each request is refused, at submission or after its update, or else it runs.
fault_unfit_requests() {
    local round job request update options
    jobs_drain
    for ((round = 0; round < 6; round++)); do
        # In the partition `capped`, MaxMemPerCPU makes Slurm add CPUs after job_submit has run.
        pick request "-p capped --mem=$((node_memory_mb * (1 + RANDOM % 9) / 10))" \
            "-p capped --mem-per-cpu=$((node_memory_mb * (1 + RANDOM % 9) / 10))" \
            "-n$((1 + RANDOM % (2 * node_cores))) --exclude=n[1-$((1 + RANDOM % 3))]" \
            "-n$((1 + RANDOM % (2 * node_cores)))"
        pick update '' '' "NumNodes=1-$((1 + RANDOM % 2))" "MinCPUsNode=$((1 + RANDOM % node_cpus))"
        read -ra options <<<"$request"
        job=$(sbatch --parsable --hold --stripe --time=1 --output=/dev/null "${options[@]}" \
            --wrap true 2>>sbatch.txt) || continue
        echo "$job" >>submitted
        [[ -z $update ]] || scontrol update job "$job" "$update" 2>/dev/null || true
        scontrol release "$job"
        eventually 60 is_done_or_refused "$job" ||
            fail "job $job ($request $update) was accepted and cannot start: $(squeue -j "$job" -ho %r)"
        scancel --quiet "$job"
    done
}
