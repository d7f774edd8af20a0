#!/usr/bin/env bats
# The real slurmctld against the simulator, and against stock Slurm. See tests/bench/confirm.

load ../lib/common

setup_file() {
    needs jq
    env -u HWLOC_PLUGINS_PATH "$top_dir/tests/bench/confirm" >"$BATS_FILE_TMPDIR/figures" 3>&- 4>&-
    cat "$BATS_FILE_TMPDIR/figures" >&3
}

# holds MIX RUN CONDITION: an awk expression of `of_replay` and `of_stock`, two ratios of makespans.
holds() {
    cat "$BATS_FILE_TMPDIR/figures"
    awk "/^$1 $2 / { of_replay = \$5; of_stock = \$6; ok = $3 } END { exit !ok }" "$BATS_FILE_TMPDIR/figures"
}

@test "300 real jobs finish within 5% of the time that weft replay predicts" {
    for mix in rich memory; do
        for kind in stock weft; do
            holds $mix $kind 'of_replay >= 0.95 && of_replay <= 1.05'
        done
    done
}

@test "a rich mix finishes sooner under weft_default than under stock Slurm" {
    holds rich weft 'of_stock < 0.98'
}

@test "one memory-bound program finishes as soon under weft_default as under stock Slurm" {
    holds memory weft 'of_stock <= 1.03'
}
