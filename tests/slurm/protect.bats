#!/usr/bin/env bats
# --protect from submission to the report, on two nodes that share this machine's CPUs.

load ../lib/slurm
load ../lib/sharing

setup_file() {
    sandbox_start --nodes 2 --cores 4 --plugin-arg protect --plugin-arg progress=heartbeat \
        --conf SchedulerParameters=weft_protect_partitions=main,weft_min_share=20
}
teardown_file() { sandbox_stop; }
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cpu=$(proc_field $$ Cpus_allowed_list | sed 's/.*[-,]//')
}
teardown() {
    tail "$(registry_dir)/agent.log" ./*.out "$(registry_dir)"/accounts/* || true
    sandbox_clear
}

@test "an interfering partner is throttled to its minimum share, and the report and charges show it" {
    # The partner takes a large part of the job's own CPU, whatever else the machine is doing.
    start_job protected --stripe --protect=1 --slack --mpi=pmix taskset -c "$cpu" "$steady" compute 100000000
    start_job partner --stripe "$intruder" "$cpu" 50
    eventually 120 usage_holds partner '.withheld_s > 2.5 and .withheld_s > .shared_s / 2'
    json_holds "$(<partner.usage)" '.withheld_s < .shared_s and .charge < 0.25'
    contains "$(<"$(registry_dir)/agent.log")" "protecting job $(<protected.job) within 1%, by pause"

    inside send USR1 "$(<protected.pid)"
    eventually 60 job_is "$(<protected.job)" COMPLETED
    eventually 60 inside is_unpaused partner
    json_holds "$(weft report --json "weft-$(<protected.job).0.json")" '.sharing.promise |
        .percent == 1 and .partner_withheld_s > 2 and .controls == ["pause"] and
        .predicted_wall_s > .protected_s'
    run -0 weft report "weft-$(<protected.job).0.json"
    contains "$output" 'Protection target: a loss of at most 1.0%'
    contains "$output" 'The partner gave up'
    inside send TERM "$(<partner.pid)"
    eventually 60 job_is "$(<partner.job)" FAILED
    contains "$(job_field "$(<partner.job)" admin_comment)" ',withheld_s:'
}

@test "with a loose deadline the partner runs freely, and an impossible one is said at once" {
    two_speeds=(env "XDG_STATE_HOME=$PWD" taskset -c "$cpu" "$build_dir/tests/programs/two_speeds")
    job=(srun --quiet -n1 -wn1 -t10 --stripe --protect=deadline --slack --mpi=pmix)
    export WEFT_REPORT=report.json WEFT_PRINT=warnings
    start_job partner --stripe "$intruder" "$cpu" 50
    run -0 "${job[@]}" "${two_speeds[@]}" 600
    json_holds "$(<report.json)" '.deadline_left_s > 300 and .deadline_left_s < 1000 and
        (.sharing.promise | .partner_withheld_s < 0.3 * .protected_s)'
    contains "$(weft report report.json)" 'The deadline was met by'

    cp "$top_dir/tests/data/segments-1.txt" weft/segments/*
    WEFT_DEADLINE=0.5 run -0 --separate-stderr "${job[@]}" "${two_speeds[@]}" 600
    [[ $stderr == *'the deadline cannot be met: even alone the job needs 3'[0-9].* ]]
    json_holds "$(<report.json)" '.deadline_left_s < 0 and
        (.sharing.promise | .partner_withheld_s / .protected_s | . > 0.4 and . < 0.9)'
}

@test "the deadline is Slurm's --deadline, unless the time limit ends the job before that" {
    job=(srun --quiet -n1 -wn1 --stripe --protect=deadline --slack --mpi=pmix
        "--export=ALL,WEFT_REPORT=report.json,XDG_STATE_HOME=$PWD")
    run -0 "${job[@]}" --deadline=now+30minutes "$build_dir/tests/programs/two_speeds" 20
    json_holds "$(<report.json)" '.deadline_left_s > 1600 and .deadline_left_s <= 1800'
    run -0 "${job[@]}" --deadline=now+30minutes -t10 "$build_dir/tests/programs/two_speeds" 20
    json_holds "$(<report.json)" '.deadline_left_s > 400 and .deadline_left_s < 1000'
}

@test "a deadline without progress marks is explained, and the job runs" {
    run -0 srun --quiet -n1 -wn1 -t10 --stripe --protect=deadline --mpi=pmix "$build_dir/tests/programs/stragglers" steady 2 1000
    contains "$output" 'requires calls of weft_progress()'
    contains "$output" result
}

@test "a partner is resumed when the protected job is killed in mid-pause, with the agent" {
    start_job protected --stripe --protect --mpi=pmix "$steady" sleep 1000000
    start_job partner --stripe sleep 600
    inside stop_agent_when is_paused partner
    inside kill_agent
    scancel --signal=KILL "$(<protected.job)"
    eventually 60 inside is_unpaused partner
    scancel "$(<partner.job)"
    run -0 srun -n1 -wn1 --stripe --protect true
    contains "$output" "--protect has no effect: this node's agent is not running"
    sandboxctl restart n1
}

@test "the partner of a job on two nodes is paused on both" {
    srun -N2 -n2 -t10 --stripe --protect --mpi=pmix "$steady" sleep 1000000 &>protected.out 3>&- &
    # shellcheck disable=SC2016 # the task's shell expands it
    srun -N2 -n2 -t10 --stripe sh -c 'echo $$ >$SLURMD_NODENAME.pid; exec sleep 600' &>partner.out 3>&- &
    eventually 120 test -s n1.pid -a -s n2.pid
    inside stop_agent_when eval 'is_paused n1 && is_paused n2'
    inside send CONT "$(inside agent_pid)"
}

@test "a step cannot give itself a protection target that the job was not granted" {
    run -0 salloc --quiet -n1 --stripe srun --protect true
    contains "$output" '--protect has no effect: the controller did not grant it at submission'
}
