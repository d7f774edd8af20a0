#!/usr/bin/env bats
# The OpenMP entry points pass calls on while lending is off, and never end the program.
# shellcheck disable=SC2154 # run sets $stderr

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    unset "${!OMP_@}"
}

# Prints the path of tests/programs/openmp_calls.c, linked with its own counting runtime.
counted_program() {
    local runtime
    runtime=$(mpi_program openmp_calls.c -DRUNTIME -shared -fPIC) && mpi_program openmp_calls.c "$runtime"
}

# region_sharing COUNT: prints a program whose one region shares COUNT variables. It prints how many
# threads saw them all, and calls MPI if it is built with -DWITH_MPI.
region_sharing() {
    cat <<END
#include <stdio.h>
#ifdef WITH_MPI
#include <mpi.h>
#else
#define MPI_Init(argc, argv)
#define MPI_Finalize()
#endif
int main(void)
{
    int threads = 0 $(seq "$1" | sed 's/.*/, v& = &/');
    MPI_Init(NULL, NULL);
#pragma omp parallel
    __atomic_fetch_add(&threads, 1 $(seq "$1" | sed 's/.*/\& (v& == &)/'), __ATOMIC_RELAXED);
    printf("%d\n", threads);
    MPI_Finalize();
    return 0;
}
END
}

@test "while lending is off, the runtime gets the program's own calls and no others" {
    program=$(counted_program)
    expected='regions 22, own bodies 22, queries 11, settings 11, others 0'
    LD_PRELOAD=$libweft run -0 "$program" 10
    equal "$output" "$expected"
    for modes in off report sleep; do
        run -0 measure 2 WEFT_SLACK=$modes "$program" 10 mpi
        equal "$output" "$expected"$'\n'"$expected"
    done
}

@test "with lending on, the same runtime sees Weft's calls" {
    (($(nproc) > 1)) || skip "this machine has one CPU"
    OMPI_MCA_hwloc_base_binding_policy=hwthread run -0 --separate-stderr \
        measure 2 WEFT_SLACK=lend "$(counted_program)" 10 mpi
    [[ $output == *'regions 22, own bodies 2,'* && $output != *'others 0'* ]]
}

@test "while lending is off, a call runs no code for teams or for finding the runtime" {
    needs valgrind
    skip_if_sanitized "Valgrind cannot run a sanitized library"
    LD_PRELOAD=$libweft run -0 valgrind --tool=callgrind --callgrind-out-file=counts \
        --compress-strings=no --toggle-collect='repeat*' "$(counted_program)" 1000
    # The functions that were called from inside repeat(), as many times as there were rounds.
    called=$(awk '/^cfn=/ { name = substr($0, 5) } /^calls=/ && substr($1, 7) >= 1000 { getline; if ($2 > 0) print name }' counts)
    contains "$called" kmp_fork_target
    run -1 grep -E '^(team_(region|thread|note)|runtime_|handle_|fork_with)' <<<"$called"
}

@test "a region may share more variables than Weft can copy, with lending off or on" {
    needs clang
    region_sharing 2100 >many.c
    OMPI_CC=clang "$(mpi_tool mpicc)" -DWITH_MPI -fopenmp=libomp many.c -o many
    for modes in report lend; do
        OMPI_MCA_hwloc_base_binding_policy=hwthread:overload-allowed run -0 --separate-stderr \
            measure 2 WEFT_SLACK=$modes OMP_NUM_THREADS=3 ./many
        equal "$output" $'3\n3'
    done
}

@test "a program whose OpenMP runtime was dropped by the linker runs on one thread, with a warning" {
    needs clang
    skip_if_sanitized "the program links libweft.so without the sanitizers' runtime"
    region_sharing 20 >few.c
    for compiler in gcc clang; do
        "$compiler" -fopenmp -c few.c
        cc few.o "$libweft" -Wl,-rpath,"${libweft%/*}" -o few
        run -0 --separate-stderr ./few
        equal "$output" 1
        contains "$stderr" 'weft: no OpenMP runtime is loaded'
    done
}
