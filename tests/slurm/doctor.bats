#!/usr/bin/env bats
# weft doctor beside a running controller. tests/cli/doctor.bats has the rest.
# bats file_tags=parallel

load ../lib/slurm

setup_file() {
    sandbox_start --conf MpiDefault=pmix
}

teardown_file() {
    sandbox_stop
}

@test "a cluster that works has no failure, and its versions agree" {
    run -0 in_sandbox weft doctor --json
    json_holds "$output" '[.findings[] | select(.subject | IN("versions", "PMIx")) | .grade] == ["ok", "ok"]'
}

@test "a PMIx that Slurm cannot load is found" {
    # shellcheck disable=SC2016 # the inner shell expands it
    run -0 in_sandbox unshare --mount --map-current-user --keep-caps sh -ec \
        'mount -t tmpfs hidden "$(pkg-config --variable=libdir pmix)"; exec weft doctor --json'
    json_holds "$output" 'any(.findings[]; .subject == "PMIx" and .mend == "apt install libpmix-dev")'
}
