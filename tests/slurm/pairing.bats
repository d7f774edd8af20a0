#!/usr/bin/env bats
# Partners, policy and learning, on four invented nodes of 2x4 cores.
# bats file_tags=parallel

load ../lib/selector

setup_file() {
    sandbox_start --nodes 4 --sockets 2 --cores 4 --conf 'PartitionName=other Nodes=ALL'
}
teardown_file() { sandbox_stop; }
teardown() {
    sandbox_clear
    ! grep -q '^SchedulerParameters=.*weft' "$SANDBOX_DIR/slurm.conf" || set_policy
}

# is_classed NAME OPTION...: a new job of that name gets a class.
is_classed() {
    [[ $(state_field "$(submit "$@" --hold)" class) =~ ^(compute|memory|network)$ ]]
}

logged() {
    grep -q -- "$1" "$SANDBOX_DIR/log/slurmctld.log"
}

@test "a run with --slack classes the next submission, across a restart" {
    needs mpicc
    mpicc -D_GNU_SOURCE -o "$SANDBOX_DIR/tmp/skewed" "$top_dir/tests/programs/skewed.c"
    job=$(submit skewed --stripe -n2 --hold)
    equal "$(state_field "$job" class)" unknown

    WEFT_REPORT=off srun --mpi=pmix --slack -n2 "$SANDBOX_DIR/tmp/skewed" allreduce 20 1000
    contains "$(job_field $((job + 1)) admin_comment)" "weft_summary=1,ranks:2,"
    eventually 60 in_sandbox weft profiles explain skewed
    sandboxctl restart slurmctld
    eventually 60 is_classed skewed --stripe -n2
    job=$(submit unrelated --stripe -n2 --hold)
    equal "$(state_field "$job" class)" unknown
}

@test "a user can write no summary, and an administrator's comment erases no job state" {
    job=$(start ocean --stripe -n8 --comment='weft_summary=1,ranks:8,wall_s:9,mpi_s:8,slack_s:0')
    scontrol update job "$job" AdminComment='ticket 17 weft=1,layout:spread weft_summary=1,ranks:x'
    contains "$(job_field "$job" admin_comment)" "ticket 17"
    equal "$(state_field "$job" layout) $(state_field "$job" lane)" "stripe 0"
    scancel "$job"
    eventually 30 logged "ignoring the summary of JobId=$job"
    job=$(submit ocean --stripe -n8 --hold)
    equal "$(state_field "$job" class)" unknown
}

@test "two memory-class jobs, or two of one program, share nodes only if there is no other place" {
    for name in air ocean; do
        options=(--stripe -n8 --stripe-class=memory)
        [[ $name == air ]] || options=(--stripe -n8)
        first=$(start ocean "${options[@]}")
        second=$(start "$name" "${options[@]}")
        equal "$name: $(state_field "$second" partner)" "$name: "
        third=$(start "$name" "${options[@]}")
        [[ $(state_field "$third" partner) =~ ^($first|$second)$ ]]
        sandbox_clear
    done
}

@test "weft_max_slowdown keeps a harmful pair apart, and the second job is told why and until when" {
    printf '%s\n' job,partner,speedup moth,idle,1.1 lamp,idle,1.1 moth,lamp,0.7 lamp,moth,1 \
        >"$SANDBOX_DIR/tmp/speedups.csv"
    in_sandbox weft profiles import "$SANDBOX_DIR/tmp/speedups.csv"
    set_policy weft_patience=0,weft_max_slowdown=10
    sandboxctl restart slurmctld
    first=$(start lamp --stripe -n16 -t10)
    second=$(submit moth --stripe -n16 -t10)
    eventually 30 state_is "$second" waits slowdown
    eventually 30 is_planned_for "$second" "$(seconds_of "$first" EndTime)"

    # Only a job that would not delay it may pass.
    long=$(submit ice --stripe -n16 --stripe-class=compute -t30)
    short=$(start land --stripe -n16 --stripe-class=compute -t5)
    equal "$(state_field "$short" partner) $(job_field "$long" State)" "$first PENDING"

    scancel "$long" "$short"
    set_policy weft_patience=0,weft_max_slowdown=50
    eventually 60 state_is "$second" partner "$first"
}

@test "a job goes beside the partner that suits it best" {
    start ocean --stripe -n8 -N1 -w 'n[1-2]' --stripe-class=network >/dev/null
    compute=$(start ice --stripe -n8 -N1 -w 'n[3-4]' --stripe-class=compute)
    job=$(start air --stripe -n8 --stripe-class=memory)
    equal "$(state_field "$job" partner)" "$compute"
}

@test "a job is deferred for one that suits the running job better" {
    running=$(start ocean --stripe -n16 --stripe-class=compute -t10)
    blocker=$(start blocker --stripe -n16 -t10)
    first=$(submit ice --stripe -n16 --stripe-class=compute -t10)
    second=$(submit air --stripe -n16 --stripe-class=memory -t10)
    sleep 1 # the snapshot of the queue is renewed when the second changes
    scancel "$blocker"
    eventually 60 job_is "$second" RUNNING
    equal "$(state_field "$second" partner) $(job_field "$first" State)" "$running PENDING"
    scancel "$second"
    eventually 60 job_is "$first" RUNNING
}

was_backfilled() {
    [[ $(scontrol show job "$1") == *Scheduler=Backfill* ]]
}

@test "a mixed queue drains, and no core is ever given twice" {
    cd "$BATS_TEST_TMPDIR"
    # A directory for each core that Slurm has given the job: making one twice fails.
    cat >job <<'END'
#!/bin/bash
scontrol -d show job "$SLURM_JOB_ID" | sed -n 's/^ *Nodes=\([^ ]*\) CPU_IDs=\([^ ]*\).*/\1 \2/p' |
    while read -r nodes cores; do scontrol show hostnames "$nodes-[$cores]"; done >"cores.$SLURM_JOB_ID"
xargs mkdir <"cores.$SLURM_JOB_ID" && sleep "$1" && xargs rmdir <"cores.$SLURM_JOB_ID"
END
    cat >queue <<'END'
RANDOM=7
shapes=('--stripe -n16' '--stripe -n8' '--stripe -n5' '--spread -n8' -n3 -n8 '--exclusive -N1'
    '--stripe --isolate -n8' '--stripe -n4 -c2 --mem=3000')
classes=(compute memory network)
for i in $(seq 27); do
    sbatch -H --parsable -J "app$((i % 5))" ${shapes[i % 9]} -t$((1 + RANDOM % 20)) \
        --stripe-class="${classes[RANDOM % 3]}" job "0.$((RANDOM % 5))"
done | paste -sd, | tee ids | xargs scontrol release
END
    # While a wide job waits at the head of the queue, only backfill can start the others.
    narrow=$(start narrow -n1 -t600)
    wide=$(submit wide --exclusive -N4 -t1)
    in_sandbox bash queue
    eventually 60 was_backfilled $((wide + 1))
    scancel "$wide" "$narrow"
    sandboxctl wait
    run -0 squeue --noheader --states=all --jobs="$(<ids)" --Format=State:,admin_comment:
    equal "$(grep -c ^COMPLETED <<<"$output") $(find . -name 'cores.*' -size +0 | wc -l)" "27 27"
    contains "$output" partner:
}

@test "partitions that do not allow sharing refuse it, and a mistyped key changes nothing" {
    set_policy weft_partitions=other
    refused "cannot stripe in partition main: jobs may share nodes only in 'other'" submit a --stripe
    submit a --spread --hold
    job=$(submit a --stripe --partition=other --hold)
    run ! scontrol update job "$job" partition=main
    refused "in partition main" submit a --stripe --partition="$(printf 'other,%.0s' {1..70})main"

    set_policy weft_partitons=main
    eventually 30 logged "unknown key 'weft_partitons'.*the last good policy stays"
    refused "only in 'other'" submit a --stripe
    sandboxctl stop slurmctld
    cp "$top_dir/tests/data/policy-1.txt" "$SANDBOX_DIR/state/weft-policy"
    sandboxctl start slurmctld
    refused "only in 'elsewhere'" submit a --stripe
}

@test "a job is checked against the partition that a reservation or an alternate sends it to" {
    set_policy weft_partitions=main
    scontrol create reservation=course users="$(id -un)" partition=other nodes=n1 starttime=now duration=9
    scontrol create partition=closed nodes=ALL state=drain alternate=other
    run ! submit a --stripe --reservation=course
    scontrol delete reservation=course
    contains "$output" "cannot stripe in partition other"
    refused "cannot stripe in partition other" submit a --stripe --partition=closed
    scontrol delete partition=closed
}

@test "in advise-only mode the choices are logged and not imposed" {
    set_policy weft_advise
    first=$(start ocean --stripe -n16 --stripe-class=memory)
    second=$(start air --stripe -n16 --stripe-class=memory)
    logged "advice for JobId=$second: lane 1 beside JobId=$first"
}

@test "nodes are shared only among those whom the policy and the jobs allow" {
    ((EUID == 0)) || skip "only root can submit as another user"
    other=(--uid=daemon --chdir=/)
    first=$(start ocean --stripe -n16 --account=sea)
    set_policy weft_share=user
    second=$(submit air --stripe -n16 --account=sea "${other[@]}")
    third=$(submit ice --stripe -n16 --account=land "${other[@]}" --hold)
    eventually 30 state_is "$second" waits owner
    set_policy weft_share=account
    eventually 60 state_is "$second" partner "$first"
    scancel "$second"
    scontrol release "$third"
    eventually 30 state_is "$third" waits owner
    scancel "$third"
    set_policy
    # Slurm itself keeps this one off the nodes of other users.
    job=$(submit land --stripe -n16 --exclusive=user "${other[@]}")
    eventually 30 has_reason "$job" Resources
}

@test "--protect is for those who may ask, and two protected jobs never share a node" {
    refused "protection is disabled on this cluster" submit ocean --stripe --protect
    set_policy weft_protect_partitions=other,weft_min_share=40
    refused "only for the partitions 'other'" submit ocean --stripe --protect
    first=$(start ocean --stripe --protect=7.5 -n16 -p other)
    equal "$(state_field "$first" protect_permille) $(state_field "$first" min_share_pct)" "75 40"
    second=$(submit air --stripe --protect -n16 -p other)
    eventually 30 state_is "$second" waits promise
}

@test "a protected job and a plain one, which could not be throttled, share no node" {
    set_policy weft_protect_partitions=ALL
    plain=$(start plain -n1)
    job=$(submit ocean --stripe --protect -n16)
    eventually 30 state_is "$job" waits promise
    scancel "$plain"
    eventually 60 job_is "$job" RUNNING
    plain=$(submit plain -n1)
    eventually 30 has_reason "$plain" Resources
}

@test "a measured slowdown reaches the profile" {
    first=$(start sea --stripe -n16)
    mkfifo "$BATS_TEST_TMPDIR/end"
    job=$(sbatch --parsable -J wind --stripe -n16 -o /dev/null --wrap="cat $BATS_TEST_TMPDIR/end")
    eventually 60 state_is "$job" partner "$first"
    scontrol update job "$job" AdminComment="$(cut -d, -f1-8 "$top_dir/tests/data/sharing-usage-1.txt")"
    sleep 1 # Slurm counts whole seconds
    : >"$BATS_TEST_TMPDIR/end"
    eventually 30 in_sandbox weft profiles explain wind
    json_holds "$(in_sandbox weft profiles explain wind --json)" \
        '.profiles[0].history[0].lost_share | . > 0 and . < 0.201'
}

@test "a requeued job starts afresh" {
    first=$(start ocean --stripe -n16)
    second=$(start air --stripe -n16)
    scontrol update job "$second" AdminComment=weft_summary=1,ranks:8,wall_s:9,mpi_s:1,slack_s:0
    scontrol requeuehold "$second"
    scancel "$first"
    eventually 60 job_is "$second" PENDING
    scontrol update job "$second" StartTime=now
    scontrol release "$second"
    eventually 60 state_is "$second" lane 0
    equal "$(job_field "$second" admin_comment)" \
        "weft=1,layout:stripe,class:$(state_field "$second" class),lane:0,cpus:16,written:0+0+16+0+0+0+0"
}
