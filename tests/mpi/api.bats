#!/usr/bin/env bats
# weft.h, the Fortran module and the example solver, built as weft(3) tells users to.

load ../lib/mpi

programs=$BATS_TEST_DIRNAME/../programs

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    read -ra weft < <(PKG_CONFIG_PATH=$stage_dir/lib/pkgconfig pkg-config --cflags --libs weft)
    export WEFT_REPORT=$PWD/report.json
}

@test "a C program is advised, learns who is critical, and finds its regions in the report" {
    mpicc -Wall -Wextra -Werror "$programs/api.c" "${weft[@]}" -lm -o api
    launch 2 ./api
    json_holds "$(<report.json)" '.ranks | all(.repartitioning.moves > 0 and
        (.regions | length) == 64 and .regions[0].name == "step" and .regions[2].name == "\"3")'
    contains "$(weft report report.json)" 'advised a move'
}

@test "a C++ program with Weft turned off is told to move nothing" {
    needs g++
    mpicxx -Wall -Werror -DOMPI_SKIP_MPICXX -xc++ "$programs/api.c" "${weft[@]}" -o api
    WEFT_SLACK=off launch 2 ./api unmeasured
    [[ ! -e report.json ]]
}

@test "the same library serves a program that was built with MPICH" {
    needs mpicc.mpich
    mpicc.mpich "$programs/api.c" "${weft[@]}" -lm -o api
    mpi=mpich launch 2 ./api
}

@test "a Fortran program is advised, and has the team that it was told of" {
    needs gfortran
    (($(nproc) > 1)) || skip "this machine has one CPU"
    mpifort -fopenmp "$programs/api.f90" "${weft[@]}" -o api
    unset OMP_NUM_THREADS
    WEFT_SLACK=lend run -0 launch 2 --bind-to hwthread ./api
    equal "$output" 2
    json_holds "$(<report.json)" '.ranks | all(.regions[0].name == "step")'
}

@test "the solver moves rows away from a rank that has too many, and its answer stays right" {
    run -0 launch 5 "$stage_dir/libexec/weft/examples/solver" --size 600 --sweeps 10 --lopsided
    contains "$output" moved
    contains "$output" 'the answer is right'
}

@test "the solver refuses bands that are thinner than their halo" {
    run -2 launch 2 "$stage_dir/libexec/weft/examples/solver" --size 10 --sweeps 6
    contains "$output" 'usage: solver'
}
