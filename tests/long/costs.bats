#!/usr/bin/env bats
# The interposer's cost in instructions, which does not depend on the machine's speed.
# shellcheck disable=SC2154 # set by tests/lib/mpi.bash

load ../lib/mpi
load ../lib/callgrind

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    needs valgrind
    skip_if_sanitized "the sanitizers add instructions"
}

@test "a receive, a send and a wait cost at most 250 instructions together" {
    [[ $(uname -m) == x86_64 ]] || skip "the limit is for x86-64"
    local calls=100000 program bare measured
    program=$(mpi_program call_cost.c -O2)
    bare=$(instructions_in halos 1 '' "$program" halo $calls)
    measured=$(instructions_in halos 1 "$libweft $(mpi_program slow_clock.c -O2 -shared -fPIC)" "$program" halo $calls)
    echo "added $(((measured - bare) / calls))"
    ((measured > bare && (measured - bare) / calls <= 250))
}

@test "the work on communicators grows no faster than their number" {
    local program few many
    program=$(mpi_program stalls.c)
    few=$(instructions_in 'collective_log_inherit_id' 1 "$libweft" "$program" many 1000)
    many=$(instructions_in 'collective_log_inherit_id' 1 "$libweft" "$program" many 4000)
    echo "$few and $many instructions"
    ((few > 0 && many < 5 * few))
}
