#!/usr/bin/env bats
# What is refused, what is left alone and what is remembered, so that a job keeps its meaning.
# tests/differential compares the steps themselves.
# bats file_tags=parallel

load ../lib/layout

setup_file() {
    sandbox_start "${cluster[@]}" --conf SchedulerParameters=weft_default=main \
        --conf 'NodeName=n8 NodeAddr=127.0.0.1 Port=7008 Sockets=2 CoresPerSocket=4 RealMemory=8000 Features=fat' \
        --conf 'PartitionName=small Nodes=ALL MaxNodes=2' \
        --conf 'PartitionName=capped Nodes=ALL MaxCPUsPerNode=2' \
        --conf 'PartitionName=lean Nodes=n[1-7] MaxMemPerCPU=500'
    set_yield
}
teardown_file() { sandbox_stop; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { sandbox_clear; }

# held SCRIPT OPTION...: prints the id of a held job.
held() {
    sbatch --parsable --hold --output=/dev/null "${@:2}" --wrap="$1"
}

# layout_of NAME SCRIPT: runs a job of two nodes that asks for nothing, and prints its layout.
layout_of() {
    local job
    job=$(sbatch --parsable --job-name="$1" -N2 -n8 -x n8 --output=/dev/null --wrap="$2")
    [[ -n $(state_field "$job" auto) ]] || scancel --name=partner
    eventually 60 has_ended "$job"
    state_field "$job" layout
}

start_partner() {
    [[ -n $(squeue --noheader --name=partner --states=running) ]] ||
        start partner --stripe=0 -n14 -x n8 --stripe-class=compute >/dev/null
}

@test "the submission says in one line what the job became" {
    run -0 --separate-stderr held true --stripe -N2 --ntasks-per-node=3 --mem=3000
    # shellcheck disable=SC2154 # run sets it
    equal "$stderr" "sbatch: weft: striped: 6 tasks on half the cores of 4 nodes, with 2000 MB on each; the tasks do not divide evenly, so SLURM_NTASKS_PER_NODE is not set"
    run -0 --separate-stderr held true -N2 -n8
    equal "$stderr" ""
}

@test "a script whose steps would differ is refused, and the fix works" {
    options=(--stripe -N2 --ntasks-per-node=4)
    refused "line 4 of the script: it puts 4 ranks on a node" held 'mpirun -npernode 4 a' "${options[@]}"
    # shellcheck disable=SC2016 # the job would expand it
    refused "16 tasks instead of 8" held 'srun -n $((SLURM_NNODES * 4)) a' "${options[@]}"
    refused "or leave out --stripe" held 'srun -n1 -c4 a' "${options[@]}" --exclusive
    # shellcheck disable=SC2016 # the job would expand it
    held 'mpirun -n 8 a; srun -n $SLURM_NTASKS a' "${options[@]}"
}

@test "a job that could never start is refused, with the cause" {
    refused "MaxNodes of partition small is 2" held true --stripe -N2 -n8 -p small
    held true --stripe -N2 -n8 -p small,main
    refused "the partition has 1 that fit" held true --stripe -N1 -n8 -C fat
    refused "tasks of 4 CPUs: a lane has 2" held true --stripe -c4 -x n8
    refused "MaxCPUsPerNode" held true --stripe -n2 -p capped
    refused "gives each task 4 CPUs" held true --stripe -p lean --mem-per-cpu=2000
    refused "MaxMemPerCPU allows a lane 1000" held true --stripe -p lean -N1 -n1 --mem=2000
    refused "give --mem instead of --mem-per-cpu" held true --spread -n2 --mem-per-cpu=2000
    refused "give --ntasks" srun --spread --exclusive -N1 -c2 true
}

@test "an update after which the job could never start is refused, and changes nothing" {
    job=$(held true --stripe -n8 -x n8)
    for change in NumNodes=2-2 Partition=small Features=fat CPUsPerTask=4 'ExcNodeList=n[1-6]'; do
        refused "configuration is not available" scontrol update jobid="$job" "$change"
    done
    logged "JobId=$job: cannot stripe: it needs 4 nodes on lanes, and MaxNodes"
    scontrol update jobid="$job" NumNodes=5-5
    scontrol release "$job"
    eventually 60 has_ended "$job"
    equal "$(job_field "$job" State) $(job_field "$job" NumNodes)" "COMPLETED 5"
}

@test "a job that did not ask is left alone if it has one node, or fixes its geometry" {
    equal "$(state_field "$(held 'srun a' -N2 -n8 -x n8)" auto)" yes
    for options in '-N1 -n4' -n4 '-N2 -n8 --contiguous' '-N2 -n8 -m plane=4'; do
        # shellcheck disable=SC2086 # several options
        equal "$options: $(state_field "$(held 'srun a' $options -x n8)" auto)" "$options: "
    done
    # shellcheck disable=SC2016 # the job would expand them
    for script in 'mpirun -npernode 4 a' 'mpirun --map-by ppr:2:socket a' 'mpiexec -n 8 -ppn 2 a' \
        'srun -N1 -n1 -c4 a' 'a $((SLURM_JOB_NUM_NODES * 4))'; do
        equal "$script: $(state_field "$(held "$script" -N2 -n8 -x n8)" auto)" "$script: "
    done
}

@test "an application that fails only on a lane is not striped unasked again" {
    # shellcheck disable=SC2016 # the job expands it
    fragile='test -z "$WEFT_STRIPE"'
    start_partner
    equal "$(layout_of fragile "$fragile") $(layout_of broken false)" "stripe stripe"
    equal "$(layout_of fragile "$fragile") $(layout_of broken false)" " "
    eventually 30 grep -qx "$EUID yes fragile" "$SANDBOX_DIR/state/weft-lane-failures"
    sandboxctl restart slurmctld
    equal "$(state_field "$(held true -J fragile -N2 -n8 -x n8)" auto)" ""
    equal "$(state_field "$(held true -J fragile -N2 -n8 -x n8 --stripe=auto)" auto)" yes
    equal "$(state_field "$(held true -J broken -N2 -n8 -x n8)" auto)" yes
}

@test "the stored list of such applications opens, as an editor may have saved it" {
    sandboxctl stop slurmctld
    sed "1s/^/\xef\xbb\xbf/; s/^1000 /$EUID /; s/\$/\r/; 2i a damaged line" \
        "$top_dir/tests/data/lane-failures-1.txt" >"$SANDBOX_DIR/state/weft-lane-failures"
    sandboxctl start slurmctld
    for name in ocean 'sea ice' air; do
        automatic+="$name:$(state_field "$(held true -J "$name" -N2 -n8 -x n8)" auto) "
    done
    equal "$automatic" "ocean: sea ice: air:yes "
    logged "skipping a line of"
}

@test "an update to an array copies nothing from one task to another" {
    job=$(submit sweep --stripe -n2 --array=0-2)
    eventually 60 job_is "${job}_2" RUNNING
    summary=$(grep -o 'weft_summary=[^ ]*' "$top_dir/tests/data/summary-1.txt" | head -n 1)
    for task in 0 1 2; do
        scontrol update job="${job}_$task" AdminComment="$summary"
        scontrol update job="$job" AdminComment=checked
        equal "$(squeue --noheader --array --name=sweep --Format=admin_comment:999 | grep -c weft_summary=)" \
            $((task + 1))
    done
}

@test "each component of a heterogeneous job keeps its number of tasks" {
    sbatch --wait --output=out --stripe -N1 -x n8 : --stripe -N1 --ntasks-per-node=4 -x n8 \
        --wrap='srun --het-group=0 echo first; srun --het-group=1 echo second'
    equal "$(sort out | grep -v srun: | uniq -c | xargs)" "1 first 4 second"
}
