#!/usr/bin/env bats
# The interposer changes nothing that a program can see, whatever the program or the settings.
# shellcheck disable=SC2034 # tests/lib/mpi.bash reads $mpi

load ../lib/mpi

setup() {
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
    awkward=$(mpi_program awkward.c)
}

# warns_once TEXT: that was the job's only output.
warns_once() {
    equal "${#lines[@]}" 1
    contains "$output" "weft: $1"
}

@test "the library cannot end the program: it calls no function that exits or aborts" {
    run -0 nm --dynamic --undefined-only --format=just-symbols "$libweft"
    contains "$output" dlsym
    run -1 grep -E '^(abort|_?_?[eE]xit|quick_exit|pthread_exit|__assert.*|v?errx?|error|error_at_line)(@|$)' <<<"$output"
    run -1 grep -rnE --include='*.[ch]' '__builtin_(trap|abort)' "$top_dir"/{pmpi,common,model,node}
}

@test "a shell under the preload prints nothing, leaves no file and keeps its status" {
    LD_PRELOAD=$libweft WEFT_SLACK=nonsense run -3 bash -c 'ls; exit 3'
    equal "$output" ""
    equal "$(ls)" ""
}

@test "WEFT_SLACK=off measures nothing, and WEFT_REPORT=off writes nothing" {
    run -0 measure 2 WEFT_SLACK=off "$awkward" plain
    run -0 measure 2 WEFT_REPORT=off "$awkward" plain
    equal "$output$(ls)" ""
}

@test "a program that asks whether it has MPI gets the true answer, or gets an error" {
    cc -o without_mpi "$top_dir/tests/programs/without_mpi.c" -D_GNU_SOURCE
    LD_PRELOAD=$libweft run -0 ./without_mpi weak
    equal "$output" serial
    LD_PRELOAD=$libweft run -0 --separate-stderr ./without_mpi dlsym
    equal "$output" failed
    # shellcheck disable=SC2154 # set by run
    [[ $stderr == "weft: cannot call MPI_Init: "* && $stderr != *$'\n'* ]]
}

@test "no barrier is put in front of a call, and no message reaches the program" {
    for mpi in openmpi mpich; do
        run -0 measure 2 "$(mpi_program awkward.c)" unsynchronised
        report_holds .complete
    done
}

@test "a message sent from inside MPI_Finalize is not held up, and is counted" {
    for mpi in openmpi mpich; do
        run -0 measure 2 "$(mpi_program awkward.c)" farewell
        report_holds '.complete and .ranks[0].calls.MPI_Send.count == 1'
    done
}

@test "the program may change its directory, locale and environment, and fork" {
    printf '%s\n' LC_NUMERIC 'decimal_point ","' 'thousands_sep "."' 'grouping 3' 'END LC_NUMERIC' >comma.def
    localedef -c -i ./comma.def ./comma 2>/dev/null || true
    [[ $(LOCPATH=$PWD LC_ALL='' LC_NUMERIC=comma env printf %.1f 1) == 1,0 ]] || skip "cannot make a locale"
    run -0 measure 2 LOCPATH="$PWD" LC_ALL= LANG=C LC_NUMERIC=comma "$awkward" restless
    report_holds '.complete and all(.ranks[]; .wall_s > 0 and .wall_s != (.wall_s | floor))'
}

@test "the program's own signal handlers stay in force" {
    run -0 measure 2 "$awkward" handlers
    report_holds .complete
}

@test "if only some ranks have the library, nothing hangs and the report says what it covers" {
    for mpi in openmpi mpich; do
        program=$(mpi_program awkward.c)
        run -0 launch 1 "$program" plain 5 : -n 2 env LD_PRELOAD="$libweft" WEFT_REPORT=report.json "$program" plain 5
        equal "$output" ""
        report_holds '(.complete | not) and .agreement == "none" and .size == 3 and .finished == 2'
        report_holds '([.ranks[].rank] | sort) == [1, 2] and all(.ranks[]; .calls.MPI_Allreduce.count == 5)'
        report_holds 'any(.notes[]; startswith("some ranks do not run Weft"))'
    done
}

@test "ranks with different modes do not communicate, and still make one complete report" {
    for mpi in openmpi mpich; do
        program=$(mpi_program awkward.c)
        for _ in 1 2; do
            run -0 measure 1 "$program" plain : -n 1 env LD_PRELOAD="$libweft" WEFT_REPORT=report.json \
                WEFT_SLACK=sleep "$program" plain
            report_holds '.complete and .agreement == "none" and ([.ranks[].rank] | sort) == [0, 1]'
        done
    done
}

@test "if MPI does not collect PMIx's data, the ranks of one node still find each other" {
    run -0 measure 2 OMPI_MCA_pmix_base_collect_data=0 "$awkward" plain
    report_holds '.complete and .agreement == "node"'
}

@test "an unknown mode or event gives one warning for the job, which carries on" {
    run -0 measure 3 WEFT_SLACK=doze "$awkward" plain
    warns_once "ignored invalid WEFT_SLACK: 'doze'"
    report_holds '.complete and .modes == ["report"] and any(.notes[]; contains("doze"))'
    run -0 measure 3 WEFT_COUNTERS=NO_SUCH_EVENT "$awkward" plain
    warns_once "WEFT_COUNTERS: cannot count"
}

@test "a warning that only later ranks have is printed once" {
    run -0 measure 1 "$awkward" plain : -n 2 env LD_PRELOAD="$libweft" WEFT_SLACK=doze "$awkward" plain
    warns_once "ignored invalid WEFT_SLACK: 'doze'"
    report_holds '.complete and [.ranks[] | has("notes")] == [false, true, true]'
}

@test "a report that cannot be written gives one warning, and the job its usual status" {
    mkfifo unread
    for case in 'missing/r.json:No such file' '.:Is a directory' '/dev/full:No space left' 'unread:No such device'; do
        run -0 measure 3 WEFT_REPORT="${case%:*}" "$awkward" plain
        warns_once "cannot write the report"
        contains "$output" "${case#*:}"
    done
}

@test "a limit on the size of files does not kill the job, and leaves a valid report" {
    run -0 measure 1 OMPI_MCA_btl=self PMIX_MCA_gds=hash prlimit --fsize=1400 "$awkward" plain
    warns_once "cannot write the report"
    report_holds '.complete | not'
    equal "$(ls)" report.json
}

@test "a program that uses PAPI itself keeps working, and so do Weft's counters" {
    program=$(mpi_program own_papi.c -lpapi)
    run launch 1 "$program"
    ((status != 77)) || skip "PAPI cannot count here"
    run -0 measure 2 WEFT_COUNTERS=perf::TASK-CLOCK "$program"
    report_holds 'all(.ranks[].counters; .compute["perf::TASK-CLOCK"] > 0)'
}

@test "thousands of call sites and hundreds of communicators take under 4 MiB" {
    run -0 launch 2 "$awkward" sprawl 300
    bare_kib=$output
    run -0 measure 2 "$awkward" sprawl 300
    echo "added $((output - bare_kib)) KiB"
    skip_if_sanitized "ASan adds memory of its own"
    ((output - bare_kib < 4096))
    report_holds 'all(.ranks[]; (.sites | length) == 64 and
        .calls.MPI_Barrier.count == 4096 and .calls.MPI_Allreduce.count == 24000)'
}

@test "a handler that chains to the one that it found, or else dies, still dies" {
    program=$(mpi=mpich mpi_program endings.c)
    for scenario in chain chain-sigaction; do
        run -143 "${isolated[@]}" "$program" "$scenario"
        run -143 "${isolated[@]}" env LD_PRELOAD="$libweft" "$program" "$scenario"
    done
}

@test "a rank that reaches MPI_Finalize early sleeps there" {
    run -0 measure 2 "$(mpi_program endings.c)" straggler
    report_holds .complete
}
