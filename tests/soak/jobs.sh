# shellcheck shell=bash disable=SC2034,SC2154 # the parts of the soak share variables
# The soak's jobs. Each id that Slurm hands out goes in the file `submitted`.

# pick VARIABLE CHOICE...: not in a subshell, where RANDOM would be reseeded.
pick() {
    local index=$((RANDOM % ($# - 1) + 2))
    printf -v "$1" %s "${!index}"
}

jobs_prepare() {
    local node
    node=$(scontrol show node n1)
    [[ $node =~ CoresPerSocket=([0-9]+).*Sockets=([0-9]+) ]]
    node_cores=$((BASH_REMATCH[1] * BASH_REMATCH[2]))
    node_sockets=${BASH_REMATCH[2]}
    [[ $node =~ CPUTot=([0-9]+).*RealMemory=([0-9]+) ]]
    node_cpus=${BASH_REMATCH[1]} node_memory_mb=${BASH_REMATCH[2]}
    lane_cpus=$(((node_cores - node_cores % 2) * node_cpus / node_cores / 2))
    : >submitted
}

jobs_queued() {
    squeue --noheader --all --format=%i | wc -l
}

# jobs_submit_one [SBATCH OPTION...]
# shellcheck disable=SC2120 # faults.sh passes options
jobs_submit_one() {
    local placement extra tasks name work partition
    pick placement --stripe --stripe --stripe --stripe --stripe --spread --stripe=0 --stripe=1 \
        '--stripe --protect' --exclusive '' ''
    pick extra '' '' '' '' --slack --slack=sleep,dvfs --array=0-1 --export=NONE --mem=10 \
        --stripe-class=memory --stripe-class=compute --stripe-class=network
    pick tasks 1 1 $((node_cores / 2)) $((node_cores / 2)) "$node_cores" $((node_cores * 3 / 2))
    pick partition main main "${partitions[@]}"
    pick name ocean climate galaxy protein lattice
    pick work true true 'sleep 0.3' 'srun /bin/true' 'srun /bin/sleep 0.3' \
        'srun /bin/sleep 0.6' 'srun /bin/false'
    [[ $extra != --slack* ]] || work="WEFT_PRINT=warnings srun -N1 -n1 $stage_dir/libexec/weft/examples/primes 100"
    [[ $extra != --stripe-class* || $placement == --stripe* ]] || extra=''
    # shellcheck disable=SC2086 # some hold two options, and some none
    sbatch --parsable --requeue --time=1 --output=jobs.txt --open-mode=append \
        --job-name="$name" -n"$tasks" --partition="$partition" \
        $placement $extra "$@" --wrap "$work" >>submitted 2>sbatch.txt || die "$(<sbatch.txt)"
}

# jobs_submit COUNT: keeps the queue full, but pauses while it has over 40 jobs.
jobs_submit() {
    local job deadline
    for ((job = 0; job < $1; job++)); do
        jobs_submit_one
        deadline=$((SECONDS + 5))
        while ((job % 10 == 9 && SECONDS < deadline && $(jobs_queued) > 40)); do
            sleep 0.2
        done
    done
}

# Waits for as long as jobs keep finishing. Only a job's time limit can justify a pause.
jobs_drain() {
    local left least=1000000 deadline
    while left=$(jobs_queued) && ((left > 0)); do
        ((left >= least)) || least=$left deadline=$((SECONDS + 300))
        ((SECONDS < deadline)) || { squeue --long --all && die "$left jobs failed to finish"; }
        sleep 0.3
    done
}
