#!/usr/bin/env bats
# contrib/sandbox itself.
# shellcheck disable=SC2154 # load sets top_dir
# bats file_tags=parallel

load ../lib/slurm

setup_file() {
    sandbox_start --nodes 2 --stock
}

teardown_file() {
    sandbox_stop
}

teardown() {
    sandbox_clear
}

@test "each node has a name of its own" {
    equal "$(srun -N2 hostname | sort | xargs)" "n1 n2"
}

@test "the daemons listen in a network of their own, which has only a loopback device" {
    [[ $(in_sandbox readlink /proc/self/ns/net) != "$(readlink /proc/self/ns/net)" ]]
    equal "$(in_sandbox ip -brief link show up | cut -d' ' -f1)" lo
}

@test "the host's /run is hidden" {
    [[ $(in_sandbox stat --format=%d /run) != "$(stat --format=%d /run)" ]]
    run -0 srun find /run -mindepth 1 -maxdepth 1
    local path
    for path in "${lines[@]}"; do
        contains ":${TMPDIR-}:$PWD:$top_dir:$build_dir" ":$path"
    done
}

@test "the sandbox's directory, TMPDIR and the working directory may be under /run" {
    local options=(--mount)
    ((EUID == 0)) || options+=(--map-current-user --keep-caps)
    [[ $top_dir != /run/* ]] || skip "the source tree is under /run"
    # The test makes a /run of its own, so that it writes nothing in the host's.
    run -0 unshare "${options[@]}" bash -ec '
        mount -t tmpfs run /run
        mkdir /run/{tmp,work,munge}
        touch /run/{tmp,work,munge}/file
        cd /run/work
        TMPDIR=/run/tmp "$0" --stock --dir /run/sandbox -- srun sh -c "echo /run/*/file; touch made"
        ls made' "$top_dir/contrib/sandbox"
    equal "$output" $'/run/tmp/file /run/work/file\nmade'
}

@test "a daemon can be restarted, and its log read" {
    local before
    before=$(sandboxctl pid slurmctld)
    sandboxctl restart slurmctld
    sandboxctl kill n2
    sandboxctl start n2
    [[ $(sandboxctl pid slurmctld) != "$before" ]]
    equal "$(sandboxctl log slurmctld | grep -c 'started on cluster')" 2
    equal "$(srun -w n2 hostname)" n2
}

@test "the command's input and status pass through, and nothing is left behind" {
    # shellcheck disable=SC2016 # expanded inside
    run -7 "$top_dir/contrib/sandbox" --stock -- sh -c \
        'exec 9>"$0"; flock 9; setsid sleep 1000 & echo "$SANDBOX_DIR"; cat; exit 7' \
        "$BATS_TEST_TMPDIR/lock" <<<hello
    equal "${lines[1]}" hello
    [[ ! -e ${lines[0]} ]]
    # The sleep would still hold the lock if it had survived.
    flock --nonblock "$BATS_TEST_TMPDIR/lock" true
}

@test "an invalid option or configuration is reported by name" {
    run -1 "$top_dir/contrib/sandbox" --nodes 0 -- true
    contains "$output" "--nodes takes a whole number from 1 to 256, not '0'"
    run -1 "$top_dir/contrib/sandbox" --conf NoSuchKey=1 -- true
    contains "$output" NoSuchKey
}
