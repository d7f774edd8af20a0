#!/usr/bin/env bats
# The protocol of lending's shared memory, with far more ranks than cores.

load ../lib/common

# stress [COMPILER OPTION...]: prints how many moves the ranks made.
stress() {
    cc -std=c11 -D_GNU_SOURCE -O1 -g -pthread -I"$top_dir" "$@" -Wl,--wrap=mmap,--wrap=munmap \
        "$top_dir"/{tests/programs/lend_shm_stress,pmpi/lend/lend_shm,pmpi/core/shm,model/balance/lending,common/util/error}.c \
        -o "$BATS_TEST_TMPDIR/stress"
    # ThreadSanitizer cannot place its shadow memory among widely randomised addresses.
    "${fixed_addresses[@]}" "$BATS_TEST_TMPDIR/stress"
}

@test "96 ranks that lend at random never share a CPU or lose a thread" {
    fixed_addresses=()
    run -0 stress
    ((output > 0))
}

@test "ThreadSanitizer finds no race among them" {
    fixed_addresses=(setarch -R)
    setarch -R true || skip "this container does not let a process turn off address randomisation"
    run -0 stress -fsanitize=thread
    ((output > 0))
}
