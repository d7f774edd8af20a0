#!/usr/bin/env bats
# What the node agent does with a job that has its lane only because of weft_default.

load ../lib/layout
load ../lib/sharing

setup_file() {
    sandbox_start --nodes 4 --cores 2 --plugin-arg shutter=10 --plugin-arg protect \
        --plugin-arg progress=heartbeat \
        --conf SchedulerParameters=weft_default=main,weft_protect_partitions=main
    set_yield
    cp "$SANDBOX_DIR/plugstack.conf" "$BATS_FILE_TMPDIR"
}
teardown_file() { sandbox_stop; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() {
    cp "$BATS_FILE_TMPDIR/plugstack.conf" "$SANDBOX_DIR"
    tail "$(registry_dir)/agent.log" ./*.out || true
    sandbox_clear
}

# Takes one lane of every node, so that a job of whole nodes can start only on the other.
start_partners() {
    start_job measured --stripe=0 --mpi=pmix "$@" "$steady" sleep 1000000
    start other --stripe=0 -n3 -w'n[2-4]' >/dev/null
}

# submit_sleeper NAME OPTION...: the job's task on n1 writes NAME.env and then NAME.pid.
submit_sleeper() {
    cat >"$1.sh" <<END
[ \$SLURMD_NODENAME = n1 ] && env >$1.env && echo \$\$ >$1.new && mv $1.new $1.pid
exec sleep 600
END
    sbatch --parsable -J "$1" -N2 -n4 -t10 -o "$1.out" "${@:2}" --wrap="srun sh $1.sh"
}

# start_sleeper NAME OPTION...: also waits until that task sleeps, on a lane.
start_sleeper() {
    local job
    job=$(submit_sleeper "$@")
    eventually 60 test -e "$1.pid"
    equal "$(state_field "$job" layout)" stripe
    eventually 60 inside grep -q '(sleep) S' "/proc/$(<"$1.pid")/stat"
    echo "$job" >"$1.job"
}

is_paused_and_preloaded() {
    grep -q '^LD_PRELOAD=.*libweft' "$1.env"
    local before
    before=$(inside wakeups "$1")
    eventually 120 has_more_wakeups "$1" "$before"
}

has_more_wakeups() {
    (($(inside wakeups "$1") > $2))
}

@test "it is neither paused nor preloaded, unlike a job that asked for --stripe=auto" {
    start_partners
    start_sleeper asked --stripe=auto
    began=$SECONDS
    is_paused_and_preloaded asked
    took=$((SECONDS - began))
    scancel "$(<asked.job)"

    start_sleeper unasked
    run -1 grep -E '^(LD_PRELOAD=.*libweft|WEFT_HEARTBEAT)' unasked.env
    before=$(inside wakeups unasked)
    sleep $((took + 2))
    equal "$(inside wakeups unasked)" "$before"
    run -1 compgen -G "$(registry_dir)/steps/$(<unasked.job).*"
}

@test "pause_default_jobs lets the agent do both" {
    sed -i '/weft\.so/s/$/ pause_default_jobs/' "$SANDBOX_DIR/plugstack.conf"
    sandboxctl restart n1
    start_partners
    start_sleeper unasked
    is_paused_and_preloaded unasked
}

@test "it does not start beside a protected job, but a job that asked does" {
    start_partners --protect
    unasked=$(submit_sleeper unasked)
    start_sleeper asked --stripe=auto -t2 # short enough to be backfilled
    job_is "$unasked" PENDING
}
