#!/usr/bin/env bats
# The interposer under srun, on two nodes.
# Each test sets its own variables, and tests/lib/nodes.bash reads $mpi and has the wrapper scripts.
# shellcheck disable=SC2030,SC2031,SC2034,SC2154

load ../lib/nodes

setup_file() { sandbox_start --spank-only --nodes 2 --plugin-arg vouch; }
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export WEFT_REPORT=report.json
    four=(srun -N2 -n4 --overcommit --distribution=cyclic)
}

@test "PMIx tells ranks on several nodes that all of them run Weft" {
    run -0 "${four[@]}" --mpi=pmix --slack "$(mpi_program skewed.c)" allreduce 3 50000
    report_holds '.complete and .agreement == "pmix" and [.ranks[].host] == ["n1", "n2", "n1", "n2"]'
    report_holds '(.job | tonumber) > 0 and .step == "0" and any(.ranks[]; .measured_slack_s > 0)'
}

@test "whichever ranks a wrapper drops the preload on, the job ends and the others are reported" {
    RANDOM=16
    for mpi in openmpi mpich; do
        for mask in 1 $((RANDOM % 7 * 2 + 2)); do
            echo "$mpi, without Weft on the ranks in mask $mask"
            run -0 "${four[@]}" "$(mpi_type)" --slack "${without_weft[@]}" "$mask" "$(mpi_program awkward.c)" plain 5
            report_holds ".agreement == \"none\" and .finished == (.ranks | length) and
                ([.ranks[] | pow(2; .rank)] | add) == 15 - $mask"
        done
    done
}

@test "without the launcher's store, Slurm vouches for a program but not for a wrapper" {
    export OMPI_MCA_pmix_base_collect_data=0
    awkward=$(mpi_program awkward.c)
    PATH=${awkward%/*}:$PATH run -0 "${four[@]}" --mpi=pmix --slack awkward plain 5
    report_holds '.complete and .agreement == "vouched"'

    run -0 "${four[@]}" --mpi=pmix --slack "${without_weft[@]}" 8 "$awkward" plain 5
    report_holds '.agreement == "none" and .finished == 3'
    printf '%s\n' "0-2 $awkward plain" "3 env -u LD_PRELOAD $awkward plain" >programs
    run -0 "${four[@]}" --mpi=pmix --slack --multi-prog programs
    report_holds '.agreement == "none" and .finished == 3'
    # shellcheck disable=SC2016 # the prolog expands it
    printf '%s\n' '#!/bin/sh' '[ "$SLURM_PROCID" != 3 ] || echo unset LD_PRELOAD' >prolog
    chmod +x prolog
    run -0 "${four[@]}" --mpi=pmix --slack --task-prolog="$PWD/prolog" "$awkward" plain
    report_holds '.agreement == "none" and .finished == 3'
}

@test "ranks that cannot check each other make one report, and WEFT_ALL_RANKS connects them" {
    export OMPI_MCA_pmix_base_collect_data=0
    run -0 "${four[@]}" --mpi=pmix --slack env "$(mpi_program awkward.c)" plain 5
    report_holds '.complete and .agreement == "none" and [.ranks[].calls.MPI_Allreduce.count] == [5, 5, 5, 5]'
    report_holds 'any(.notes[]; endswith("set WEFT_ALL_RANKS=1")) and all(.notes[]; contains("--mpi") | not)'
    equal "$(ls)" report.json
    run -0 "${four[@]}" --mpi=pmix --slack env WEFT_ALL_RANKS=1 "$(mpi_program awkward.c)" plain 5
    report_holds '.complete and .agreement == "vouched"'
}

# start_hanging [WRAPPER...]: sets $job, and returns once every rank has made its calls.
start_hanging() {
    job=$(sbatch --parsable -N2 --output=log --wrap "$(printf '%q ' "${four[@]}" --mpi=pmix --slack "$@" \
        "$(mpi_program awkward.c)" hang)")
    eventually 60 test -s pid.0 -a -s pid.1 -a -s pid.2 -a -s pid.3
}

@test "a cancelled job leaves what was measured, marked incomplete, and takes no lock" {
    needs strace
    mkdir shared
    WEFT_REPORT=$PWD/shared/report.json start_hanging "${traced[@]}"
    scancel "$job"
    sandboxctl wait
    report_holds '(.complete | not) and
        any(.ranks[]; .ended == "signal" and .calls.MPI_Allreduce.count == 3)' shared/report.json
    contains "$(calls_on "$PWD/shared")" rename
    run -1 grep -E 'flock|SETLK' < <(calls_on "$PWD/shared")
}

has_both_nodes() {
    [[ $(weft report report.json --json 2>/dev/null | jq .hosts) == 2 ]]
}

@test "a killed job leaves a part for each node, which the reader joins and the next run removes" {
    start_hanging
    eventually 60 has_both_nodes
    in_sandbox sh -c 'cat pid.* | xargs kill -KILL'
    sandboxctl wait
    has_both_nodes
    report_holds '.parts and (.complete | not)'
    parts=(report.json.parts/*.json)
    equal "${#parts[@]}" 2

    run -0 "${four[@]}" --mpi=pmix --slack "$(mpi_program skewed.c)" allreduce 3 500000
    report_holds '.complete and (has("parts") | not)'
    equal "$(echo report.json*)" report.json
}
