# shellcheck shell=bash
# What every Bats file shares. The tests run the tree that contrib/build staged.

bats_require_minimum_version 1.5.0
# shellcheck source=../../contrib/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../contrib/lib/common.sh"

PATH=$stage_dir/bin:$PATH
shared_data=${SHARED_DATA:-$top_dir/../shared/data}

needs_shared_data() {
    [[ -d $shared_data ]] || skip "the public data set is not in $shared_data"
}

# needs COMMAND...: skips the test if one is missing, or fails it if contrib/check should have
# installed them all.
needs() {
    local command
    for command; do
        ! command -v "$command" >/dev/null || continue
        [[ -n ${REQUIRE_COMMANDS-} ]] || skip "$command is not installed"
        echo "$command is not installed; add its package to contrib/setup" >&2
        return 1
    done
}

# skip_if_sanitized REASON: for a test that has no meaning under contrib/sanitize.
skip_if_sanitized() {
    [[ -z ${SANITIZER_REPORTS-} ]] || skip "$1"
}

# contains TEXT PART
contains() {
    [[ $1 == *"$2"* ]] || {
        printf 'expected to find: %s\nin: %s\n' "$2" "$1" >&2
        return 1
    }
}

# equal ACTUAL EXPECTED
equal() {
    [[ $1 == "$2" ]] || {
        printf 'expected: %s\n  actual: %s\n' "$2" "$1" >&2
        return 1
    }
}

# json_holds JSON FILTER: the jq filter is true of the text.
json_holds() {
    [[ -n $1 && $(jq "$2" <<<"$1") == true ]] || {
        printf 'expected: %s\nof: %.2000s\n' "$2" "$1" >&2
        return 1
    }
}
