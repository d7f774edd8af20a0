#!/usr/bin/env bats

load ../lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export WEFT_STORE=$PWD/profiles.db
    samples=$top_dir/tests/data
}

import_pairings() {
    weft profiles import - "$@" <<'EOF'
job,partner,speedup
heat,idle,1.6
heat,primes,1.5
heat,heat,1.0
primes,idle,1.0
primes,heat,0.95
EOF
}

# holds NAME FILTER: the filter is true of the first profile of that name.
holds() {
    json_holds "$(weft profiles explain "$1" --json)" ".profiles[0] | $2"
}

@test "measured speed-ups become classes, gains and pressures" {
    equal "$(import_pairings)" 'imported 2 profiles'
    holds heat '.class == "memory" and .runs == 3 and (.gain.value - 1.6 | fabs) < 0.05'
    holds heat '.partners[] | select(.name == "primes") | (.speedup - 1.5 | fabs) < 0.03'
    holds primes '.class == "compute" and .pressure.value < 0.25 and .user == null'
    run -0 weft profiles
    [[ ${lines[2]} =~ heat\ +\*\ +\*\ +memory ]]
    run -0 weft profiles explain heat
    contains "$output" 'runs beside partners'
}

@test "a pin outlasts measurements and imports, until it is removed" {
    import_pairings
    weft profiles pin heat --class compute --gain 1.1
    import_pairings
    run -0 weft profiles import - <<<$'job,class\nheat,network'
    contains "$output" "'heat' is pinned, so its imported traits are ignored"
    holds heat '.pinned and .class == "compute" and .gain.value == 1.1'
    weft profiles unpin heat
    holds heat '(.pinned | not) and .class == "memory" and .runs == 6'
}

@test "a pin without traits freezes the current ones" {
    import_pairings
    weft profiles pin heat
    weft profiles import - <<<$'job,partner,speedup\nheat,idle,0.5'
    holds heat '.class == "memory" and .class_source == "pinned" and .gain.value > 1.5'
    run -1 weft profiles pin unknown
    contains "$output" 'give --class'
}

@test "forget removes only what matches" {
    import_pairings --user root --size 8
    import_pairings --user root --size 16
    import_pairings --user 4242424 --size 16
    equal "$(weft profiles forget heat --user root --size 16)" 'forgot 1 profile'
    equal "$(weft profiles list heat --json | jq -c '[.profiles[] | [.user, .size]]')" \
        '[["root",8],["4242424",16]]'
    equal "$(weft profiles forget heat)" 'forgot 2 profiles'
    run -1 weft profiles forget heat
    contains "$output" "no profile of 'heat'"
    holds primes '.runs == 2'
}

@test "an export of format 1 comes back unchanged, and its names stay text" {
    weft profiles import "$samples/profiles-1.csv"
    holds '=solver' '.size == 64 and .gain.source == "imported"'
    weft profiles export | diff - "$samples/profiles-1.csv"
}

@test "a store of each version opens whole, and stays whole when it is changed" {
    local version before
    for version in 1 2; do
        cp "$samples/profiles-$version.db" "$WEFT_STORE"
        holds 'mesh, fine' '.pinned and .class == "network"'
        holds heat '.runs == 2 and .partners[0].name == "primes"'
        before=$(weft profiles list --json)
        cmp "$samples/profiles-$version.db" "$WEFT_STORE"

        weft profiles pin other --class memory
        weft profiles forget other
        equal "$(weft profiles list --json)" "$before"
        weft profiles import - <<<$'job,partner,speedup\nheat,primes,1.2'
        holds heat '.runs == 3 and (.partners | length) == 1'
    done
}

@test "names that shared an id in version 1 are separate profiles" {
    weft profiles import - <<<$'job,gain\na14913,1.2\na19817,1.4'
    holds a14913 '.gain.value == 1.2'
    holds a19817 '.gain.value == 1.4'
}

@test "a bad row is named, and nothing of its file is imported" {
    import_pairings
    before=$(weft profiles export)
    while IFS='|' read -r text cause; do
        run -1 weft profiles import - < <(printf '%b\n' "$text")
        contains "$output" "$cause"
    done <<'EOF'
job,class\nnew,memory\nother,disk|line 3: column class
job,gain\nnew,1.2\nnew,1.3|line 3: 'new' appears twice
job,user,class\nnew,no such user,memory|line 2: there is no user
job,partner,speedup\nnew,heat,1.2\nnew,idle,0|line 3: column speedup
job,speedup\nnew,1.2|partner and speedup require each other
job,colour\nnew,red|expected the columns
format,job,class\n2,new,memory|format 2
EOF
    equal "$(weft profiles export)" "$before"
}

@test "a missing or foreign store is an error, and is not modified" {
    run -1 weft profiles
    contains "$output" 'No such file'
    [[ ! -e $WEFT_STORE ]]
    echo 'my notes' >"$WEFT_STORE"
    run -1 weft profiles pin heat --class memory
    contains "$output" 'not a database'
    equal "$(<"$WEFT_STORE")" 'my notes'
}

@test "a mistyped command says what is wrong" {
    run -2 weft profiles lsit
    contains "$output" "'lsit' is not a verb"
    run -2 weft profiles forget
    contains "$output" 'forget requires a NAME'
    run -2 weft profiles list --class memory
    contains "$output" 'valid only with pin'
}
