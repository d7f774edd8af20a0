#!/usr/bin/env bats
# Prediction, recording, sleeping and energy inside real runs. How well they do depends on the
# machine, and is left to tests/bench; the decisions are tested in tests/unit.
# shellcheck disable=SC2016 # jq and the jobs' shells expand these

load ../lib/mpi
load ../lib/sysfs

stragglers=$build_dir/tests/programs/stragglers

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "a report scores its own predictions, and a replay of the recording labels the same phases" {
    skewed=$(mpi_program skewed.c)
    for pattern in allreduce halo; do
        rm -rf phases
        measure 2 WEFT_PHASES=phases "$skewed" $pattern 40 20000
        report_holds '.criticality as $all | $all.phases > 10 and $all.true_negatives > 0 and
            (1 - $all.unanswered / $all.phases - $all.coverage | fabs) < 1e-6 and
            ([.ranks[].criticality // {} | .[]] | add) == $all.phases and $all.trained == false'
        json_holds "$(weft model evaluate --json phases)" ".phases == $(jq .criticality.phases report.json)"
    done
}

@test "a run without imbalance above the threshold has no predictions" {
    measure 2 WEFT_IMBALANCE_MS=100000 "$stragglers" steady 10 1000
    report_holds 'has("criticality") and .criticality == null'
}

@test "an early sample sees the page faults of its own phase" {
    measure 2 WEFT_PHASES=phases "$stragglers" faults 40 4000
    cat phases/* | awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
        $1 == 2 && $at["glimpse_ns"] > 0 { seen[$at["faults"] > 10]++ }
        END { exit !(seen[0] && seen[1]) }'
}

@test "a run predicts with a trained model" {
    run -0 --separate-stderr measure 2 WEFT_MODEL="$top_dir/tests/data/model-1.txt" \
        "$(mpi_program skewed.c)" allreduce 40 50000
    equal "$stderr" ''
    report_holds '.criticality | .trained == true and .phases > 10 and .coverage > 0'
}

@test "a damaged model is ignored with a warning, and changes no result" {
    run -0 launch 2 "$stragglers" steady 20 4000
    result=${lines[0]}
    sed '3s/[0-9]$/x/' "$top_dir/tests/data/model-1.txt" >damaged
    run -0 --separate-stderr measure 2 WEFT_MODEL=damaged "$stragglers" steady 20 4000
    equal "$stderr" 'weft: ignored the model damaged: it is damaged or cut short: its checksum is missing or wrong'
    equal "${lines[0]}" "$result"
}

@test "a bad setting, a place that cannot be written and dvfs without Slurm each give one warning" {
    run -0 --separate-stderr measure 2 WEFT_SLACK=dvfs WEFT_CONFIDENCE=high WEFT_PHASES=/dev/null/x \
        "$stragglers" steady 2 1000
    equal "$(wc -l <<<"$stderr")" 3
    contains "$stderr" "ignored invalid WEFT_CONFIDENCE: 'high'"
    contains "$stderr" 'failed to record phases in WEFT_PHASES: Not a directory'
    contains "$stderr" 'dvfs disabled: requires srun'
}

@test "each invalid variable gives a warning of its own" {
    run -0 --separate-stderr measure 2 WEFT_CONFIDENCE=high WEFT_CRITICAL_SHARE=7 WEFT_DVFS_POLICY=fast \
        "$stragglers" none 1 1
    equal "$(grep -c '^weft: ignored invalid WEFT_.*; using the default$' <<<"$stderr")" 3
    report_holds .complete
}

@test "sleeping changes no bit of the result, under Open MPI and MPICH" {
    # shellcheck disable=SC2034 # tests/lib/mpi.bash reads it
    for mpi in openmpi mpich; do
        program=$(mpi_program stragglers.c -lm -lpthread)
        run -0 launch 3 "$program" drifting 20 2000 halo
        expected=${lines[0]}
        run -0 measure 3 WEFT_SLACK=sleep "$program" drifting 20 2000 halo
        equal "${lines[0]}" "$expected"
        report_holds '[.ranks[].sleep.naps] | length == 3 and add > 0'
    done
    contains "$(weft report report.json)" 'The ranks slept for'
}

@test "energy counters beyond the tenth are found" {
    standin_sysfs sys
    zone=sys/class/powercap/intel-rapl:a
    cp -r sys/class/powercap/intel-rapl:0 $zone
    echo package-0-die-10 >$zone/name
    measure 2 WEFT_SYSFS=sys STRAGGLERS_FINALLY="echo 1005000000 1<>$zone/energy_uj" "$stragglers" none 1 1
    report_holds '.energy.joules == 5'
}

@test "energy is read from the counters across a wrap, or is missing with the reason" {
    standin_sysfs sys
    counter=sys/class/powercap/intel-rapl:0/energy_uj
    echo 262140328850 >$counter
    measure 2 WEFT_SYSFS=sys STRAGGLERS_FINALLY="echo 000004000000 1<>$counter" "$stragglers" none 1 1
    report_holds '.energy == {joules: 7, node_wide: true}'
    contains "$(weft report report.json)" '7.0 J, node-wide'

    measure 2 WEFT_SYSFS=nowhere "$stragglers" none 1 1
    report_holds '.energy == {joules: null, reason: "the node has no RAPL energy counters"}'
}
