#!/usr/bin/env bats

load ../lib/mpi

@test "a core that other processes compete for is named" {
    (($(nproc) > 1)) || skip "there is only one CPU"
    cd "$BATS_TEST_TMPDIR"
    cpu=$(launch 2 weft-varbench --quiet --size 4K --iterations 1 | tail -n 1 | cut -d, -f5)
    # So many that the core stands out even on a busy machine.
    competitors=()
    for _ in {1..12}; do
        timeout 100 taskset --cpu-list "$cpu" sh -c 'while :; do :; done' 3>&- &
        competitors+=($!)
    done
    run launch 2 weft-varbench --kernel dgemm --size 1M --iterations 30 --iteration-time 0.03 --output t.csv
    kill "${competitors[@]}"
    json_holds "$(weft variability t.csv --json)" "[.slow_cores[].cpu] == [$cpu]"
}
