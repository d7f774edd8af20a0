# shellcheck shell=bash
# What the scripts in contrib/ and the integration tests share. Source it.

top_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# WITH_SLURM is the prefix of a Slurm to use instead of Debian's. Each has its own build.
build_dir=${BUILD_DIR:-$top_dir/_build${WITH_SLURM:+-$(basename "$WITH_SLURM")}}
# contrib/build installs this tree here.
stage_dir=$build_dir/stage
# Downloads that all builds share: Slurm's source, the guest's kernel.
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/weft
export top_dir build_dir stage_dir cache_dir

# shellcheck disable=SC2034 # for contrib/check and contrib/sanitize
sanitizer_flags='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'

# Debian keeps daemons and network tools off an ordinary user's PATH.
[[ :$PATH: == *:/usr/sbin:* ]] || PATH=$PATH:/usr/sbin:/sbin
[[ -z ${WITH_SLURM-} || :$PATH: == *:$WITH_SLURM/sbin:* ]] || PATH=$WITH_SLURM/bin:$WITH_SLURM/sbin:$PATH

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# Prints the comment at the top of the calling script.
print_usage() {
    sed -n '2,${/^#/!q;s/^# \?//p}' "$0"
}

# For a command line that is invalid.
usage() {
    print_usage >&2
    exit 2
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

# eventually SECONDS COMMAND...: repeats the command until it succeeds, or fails after that long.
eventually() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || {
            echo "timed out waiting for: $*" >&2
            return 1
        }
        sleep 0.05
    done
}

# mpirun listens on every address. This prefix runs a command in a new network namespace, with the
# second loopback address that getaddrinfo() requires there.
isolated=(unshare --net)
((EUID == 0)) || isolated+=(--map-current-user --keep-caps)
# shellcheck disable=SC2016 # the inner shell expands it
isolated+=(sh -c 'ip link set lo up && ip address add 127.0.0.2/8 dev lo && exec "$@"' isolated)

# isolate_script ARGUMENT...: restarts the calling script in such a namespace, once.
isolate_script() {
    [[ -n ${SCRIPT_IS_ISOLATED-} ]] || SCRIPT_IS_ISOLATED=yes exec "${isolated[@]}" "$0" "$@"
}

# Prints the Debian mirror that this machine uses.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep . ||
        die "apt lists no Debian mirror; run 'apt-get update'"
}

# Prints the settings with which this machine's apt reaches it, after a comment that is never empty.
apt_settings() {
    echo '# From the host.'
    apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Valid-Until
}
