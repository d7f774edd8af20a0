#!/usr/bin/env bats
# weft model. tests/data/phases-1.csv holds two real runs of `stragglers faults`.
# shellcheck disable=SC2016 # jq and awk expand these

load ../lib/common

phases=$top_dir/tests/data/phases-1.csv
model=$top_dir/tests/data/model-1.txt

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# run_of N: the header and the Nth run.
run_of() {
    awk -F, -v wanted="$1" 'NR > 1 && $2 != last { last = $2; n++ } NR == 1 || n == wanted' "$phases"
}

@test "evaluation finds the cause of random stragglers, which the last collective cannot" {
    run -0 weft model evaluate --json "$phases"
    json_holds "$output" '.runs == 2 and .features[0].name == "faults" and
        (.trained | .false_positive_rate <= 0.01 and .false_negative_rate <= 0.03 and .coverage >= 0.8) and
        .last_collective.false_negative_rate > 0.3'
    run -0 weft model evaluate "$phases"
    contains "$output" 'trained on other runs'
}

@test "a run is evaluated with a model that has not seen it" {
    run_of 1 >first.csv
    run_of 2 >second.csv
    weft model train --output first.model first.csv
    weft model train --output second.model second.csv
    apart=$({
        weft model evaluate --json --model first.model second.csv
        weft model evaluate --json --model second.model first.csv
    } | jq -cs '[map(.trained.unanswered), map(.trained.true_positives)] | map(add)')
    json_holds "$(weft model evaluate --json .)" "[.trained | .unanswered, .true_positives] == $apart"
    json_holds "$(weft model evaluate --json first.csv)" '.trained == null and .features == []'
}

@test "the fit agrees with LIBLINEAR's" {
    needs liblinear-train
    weft model train --json --output model --examples examples.csv "$phases" >ours.json
    for part in history glimpse; do
        count=$(jq ".$part | length" ours.json)
        awk -F, -v count="$count" -v part=$part 'NR > 1 && (part == "history" || $2) {
            printf "%+d", 2 * $1 - 1; for (i = 1; i <= count; i++) printf " %d:%s", i, $(i + 2); print "" }
        ' examples.csv >problem
        liblinear-train -q -s 0 -c 1 -e 1e-9 problem theirs
        # A feature that never occurs is 0 there, and keeps its first weight here.
        json_holds "[$(sed '1,/^w/d' theirs | jq -cs .), $(jq -c "[.${part}[]]" ours.json)]" \
            'transpose | map(select(.[0] != 0)) | length >= 6 and all(.[0] - .[1] | fabs < 1e-3)'
    done
}

@test "the simulation says what it is, and ranks the policies" {
    run -0 weft model simulate --json --model "$model" "$phases"
    json_holds "$output" '.simulated and (.policies | .none.saving == 0 and .oracle.slowdown == 0 and
        .timeout.saving < .model.saving and .model.saving < .oracle.saving and .model.slowdown < 0.01)'
    run -0 weft model simulate "$phases"
    contains "$output" 'Simulated from 2 recorded runs, not measured'
    run -0 weft model simulate --json --static-share 1 "$phases"
    json_holds "$output" 'all(.policies[]; .saving < 1e-9)'
}

@test "at the real latency the model beats the best timeout within its budget, whatever is believed" {
    for options in '' '--believed-latency-us 20' '--memory-share 0'; do
        # shellcheck disable=SC2086 # several words
        run -0 weft model simulate --json $options "$phases"
        json_holds "$output" '.power_model.latency_ns == 900000 and (.policies |
            .model.share_of_oracle >= 0.5 and .model.saving > .["best-timeout"].saving and
            .["best-timeout"].saving >= .timeout.saving and all(.[]; .slowdown <= 0.01))'
    done
    run -0 weft model simulate --json --ranks 64 "$phases"
    json_holds "$output" '.policies | .model.saving > 0.05 and .model.slowdown <= 0.01'
}

@test "models and recordings of formats 1 and 2 go together" {
    for format in 1 2; do
        run -0 weft model evaluate --json --model "$top_dir/tests/data/model-$format.txt" \
            "$top_dir"/tests/data/phases-{1,2}.csv
        json_holds "$output" '.runs == 3 and .trained.coverage >= 0.8 and any(.features[]; .name == "kernel_time")'
    done
}

@test "a model that is damaged, foreign, newer or of other features is refused with the reason" {
    refuses() {
        run -1 weft model evaluate --model bad "$phases"
        contains "$output" "cannot use the model bad: $1"
    }
    head -n 5 "$model" >bad && refuses 'it is damaged or cut short'
    sed '3s/[0-9]$/&1/' "$model" >bad && refuses 'it is damaged or cut short'
    sed '1s/1/3/' "$model" >bad && refuses 'it has format 3'
    head -n 3 "$phases" >bad && refuses 'it is not a model'
    cp "$top_dir/tests/data/model-other-features.txt" bad && refuses 'it was trained on other features'
    sed 's/$/\r/' "$model" >windows
    weft model evaluate --model windows "$phases"
}

@test "recordings that cannot be used are refused with the reason, and no model is lost" {
    cp "$model" kept
    refuses() {
        run -1 weft model train --output kept "${@:2}"
        contains "$output" "$1"
        cmp kept "$model"
    }
    mkdir empty && refuses 'empty contains no .csv file' empty
    refuses 'has a phase of rank 0 twice' "$phases" "$phases"
    head -n 1 "$phases" >bad.csv && refuses 'no phase was recorded in bad.csv' bad.csv
    head -n 9 "$phases" >bad.csv && refuses 'training requires 10 of each' bad.csv
    sed '4s/^1/3/' "$phases" >bad.csv && refuses 'line 4: it has format 3' bad.csv
    sed '5s/,[0-9]*$/,-1/' "$phases" >bad.csv && refuses 'line 5: column cache_misses' bad.csv
    run -1 weft model train --output bad.csv bad.csv
    [[ $(head -c 6 bad.csv) == format ]]
}

@test "measuring stops at a job that fails or leaves no report" {
    run -1 weft model measure false
    contains "$output" 'false exited with status 1'
    run -1 weft model measure true
    contains "$output" 'must start an MPI program with srun'
    equal "$(ls)" ''
}
