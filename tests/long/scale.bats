#!/usr/bin/env bats
# What a job asks of the shared file system and of the launcher grows with its nodes, and not with
# its ranks. doc/measurements.md has the counts that these tests print.
# shellcheck disable=SC2034,SC2154 # tests/lib/nodes.bash reads $mpi, and has the wrapper scripts

load ../lib/nodes

setup_file() {
    needs strace
    sandbox_start --spank-only --nodes 8 --cores 16 --conf KillWait=120 --conf MessageTimeout=100
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    shared=$PWD/shared
    export WEFT_REPORT=$shared/report.json LOOKUPS=$PWD/lookups OMPI_MCA_mpi_yield_when_idle=1
    cc -shared -fPIC -D_GNU_SOURCE -o count.so "$top_dir/tests/programs/count_lookups.c"
}

# start NODES RANKS: runs a job from the directory that stands for the shared one, until `finish`.
start() {
    rm -rf "$shared" trace.* ready
    mkdir "$shared"
    : >lookups
    cp "$(mpi_program endings.c)" "$shared"
    srun -N"$1" -n"$2" --distribution=block "$(mpi_type)" --slack "${traced[@]}" \
        env LD_PRELOAD="$libweft:$PWD/count.so" "$shared/endings" wait 3>&- &
    launcher=$!
    eventually 600 test -e ready
}

has_parts() {
    (($(find "$shared" -name '*.running.json' | wc -l) == $1))
}

# finish NODES: once each has written a checkpoint.
finish() {
    eventually 600 has_parts "$1"
    rm ready
    wait "$launcher"
}

# count LABEL: sets and prints the figures of the last step.
count() {
    writes=$(calls_on "$shared" | grep -cE ' rename(at2?)?\(')
    operations=$(calls_on "$shared" | wc -l)
    users=$(ranks_using "$shared")
    lookups=$(($(wc -l <lookups) + $(cat trace.* | grep -c 'sendto.*cmd=get .*key=weft-' || true)))
    echo "# $1: $operations file operations and $writes files written by $users ranks; $lookups look-ups" >&3
    run -1 grep -E 'flock|SETLK' < <(calls_on "$shared")
}

@test "a job that finishes" {
    for shape in '2 16' '8 16' '8 128'; do
        read -r nodes ranks <<<"$shape"
        start "$nodes" "$ranks"
        finish "$nodes"
        report_holds ".complete and .agreement == \"pmix\" and (.ranks | length) == $ranks" "$WEFT_REPORT"
        equal "$(ls "$shared")" $'endings\nreport.json'
        count "finished, $ranks ranks on $nodes nodes"
        equal "$lookups" $((2 * (nodes - 1)))
        # Under load, a rank may miss its turn, and the next then writes.
        ((users <= 2 * nodes && operations <= 15 * writes))
    done
}

@test "a job under PMI-2" {
    mpi=mpich
    start 8 32
    finish 8
    report_holds '.complete and .agreement == "pmi"' "$WEFT_REPORT"
    count "finished under PMI-2, 32 ranks on 8 nodes"
    equal "$lookups" 14
}

@test "a job whose ranks cannot check each other" {
    OMPI_MCA_pmix_base_collect_data=0 start 8 128
    finish 8
    report_holds '.complete and .agreement == "none" and (.ranks | length) == 128' "$WEFT_REPORT"
    count "without agreement, 128 ranks on 8 nodes"
    ((users <= 3 * 8))
}

@test "a job that is cancelled" {
    start 8 128
    # shellcheck disable=SC2016 # the inner shell expands it
    in_sandbox sh -c 'scancel --signal=TERM "$(squeue --noheader --format=%i)"'
    wait "$launcher" || true
    report_holds '[.ranks[] | select(.ended == "signal")] | length == 128' "$WEFT_REPORT"
    count "cancelled, 128 ranks on 8 nodes"
    ((users <= 3 * 8))
}
