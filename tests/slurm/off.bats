#!/usr/bin/env bats
# weft_off, on eight invented nodes of 2x2 cores.
# bats file_tags=parallel

load ../lib/layout

shapes=('-N2 --ntasks-per-node=4 --mem=3000' '-n8 --mem=3000' '-N1 --ntasks-per-node=3'
    '-N1 -n4 --ntasks-per-socket=2')
marker='SLURM_WEFT_OFF=1'

setup_file() {
    write_describer
    describe_on_stock "${shapes[@]}"
    sandbox_start "${cluster[@]}"
}
teardown_file() { sandbox_stop; }
teardown() {
    sandbox_clear
    set_policy
}

@test "pending jobs become the jobs that stock Slurm runs" {
    options=(--stripe '--stripe --slack' --spread --stripe=auto)
    for i in "${!shapes[@]}"; do
        # shellcheck disable=SC2086 # several options
        jobs[i]=$(describe "${shapes[i]}" ${shapes[i]} ${options[i]} --hold)
    done
    equal "$(job_field "${jobs[0]}" NumNodes)" 4
    set_policy weft_off,weft_misspelt
    equal "$(job_field "${jobs[0]}" NumNodes) $(state_field "${jobs[0]}" layout)" "2 "
    logged "pending jobs made plain: 4"
    for i in "${!shapes[@]}"; do
        scontrol release "${jobs[i]}"
        eventually 60 has_ended "${jobs[i]}"
        same_as_stock "${shapes[i]}" "$marker"
    done
}

@test "new jobs are plain, even from a host whose slurm.conf is out of date" {
    cp "$SANDBOX_DIR/slurm.conf" "$SANDBOX_DIR/old.conf"
    set_policy weft_off,weft_default=main
    shape=${shapes[0]}
    # shellcheck disable=SC2086 # several options
    describe "$shape" $shape --stripe --protect --slack
    sandboxctl wait
    same_as_stock "$shape" "$marker"
    # shellcheck disable=SC2086 # several options
    in_sandbox env "SLURM_CONF=$SANDBOX_DIR/old.conf" sbatch --job-name=described \
        --output="$BATS_FILE_TMPDIR/$shape.weft" $shape --spread "$DESCRIBE"
    sandboxctl wait
    same_as_stock "$shape" "$marker"

    # shellcheck disable=SC2016 # the job expands it
    show=(sh -c 'echo $SLURM_NNODES:$SLURM_CPUS_PER_TASK:$WEFT_SPREAD:$LD_PRELOAD')
    equal "$(srun --spread --slack -n2 -c2 "${show[@]}" | xargs)" "1:2:: 1:2::"
    equal "$(salloc --quiet --stripe -N1 -n2 -c2 srun -c2 --spread --slack "${show[@]}" | xargs)" \
        "1:2:: 1:2::"
}

@test "arrays, heterogeneous jobs and jobs that give no tasks get their shape back" {
    # shellcheck disable=SC2016 # the job expands it
    script='srun sh -c "echo \$SLURM_NNODES:\$WEFT_STRIPE"'
    out=$BATS_TEST_TMPDIR
    sbatch --hold --stripe -N2 --array=1-2 --output="$out/array%a" --wrap="$script"
    sbatch --hold --output="$out/het" --stripe -N1 --ntasks-per-node=2 : \
        --stripe -N1 --ntasks-per-node=4 --wrap="$script; printenv SLURM_NTASKS_PER_NODE_HET_GROUP_1"
    set_policy weft_off
    squeue --noheader --format=%i | sed 's/[_+].*//' | sort -u | xargs -n1 scontrol release
    sandboxctl wait
    equal "$(cat "$out"/array? | xargs), $(xargs <"$out/het")" "2: 2: 2: 2:, 1: 1: 4"
}

@test "a waiting srun runs as a plain job" {
    blocker=$(start blocker -N8 --exclusive)
    # shellcheck disable=SC2016 # the job expands it
    srun --quiet --stripe --slack -n4 sh -c 'echo $SLURM_NNODES:$WEFT_STRIPE:$LD_PRELOAD' \
        >"$BATS_TEST_TMPDIR/out" 3>&- &
    eventually 30 state_is $((blocker + 1)) layout stripe
    set_policy weft_off
    scancel "$blocker"
    wait $!
    equal "$(xargs <"$BATS_TEST_TMPDIR/out")" "1:: 1:: 1:: 1::"
}

@test "a running job carries on, and is plain if it is requeued" {
    out=$BATS_TEST_TMPDIR/out
    job=$(sbatch --parsable --stripe -N1 --ntasks-per-node=4 --output="$out" --open-mode=append --wrap="
        touch $out.started; until [ -e $out.go ]; do sleep 0.2; done
        srun -N1 -n4 sh -c 'echo \$SLURM_NNODES:\$WEFT_STRIPE'")
    eventually 60 test -e "$out.started"
    set_policy weft_off
    # Stock Slurm 24.11 can stall a step that is created while its daemons restart.
    sleep 2
    touch "$out.go"
    sandboxctl wait
    blocker=$(start blocker -N8 --exclusive)
    scontrol requeue "$job"
    eventually 60 scontrol update job "$job" StartTime=now
    eventually 30 state_is "$job" layout ""
    # slurmd refuses a launch within the second in which the job's last run ended.
    sleep 1
    scancel "$blocker"
    sandboxctl wait
    equal "$(xargs <"$out")" "2:yes 2:yes 2:yes 2:yes 1: 1: 1: 1:"
}
