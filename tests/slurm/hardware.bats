#!/usr/bin/env bats
# Lanes beside Slurm's other features, on invented nodes that differ:
#   n1, n2  2x4 cores of two threads, with a GPU on the second socket
#   n3, n4  2x3 cores, of which the system keeps the second
# bats file_tags=parallel

load ../lib/selector

setup_file() {
    local common='NodeAddr=127.0.0.1 Sockets=2 RealMemory=16000' conf=() node
    for node in 1 2; do
        conf+=(--conf "NodeName=n$node Port=700$node $common CoresPerSocket=4 ThreadsPerCore=2")
        node=$((node + 2))
        conf+=(--conf "NodeName=n$node Port=700$node $common CoresPerSocket=3 CpuSpecList=1")
    done
    sandbox_start --nodes 4 --cores 2 "${conf[@]}" \
        --conf PreemptType=preempt/partition_prio --conf PreemptMode=CANCEL \
        --conf 'PartitionName=smt Nodes=n[1-2]' --conf 'PartitionName=odd Nodes=n[3-4]' \
        --conf 'PartitionName=urgent Nodes=n[1-2] PriorityTier=2'

    echo 'NodeName=n[1-2] Name=gpu File=/dev/null Cores=4-7' >"$SANDBOX_DIR/gres.conf"
    sed -i 's/^NodeName=n[12] .*/& Gres=gpu:1/; $a GresTypes=gpu' "$SANDBOX_DIR/slurm.conf"
    # shellcheck disable=SC2016 # the inner shell expands it
    in_sandbox sh -c 'for daemon in slurmctld n1 n2 n3 n4; do sandboxctl restart $daemon; done'
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

@test "a core's threads stay together, and count as the job uses them" {
    both=$(start ocean -p smt --stripe -n16)
    one=$(start air -p smt --stripe -n8 --hint=nomultithread)
    equal "$(cores_of "$both")" "n[1-2]:0-1,4-5,8-9,12-13"
    equal "$(cores_of "$one")" "n[1-2]:2-3,6-7,10-11,14-15"
    scancel "$one"
    run -0 --separate-stderr srun -p smt --stripe -n4 -c2 --threads-per-core=1 printenv SLURMD_NODENAME
    equal "$(sort <<<"$output" | xargs)" "n1 n1 n2 n2"
}

@test "the system's cores are in neither lane, and an odd core goes to lane 0" {
    narrow=$(start ocean -p odd --stripe=1 -n4)
    wide=$(start air -p odd --stripe -n6)
    equal "$(cores_of "$wide") $(cores_of "$narrow")" "n[3-4]:0,3,5 n[3-4]:2,4"
    refused "needs 3 nodes" submit ice -p odd --stripe=1 -n6
}

@test "a job takes as many lanes of different sizes as it needs" {
    job=$(start ocean --stripe -n20)
    equal "$(job_field "$job" NodeList) $(job_field "$job" NumCPUs)" "n[1-4] 22"
}

@test "an isolated job gets the socket next to its GPU, and a GPU is given once" {
    first=$(start ocean -p smt --stripe --isolate -n16 --gres=gpu:1)
    equal "$(cores_of "$first")" "n[1-2]:8-15"
    second=$(submit air -p smt --stripe --isolate -n16 --gres=gpu:1)
    eventually 120 state_is "$second" waits resources
}

@test "a reservation keeps striped jobs out, and lets its own in" {
    scontrol create reservation=course users="$(id -un)" nodes=n1 starttime=now duration=10
    outside=$(start ocean -p smt --stripe -n8)
    inside=$(start air -p smt --stripe -n8 --reservation=course)
    equal "$(job_field "$outside" NodeList) $(job_field "$inside" NodeList)" "n2 n1"
    scancel "$inside"
    eventually 120 scontrol delete reservation=course
}

@test "an urgent job takes a free lane if it may, and otherwise preempts" {
    low=$(start ocean -p smt --stripe -n16 --stripe-class=memory)
    urgent=$(start ice -p urgent --stripe -n16 --stripe-class=compute)
    equal "$(state_field "$urgent" partner)" "$low"
    scancel "$urgent"
    urgent=$(start air -p urgent --stripe -n16 --isolate)
    equal "$(job_field "$low" State) $(state_field "$urgent" partner)" "PREEMPTED "
}
