#!/usr/bin/env bats

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "every kernel checks its result, and times each rank in each iteration" {
    for kernel in cache-capacity dgemm false-sharing random-access stream; do
        run -0 launch 2 weft-varbench --kernel $kernel --size 1M --iterations 3 --passes 2 --output t.csv
        contains "$output" '100%'
        contains "$output" "every rank's result is correct"
        json_holds "$(weft variability t.csv --json)" '.timings == 6 and .ranks == [0, 1]'
    done
}

@test "sizes follow the real cache, and unbound ranks take a CPU each" {
    (($(nproc) > 1)) || skip "there is only one CPU"
    launch 2 weft-varbench --kernel cache-capacity --iterations 1 --passes 1 >t.csv 2>log
    mapfile -t cpus < <(tail -n +2 t.csv | cut -d, -f5)
    ((cpus[0] != cpus[1]))
    cache=$(lscpu --caches=ONE-SIZE --bytes | tail -n 1)
    sharers=$(lscpu --parse=CPU,CACHE | grep -E "^(${cpus[0]}|${cpus[1]})," | sed 's/.*[,:]//' | uniq -c |
        awk 'END { print $1 }')
    contains "$(<log)" "$(awk -v bytes=$((2 * cache / sharers)) 'BEGIN { printf "%.1f MiB each", bytes / 2 ^ 20 }')"
}

@test "a size beyond the memory is refused once, and an earlier table is kept" {
    echo earlier >t.csv
    run -1 launch 2 weft-varbench --size 100T --output t.csv
    equal "$(grep -c 'stream needs 200.0 TiB' <<<"$output")" 1
    equal "$(<t.csv)" earlier
}

@test "a mistaken option or a full disk gives one message" {
    run -2 launch 2 weft-varbench --kernel steam
    equal "$(grep -c "'steam' is not one of cache-capacity" <<<"$output")" 1
    run -2 launch 1 weft-varbench --size 12Q
    contains "$output" "--size: '12Q' is not a size"
    run -1 launch 2 weft-varbench --size 4K --passes 1 --output /dev/full
    equal "$(grep -c 'cannot write /dev/full: No space left' <<<"$output")" 1
}

# Other load on either core can hide the difference.
# bats test_tags=retry
@test "the noise kernel names a CPU that is disturbed, with its lost share and longest gap" {
    (($(nproc) > 1)) || skip "this machine has one CPU"
    "$build_dir/tests/programs/intruder" 1 30 >/dev/null 3>&- &
    intruder=$!
    run launch 2 "$stage_dir/bin/weft-varbench" --kernel noise --iterations 5 --iteration-time 0.1 --output noise.csv
    kill "$intruder"
    equal "$status" 0
    [[ $output =~ 'CPU 1: lost '[1-9][0-9]\.[0-9]+'%, longest gap '[0-9]{3,}' us; noisy' ]]
    [[ $(grep -c noisy <<<"$output") == 1 ]]
}
