# shellcheck shell=bash
# The namespaces of a sandbox. Its network namespace makes the daemons unreachable from outside,
# and the kernel kills every process in its PID namespace when process 1 exits.

namespaces_pid=''

# namespaces_run COMMAND...: runs the command as process 1, and returns its status.
namespaces_run() {
    local options=(--net --ipc --uts --pid --mount-proc --kill-child) status
    ((EUID == 0)) || options+=(--map-current-user --keep-caps)
    # Run in the background so that traps fire at once, but keep standard input and interrupts.
    env --default-signal=INT,QUIT setpriv --pdeathsig KILL unshare "${options[@]}" "$@" <&0 &
    namespaces_pid=$!
    echo "$namespaces_pid" >"$SANDBOX_DIR/run/namespaces.pid"
    while status=0 && wait "$namespaces_pid" || status=$?; do
        kill -0 "$namespaces_pid" 2>/dev/null || break
    done
    namespaces_pid=''
    return "$status"
}

namespaces_end() {
    if [[ -n $namespaces_pid ]]; then
        kill -KILL "$(pgrep -P "$namespaces_pid" || echo "$namespaces_pid")" 2>/dev/null || true
        wait "$namespaces_pid" 2>/dev/null || true
    fi
    rm -f "$SANDBOX_DIR"/run/{namespaces.pid,ready}
}

# namespaces_enter DIR COMMAND...: replaces this shell.
namespaces_enter() {
    local options=(--net --ipc --uts --pid --mount) init
    if [[ ! -e $1/run/ready ]] || ! init=$(pgrep -P "$(<"$1/run/namespaces.pid")"); then
        die "no sandbox is running in $1"
    fi
    ((EUID == 0)) || options+=(--user --preserve-credentials)
    # shellcheck source=/dev/null
    . "$1/environment"
    exec nsenter --target "$init" "${options[@]}" -- env --chdir="$PWD" -- "${@:2}"
}
