#!/usr/bin/env bats
# What the interposer makes of programs whose imbalance is known.
# shellcheck disable=SC2034 # tests/lib/mpi.bash reads $mpi

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "the rank that waits at a collective is told from the one that it waits for" {
    for mpi in openmpi mpich; do
        run -0 measure 2 "$(mpi_program skewed.c)" allreduce 4 100000
        report_holds '.format == 1 and .complete and [.ranks[].rank] == [0, 1]'
        report_holds 'all(.ranks[]; .calls.MPI_Allreduce.count == 4)'
        report_holds '.ranks[1].measured_slack_s > .ranks[0].slack_s'
        run -0 weft report report.json
        contains "$output" MPI_Allreduce
    done
}

# Load can only add to a wait, on either rank, so these bounds hold on a busy machine too.
# tests/bench/accuracy shows how close the figures are on a quiet one.
@test "every way of waiting for a late rank is slack" {
    for pattern in split bcast ssend sendrecv halo start iallreduce fence; do
        run -0 measure 2 "$(mpi_program skewed.c)" $pattern 3 40000
        report_holds ".ranks[1] | .slack_s > 0.95 * ${output}[1] and .slack_s <= .mpi_s"
    done
}

# No core copies 100 GB a second, so this bound holds on any machine and under any load. The run
# with small messages shows that nothing but the bytes accounts for that much time.
@test "the time that large messages take to move is not slack" {
    local steps=8 bytes=$((32 << 20)) least_s
    least_s=$(jq -n "$steps * $bytes / 100e9")
    for pattern in sendrecv halo ssend allreduce; do
        run -0 measure 2 "$(mpi_program skewed.c)" $pattern $steps 20000 $bytes
        report_holds "all(.ranks[]; [.calls | del(.MPI_Allgather, .MPI_Gather)[] | .time_s - .slack_s] |
            add > $least_s)"
    done
    run -0 measure 2 "$(mpi_program skewed.c)" sendrecv $steps 20000 8
    report_holds "all(.ranks[].calls.MPI_Sendrecv; .time_s - .slack_s < $least_s)"
}

@test "polling that finds nothing is slack" {
    run -0 measure 2 "$(mpi_program skewed.c)" poll 3 40000
    report_holds '.ranks[1].calls.MPI_Testall | .slack_s > 0 and .count > 3'
}

@test "collectives are compared on a communicator of the program's own, and each has one last rank" {
    run -0 measure 3 "$(mpi_program skewed.c)" split 5 20000
    report_holds '[.ranks[].sites[] | select(.call == "MPI_Allreduce")] |
        map(.compared) == [5, 5, 5] and (map(.last) | add) >= 5 and
        (map(.imbalance_s) | min > 0 and max < 1.001 * min)'
}

@test "the timeline covers the run, and adds up to the slack" {
    run -0 measure 2 "$(mpi_program skewed.c)" barrier 3 60000
    # shellcheck disable=SC2016 # jq's own variables
    report_holds '.ranks[1] | [.timeline | scan("..") | tonumber] as $cells |
        ((($cells | length) - .wall_s / .timeline_step_s) | . > -0.01 and . < 1.01) and
        ((($cells | add) / 100 * .timeline_step_s - .slack_s) | fabs) < 0.04 * .wall_s'
}
