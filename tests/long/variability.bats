#!/usr/bin/env bats

load ../lib/mpi

@test "a core that other processes compete for is named" {
    (($(nproc) > 1)) || skip "there is only one CPU"
    cd "$BATS_TEST_TMPDIR"
    cpu=$(launch 2 weft-varbench --quiet --size 4K --iterations 1 | tail -n 1 | cut -d, -f5)
    # The rank yields to them, so that its core stands out even if other work fills the machine.
    competitors=()
    for _ in {1..3}; do
        timeout 100 taskset --cpu-list "$cpu" sh -c 'while :; do :; done' 3>&- &
        competitors+=($!)
    done
    varbench=(weft-varbench --kernel dgemm --size 1M --iterations 20 --iteration-time 0.01 --output t.csv)
    run launch 1 "${varbench[@]}" : -n 1 nice -n 10 "${varbench[@]}"
    kill "${competitors[@]}"
    json_holds "$(weft variability t.csv --json)" "[.slow_cores[].cpu] == [$cpu]"
}
