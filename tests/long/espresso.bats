#!/usr/bin/env bats
# A real Fortran program under the interposer.

load ../lib/mpi
load ../lib/workloads

energies() {
    grep -E 'total energy|scf accuracy|contribution'
}

# shellcheck disable=SC2154 # set by espresso_workload
@test "Quantum ESPRESSO gives the same energies, and its calls are placed in its own code" {
    needs pw.x ld1.x
    cd "$BATS_TEST_TMPDIR"
    export OMP_NUM_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1
    espresso_workload
    launch 2 "${workload[@]}" | energies >bare
    measure 2 "${workload[@]}" | energies >measured
    grep -q '^! *total energy' bare
    diff bare measured
    report_holds '.complete and all(.ranks[].calls; .MPI_Allreduce.count > 10 and .MPI_Bcast.count > 100)'
    report_holds 'all(.ranks[].sites[]; .module | contains("libmpi") | not)'
}
