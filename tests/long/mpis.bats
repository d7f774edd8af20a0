#!/usr/bin/env bats
# One build of the interposer under every MPI that contrib/fetch-mpi installs, on one node and on two.
# shellcheck disable=SC2034,SC2154 # tests/lib/nodes.bash reads $mpi, and has the wrapper scripts

load ../lib/nodes

setup_file() { sandbox_start --nodes 2 --cores 2 --plugin-arg vouch; }
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export WEFT_REPORT=report.json
}

has_learned() {
    [[ $(in_sandbox weft profiles explain "$1" --json 2>/dev/null | jq '.profiles[0].history | length') == 1 ]]
}

# connects AGREEMENT LAUNCHER...: four ranks on two nodes find each other, and notice one without Weft.
connects() {
    local skewed
    skewed=$(mpi_program skewed.c)
    echo "$mpi: ${*:2}"
    rm -f report.json
    run -0 "${@:2}" "$skewed" allreduce 3 50000
    report_holds ".complete and .agreement == \"$1\" and any(.ranks[]; .measured_slack_s > 0)"
    run -0 "${@:2}" "${without_weft[@]}" 4 "$skewed" allreduce 3 1000
    report_holds '.agreement == "none" and [.ranks[].rank] - [0, 1, 3] == [] and .finished == 3'
}

@test "every family of calls, threads, errors and sessions work under each MPI" {
    for name in "${fetched_mpis[@]}"; do use_mpi "$name"; done
    run -0 env -u OMPI_MCA_btl OTHER_MPIS="${fetched_mpis[*]}" bats "$top_dir/tests/mpi/calls.bats"
}

@test "under srun, each MPI's job on two nodes has measured slack and teaches the controller" {
    for name in openmpi mpich "${fetched_mpis[@]}"; do
        use_mpi "$name"
        type=$(mpi_type)
        connects "$(sed 's/--mpi=//; s/2//' <<<"$type")" srun -N2 -n4 "$type" --slack=sleep -J "$name"
        eventually 60 has_learned "$name"
    done
}

@test "under Hydra, each MPI's ranks on two nodes find each other" {
    for name in mpich mpich43 mpich5 mvapich intel; do
        use_mpi "$name"
        PATH=$I_MPI_ROOT/bin:$PATH I_MPI_HYDRA_BOOTSTRAP=slurm connects pmi \
            salloc -N2 -n4 "$(mpi_tool mpiexec)" -n 4 -ppn 2 env LD_PRELOAD="$libweft"
    done
}

@test "under mpirun, Open MPI's ranks on two nodes find each other through its bundled PMIx" {
    use_mpi openmpi4
    # shellcheck disable=SC2016 # the tasks' shells expand these
    connects pmix salloc -N2 -n4 "$(mpi_tool mpiexec)" -n 4 \
        sh -c 'PMI_RANK=$PMIX_RANK LD_PRELOAD=$0 exec "$@"' "$libweft"
}

@test "Intel MPI's ranks find each other with each client that it can load" {
    use_mpi intel
    libraries=/usr/lib/$(gcc -print-multiarch)
    I_MPI_PMI_LIBRARY=$libraries/libpmi2.so.0 connects pmi srun -N2 -n4 --mpi=pmi2 --slack
    I_MPI_PMI_LIBRARY=$libraries/libpmix.so.2 I_MPI_PMI=pmix connects pmix srun -N2 -n4 --mpi=pmix --slack
    I_MPI_PMI_LIBRARY=$libraries/libpmi.so.0 connects vouched srun -N2 -n4 --mpi=none --slack
}

@test "a false WEFT_ALL_RANKS that cannot be checked is named as the cause of the wait" {
    WEFT_ALL_RANKS=1 OMPI_MCA_pmix_base_collect_data=0 srun -N2 --mpi=pmix --slack "${without_weft[@]}" 2 \
        "$(mpi_program awkward.c)" hang >log 2>&1 3>&- &
    eventually 120 grep -q 'weft: rank 0 has waited 30 s in MPI_Init.*unset WEFT_ALL_RANKS' log
}
