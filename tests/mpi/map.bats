#!/usr/bin/env bats
# weft_map(). tests/programs/map.c compares every result with a plain loop's.

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    read -ra weft < <(PKG_CONFIG_PATH=$stage_dir/lib/pkgconfig pkg-config --cflags --libs weft)
    export WEFT_REPORT=$PWD/report.json
}

map() {
    launch "$1" "$(mpi_program map.c "${weft[@]}")" "${@:2}"
}

# shellcheck disable=SC2016 # jq's variable
all_given_were_taken='([.ranks[].map.given] | add) as $given | $given > 0 and ([.ranks[].map.taken] | add) == $given'

@test "generated items give the plain loop's results, on 1 to 32 ranks and over TCP" {
    map 1 generated 9
    for ranks in 2 5 32; do
        map $ranks generated $((ranks < 32 ? 24 : 9))
        report_holds "$all_given_were_taken"
    done
    OMPI_MCA_btl=self,tcp map 3 generated 16
    report_holds "$all_given_were_taken"
}

@test "the same holds under MPICH, also between nodes" {
    use_mpi mpich
    map 2 generated 16
    report_holds "$all_given_were_taken"
    MPIR_CVAR_NOLOCAL=1 map 4 generated 9
    report_holds "$all_given_were_taken"
}

@test "one rank's bad argument or lack of memory fails the call on all, and the next call works" {
    map 3 bad
    WEFT_SLACK=off map 3 bad
    use_mpi mpich
    map 2 bad
}

@test "items that cost more to move than to compute stay at home" {
    map 2 costly
    report_holds '.ranks[0].map | .items == 10000 and .given < 0.1 * .items'
}

@test "a Fortran program's items are shared too" {
    needs gfortran
    launch 2 "$(mpi_program map_items.f90 "${weft[@]}")"
    report_holds "$all_given_were_taken"
}

@test "the reactors give the same checksum with and without offloading, and the report shows the gain" {
    reactors=("$stage_dir/libexec/weft/examples/reactors" 500 10)
    WEFT_SLACK=off run -0 launch 3 "${reactors[@]}"
    expected=${output#*,}
    run -0 launch 3 "${reactors[@]}"
    equal "${output#*,}" "$expected"
    contains "$(weft report report.json)" 'weft_map() moved'
    json_holds "$(weft report --json report.json)" '.map | .items == 15000 and .given > 0'
}
