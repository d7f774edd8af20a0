#!/usr/bin/env bats
# What `weft report` says of lending, repartitioning and marked regions.

load ../lib/common

sample=$BATS_TEST_DIRNAME/../data/report-balance-1.json

# edited FILTER [OPTION...]: the report on the sample, once jq has changed it.
edited() {
    jq "$1" "$sample" | weft report "${@:2}" -
}

@test "the report says what lending and repartitioning gained, and why a rank did not borrow" {
    run -0 weft report "$sample"
    output=$(tr -s '\n ' ' ' <<<"$output")
    contains "$output" 'Estimated speed-up: 1.50x.'
    contains "$output" '1 rank did not borrow: the program sets its own thread counts.'
    contains "$output" 'a move in 1 of 30 steps'
    json_holds "$(weft report --json "$sample")" '.lending.saved_low_s == 10 and .lending.could_save_s == 0 and
        .repartitioning.saved_s == 4 and .regions[0].load_balance == 0.75'
}

@test "where ranks take turns at being late, the gain is a range" {
    run -0 edited '.ranks[] |= (.mpi_s = 5 | .lending += {borrowed_s: 10, used_s: 10})' --json
    json_holds "$output" '.lending | .saved_low_s == 5 and .saved_high_s == 10'
}

@test "spare threads that cost more than they saved are reported" {
    run -0 edited '.ranks[].lending += {borrowed_s: 0, used_s: 0, spare_cost_s: 2}'
    contains "$output" 'Spare threads cost an estimated 2.00 s more'
}

@test "lending could gain only within a node, and repartitioning across nodes" {
    plain='del(.ranks[] | .lending, .repartitioning, .regions)'
    json_holds "$(edited "$plain" --json)" '.lending == {could_save_s: 5}'
    json_holds "$(edited "$plain"' | .ranks[1].host = "n2"' --json)" \
        '.lending.could_save_s == 0 and .repartitioning.could_save_s == 5'
}

@test "a region's name stays text in the page" {
    weft report "$sample" --html "$BATS_TEST_TMPDIR/page.html"
    contains "$(<"$BATS_TEST_TMPDIR/page.html")" '&#60;b&#62;sweep'
}

@test "keys of the wrong type are ignored" {
    run -0 edited '.ranks[0] += {lending: 3, regions: [1, {name: 2}], repartitioning: []} |
        .ranks[1].lending += {cpus: 0, borrowed_s: "x", not_borrowing: null}'
    contains "$output" 'No rank worked on a borrowed core.'
}
