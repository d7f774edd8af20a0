#!/usr/bin/env bats
# How contrib/check runs Bats files, and what it says about them at the end.

load ../lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    echo "load $top_dir/tests/lib/common" >sample.bats
}

# add_test NAME BODY [LINE ABOVE...]
add_test() {
    printf '%s\n' "${@:3}" "@test \"$1\" {" "$2" '}' >>sample.bats
}

flaky='echo >>tries; (($(wc -l <tries) > 1))'
retry=('# It measures real waiting.' '# bats test_tags=retry')

# run_sample STATUS [VARIABLE=VALUE...]: leaves the summary in $output, and the TAP in stage.tap.
run_sample() {
    # Bats puts its internal commands on PATH, and they cannot start a second Bats.
    run "-$1" env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" TMPDIR="$PWD" "${@:2}" \
        "$top_dir/contrib/lib/run-bats" .
    echo "$output" >stage.tap
    run -0 "$top_dir/contrib/lib/tap-summary" stage.tap
}

@test "a test that fails once fails the run, and is not tried again" {
    add_test tagged true "${retry[@]}"
    add_test flaky "$flaky"
    run_sample 1
    equal "$output" $'failed (stage): flaky\n1 passed, 1 failed, 0 skipped'
    equal "$(wc -l <tries)" 1
}

@test "files that are tagged for it run at the same time, and each can fail" {
    echo '# bats file_tags=parallel' >>sample.bats
    cp sample.bats other.bats
    add_test first 'touch first; eventually 60 test -e second'
    mv sample.bats a.bats
    mv other.bats sample.bats
    add_test second 'touch second; eventually 60 test -e first; false'
    run_sample 1
    equal "$output" $'failed (stage): second\n1 passed, 1 failed, 0 skipped'
}

@test "a tagged test gets a second try by itself, and is named" {
    add_test "flaky (1+1) and steady" 'echo >>steady'
    add_test "flaky (1+1)" "$flaky" "${retry[@]}"
    run_sample 0
    equal "$output" $'second try (stage): ./sample.bats: flaky (1+1)\n2 passed, 0 failed, 0 skipped'
    equal "$(wc -l <steady)" 1
    grep -q '^# first try: not ok 2 flaky' stage.tap
}

@test "a tagged test gets no third try" {
    add_test broken 'echo >>tries; false' "${retry[@]}"
    run_sample 1
    contains "$output" '0 passed, 1 failed'
    equal "$(wc -l <tries)" 2
}

@test "a second try does not hide the failure of another test" {
    add_test flaky "$flaky" "${retry[@]}"
    add_test broken false
    run_sample 1
    contains "$output" $'failed (stage): broken\n1 passed, 1 failed'
}

@test "a failed setup_file or teardown_file is not tried again" {
    local hook
    for hook in setup_file teardown_file; do
        rm -f tries
        echo "$hook() { $flaky; }" >sample.bats
        add_test tagged true "${retry[@]}"
        run_sample 1
        contains "$output" "failed (stage): $hook failed"
        equal "$(wc -l <tries)" 1
    done
}

@test "a tag without a reason is refused" {
    local above
    for above in '' '#' '# shellcheck disable=SC2016' '#!/usr/bin/env bats'; do
        : >sample.bats
        add_test tagged true "$above" '# bats test_tags=slow,retry'
        run_sample 1
        contains "$(<stage.tap)" 'sample.bats:2: invalid retry tag: give the reason'
        contains "$output" '0 passed, 1 failed'
    done
}

@test "a tag for a whole file is refused" {
    add_test tagged true '# A reason.' '# bats file_tags=retry'
    run_sample 1
    contains "$(<stage.tap)" 'tag single tests'
}

@test "a missing command skips a test with its reason, but fails it in a full check" {
    add_test demanding 'needs sh no-such-command'
    run_sample 0
    equal "$output" $'skipped (stage): demanding: no-such-command is not installed\n0 passed, 0 failed, 1 skipped'
    run_sample 1 REQUIRE_COMMANDS=yes
    contains "$(<stage.tap)" 'no-such-command is not installed'
}
