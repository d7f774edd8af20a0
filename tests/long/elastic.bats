#!/usr/bin/env bats
# Lending cores under Intel's OpenMP runtime, and to a packaged program.

load ../lib/mpi
load ../lib/openmp
load ../lib/sysfs
load ../lib/workloads

setup() {
    needs_two_cores
    cd "$BATS_TEST_TMPDIR" || return
    unset "${!OMP_@}"
    export OMPI_MCA_hwloc_base_binding_policy=hwthread
}

@test "Intel's runtime borrows under elastic and lend, and its own omp_set_num_threads() is noticed" {
    needs clang "$cache_dir/mpi/intel/bin/mpiexec"
    program=$(OMPI_CC=clang mpi_program elastic.c "${intel_openmp[@]}")
    contains "$(ldd "$program")" "$intel_runtime"
    run -0 measure 2 WEFT_SLACK=elastic OMP_NUM_THREADS=1 "$program" plain
    equal "$output" 'bound 2, long 2, short 1, clause 1'
    report_holds '.ranks[0].lending.borrowed_s > 0'
    run -0 measure 2 WEFT_SLACK=lend "$program" plain
    equal "$output" 'bound 2, long 2, short 2, clause 1'
    report_holds '.ranks[0].lending.borrowed_s > 0'
    run -0 measure 2 WEFT_SLACK=elastic OMP_NUM_THREADS=1 "$program" sets
    contains "$output" 'long 1, short 1, clause 1'
}

# shellcheck disable=SC2154 # set by gromacs_workload
@test "under elastic, GROMACS borrows, and computes exactly what it does with twice the threads" {
    needs gmx gmx_mpi
    gromacs_workload 40
    OMP_NUM_THREADS=2 run -0 launch 2 "${workload[@]}" -reprod -e bare.edr
    OMP_NUM_THREADS=1 WEFT_SLACK=elastic run -0 measure 2 "${workload[@]}" -reprod -e elastic.edr
    cmp bare.edr elastic.edr
    report_holds '.ranks[0].lending | .threads == 2 and .borrowed_s > 0'
}
