#!/usr/bin/env bats
# The interposer under srun, on two nodes.

load ../lib/mpi
load ../lib/slurm

setup_file() { sandbox_start --spank-only --nodes 2; }
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export WEFT_REPORT=report.json OMPI_MCA_btl=self,tcp
    four=(srun -N2 -n4 --overcommit --distribution=cyclic)
}

@test "PMIx tells ranks on several nodes that all of them run Weft" {
    run -0 "${four[@]}" --mpi=pmix --slack "$(mpi_program skewed.c)" allreduce 3 50000
    report_holds '.complete and .agreement == "pmix" and [.ranks[].host] == ["n1", "n2", "n1", "n2"]'
    report_holds '(.job | tonumber) > 0 and .step == "0" and any(.ranks[]; .measured_slack_s > 0)'
}

@test "one rank without Weft is noticed on the other node too" {
    # shellcheck disable=SC2016 # the tasks' shells expand these
    run -0 "${four[@]}" --mpi=pmix --slack sh -c '[ "$SLURM_PROCID" != 3 ] || unset LD_PRELOAD; exec "$@"' \
        sh "$(mpi_program awkward.c)" plain 5
    report_holds '.agreement == "none" and .finished == 3 and ([.ranks[].rank] | sort) == [0, 1, 2]'
}

@test "without PMIx, ranks on several nodes measure alone and say what they lack" {
    run -0 srun -N2 --mpi=pmi2 --slack "$(mpi=mpich mpi_program awkward.c)" plain 5
    report_holds '.complete and .agreement == "none" and .size == 2 and any(.notes[]; startswith("without PMIx"))'
    report_holds '[.ranks[].calls.MPI_Allreduce.count] == [5, 5]'
}

@test "a cancelled job leaves what was measured, marked incomplete" {
    job=$(sbatch --parsable -N2 --wrap "srun --mpi=pmix --slack $(mpi_program awkward.c) hang")
    eventually 60 test -s pid.0 -a -s pid.1
    scancel "$job"
    sandboxctl wait
    report_holds '(.complete | not) and any(.ranks[]; .ended == "signal" and .calls.MPI_Allreduce.count == 3)'
}
