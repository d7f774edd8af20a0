#!/usr/bin/env bats
# weft slowdown and weft price, and weft bill with a stand-in for sacct.

load ../lib/common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# samples SPEED COUNT: shutters with up to 5% of noise, of a job that runs at SPEED with a partner.
samples() {
    awk -v speed="$1" -v count="$2" 'function noisy(rate) {
            seed = (seed * 16807) % 2147483647
            return rate * (0.95 + 0.1 * seed / 2147483647)
        }
        BEGIN {
            seed = 20240229
            print "before,during,after"
            while (count--) printf "%.4f,%.4f,%.4f\n", noisy(speed), noisy(1), noisy(speed)
        }'
}

@test "the estimate is close to the truth, and its interval holds it" {
    run -0 weft slowdown --json <(samples 0.8 400)
    json_holds "$output" '(.degradation - 0.2 | fabs) < 0.005 and .low < 0.2 and .high > 0.2'
    run -0 weft slowdown <(samples 0.8 400)
    [[ $output =~ ^Degradation:\ (19|20)\..%\ \(95%\ interval ]]
}

@test "a harmless partner is found harmless, though not by the published filter" {
    samples 1 400 >shutters.csv
    json_holds "$(weft slowdown --json shutters.csv)" '(.degradation | fabs) < 0.005'
    json_holds "$(weft slowdown --json --filter=published shutters.csv)" '.low > 0.02'
}

@test "too few samples are an answer, not a number" {
    run -0 weft slowdown --json <(samples 0.8 4)
    json_holds "$output" '.degradation == null and .status == "not enough samples"'
}

@test "a sample that is zero, negative or not finite is refused by line and column" {
    for bad in 0 -1 inf nan 1e999; do
        printf 'before,during,after\n1,1,1\n1,%s,1\n' "$bad" >bad.csv
        run ! weft slowdown bad.csv
        contains "$output" 'line 3'
        contains "$output" during
    done
}

@test "a job at four fifths of its speed pays 64% of the usual price" {
    run -0 weft price --json --cores 16 --hours 10 --performance 0.8
    json_holds "$output" '(.price - 102.4 | fabs) < 1e-9 and .usual_price == 160'
    json_holds "$(weft price --json --cores 16 --hours 10 --performance 1 --rate 2)" '.price == 320'
}

@test "a price of anything zero, negative or not finite is refused by name" {
    for name in cores hours performance rate; do
        for bad in 0 -2 inf nan; do
            run -2 weft price --cores 1 --hours 1 --performance 1 "--$name=$bad"
            contains "$output" "--$name"
        done
    done
}

# fake_sacct STATUS COMMENT: puts on PATH an sacct that prints one job of an hour on 16 CPUs.
fake_sacct() {
    cat >sacct <<END
#!/bin/sh
until [ "\$1" = --delimiter ]; do shift; done
printf "%s\$2" 7 ann physics 3600 16 billing=16,cpu=16 '$2' '' ocean '' 1800000000 1800000000
echo
exit $1
END
    chmod +x sacct
    PATH=$PWD:$PATH
}

@test "a sharing record of version 1 is billed" {
    fake_sacct 0 "$(<"$top_dir/tests/data/sharing-usage-1.txt")"
    run -0 weft bill --json
    json_holds "$output" '.jobs[0] | .usual == 16 and .charge == 13.12 and .evidence == "measured"'
}

@test "an sacct that fails gives no bill" {
    fake_sacct 3 ''
    run -1 weft bill
    equal "$output" 'weft: failed to read the accounting records: sacct exited with status 3'
}

@test "without sacct there is no bill, and it says why" {
    run -1 env PATH=/nonexistent "$stage_dir/bin/weft" bill
    contains "$output" 'cannot run sacct'
}

@test "the report gives the cost, the protection target, its outcome and what the partner gave up" {
    text=$(weft report "$top_dir/tests/data/report-sharing-1.json" | tr -s ' \n' ' ')
    contains "$text" "cost 30.0% of this job's speed (95% interval: 28.0% to 32.0%; measured by the node)"
    contains "$text" 'at most 5.0%; lost 7.5%. The target was missed, and held in 12 of 80 seconds'
    contains "$text" 'The partner gave up 75.0% of its time. Controls: pause, frequency.'
}
