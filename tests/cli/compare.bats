#!/usr/bin/env bats

load ../lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# invent FILE SECONDS WATTS HOST...: a report with one rank on each host. WATTS may be null.
invent() {
    jq -n --argjson seconds "$2" --argjson watts "$3" --args '{format: 1, complete: true,
        energy: {joules: (if $watts then $watts * $seconds else null end)},
        ranks: [$ARGS.positional | to_entries[] |
            {rank: .key, host: .value, wall_s: $seconds, mpi_s: 1, slack_s: 1}]}' "${@:4}" >"$1"
}

@test "one job's runs are compared with the first" {
    invent compact.json 100 300 n1
    invent spread.json 80 400 n1 n2
    run -0 weft compare compact.json spread.json --json
    json_holds "$output" '[.runs[].speedup] == [1, 1.25] and .sets[1] == {stp: 1.25, see: 0.9375, watts: 400}'
    run -0 weft compare compact.json spread.json --html page.html
    [[ $output =~ spread.json\ +2\ +2\ +80.0\ s\ +1.250 ]]
    contains "$(<page.html)" '<svg'
}

@test "a pair's STP is its mean speed-up, and the power of shared nodes counts once" {
    invent a.json 100 300 n1
    invent b.json 90 200 n1
    invent a-striped.json 64 400 n1 n2
    invent b-striped.json 96 400 n1 n2
    run -0 weft compare --jobs 2 a.json b.json a-striped.json b-striped.json --json
    json_holds "$output" '.sets == [{stp: 1, see: 1, watts: 500}, {stp: 1.25, see: 1.5625, watts: 400}]'
}

@test "a report without energy takes that of its step from Slurm's accounting" {
    mkdir bin
    # A stand-in for sacct, since no node here has a meter.
    printf '%s\n' '#!/bin/sh' 'case $* in *7.0) echo 90000; echo 30000 ;; *7.1) echo 90000; echo 10000 ;; esac' >bin/sacct
    chmod +x bin/sacct
    for step in 0 1 2; do
        invent plain.json $((100 / (step + 1))) null n1
        jq --arg step $step '. + {job: "7", step: $step}' plain.json >$step.json
    done
    PATH=$PWD/bin:$PATH run -0 weft compare --json {0,1,2}.json
    json_holds "$output" '[.sets[].watts] == [300, 200, null]'
}

@test "without energy there is no SEE, and an unfinished run has no speed-up" {
    invent a.json 100 null n1
    invent b.json 50 200 n1
    jq '.complete = false' b.json >killed.json
    run -0 weft compare a.json b.json killed.json --json
    json_holds "$output" '[.sets[].stp] == [1, 2, null] and all(.sets[]; .see == null)'
    run -0 weft compare a.json killed.json
    contains "$output" 'killed.json is incomplete'
}

@test "runs of different programs are pointed out" {
    jq '.program = "ice"' "$top_dir/tests/data/report-ocean-1.json" >ice.json
    cp "$top_dir/tests/data/report-ocean-1.json" ocean.json
    run -0 weft compare ocean.json ice.json
    contains "$output" 'ice.json is a run of ice, but its baseline ocean.json is one of ocean.'
}

@test "an uneven set, a bad report and a page in a report's place are refused" {
    invent a.json 100 null n1
    run -2 weft compare --jobs 2 a.json a.json a.json
    contains "$output" 'requires two or more sets of 2 files'
    head -c 30 a.json >cut.json
    run -1 weft compare a.json cut.json
    contains "$output" 'cut.json: it is truncated'
    cp a.json b.json
    run -1 weft compare a.json b.json --html b.json
    cmp a.json b.json
}

# repeats DIRECTORY SECONDS...
repeats() {
    mkdir "$1"
    local seconds
    for seconds in "${@:2}"; do invent "$1/$seconds.json" "$seconds" null n1; done
}

@test "only a difference beyond the noise of repeated runs is called one" {
    repeats plain 100 104 96
    repeats noisy 70 130 91
    repeats fast 80 83 78
    repeats slow 130 126 133
    run -0 weft compare plain noisy fast slow plain/96.json --json
    json_holds "$output" '[.runs[].verdict] == ["baseline", "within noise", "faster", "slower", "not repeated"]'
    json_holds "$output" '.runs[2] | .runs == 3 and .speedup_low > 1.1 and .speedup_high < 1.4'
    equal "$(weft compare --runs 3 plain/* fast/* --json | jq .runs[1].speedup_low)" "$(jq .runs[2].speedup_low <<<"$output")"
    run -2 weft compare --runs 2 plain/*
    mkdir empty
    run -1 weft compare plain empty
}

@test "runs that failed or were too short are left out, and are never a gain" {
    repeats plain 100 104
    repeats crashed 0.014 0.004
    repeats mixed 100 103
    jq '.exit_status = 1 | .ranks[].wall_s = 2' plain/100.json >mixed/2.json
    run -0 weft compare plain crashed mixed --json
    json_holds "$output" '[.runs[1:][] | [.verdict, .failed_runs]] == [["too short", 0], ["within noise", 1]] and
        .runs[1].speedup == null'
}
