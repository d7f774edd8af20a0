#!/usr/bin/env bats
# Real programs give the same results with the interposer as without.

load ../lib/mpi
load ../lib/workloads

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export OMP_NUM_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1
}

thermodynamics() {
    sed -n '/^ *Step/,/^Loop time/p' | grep -v '^Loop time'
}

# shellcheck disable=SC2154 # set by lammps_workload
@test "LAMMPS gives the same digits, and the report says which rank waits and where" {
    needs lmp
    lammps_workload imbalanced 100
    # All but a sliver of the box is rank 1's, so that no load on the machine can make rank 0 the slow one.
    sed -i 's/^run /balance 0.0 x 0.08\nrun /' in.imbalanced
    launch 2 "${workload[@]}" | thermodynamics >bare
    measure 2 "${workload[@]}" | thermodynamics >measured
    equal "$(wc -l <bare)" 4
    diff bare measured
    report_holds '.complete and .ranks[0].slack_s > .ranks[1].slack_s'
    report_holds '.ranks[0] | .calls.MPI_Send.count > 100 and (.sites[0].symbol | contains("LAMMPS_NS"))'
    run -0 weft report report.json
    contains "$output" CommBrick::
}

# Every line that says how right an answer was.
verdicts() {
    grep -E '^(Success|HPL_[RAX]norm.*|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess.*_Errors)=' hpccoutf.txt
    rm hpccoutf.txt
}

@test "HPCC gives the same residuals, and a complete profile" {
    needs hpcc
    local example=/usr/share/doc/hpcc/examples/_hpccinf.txt
    [[ -e $example ]] || skip "hpcc's example input is not installed"
    sed -E 's/^[0-9]+( +Ps)/1\1/; s/^[0-9]+( +Ns)/200\1/' "$example" >hpccinf.txt
    launch 2 hpcc
    verdicts >bare
    measure 2 hpcc
    verdicts | diff bare -
    # Its RandomAccess computes between polls.
    measure 2 WEFT_SLACK=sleep hpcc
    verdicts | diff bare -
    grep -qx Success=1 bare
    report_holds '.complete and all(.ranks[].calls; has("MPI_Alltoall", "MPI_Sendrecv", "MPI_Testany"))'
}
