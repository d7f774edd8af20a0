#!/usr/bin/env bats
# Jobs whose layout is chosen when they start, on eight invented nodes of 2x2 cores.
# bats file_tags=parallel

load ../lib/layout

shapes=('-N2 --ntasks-per-node=4 --mem=3000' '-n4 -c2' '-N2 -n8 --ntasks-per-socket=2 --export=NONE,DESCRIBE')

# Striping is disabled, and the budget for trials is spent.
no_trials='s/^enabled .*/enabled no/; s/^debt_node_s .*/debt_node_s 1e15/'

setup_file() {
    write_describer
    describe_on_stock "${shapes[@]}"
    sandbox_start "${cluster[@]}" --conf 'PartitionName=other Nodes=ALL' \
        --conf 'PartitionName=narrow Nodes=ALL MaxNodes=2'
}
teardown_file() { sandbox_stop; }
teardown() {
    sandbox_clear
    ! grep -q '^SchedulerParameters=.*weft' "$SANDBOX_DIR/slurm.conf" || set_policy
}

# Takes lane 0 of every node, so that a job can start at once only on a lane.
start_partner() {
    start partner --stripe=0 -n16 --stripe-class=compute
}

cpus_in_use_are() {
    [[ $(sinfo --noheader --partition=main --format=%C) == "$1"/* ]]
}

@test "an automatic job that starts as written is the job that stock Slurm runs" {
    set_yield "$no_trials"
    set_policy weft_default=main
    for shape in "${shapes[@]}"; do
        for option in --stripe=auto ''; do
            # shellcheck disable=SC2086 # several options
            job=$(describe "$shape" $shape $option)
            sandboxctl wait
            equal "$(state_field "$job" layout) $(state_field "$job" auto)" "compact yes"
            same_as_stock "$shape"
        done
    done
}

@test "an automatic job that starts on a lane is the job that --stripe gives" {
    set_yield
    partner=$(start_partner)
    for shape in "${shapes[@]}" '-N1 --ntasks-per-node=2 -c2'; do
        for option in --stripe --stripe=auto; do
            # shellcheck disable=SC2086 # several options
            job=$(describe "$option" $shape $option --stripe-class=memory)
            eventually 60 has_ended "$job"
        done
        equal "$(state_field "$job" layout) $(state_field "$job" partner)" "stripe $partner"
        contains "$(<"$BATS_FILE_TMPDIR/--stripe=auto.weft")" "step: SLURM_WEFT_AUTO=asked"
        sent='SLURM_WEFT_(AUTO|REQUEST)|SPANK'
        diff <(grep -vE "$sent" "$BATS_FILE_TMPDIR/--stripe.weft") \
            <(grep -vE "$sent" "$BATS_FILE_TMPDIR/--stripe=auto.weft")
    done
}

@test "on nodes that differ from their line in slurm.conf, only a job that insists on a lane fails" {
    (($(hwloc-calc --number-of core all) < 3)) || skip "this machine has the cores that the nodes claim"
    set_yield
    start_partner
    sed -i 's/ bind=no/ bind=yes/' "$SANDBOX_DIR/plugstack.conf"
    for option in --stripe --stripe=auto; do
        job=$(describe "$option" -N2 --ntasks-per-node=4 "$option" --stripe-class=memory)
        eventually 60 has_ended "$job"
    done
    sed -i 's/ bind=yes/ bind=no/' "$SANDBOX_DIR/plugstack.conf"
    contains "$(<"$BATS_FILE_TMPDIR/--stripe.weft")" "must match 'slurmd -C'"
    equal "$(state_field "$job" layout) $(job_field "$job" State)" "stripe COMPLETED"
}

@test "a partition can make batch jobs automatic, and a job can decline" {
    set_yield
    set_policy weft_default=other
    start_partner
    job=$(describe default -p other -N2 --ntasks-per-node=4)
    eventually 60 has_ended "$job"
    equal "$(grep -E '^step: (WEFT_STRIPE|SLURM_WEFT_AUTO)=|^ +[0-9]+ n' "$BATS_FILE_TMPDIR/default.weft" |
        sed 's/ n[1-8]$//' | xargs)" "step: SLURM_WEFT_AUTO=default step: WEFT_STRIPE=yes 2 2 2 2"
    for options in '-n8 --stripe=off' '-n8 -p main'; do
        # shellcheck disable=SC2086 # several options
        equal "$options: $(state_field "$(submit a --hold -p other $options)" layout)" "$options: "
    done
}

@test "a job that cannot be given the choice is a plain job" {
    for options in -n2 -n20 '-N2 -n4' '-N1-2 -n4' '-n4 --exclusive' '-n4 -w n1' '-n4 --mem=0' \
        '-n4 -O' '-n4 : -n4'; do
        # shellcheck disable=SC2086 # several options
        job=$(submit a --hold --stripe=auto $options)
        equal "$options: $(state_field "$job" layout)" "$options: "
    done
    # shellcheck disable=SC2016 # the job expands it
    equal "$(srun --stripe=auto -N1 -n4 sh -c 'echo $SLURM_NNODES$WEFT_STRIPE' | xargs)" "1 1 1 1"
    refused "which --stripe=auto may not give" submit a --stripe=auto --isolate
}

@test "an array of one memory-bound program uses every core" {
    for yield in '' 's/^enabled .*/enabled no/'; do
        set_yield "$yield"
        job=$(submit sweep --stripe=auto --stripe-class=memory -N1 -n4 --array=1-20)
        eventually 60 cpus_in_use_are 32
        scancel "$job"
        sandboxctl wait
    done
}

@test "a job waits as written, within its partition's limits, and is plain once resized" {
    set_yield
    partner=$(start_partner)
    limited=$(submit a --stripe=auto -p narrow -N2 -n8)
    resized=$(submit a --stripe=auto -N1 -n4 --hold)
    equal "$(job_field "$resized" NumNodes) $(state_field "$resized" layout)" "1 compact"
    scontrol update job "$resized" NumNodes=2-2
    scontrol release "$resized"
    equal "$(state_field "$resized" layout)" ""
    scancel "$partner"
    eventually 60 job_is "$limited" RUNNING
    eventually 60 job_is "$resized" RUNNING
    equal "$(job_field "$limited" NumNodes) $(job_field "$resized" NumNodes)" "2 2"
}

@test "backfill starts a job on a lane, and after a requeue and a restart it can run as written" {
    set_yield
    partner=$(start_partner)
    blocked=$(submit wide -N8 --exclusive)
    shape=${shapes[0]}
    # shellcheck disable=SC2086 # several options
    job=$(describe "$shape" $shape --stripe=auto --time=5)
    eventually 60 has_ended "$job"
    equal "$(state_field "$job" layout) $(job_field "$job" NumNodes)" "stripe 4"
    contains "$(scontrol show job "$job")" Scheduler=Backfill
    scancel "$blocked" "$partner"
    rm "$BATS_FILE_TMPDIR/$shape.weft"
    # Slurm 24.11 itself takes a minute to requeue a job that ended before a restart.
    scontrol requeuehold "$job"
    eventually 60 job_is "$job" PENDING
    set_yield "$no_trials"
    scontrol release "$job"
    eventually 60 scontrol update job "$job" StartTime=now
    sandboxctl wait
    same_as_stock "$shape"
}

@test "in advisory mode a lane is only logged" {
    set_yield
    set_policy weft_advise
    partner=$(start_partner)
    job=$(submit ocean --stripe=auto --stripe-class=memory -N1 -n4)
    logged "advice for JobId=$job: stripe it over 2 nodes"
    scancel "$partner"
    eventually 60 job_is "$job" RUNNING
    equal "$(job_field "$job" NumNodes)" 1
}

@test "the controller says when it enables and disables striping, and remembers it" {
    yield=$SANDBOX_DIR/state/weft-yield
    set_yield 's/^enabled .*/enabled no/'
    start_partner
    scancel "$(start ocean --stripe=auto -n4)"
    logged "automatic striping enabled: in trials, jobs ran 1.22 times as fast"
    eventually 30 grep -qx 'enabled yes' "$yield"

    set_yield 's/^balance_node_s .*/balance_node_s -1e12/'
    scancel "$(start ocean --stripe=auto -n4)"
    logged "automatic striping disabled: jobs ran 1.22 times as fast on lanes as on compact nodes, which"
    eventually 30 grep -qx 'enabled no' "$yield"

    set_yield 's/^runs .*/runs many/'
    logged "failed to read $yield: runs: "
}

@test "runs of both layouts teach one profile, and measure the speed-up" {
    run_once() {
        job=$(start tide --stripe=auto -N1 -n4 --wait-all-nodes=1)
        scontrol update job "$job" AdminComment="weft_summary=1,ranks:4,wall_s:$1,mpi_s:1,slack_s:0,calls:9"
        touch "$BATS_TEST_TMPDIR/$job"
        eventually 60 job_is "$job" COMPLETED
    }
    submit() {
        sbatch --parsable --job-name="$1" --output=/dev/null "${@:2}" \
            --wrap="until [ -e $BATS_TEST_TMPDIR/\$SLURM_JOB_ID ]; do sleep 0.2; done"
    }
    set_yield "$no_trials"
    run_once 100
    set_yield '/^runs /d; /^log_/d'
    start_partner
    run_once 80
    eventually 30 grep -qx 'runs 1' "$SANDBOX_DIR/state/weft-yield"
    contains "$(<"$SANDBOX_DIR/state/weft-yield")" "log_sum 0.223"
}
