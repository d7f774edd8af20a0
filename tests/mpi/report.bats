#!/usr/bin/env bats
# The report that the interposer leaves, however the job ends.
# shellcheck disable=SC2034 # tests/lib/mpi.bash reads $mpi

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    awkward=$(mpi_program awkward.c)
}

teardown() {
    [[ -z ${job-} ]] || kill "$job" 2>/dev/null || true
}

is_true() {
    report_holds "$1" 2>/dev/null
}

# start_hanging RANKS: sets $job, and returns once every rank has made its calls.
start_hanging() {
    rm -f pid.*
    "${isolated[@]}" "$(mpi_tool mpiexec)" -n "$1" env LD_PRELOAD="$libweft" WEFT_REPORT=report.json \
        "$(mpi_program awkward.c)" hang </dev/null >log 2>&1 3>&- &
    job=$!
    for ((rank = 0; rank < $1; rank++)); do
        eventually 60 test -s "pid.$rank"
    done
}

await_job() {
    status=0
    wait "$job" || status=$?
    job=
}

@test "the tree gathers every rank in order, a line each, and replaces an older report" {
    seq 100000 >real.json
    ln -s real.json report.json
    run -0 measure 7 "$awkward" plain
    report_holds '.complete and .agreement == "pmix" and [.ranks[].rank] == [range(7)]' real.json
    equal "$(wc -l <real.json)" 9
    equal "$(ls)" $'real.json\nreport.json'
}

@test "lines that together fill several of the tree's messages arrive whole" {
    deep=$PWD$(printf '/%0200d' 1 2 3 4 5)
    mkdir -p "$deep"
    cp "$awkward" "$deep"
    run -0 measure 4 "$deep/awkward" sprawl 0
    report_holds "[.ranks[].rank] == [range(4)] and all(.ranks[].sites[]; .module // \"$deep\" | startswith(\"$deep\"))"
    (($(wc -c <report.json) > 4 * 65536))
}

@test "without WEFT_REPORT each run gets a file of its own, and a stream will do too" {
    LD_PRELOAD=$libweft run -0 launch 1 "$awkward" plain
    LD_PRELOAD=$libweft run -0 launch 1 "$awkward" plain
    reports=(weft-????????.json)
    equal "${#reports[@]}" 2
    report_holds '.complete and .agreement == "alone"' "${reports[0]}"
    run -0 measure 2 WEFT_REPORT=/dev/stdout "$awkward" plain
    json_holds "$output" .complete
}

@test "any bytes in a program's name stay text" {
    name=$'a"b\\c\n\xff<é>'
    cp "$awkward" "$name"
    run -0 measure 1 "./$name" plain
    report_holds '.program == "a\"b\\c\n\ufffd<é>"'
}

@test "the report holds the binding in force, and counters apart from MPI's" {
    cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
    run -0 measure 2 taskset -c "$cpu" "$awkward" plain 3
    report_holds "all(.ranks[]; .cpus == [$cpu] and .host == \"$(hostname)\")"
    report_holds 'all(.ranks[].counters; .mpi.cpu_s > 0 and (.compute | has("minor_faults")))'
    run -0 measure 1 WEFT_COUNTERS=off "$awkward" plain
    report_holds '.ranks[0] | has("counters") | not'
}

@test "a rank that is terminated saves what it measured, and still dies of the signal" {
    for mpi in openmpi mpich; do
        start_hanging 2
        kill -TERM "$(<pid.1)"
        await_job
        ((status != 0))
        contains "$(<log)" "Terminated"
        report_holds '(.complete | not) and
            any(.ranks[]; .rank == 1 and .ended == "signal" and .calls.MPI_Allreduce.count == 3)'
        run -0 weft report report.json
        contains "${output,,}" incomplete
    done
}

@test "a job that is killed outright leaves its last update, even if the file was removed" {
    start_hanging 3
    eventually 60 test -s report.json
    rm report.json
    eventually 60 is_true '[.ranks[].calls.MPI_Allreduce.count] == [3, 3, 3] and any(.ranks[]; .waiting)'
    kill -KILL "$(<pid.0)" "$(<pid.1)" "$(<pid.2)"
    await_job
    report_holds '(.complete | not) and ([.ranks[].rank] | sort) == [0, 1, 2]'
    report_holds '[.ranks[] | select(.waiting) | [.rank, .waiting.call]] == [[1, "MPI_Recv"]]'
}

@test "MPI_Abort and exit() keep their status, and replace any earlier report" {
    for mpi in openmpi mpich; do
        run -0 measure 2 "$(mpi_program awkward.c)" plain
        run -42 measure 2 "$(mpi_program awkward.c)" abort
        report_holds '(.complete | not) and
            any(.ranks[]; .rank == 0 and .ended == "abort" and .calls.MPI_Allreduce.count == 3)'
        run -43 measure 1 "$(mpi_program awkward.c)" quit
        report_holds '(.complete | not) and .ranks[0].ended == "exit"'
    done
}

@test "if the first rank is stopped, another keeps the report up to date" {
    start_hanging 2
    kill -STOP "$(<pid.0)"
    rm -f report.json
    eventually 60 is_true 'any(.ranks[]; .rank == 1 and .waiting.call == "MPI_Recv")'
    kill -KILL "$(<pid.0)" "$(<pid.1)"
    await_job
}
