#!/usr/bin/env bats
# The interposer waits for no rank that the program does not wait for, and stays small.
# shellcheck disable=SC2034 # tests/lib/mpi.bash reads $mpi

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

in_step='all(.notes[]?, .ranks[].notes[]?; contains("out of step") | not)'

# compared: a filter for how many of a rank's reductions were compared.
compared='([.sites[] | select(.call == "MPI_Allreduce").compared] | add)'

@test "a rank that is stopped as a collective ends holds up no other, and the call is still compared" {
    for mpi in openmpi mpich; do
        run -0 measure 2 "$(mpi_program stalls.c)" stopped 8
        report_holds ".complete and $in_step"
        report_holds "[.ranks[] | $compared] | .[0] == .[1] and .[0] >= 8"
    done
}

@test "collectives on overlapping communicators of every origin are all compared" {
    for seed in 1 2; do
        run -0 measure 4 "$(mpi_program stalls.c)" mixed $seed
        report_holds ".complete and $in_step and (.ranks[0] | $compared) == $output"
    done
}

@test "memory stays under 4 MiB, and 1 KiB for each live communicator" {
    skip_if_sanitized "ASan adds memory of its own"
    local communicators=6000
    export OMPI_MCA_mpi_yield_when_idle=1
    run -0 launch 2 "$(mpi_program stalls.c)" many $communicators
    bare_kib=$output
    run -0 measure 2 "$(mpi_program stalls.c)" many $communicators
    echo "added $((output - bare_kib)) KiB"
    ((output - bare_kib < 4096 + communicators))
    report_holds ".complete and $in_step"
}
