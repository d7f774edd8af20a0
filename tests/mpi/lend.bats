#!/usr/bin/env bats
# --slack=lend on two ranks with a core each. tests/programs/lend_traps.c holds the programs.

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    needs clang
    (($(nproc) > 1)) || skip "this machine has one CPU"
    unset "${!OMP_@}"
    export WEFT_SLACK=lend OMPI_MCA_hwloc_base_binding_policy=hwthread HYDRA_BINDING=hwthread
}

# traps gomp|omp: prints the path of the program for that runtime.
traps() {
    if [[ $1 == omp ]]; then
        OMPI_CC=clang mpi_program lend_traps.c -fopenmp=libomp
    else
        mpi_program lend_traps.c -fopenmp
    fi
}

# run_trap RUNTIME TRAP lent|unlent [VARIABLE=VALUE...]
run_trap() {
    run -0 --separate-stderr measure "${ranks:-2}" "${@:4}" "$(traps "$1")" "$2" "$3"
}

# rank_holds RANK FILTER
rank_holds() {
    json_holds "$(jq ".ranks[] | select(.rank == $1) | .lending" report.json)" "$2"
}

# on_both TRAP: under a loan, with either runtime, in a team of two.
on_both() {
    for runtime in gomp omp; do
        run_trap $runtime "$1" lent
        equal "$output" 2
    done
}

@test "a waiting rank lends its core on libgomp and on libomp, and the report says so" {
    for runtime in gomp omp; do
        run_trap $runtime plain lent
        equal "$output$stderr" 2
        rank_holds 0 '.widened and .borrowed_s > 0 and .not_borrowing == null'
        rank_holds 1 '.loans > 0 and .lent_s >= .used_s and .used_s > 0'
    done
    contains "$(weft report report.json)" '1 rank borrowed'
}

@test "the owner has its core back by the time that its call returns" {
    on_both reclaim
}

@test "a rank that waits by polling lends too" {
    on_both polled
}

@test "no thread number reaches the maximum that the program was told, on any thread" {
    on_both maximum
    on_both other-thread-asks
}

@test "no thread number reaches the number of processors that the program was told" {
    on_both processors
}

@test "a program that asked before MPI_Init keeps the team that it saw, and is told why" {
    for runtime in gomp omp; do
        run_trap $runtime early unlent
        equal "$output" 1
        contains "$stderr" 'used OpenMP before MPI_Init'
        rank_holds 0 '.not_borrowing.reason == "early"'
    done
}

@test "it borrows all the same if OMP_NUM_THREADS gives it a thread to spare" {
    run_trap gomp early lent OMP_NUM_THREADS=2
    rank_holds 0 '.borrowed_s > 0 and (.widened | not)'
}

@test "a loop that is divided by hand loses no part" {
    on_both partition
}

@test "threadprivate values outlast loans" {
    on_both threadprivate
}

@test "a reduction gives, to the bit, what a plain run with as many threads gives" {
    for runtime in gomp omp; do
        run_trap $runtime reduction lent
        equal "$output" "$(launch 2 env OMP_NUM_THREADS=2 "$(traps $runtime)" reduction unlent)"
    done
}

@test "combined loops, sections and task reductions get the same team as any region" {
    on_both constructs
}

@test "tasks that run on a borrowed core count as its use" {
    on_both tasks
    rank_holds 0 '.borrowed_s > 0.05'
}

@test "a region that shares many variables sees them all, lent or not" {
    on_both many-variables
    run_trap omp many-variables unlent WEFT_SLACK=report
    equal "$output" 1
}

@test "num_threads, if and omp_set_num_threads are obeyed" {
    on_both clauses
    run_trap gomp set-count unlent
    equal "$output" 1
    rank_holds 0 '.not_borrowing.reason == "explicit"'
}

@test "OMP_NUM_THREADS, OMP_THREAD_LIMIT and nesting are obeyed, and the report names each" {
    for case in OMP_NUM_THREADS=1:omp-num-threads OMP_THREAD_LIMIT=1:thread-limit \
        OMP_MAX_ACTIVE_LEVELS=2:nested; do
        run_trap gomp plain unlent "${case%:*}"
        equal "$output" 1
        rank_holds 0 ".not_borrowing.reason == \"${case#*:}\""
    done
}

@test "a runtime that binds its own threads still lends" {
    for runtime in gomp omp; do
        run_trap $runtime threadprivate lent OMP_PROC_BIND=true OMP_PLACES=threads
    done
}

@test "lending is opt-in" {
    run_trap gomp plain unlent WEFT_SLACK=sleep
    equal "$output" 1
    rank_holds 0 '. == null'
}

@test "lending works together with sleeping" {
    run_trap gomp reclaim lent WEFT_SLACK=lend,sleep
}

# Other load on the core can starve the thread, which then counts as idle.
# bats test_tags=retry
@test "a core on which another thread computes is not lent" {
    run_trap gomp busy-thread unlent
    rank_holds 1 '.lent_s < 0.2'
}

@test "ranks that share their CPUs do not lend, and are told to bind" {
    OMPI_MCA_hwloc_base_binding_policy=none ranks=6 run_trap gomp plain unlent
    equal "$(grep -c 'bind each to cores of its own' <<<"$stderr")" 1
    rank_holds 5 '.not_lending.reason == "unbound"'
}

@test "a child process starts on its own rank's core" {
    on_both child
}

@test "spare threads that cost more than they save are retired if the program allows it, and only then" {
    run_trap gomp tiny-regions unlent OMP_DYNAMIC=true
    equal "$output" 1
    run_trap gomp tiny-regions unlent
    equal "$output" 2
    contains "$stderr" 'OMP_DYNAMIC=true'
    rank_holds 1 '.not_lending.reason == "unpaid"'
}

# libomp yields in every region, so another process on the core makes the regions too long to count
# as tiny.
# bats test_tags=retry
@test "spare threads that cost more than they save are retired on libomp too" {
    run_trap omp tiny-regions unlent OMP_DYNAMIC=true
    equal "$output" 1
}

@test "a lender that is stopped blocks no other rank" {
    run_trap gomp stopped-lender lent
    contains "$output" 'went on'
}

@test "a lender that is killed blocks no other rank" {
    OMPI_MCA_orte_enable_recovery=1 run measure 2 "$(traps gomp)" dead-lender lent
    ((status != 124))
    contains "$output" 'went on'
}

@test "the shared memory is gone from /dev/shm before the program starts, and still works" {
    run_trap gomp unlinked-shm lent
}

@test "a job in which only one rank has the library runs as it would without" {
    run -0 measure 1 "$(traps gomp)" plain unlent : -n 1 "$(traps gomp)" plain unlent
    rank_holds 0 '.not_borrowing.reason == "alone"'
}

@test "runtimes that are loaded late and privately each keep their own regions" {
    source=$top_dir/tests/programs/late_openmp.c
    gcc -fopenmp -fPIC -shared "$source" -o gomp.so
    clang -fopenmp -fPIC -shared "$source" -o omp.so
    run -0 --separate-stderr measure 2 "$(mpi_program late_openmp.c -ldl)" ./omp.so ./gomp.so
    equal "$(sort -u <<<"$output")" 2
}

@test "OpenMP without MPI keeps its team size" {
    echo '#include <omp.h>
        int main(void) { int n = 0;
        _Pragma("omp parallel reduction(+ : n)") n++;
        return n != omp_get_num_procs(); }' | gcc -fopenmp -xc - -o alone
    run -0 env LD_PRELOAD="$libweft" ./alone
    equal "$output" ''
}

@test "ranks of MPICH lend too" {
    needs mpicc.mpich
    mpi=mpich run_trap gomp reclaim lent
}
