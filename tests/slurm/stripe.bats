#!/usr/bin/env bats
# The shape and the cores of striped jobs, on four invented nodes of 2x8 cores.
# bats file_tags=parallel

load ../lib/layout

even=0,2,4,6,8,10,12,14
odd=1,3,5,7,9,11,13,15

setup_file() {
    sandbox_start --nodes 4 --sockets 2 --cores 8 \
        --conf 'PartitionName=whole Nodes=ALL OverSubscribe=EXCLUSIVE'
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

# tasks_by_node SRUN_OPTION...: as in "8 8 8 8".
tasks_by_node() {
    srun "$@" printenv SLURMD_NODENAME | tally
}

tally() {
    sort | uniq -c | awk '{print $1}' | xargs
}

# batch SCRIPT OPTION...: prints the output of a batch job.
batch() {
    local out=$BATS_TEST_TMPDIR/out
    sbatch --quiet --output="$out" "${@:2}" --wrap="$1"
    sandboxctl wait
    cat "$out"
}

@test "two striped jobs get the even and the odd cores of twice the nodes" {
    first=$(start ocean --stripe -n32)
    second=$(start air --stripe -N2 --ntasks-per-node=16)
    equal "$(cores_of "$first")" "n[1-4]:$even"
    equal "$(cores_of "$second")" "n[1-4]:$odd"
    equal "$(state_field "$first" lane) $(state_field "$first" partner)" "0 $second"
    equal "$(state_field "$second" lane) $(state_field "$second" partner)" "1 $first"
}

@test "srun runs the tasks that were asked for, half as many on a node" {
    equal "$(tasks_by_node --stripe -n32)" "8 8 8 8"
    equal "$(tasks_by_node --stripe -N2 --ntasks-per-node=16)" "8 8 8 8"
    equal "$(tasks_by_node --stripe -n8 -c4)" "2 2 2 2"
    equal "$(tasks_by_node --stripe -N1 -n5 -c2)" "3 2"
    equal "$(tasks_by_node --stripe -N2)" "1 1"
    equal "$(tasks_by_node --stripe -n16 --cores-per-socket=8)" "8 8"
    equal "$(tasks_by_node --stripe --isolate -N1 -n16 --ntasks-per-socket=8 --sockets-per-node=2)" "8 8"
}

@test "steps follow the job, even if they repeat its compact shape" {
    show='printenv SLURMD_NODENAME'
    run -0 batch "srun $show; srun -N2 -n32 $show; srun --ntasks-per-node=16 $show" \
        --stripe -N2 --ntasks-per-node=16
    equal "$(tally <<<"$output")" "24 24 24 24"
    run -0 batch "srun -n32 $show; srun -N2 --ntasks-per-node=16 $show" --stripe -N2
    equal "$(tally <<<"$output")" "16 16 16 16"
    run -0 --separate-stderr salloc --stripe -N1 --ntasks-per-node=4 -c4 srun printenv SLURMD_NODENAME
    equal "$(tally <<<"$output")" "2 2"
}

@test "a job that needs part of a lane holds all of it, and its steps run" {
    job=$(start small --stripe=1 -n3)
    equal "$(cores_of "$job")" "n1:$odd"
    scancel "$job"
    equal "$(tasks_by_node --stripe -n3)" 3
    equal "$(tasks_by_node --stripe -n20 --mem-per-cpu=100)" "7 7 6"
    run -0 batch 'srun printenv SLURMD_NODENAME' --stripe -n11
    equal "$(tally <<<"$output")" "6 5"
}

@test "memory for each node is halved with the tasks" {
    job=$(start ocean --stripe -N1 -n16 --mem=12000)
    equal "$(job_field "$job" MinMemory) $(job_field "$job" NumNodes)" "6000M 2"
}

@test "a spread job keeps the other lane idle" {
    job=$(start ocean --spread -n16)
    equal "$(cores_of "$job")" "n[1-2]:0-15"
    equal "$(tasks_by_node --spread -n4 -c4 --mem=12000 --quiet 2>&1)" "2 2"
    equal "$(job_field $((job + 1)) MinMemory)" 6000M
    equal "$(tasks_by_node --stripe --exclusive -N1 -n16)" "8 8"
}

@test "an exclusive job that numbers its lane keeps its shape" {
    job=$(start ocean --exclusive --stripe=1 -N2)
    equal "$(cores_of "$job")" "n[1-2]:0-15"
}

@test "a plain job is not changed, and a lane that it touches is not given out" {
    plain=$(start plain -w n1 -n1)
    equal "$(cores_of "$plain") $(job_field "$plain" admin_comment | tr -d '()' | sed s/null//)" "n1:0 "
    first=$(start ocean --stripe -n32)
    equal "$(cores_of "$first")" "n[1-4]:$odd"
    second=$(submit air --stripe -n28)
    eventually 30 state_is "$second" waits no-lanes
    scancel "$plain"
    eventually 60 job_is "$second" RUNNING
    equal "$(cores_of "$second")" "n[1-4]:$even"
}

@test "options arrive by variable, by #SBATCH, and under --export=NONE" {
    job=$(WEFT_STRIPE=yes start ocean -n16 --export=NONE)
    equal "$(cores_of "$job")" "n[1-2]:$even"
    printf '#!/bin/sh\n#SBATCH --stripe -N1 -n16 -o /dev/null\nexec sleep 600\n' >"$BATS_TEST_TMPDIR/air"
    job=$(sbatch --parsable "$BATS_TEST_TMPDIR/air")
    eventually 60 job_is "$job" RUNNING
    equal "$(cores_of "$job")" "n[1-2]:$odd"
}

@test "a client without the filter, as slurmrestd is, still has its batch job reshaped" {
    sed '/^CliFilterPlugins/d; /^PlugStackConfig/d' "$SANDBOX_DIR/slurm.conf" >"$SANDBOX_DIR/tmp/bare.conf"
    out=$BATS_TEST_TMPDIR/out
    bare=(in_sandbox env "SLURM_CONF=$SANDBOX_DIR/tmp/bare.conf")
    "${bare[@]}" WEFT_STRIPE=yes sbatch -N2 --ntasks-per-node=16 -o "$out" --wrap='srun printenv SLURMD_NODENAME'
    sandboxctl wait
    equal "$(tally <"$out")" "8 8 8 8"
    refused "'sideways' is not a lane" "${bare[@]}" WEFT_STRIPE=sideways sbatch --wrap=true
}

@test "a job submitted from inside a striped job is plain" {
    run -0 batch "sbatch --parsable -H -n16 --wrap=true >$BATS_TEST_TMPDIR/inner
        squeue -h -j \$(cat $BATS_TEST_TMPDIR/inner) -O NumNodes:,admin_comment:
        scancel \$(cat $BATS_TEST_TMPDIR/inner)" --stripe -n16
    [[ $output == 1* && $output != *weft* ]]
}

@test "each task of an array, and each component of a heterogeneous job, has its own lane" {
    job=$(submit sweep --stripe -n32 --array=0-1)
    eventually 60 job_is "${job}_1" RUNNING
    equal "$(cores_of "${job}_0") $(cores_of "${job}_1")" "n[1-4]:$even n[1-4]:$odd"
    scancel "$job"
    job=$(submit coupled --stripe -N1 -n16 : -N1 -n16)
    eventually 60 job_is "$((job + 1))" RUNNING
    contains "$(cores_of "$job+0")" "]:$even"
    contains "$(cores_of "$job+1")" ":0-15"
    scontrol update job "$job" AdminComment=checked
    equal "$(job_field $((job + 1)) admin_comment)" checked
}

@test "an impossible shape is refused at submission, with the cause and the fix" {
    refused "needs 5 nodes, and the partition has 4" submit big --stripe -n33
    refused "needs 6 nodes" srun --spread -N3 -n48 true
    refused "tasks of 9 CPUs: a lane has 8 CPUs; use more tasks" salloc --stripe -c9 true
    refused "they need 10 CPUs and a lane has 8; use more nodes" submit wide --stripe -N1 -n20
    refused "gives every job whole nodes; use --spread" submit ocean --stripe -p whole
    refused "the partition has 4" submit big --stripe -N2000000000
    refused "give one of them" submit ocean --stripe --spread
    equal "$(sinfo --noheader --list-reasons)" ""
}

@test "a job that takes all the memory is told that it cannot pair" {
    run -0 submit ocean --stripe -n8 --mem=0
    contains "$output" "takes all of a node's memory, so no partner can join it"
    second=$(submit air --stripe -n32)
    eventually 30 state_is "$second" waits memory
}

@test "an isolated job gets whole sockets, and only a partner that has such too" {
    first=$(start ocean --stripe --isolate -n32)
    plain=$(submit ice --stripe -n32)
    equal "$(cores_of "$first")" "n[1-4]:0-7"
    eventually 30 state_is "$plain" waits no-lanes
    scancel "$plain"
    second=$(start air --stripe --isolate -n32)
    equal "$(cores_of "$second")" "n[1-4]:8-15"
}

@test "lanes survive a restart, a new configuration and a suspension" {
    first=$(start ocean --stripe=1 -n32 --output="$BATS_TEST_TMPDIR/launched")
    # A restart would lose a launch that is still on its way to the node.
    eventually 60 test -e "$BATS_TEST_TMPDIR/launched"
    sandboxctl restart slurmctld
    scontrol reconfigure
    scontrol suspend "$first"
    scontrol resume "$first"
    second=$(start air --stripe -n32)
    equal "$(cores_of "$first") $(cores_of "$second")" "n[1-4]:$odd n[1-4]:$even"
    equal "$(state_field "$second" partner)" "$first"
}

@test "an automatic job keeps the choice when released, and its odd tasks divide over the lanes" {
    set_yield
    start partner --stripe=0 -n32 --stripe-class=compute
    out=$BATS_TEST_TMPDIR/out
    job=$(sbatch --parsable --hold --stripe=auto -N1 --ntasks-per-node=15 --output="$out" \
        --wrap='srun printenv SLURMD_NODENAME')
    scontrol release "$job"
    eventually 60 has_ended "$job"
    equal "$(tally <"$out")" "8 7"
}

@test "a program that uses Slurm's public library can load the select plugin" {
    cc -o "$SANDBOX_DIR/tmp/count_jobs" "$top_dir/tests/programs/count_jobs.c" \
        ${WITH_SLURM:+"-I$WITH_SLURM/include" "-L$WITH_SLURM/lib" "-Wl,-rpath,$WITH_SLURM/lib"} -lslurm
    start ocean --stripe >/dev/null
    equal "$(in_sandbox "$SANDBOX_DIR/tmp/count_jobs")" "$(scontrol --oneliner show job | grep -c ^JobId=)"
}
