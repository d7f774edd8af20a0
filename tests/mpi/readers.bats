#!/usr/bin/env bats
# The commands that read reports, on what the interposer really writes.

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a call site gets its function and line, until the program changes" {
    cp "$(mpi_program skewed.c)" skewed
    touch -d '1 minute ago' skewed
    measure 2 ./skewed barrier 3 50000
    run -0 weft report report.json --json
    line=$(jq '.sites[] | select(.function == "barrier") | .line' <<<"$output")
    contains "$(sed -n "${line}p" "$top_dir/tests/programs/skewed.c")" MPI_Barrier

    touch -d '1 minute' skewed
    run -0 weft report report.json
    contains "$output" 'The program has changed since the run'
}

@test "a real run is drawn, compared and characterised" {
    measure 2 "$(mpi_program skewed.c)" allreduce 3 50000
    weft report report.json --html page.html
    contains "$(<page.html)" 'class="heat"'
    json_holds "$(weft compare report.json report.json --json)" '.sets[1].stp == 1'
    json_holds "$(weft variability report.json --json)" '.ranks == [0, 1] and (.spatial | length) > 30'
}
