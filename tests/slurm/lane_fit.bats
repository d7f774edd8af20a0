#!/usr/bin/env bats
# Requests that fit a node but perhaps no lane, on four invented nodes of 2x4 cores with a GPU.

load ../lib/selector

setup_file() {
    echo 'Name=gpu File=/dev/null Cores=4-7' >"$BATS_FILE_TMPDIR/gres.conf"
    sandbox_start --nodes 4 --sockets 2 --cores 4 --file "$BATS_FILE_TMPDIR/gres.conf" \
        --conf GresTypes=gpu --node-conf Gres=gpu:1 --conf Licenses=solver:1 \
        --conf 'PartitionName=capped Nodes=ALL MaxMemPerCPU=500' \
        --conf 'PartitionName=gpu Nodes=ALL DefCpuPerGPU=6' \
        --conf 'PartitionName=most Nodes=ALL MaxCPUsPerNode=7'
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

@test "a request that Slurm enlarges beyond a lane is refused, and one that still fits starts" {
    for request in '-p capped --mem-per-cpu=2500' '-p gpu --gres=gpu:1' '--gres=gpu:1 --cpus-per-gpu=5'; do
        read -ra options <<<"-n1 $request"
        submit plain --hold "${options[@]}"
        run ! submit sea --stripe "${options[@]}"
    done
    start sea --stripe -n1 -p capped --mem-per-cpu=2000
    start air --stripe -n1 --gres=gpu:1 --cpus-per-gpu=4
}

@test "a job that an update makes too large for a lane holds up no other" {
    job=$(submit sea --stripe -n1 --hold)
    scontrol update job "$job" MinCPUsNode=5 || return 0 # a refusal is as good
    scontrol release "$job"
    eventually 60 has_reason "$job" BadConstraints
}

@test "a partition that may not use all of a node has no lanes, so an automatic job runs as written" {
    run ! submit sea --stripe -n4 -p most
    start partner --stripe=0 -n8 --stripe-class=compute
    for limit in 8 7; do
        scontrol update partition=most MaxCPUsPerNode=8
        job=$(submit air --stripe=auto -N1 -n7 -p most --stripe-class=memory --hold)
        scontrol update partition=most MaxCPUsPerNode="$limit"
        scontrol release "$job"
        eventually 60 job_is "$job" RUNNING
        layouts+="$(state_field "$job" layout) "
        scancel "$job"
        eventually 60 job_is "$job" CANCELLED
    done
    equal "$layouts" "stripe compact "
}

@test "a job that waits for a licence says so, whether or not lanes are free" {
    start holder -n1 -L solver
    for tasks in 4 16; do
        [[ $tasks == 4 ]] || start rest --exclusive -N3
        job=$(submit sea --stripe -n"$tasks" -L solver)
        eventually 60 has_reason "$job" Licenses
    done
}

@test "cores that are kept for jobs with GPUs are in neither lane" {
    [[ $(sinfo --version) =~ \ (2[4-9]|[3-9][0-9])\. ]] || skip "RestrictedCoresPerGPU requires Slurm 24.05"
    sed -i 's/^NodeName=.*/& RestrictedCoresPerGPU=2/' "$SANDBOX_DIR/slurm.conf"
    # shellcheck disable=SC2016 # the inner shell expands it
    in_sandbox sh -c 'for daemon in slurmctld n1 n2 n3 n4; do sandboxctl restart $daemon; done'
    srun -N4 true
    first=$(start sea --stripe -n1 -w n1)
    second=$(start air --stripe -n1 -w n1)
    gpu=$(start plain -n1 -c2 -w n1 --gres=gpu:1)
    equal "$(job_field "$first" NumCPUs) $(job_field "$second" NumCPUs) $(job_field "$gpu" NumCPUs)" "3 3 2"
}
