#!/usr/bin/env bats
# What users and administrators can ask after a mix of jobs: report, jobs, bill and replay.
# bats file_tags=parallel
# shellcheck disable=SC2016 # the jobs' shells expand these

load ../lib/selector

setup_file() {
    needs mpicc mariadbd slurmdbd
    needs_accounting
    sandbox_start --nodes 2 --cores 4 --accounting --conf MpiDefault=pmix --plugin-arg slack=report \
        --conf 'PartitionName=main Nodes=ALL Default=YES TRESBillingWeights=CPU=6000' \
        --conf 'PartitionName=free Nodes=ALL TRESBillingWeights=CPU=0'
    mpicc -g -D_GNU_SOURCE -o "$SANDBOX_DIR/tmp/skewed" "$top_dir/tests/programs/skewed.c"
    sacctmgr -i add account science GrpTRESMins=billing=5000000
    sacctmgr -i add account ocean parent=science GrpTRESMins=billing=1000000,cpu=50000
    sacctmgr -i add qos double UsageFactor=2
    sacctmgr -i add user "$(id -un)" account=ocean qos=normal,double
}
teardown_file() { sandbox_stop; }
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export skewed=$SANDBOX_DIR/tmp/skewed
}
teardown() { sandbox_clear; }

weft() {
    in_sandbox weft "$@"
}

# have_ended JOB...: the database has them all. It names a job "allocation" until its start arrives.
have_ended() {
    [[ $(sacct -nPX -o State,JobName -j "$(IFS=, && echo "$*")" | grep -v '|allocation$' |
        grep -c 'COMPLETED\|CANCELLED') == "$#" ]]
}

is_reported_running() {
    [[ $(weft report "$1" --json 2>/dev/null | jq -r .ended) == running ]]
}

@test "a step with --slack ends with three lines, whose command finds its report from anywhere" {
    run -0 --separate-stderr srun -n2 --slack "$skewed" barrier 10 20000
    # shellcheck disable=SC2154 # Bats sets it
    equal "$(grep -c '^weft: ' <<<"$stderr")" 3
    [[ $stderr =~ \'weft\ report\ ([0-9]+\.0)\' ]]
    step=${BASH_REMATCH[1]}
    json_holds "$(cd / && weft report "$step" --json)" '.size == 2 and .cpu_efficiency < 0.6'
    rm -r "$SANDBOX_DIR/tmp/state"
    json_holds "$(cd / && weft report "$step" --json)" '.size == 2'
    WEFT_PRINT=warnings run -0 --separate-stderr srun -n2 --slack "$skewed" barrier 1 0
    equal "$stderr" ''
}

@test "a running array task is found under mpirun, with its data's age, and later with how it ended" {
    job=$(WEFT_REPORT=$PWD/%A_%a.json sbatch --parsable --array=7 -N1 -n2 --slack \
        --wrap='cd / && mpirun --bind-to none -n 2 $skewed barrier 1 600000000')
    eventually 60 is_reported_running "${job}_7"
    run -0 weft report "${job}_7"
    contains "$(xargs -0 <<<"$output" | tr -s ' \n' ' ')" 'still running at the last update'
    ls "${job}_7.json"
    scancel "$job"
    sandboxctl wait
    json_holds "$(weft report "${job}_7" --json)" '.job_state == "CANCELLED" and (.complete | not)'
}

@test "the site's default measures every MPI step, silently and without files, unless it declines" {
    script='srun $skewed barrier 5 20000 >/dev/null; mpirun --bind-to none -n 2 $skewed barrier 5 20000 >/dev/null'
    measured=$(sbatch --parsable --wait -N1 -n2 -J measured -o out --wrap="$script")
    declined=$(sbatch --parsable --wait -N1 -n2 -J declined -o out --open-mode=append --slack=off --wrap="$script")
    equal "$(ls -A)$(<out)" out
    eventually 30 have_ended "$measured" "$declined"
    json_holds "$(weft jobs --json --jobs "$measured,$declined")" '[.groups[] | {(.name): .measured_jobs}] | add ==
        {measured: 1, declined: 0}'
    [[ $(job_field "$measured" admin_comment) =~ ,wall_s:([0-9.]+).*,cpu_s:([0-9.]+) ]]
    json_holds "[${BASH_REMATCH[1]}, ${BASH_REMATCH[2]}]" '.[1] > 2.5 * .[0]'
    run -1 weft report "$measured"
    contains "$output" "weft jobs --jobs $measured"
    run -0 srun -n1 --slack "$skewed" barrier 1 0
    ls weft-*.0.json
}

@test "one command says what was gained, who was slowed and what wastes most" {
    # A job's speed is set by its delay, which the counts of its MPI calls do not show.
    submit() { sbatch --parsable -o /dev/null -J "$1" -n2 "${@:3}" --wrap="srun \$skewed allreduce 2 $2 8"; }
    hostile=$'<b>=a|b\n\e[2J'
    jobs=()
    for layout in off off off; do
        jobs+=("$(submit ocean 900000 --stripe=$layout)" "$(submit "$hostile" 300000 --stripe=$layout)")
    done
    jobs+=("$(submit ocean 300000 --stripe)" "$(submit ocean 300000 --stripe)" "$(submit "$hostile" 1500000 --stripe)")
    sandboxctl wait
    eventually 30 have_ended "${jobs[@]}"
    list=$(IFS=, && echo "${jobs[*]}")
    run -0 weft jobs --jobs "$list" --json
    json_holds "$output" '.groups[] | select(.name == "ocean") | .jobs == 5 and .compared_jobs == 2 and
        .gain_basis == "same work" and .waiting_core_hours.value > 0'
    json_holds "$output" "[.slowed[] | [.job, .basis]] == [[\"${jobs[8]}\", \"run time\"]]"
    run -0 weft jobs --html page.html
    [[ $output != *$'\e'* ]]
    contains "$(<page.html)" '&#60;b&#62;=a|b'
    json_holds "$(weft jobs --by account --json)" '[.groups[].name] | all(IN("ocean", "root"))'

    run -0 weft replay --json
    json_holds "$output" '.partition == "main" and .nodes == 2 and .cores_per_node == 4 and .jobs >= 9 and
        [.scenarios[].name] == ["no gain", "Gordon"] and (.reason | length > 0)'
}

# discounted OPTION...: prints the id of a finished job that pays half for two seconds.
discounted() {
    local job
    job=$(start billed -A ocean -n1 "$@") && sleep 2 &&
        scontrol update "job=$job" AdminComment=weft_sharing=1,shared_s:2,charge:0.5,basis:instructions,samples:99,slowdown:0.3,low:0.2,high:0.4 &&
        scancel "$job" && eventually 30 have_ended "$job" && echo "$job"
}

limit_of() {
    sacctmgr -nP show assoc account="$1" user= format=GrpTRESMins | tr , '\n' | sort -r | paste -sd,
}

@test "a bill honours weights and UsageFactor, and its discount is credited once" {
    plain=$(discounted) double=$(discounted --qos=double) free=$(discounted -p free)
    run -0 weft bill --jobs "$plain,$double,$free" --json
    json_holds "$output" '[.jobs[] | .usual / .hours | round] == [6000, 12000, 0] and
        (.jobs[0] | .slowdown_low == 0.2 and .slowdown_high == 0.4)'

    before=$(limit_of ocean)
    json_holds "$(weft bill --credit --json)" '[.credits[] | select(.tres == "billing") | [.account, .minutes]] ==
        [["ocean", 300], ["science", 300]]'
    equal "$(limit_of ocean)" "$before"
    weft bill --credit --apply --jobs "$plain"
    for _ in 1 2; do weft bill --credit --apply; done
    equal "$(limit_of ocean) $(limit_of science)" 'cpu=50000,billing=1000300 billing=5000300'

    # A run that was interrupted before, and after, it changed the limit.
    record=$SANDBOX_DIR/state/weft-credits
    sed -i 's/^done \(billing 1000100\)/pending \1/' "$record"
    json_holds "$(weft bill --credit --json)" '.credits == []'
    sacctmgr -i modify account ocean set GrpTRESMins=billing=7
    run -1 weft bill --credit --apply
    contains "$output" 'from 1000100 to 1000300, and it is now neither'
    sacctmgr -i modify account ocean set GrpTRESMins=billing=1000100
    weft bill --credit --apply
    equal "$(limit_of ocean)" cpu=50000,billing=1000300

    end=$(sacct -nPX -o End -j "$plain")
    json_holds "$(weft bill --end "$end" --start now-1hours --json)" "all(.jobs[]; .job != \"$plain\")"
    json_holds "$(weft bill --start "$end" --json)" "any(.jobs[]; .job == \"$plain\")"

    cp "$top_dir/tests/data/credits-1.txt" record
    weft bill --credit --apply --record "$PWD/record" --jobs "$free"
    contains "$(<record)" "$(<"$top_dir/tests/data/credits-1.txt")"
}
