#!/usr/bin/env bats
# In the sample, rank 2 computes for 8 of 8.192 s, and the three others for 4.

load ../lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    sample=$top_dir/tests/data/report-ocean-1.json
}

# edited FILTER [OPTION...]: reports on the sample as jq changes it.
edited() {
    jq "$1" "$sample" >edited.json
    weft report edited.json "${@:2}"
}

advice_for() {
    edited "$1" --json | jq -r '[.advice[].kind] | join(" ")'
}

@test "the efficiencies follow the POP definitions" {
    run -0 weft report "$sample" --json
    json_holds "$output" '.load_balance == 5 / 8 and .communication_efficiency == 8 / 8.192 and
        .parallel_efficiency == 5 / 8.192'
    json_holds "$output" '[.critical_ranks[].rank] == [2] and [.critical_hosts[].host] == ["n2"]'
    json_holds "$output" '.sites[0] | .function == "Ocean::converge" and .slack_s == 12 and .count == 400'
}

@test "the report fits one screen, whatever the size of the job" {
    "$build_dir/tests/programs/invent_report" 10000 >large.json
    for file in large.json "$sample"; do
        run -0 weft report "$file"
        (($(wc -l <<<"$output") <= 32 && $(wc -L <<<"$output") <= 80))
    done
    contains "$output" 'ocean (job 17.0): 4 ranks on 2 hosts for 8.19 s'
    contains "$output" 'Move work away from rank 2'
    contains "$output" 'Each rank has 1 CPU of its own; memory policy: preferred.'
}

@test "the advice follows the cause" {
    local even='.ranks[2] += (.ranks[0] | {mpi_s, slack_s, counters})'
    equal "$(advice_for .)" 'rebalance sleep'
    equal "$(advice_for '.modes += ["sleep"]')" rebalance
    equal "$(advice_for '.ranks[].cpus |= [.[0], .[0] + 1]')" 'lend sleep'
    equal "$(advice_for '.ranks[2].counters.compute.cpu_s = 3')" 'check-off-cpu sleep'
    equal "$(advice_for '.ranks[2].counters.compute.cpu_s = 6')" 'check-off-cpu rebalance sleep'
    equal "$(advice_for '.ranks[] |= (.cpus |= [.[0], .[0] + 1] | .process.openmp = false)')" 'rebalance sleep'
    equal "$(advice_for '.ranks[2].counters.compute.cpu_s = 3 | .modes += ["lend"]')" 'rebalance sleep'
    local blocked='.ranks[] |= (.counters.compute.cpu_s /= 2 | .process = {preempted_s: 0, read_bytes: 0, written_bytes: 1e9})'
    equal "$(advice_for "$blocked")" 'file-io rebalance sleep'
    equal "$(advice_for "$blocked | .ranks[].process.preempted_s = 8")" 'check-off-cpu rebalance sleep'
    equal "$(advice_for '.ranks[].cpus = [0]')" uncrowd
    equal "$(advice_for '.ranks[].cpus = [0, 1, 2]')" 'rebalance bind sleep'
    equal "$(advice_for "$even")" 'taking-turns sleep'
    equal "$(advice_for "$even | .ranks[].counters.compute.cpu_s = 2")" 'check-off-cpu sleep'
    equal "$(advice_for "$even | .ranks[].slack_s = 0")" transfer
    equal "$(advice_for "$even | .ranks[].calls = {MPI_File_write_all: {time_s: 4}} | .ranks[].slack_s = 0")" files
    equal "$(advice_for '.ranks[] += {mpi_s: 0.1, slack_s: 0}')" try-lane
    equal "$(advice_for '.ranks[] += {wall_s: 0, mpi_s: 0, slack_s: 0}')" run-longer
}

@test "a slow host among 10,000 ranks is named, and the page stays small" {
    "$build_dir/tests/programs/invent_report" 10000 >large.json
    run -0 weft report large.json --html large.html
    contains "$output" --exclude=n0007
    contains "$(<large.html)" 'a row is the mean of 50'
    (($(wc -c <large.html) < 300000))
}

@test "a report with only the required keys is enough, and what it lacks is not zero" {
    run -0 edited '{format, complete, ranks: [.ranks[] | {rank, host, cpus, wall_s, mpi_s, slack_s: null,
        calls: (.calls | map_values({count, time_s}))}]}' --html page.html
    [[ $output =~ Slack\ +unavailable ]]
    contains "$output" 'Time in MPI'
    contains "$(<page.html)" 'The report has no timeline.'
}

@test "an unfinished job's report says what it covers and who was stuck" {
    run -0 edited '.complete = false | del(.ranks[3]) | .ranks[].ended = "signal" | .ranks |= reverse |
        .ranks[2].waiting = {call: "MPI_Recv", time_s: 3}'
    contains "$output" 'incomplete: it covers 3 of 4 ranks'
    contains "$output" 'longest rank 0, in MPI_Recv for 3.00 s'
    contains "$output" 'Outside MPI at that time: 2, first rank 1 on n1'
}

@test "the page loads nothing, and names from the job stay text" {
    # shellcheck disable=SC2016 # jq's variable
    run -0 edited '"<script>x</script>\"\u001b[2J" as $name | .program = $name | .notes = [$name] |
        .ranks[] |= (.host = $name | .memory_policy = $name | .calls[$name] = .calls.MPI_Send |
            .sites[] += {call: $name, symbol: $name, module: $name} | .counters.mpi[$name] = 1)' \
        --html page.html
    [[ $output != *$'\e'* ]]
    contains "$(<page.html)" '&#60;script&#62;x'
    run -1 grep -E '<script|<link|<img|src=|href=|url\(' page.html
}

@test "a report reads the same reformatted, compressed, from Windows or from a pipe" {
    expected=$(weft report "$sample" --json)
    jq --sort-keys . "$sample" >pretty.json
    gzip <"$sample" >report.json.gz
    sed 's/$/\r/' "$sample" | iconv -t UTF-16 >windows.json
    { printf '\xef\xbb\xbf' && jq -cj . "$sample"; } >one-line.json
    for file in pretty.json report.json.gz windows.json one-line.json -; do
        equal "$(weft report $file --json <"$sample")" "$expected"
    done
}

@test "a report cut off anywhere is called truncated" {
    for ((bytes = 1; bytes < $(wc -c <"$sample") - 1; bytes += 97)); do
        head -c $bytes "$sample" >cut.json
        run -1 weft report cut.json
        equal "$output" "weft: cannot read the report cut.json: it is truncated after $bytes bytes"
    done
}

@test "a newer, foreign, empty or contradictory report is refused with the cause" {
    run -1 edited '.format = 2 | .ranks = [{id: 0}]'
    contains "$output" 'it has format 2, and this Weft reads up to 1'
    run -1 edited '{name: "other"}'
    contains "$output" 'it is not a Weft report'
    run -1 edited '.ranks = []'
    contains "$output" 'it holds no rank'
    run -1 edited '.ranks[1].rank = 0'
    contains "$output" 'it holds rank 0 twice'
    run -1 edited '.ranks[1].wall_s = -1'
    contains "$output" 'entry 2 of "ranks" has no valid "wall_s"'
    run -1 edited empty
    contains "$output" 'it is empty'
    run -1 weft report absent.json
    contains "$output" 'absent.json: No such file'
}

@test "--html never overwrites the report, and says when it cannot write" {
    cp "$sample" own.json
    run -1 weft report own.json --html ./own.json
    cmp own.json "$sample"
    run -1 weft report own.json --html absent/page.html
    contains "$output" absent/page.html
}

@test "an unfinished report is read whole, whether it has padded lines or parts" {
    for name in padded parted; do
        run -0 weft report "$top_dir/tests/data/report-$name-1.json" --json
        json_holds "$output" '(.complete | not) and .hosts == 2 and .load_balance == 5 / 8 and .wall_s == 8.192'
    done
}

@test "parts that are missing, cut short or from another run are left out" {
    cp -r "$top_dir"/tests/data/report-parted-1.json* .
    part=report-parted-1.json.parts/00000000000000ab.2
    truncate --size=250 "$part.ended-2.json"
    sed -i 's/"started":17/"started":16/' "$part.running.json"
    mkfifo "$part.ended-3.json"
    json_holds "$(weft report report-parted-1.json --json)" '.hosts == 1 and .wall_s == 8.192'
    rm -r report-parted-1.json.parts
    json_holds "$(weft report report-parted-1.json --json)" '.hosts == 1 and .wall_s == 4.096'
}

@test "the predictor's scores are in the detailed view only" {
    scores='.criticality = {coverage: 0.5, false_positive_rate: 0.01, false_negative_rate: 0.02}'
    [[ $(edited "$scores") != *'false positives'* ]]
    contains "$(edited "$scores" --details)" 'false positives'
}

@test "several files are explained in turn, and a file may be named like a job" {
    cp "$sample" 12
    equal "$(weft report 12 "$sample" | grep -c '^ocean (job')" 2
    run -2 weft report 12 "$sample" --json
    run -1 env PATH="$stage_dir/bin" XDG_STATE_HOME="$PWD" weft report 13
    contains "$output" 'there is no file 13, and no report of such a job'
}
