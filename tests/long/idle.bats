#!/usr/bin/env bats
# Sleeping and lending on every MPI and network of tests/lib/transports.bash.
# shellcheck disable=SC2154 # set by tests/lib/transports.bash

load ../lib/mpi
load ../lib/transports

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    unset "${!OMP_@}"
}

next_transport() {
    echo "$1"
    use_transport "$1"
    use_mpi "$mpi"
}

bind_ranks() {
    (($(nproc) > 1)) || skip "this machine has one CPU"
    export OMPI_MCA_hwloc_base_binding_policy=hwthread PRTE_MCA_hwloc_default_binding_policy=hwthread
    export HYDRA_BINDING=hwthread PRTE_MCA_rmaps_default_mapping_policy=hwthread I_MPI_PIN=on I_MPI_PIN_DOMAIN=1
}

@test "ranks sleep in collectives, in messages and in polls, and no bit of the result changes" {
    for transport in "${transports[@]}"; do
        next_transport "$transport"
        program=$(mpi_program stragglers.c -lm -lpthread)
        run -0 launch 3 env "${network[@]}" "$program" drifting 10 2000 halo
        expected=${lines[0]}
        run -0 measure 3 WEFT_SLACK=sleep "${network[@]}" "$program" drifting 10 2000 halo
        equal "${lines[0]}" "$expected"
        for case in skewed:allreduce skewed:ssend polls:testany; do
            run -0 --separate-stderr measure 2 WEFT_SLACK=sleep "${network[@]}" \
                "$(mpi_program "${case%:*}.c")" "${case#*:}" 3 50000
            equal "$stderr" ''
            report_holds '.complete and .ranks[1].sleep.naps > 0'
        done
    done
}

@test "ranks lend their cores in collectives and in polls" {
    bind_ranks
    for transport in "${transports[@]}"; do
        next_transport "$transport"
        for trap in reclaim polled; do
            run -0 measure 2 WEFT_SLACK=lend "${network[@]}" "$(mpi_program lend_traps.c -fopenmp)" $trap lent
            equal "$output" 2
        done
    done
}

@test "if Intel MPI is kept from yielding, the job is told so, and its teams keep their size" {
    bind_ranks
    use_mpi intel
    for setting in I_MPI_THREAD_YIELD=0 I_MPI_COLL_SHM_PROGRESS_SPIN_COUNT=1000000000; do
        run -0 --separate-stderr measure 2 WEFT_SLACK=lend $setting \
            "$(mpi_program lend_traps.c -fopenmp)" plain unlent
        equal "$output" 1
        contains "$stderr" 'lending disabled: Intel MPI did not yield in a test wait'
        report_holds 'all(.ranks[].lending; .not_lending.reason == "no-idle")'
    done
}
