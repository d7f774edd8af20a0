# shellcheck shell=bash
# What the scripts in contrib/ and the integration tests share. Source it.

top_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=${BUILD_DIR:-$top_dir/_build}
# contrib/build installs this tree here.
stage_dir=$build_dir/stage
# Downloads that outlive a build: Slurm's source, the guest's kernel.
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/weft
export top_dir build_dir stage_dir cache_dir

# Debian keeps daemons and network tools off an ordinary user's PATH.
[[ :$PATH: == *:/usr/sbin:* ]] || PATH=$PATH:/usr/sbin:/sbin

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
    local log=$1
    shift
    "$@" >"$log" 2>&1 || {
        tail -n 60 "$log" >&2
        die "'$*' failed; the whole output is in $log"
    }
}
