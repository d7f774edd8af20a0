#!/usr/bin/env bats
# Every call arrives unchanged and is counted once, whatever the MPI and the language.
# OTHER_MPIS may list more MPIs to try, each as tests/lib/mpi.bash takes it.

load ../lib/mpi

read -ra mpis <<<"openmpi mpich ${OTHER_MPIS-}"

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# Prints each function of $mpi's header as NAME,TYPE,TYPE...
prototypes() {
    echo '#include <mpi.h>' >header.c
    "$(mpi_tool mpicc)" -c -aux-info header.txt header.c
    sed -n 's/.* extern int \(MPI_[A-Za-z_]*\) (\(.*\));$/\1,\2/p' header.txt | sed 's/, /,/g; s/,void$//'
}

@test "the library needs only libc, and exports only what it interposes and weft.h" {
    skip_if_sanitized "the library also links the sanitizers"
    run -0 readelf --dynamic "$libweft"
    equal "$(grep NEEDED <<<"$output" | grep -v 'ld-linux' | grep -o '\[.*\]')" '[libc.so.6]'
    run -0 nm --dynamic --defined-only --format=just-symbols "$libweft"
    run -1 grep -Ev '^(P?MPI_|PMIx_|weft_|GOMP_|ompc?_|__kmpc_|sigaction$|(__sysv_)?signal$|sched_yield|ucp_worker_progress)' <<<"$output"
}

@test "the table of calls agrees with mpi.h, and lacks no call that can wait" {
    for mpi in "${mpis[@]}"; do
        "$(mpi_program call_rows.c)" | tr ' ' , >rows
        prototypes >declared
        # shellcheck disable=SC2016 # awk's own variables
        run -0 awk -F, '
            function expect(position, type) {
                if (position && $(position + 1) !~ type) print $1, "argument", position, "is no", type
            }
            NR == FNR { row[$1] = $0; next }
            $1 in row {
                checked++
                split(row[$1], r)
                if (NF - 1 != r[2]) print $1, "takes", NF - 1
                expect(r[3], "^MPI_Comm$")
                expect(r[4], $1 ~ /_c$/ ? "MPI_Count" : $1 ~ /^MPI_P/ ? "int|MPI_Count" : "int")
                expect(r[5], "MPI_Datatype")
                expect(r[6], "^(MPI_Status|MPI_Request|MPI_Comm|int) [*]$")
                next
            }
            /MPI_Request [*]|MPI_Status [*]|MPI_Comm [*]/ && $1 !~ /^MPI_(Status_|Get_|Grequest_|File_i)/ &&
                $1 !~ /^MPI_(Cancel|Request_free|Test_cancelled|Comm_get_parent|.*_iflush.*)$/ {
                print $1, "is not in the table"
            }
            END { if (checked < 150) print "only", checked, "checked" }' rows declared
        equal "$output" ""
    done
}

@test "calls of every family bring the right data and are counted once" {
    for mpi in "${mpis[@]}"; do
        run -0 --separate-stderr measure 2 "$(mpi_program families.c)"
        report_holds ".complete and (.ranks[0].calls | map_values(.count)) == $output"
        report_holds 'all(.notes[]?, .ranks[].notes[]?; contains("out of step") | not)'
    done
}

@test "the three Fortran bindings are counted once, under C's names, at the program's own lines" {
    for mpi in "${mpis[@]}"; do
        # The modules of other MPIs are for another compiler, and newer versions of UCX cause traps.
        flags=(-fallow-argument-mismatch -w) bindings=(USE_HEADER)
        if [[ $mpi == @(openmpi|mpich) ]]; then
            # With traps, Weft's own arithmetic could kill the program.
            flags+=('-ffpe-trap=invalid,zero,overflow') bindings+=(USE_MPI USE_F08)
        fi
        for binding in "${bindings[@]}"; do
            run -0 measure 2 "$(mpi_program bindings.F90 -D"$binding" "${flags[@]}")"
            report_holds '.complete and all(.ranks[]; (.calls | map_values(.count)) == {MPI_Comm_dup: 1,
                MPI_Allreduce: 10, MPI_Bcast: 5, MPI_Sendrecv: 5, MPI_Irecv: 5, MPI_Isend: 5,
                MPI_Waitall: 5, MPI_Barrier: 5})'
            report_holds 'all(.ranks[].sites[]; .module | endswith("/bindings"))'
            report_holds '[.ranks[0].sites[] | select(.call == "MPI_Allreduce").count] == [5, 5]'
        done
    done
}

@test "C++ may throw through a call, and end MPI from a static destructor" {
    for mpi in openmpi mpich; do
        run -0 measure 2 "$(mpi_program unwinding.cc)"
        contains "$output" "caught 3, total 6"
        report_holds '.complete and all(.ranks[].calls; .MPI_Allreduce.count == 3 and .MPI_Barrier.count == 1)'
    done
}

@test "an MPI that is loaded late and privately is found" {
    cc -o without_mpi "$top_dir/tests/programs/without_mpi.c" -D_GNU_SOURCE
    for mpi in "${mpis[@]}"; do
        run -0 measure 2 ./without_mpi load "$(mpi_program awkward.c -shared -fPIC)" plain 3
        report_holds '.complete and .agreement != "none" and all(.ranks[]; .calls.MPI_Allreduce.count == 3)'
    done
}

@test "calls from several threads at once are counted exactly" {
    for mpi in "${mpis[@]}"; do
        run -0 measure 2 "$(mpi_program awkward.c)" threads 100000
        report_holds 'all(.ranks[]; .threads == 4 and
            .calls.MPI_Send.count == 300000 and .calls.MPI_Allreduce.count == 30)'
    done
}

@test "a thread may free a datatype that another is using" {
    # Open MPI's datatypes come from malloc(). With a mapping for each, use of a freed one is a fault.
    mpi=openmpi
    run -0 measure 2 MALLOC_MMAP_THRESHOLD_=0 "$(mpi_program awkward.c)" freed_type
    report_holds '.complete and all(.ranks[]; .calls.MPI_Sendrecv.count == 1)'
}

@test "errors reach the program as they would without Weft" {
    for mpi in "${mpis[@]}"; do
        run -0 measure 2 "$(mpi_program awkward.c)" errors
        report_holds '.complete and all(.ranks[]; .calls.MPI_Barrier.count == 2)'
    done
}

@test "a program of MPI sessions has a report" {
    for mpi in "${mpis[@]}"; do
        [[ $mpi != openmpi?(4) ]] || continue # no sessions before version 5
        run -0 measure 2 "$(mpi_program awkward.c)" session
        report_holds '.complete and .agreement == "none" and [.ranks[].calls.MPI_Allreduce.count] == [5, 5]'
    done
}

@test "a spawned world has a report of its own" {
    export OMPI_MCA_btl=self,tcp
    run -0 measure 1 "$(mpi_program awkward.c)" spawn
    report_holds '.complete and .size == 1 and .ranks[0].calls.MPI_Allreduce.count == 5'

    LD_PRELOAD=$libweft WEFT_REPORT=report.json run -0 launch 1 "$(mpi_program awkward.c)" spawn
    report_holds '.complete and .size == 1 and (.spawned | not)'
    report_holds '.complete and .spawned and [.ranks[].calls.MPI_Allreduce.count] == [6, 6]' report-*.json
}

@test "calls are counted once beside a second profiling library, before Weft or behind it" {
    tool=$(mpi_program clock_floor.c -shared -fPIC)
    for preload in "$tool:$libweft" "$libweft:$tool"; do
        run -0 measure 2 LD_PRELOAD="$preload" "$(mpi_program awkward.c)" plain 7
        report_holds '[.ranks[].calls.MPI_Allreduce.count] == [7, 7]'
    done
}
