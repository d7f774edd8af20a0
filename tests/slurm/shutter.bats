#!/usr/bin/env bats
# The node agent's shutters, with pauses by signal, and the path from them to a bill.

load ../lib/slurm
load ../lib/sharing

setup_file() {
    needs mariadbd slurmdbd
    local accounting=()
    ! has_accounting || accounting=(--accounting)
    sandbox_start --cores 4 --conf SlurmdDebug=verbose "${accounting[@]}" --plugin-arg shutter=10 \
        --plugin-arg progress=heartbeat --plugin-arg self_reported_discount=30
}
teardown_file() { sandbox_stop; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() {
    tail "$(registry_dir)/agent.log" ./*.out || true
    sandbox_clear
}

start_pair() {
    start_job measured --stripe --mpi=pmix "$@" "$steady" sleep 1000000
    start_job partner --stripe sleep 600
}

more_wakeups_than() {
    (($(inside wakeups "$1") > $2))
}

agent_sleeps() {
    local before
    before=$(inside wakeups agent)
    sleep 1.5
    [[ -n $before && $(inside wakeups agent) == "$before" ]]
}

# A short job's end can reach the database before its name does.
is_billed() {
    [[ $(in_sandbox weft bill --json --jobs "$1" 2>/dev/null |
        jq '.jobs | map(select(.name != "allocation")) | length') == "$2" ]]
}

@test "a job that did not ask to share is never paused, and the agent sleeps" {
    start_job measured --stripe --mpi=pmix "$steady" sleep 1000000
    start_job plain sleep 600
    inside agent_pid >agent.pid
    eventually 60 inside grep -q '(sleep) S' "/proc/$(<plain.pid)/stat"
    before=$(inside wakeups plain)
    eventually 60 agent_sleeps
    equal "$(inside wakeups plain)" "$before"
    [[ ! -e $(registry_dir)/accounts/$(<measured.job) ]]
}

@test "an estimate reaches the report, sacct and the bill; a job without one is flagged" {
    needs_accounting
    start_pair --slack
    eventually 120 usage_holds measured '.samples >= 5'
    job=$(<measured.job) other=$(<partner.job)
    inside send USR1 "$(<measured.pid)"
    eventually 60 job_is "$job" COMPLETED
    inside send TERM "$(<partner.pid)"
    eventually 60 is_billed "$job,$other" 2

    json_holds "$(weft report --json "weft-$job.0.json")" '.sharing |
        .self_reported and .low <= .degradation and .degradation <= .high and .charge >= 0.7'
    contains "$(weft report "weft-$job.0.json")" 'The partner cost'
    contains "$(sacct -nPX -j "$job" -o AdminComment)" ',basis:heartbeat,'
    json_holds "$(in_sandbox weft bill --json --jobs "$job,$other")" '
        (.jobs | map(.evidence)) == ["self-reported", "no estimate"] and
        .jobs[0].shared_hours > 0 and .jobs[1].charge == .jobs[1].usual and
        .users[0].without_estimate == 1 and .accounts[0].charge == .total.charge'
    eventually 60 test ! -e "$(registry_dir)/accounts/$job"
}

@test "a bill discounts only the shared time, and a job's name stays text" {
    needs_accounting
    name=$'=cmd|a,b\n\e[31m'
    word=weft_sharing=1,shared_s:1,charge:0.25,basis:instructions,samples:9,slowdown:0.5,low:0.4,high:0.6
    # shellcheck disable=SC2016 # the job's shell expands it
    note='echo $SLURM_JOB_ID >$0; scontrol update job=$SLURM_JOB_ID AdminComment="$1"; sleep 2'
    srun -c2 -J "$name" sh -c "$note" good "site $word" 3>&- &
    srun sh -c "$note" bad "${word/0.25/-3}"
    wait $!
    jobs=$(<good),$(<bad)
    eventually 60 is_billed "$jobs" 2

    run -0 --separate-stderr in_sandbox weft bill --json --jobs "$jobs" --rate 3600
    contains "$stderr" "job $(<bad) pays the usual price: the sharing record is damaged: charge"
    json_holds "$output" ".jobs[] | select(.job == \"$(<bad)\") |
        .evidence == \"damaged record\" and .charge == .usual"
    json_holds "$output" ".jobs[] | select(.job == \"$(<good)\") |
        .slowdown == 0.5 and (.usual - .charge - 1.5 | fabs) < 1e-6"
    equal "$(jq -r ".jobs[] | select(.job == \"$(<good)\").name" <<<"$output")" "$name"
    contains "$(in_sandbox weft bill --csv --jobs "$(<good)")" "$(<good),\"'=cmd|a,b"
    run -0 in_sandbox weft bill --jobs "$(<good)"
    [[ $output == *'=cmd|'* && $output != *$'\e'* ]]
}

@test "a job that the administrator suspends in mid-pause stays suspended until resumed" {
    start_pair
    inside stop_agent_when is_paused partner
    scontrol suspend "$(<partner.job)"
    inside send CONT "$(inside agent_pid)"
    # Slurm takes two seconds to suspend a step, and an overdue pause is ended within one.
    eventually 60 grep -q "^\[.*\] \[$(<partner.job).0\] Suspended" "$SANDBOX_DIR/log/n1.log"
    eventually 60 inside is_paused partner
    for _ in 1 2 3 4 5; do
        inside is_paused partner
        sleep 0.2
    done
    scontrol resume "$(<partner.job)"
    eventually 60 inside is_unpaused partner
}

@test "a striped job cannot keep a step out of the pauses" {
    start_job measured --stripe --mpi=pmix "$steady" sleep 1000000
    # shellcheck disable=SC2016 # the task's shell expands it
    sbatch --quiet -n1 --stripe --wrap 'srun --stripe=off sh -c "echo \$\$ >step.pid; exec sleep 600"'
    eventually 120 test -s step.pid
    eventually 60 more_wakeups_than step $(($(inside wakeups step) + 6))
}

@test "a paused job resumes when its partner ends" {
    start_pair
    inside stop_agent_when is_paused partner
    scancel --signal=KILL "$(<measured.job)"
    inside send CONT "$(inside agent_pid)"
    eventually 60 test ! -e "$(registry_dir)/steps/$(<measured.job).0"
    eventually 60 inside is_unpaused partner
    [[ -z $(find . -name 'weft*.json') ]]
}

@test "an agent that is killed restarts, and keeps the usage so far" {
    start_pair
    eventually 120 usage_holds measured '.samples >= 5'
    inside stop_agent_when is_paused partner
    samples=$(usage_of measured | jq .samples)
    inside send KILL "$(inside agent_pid)"
    eventually 60 inside is_unpaused partner
    eventually 120 usage_holds measured ".samples >= $samples + 5"
}

@test "a step resumes itself if the agent dies, and restarting slurmd restarts the agent" {
    start_pair
    inside stop_agent_when is_paused partner
    inside kill_agent
    eventually 60 inside is_unpaused partner
    sandboxctl restart n1
    eventually 60 more_wakeups_than partner $(($(inside wakeups partner) + 4))
}

@test "the agent ends with slurmd, and leaves nothing paused" {
    start_pair
    agent=$(inside agent_pid)
    inside stop_agent_when is_paused partner
    sandboxctl kill n1
    inside send CONT "$agent"
    eventually 60 inside test ! -d "/proc/$agent"
    inside is_unpaused partner
    sandboxctl start n1
}
