# shellcheck shell=bash disable=SC2034 # the tests read the variables
# For tests of the node agent. Load it after common.bash or slurm.bash. Pids are the sandbox's, so
# call any function that uses one through `inside`.

# shellcheck source=../../contrib/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../contrib/lib/common.sh"

steady=$build_dir/tests/programs/steady
intruder=$build_dir/tests/programs/intruder

# Prints the directory of n1's step registry.
registry_dir() {
    echo "$SANDBOX_DIR/nodes/n1/weft/sharing"
}

# inside FUNCTION [ARGUMENT...]: runs a function of this file in the Bats file's sandbox.
inside() {
    # shellcheck disable=SC2016 # the inner shell expands it
    in_sandbox bash -ec '. "$0"; "$@"' "$top_dir/tests/lib/sharing.bash" "$@"
}

# start_job NAME SRUN_ARGUMENT...: starts a job of one task on n1, whose last arguments are a
# command. Once that runs, NAME.job holds the job's id and NAME.pid the task's.
start_job() {
    local name=$1 options=()
    shift
    while [[ $1 == -* ]]; do options+=("$1") && shift; done
    # shellcheck disable=SC2016 # the task's shell expands these
    srun --quiet -n1 -wn1 -t10 "${options[@]}" sh -c \
        'echo $SLURM_JOB_ID >"$0.job"; echo $$ >"$0.new"; mv "$0.new" "$0.pid"; exec "$@"' \
        "$name" "$@" </dev/null >"$name.out" 2>&1 3>&- &
    eventually 120 test -e "$name.pid" || { cat "$name.out" && return 1; }
}

# send SIGNAL PID...: works only within a sandbox, and only on single processes.
send() {
    local pid
    grep -qaF "$SANDBOX_DIR" /proc/1/cmdline || return
    for pid in "${@:2}"; do
        ((pid > 1)) && kill "-$1" "$pid" || return
    done
}

# proc_field PID NAME: the first word of that line of /proc/PID/status.
proc_field() {
    local name value
    while read -r name value _; do
        [[ $name != "$2:" ]] || { echo "$value" && return; }
    done <"/proc/$1/status"
}

# is_paused NAME: by signal or by the freezer.
is_paused() {
    local pid cgroup
    pid=$(<"$1.pid") cgroup=$(<"/proc/$pid/cgroup")
    [[ $(proc_field "$pid" State) == T ]] ||
        grep -qsx 'frozen 1' "/sys/fs/cgroup${cgroup##*0::}/cgroup.events"
}

is_unpaused() {
    [[ -d /proc/$(<"$1.pid") ]] && ! is_paused "$1"
}

# wakeups NAME: how often the task has gone to sleep. Each pause of a sleeping task adds to it.
wakeups() {
    proc_field "$(<"$1.pid")" voluntary_ctxt_switches
}

# After a restart, agent.pid names the previous agent until the new one has locked it.
agent_is_running() {
    local pid
    read -r pid 2>/dev/null <"$(registry_dir)/agent.pid" && grep -qs '(weft-agent) [^Z]' "/proc/$pid/stat"
}

agent_pid() {
    local deadline=$((SECONDS + 120))
    until agent_is_running; do
        ((SECONDS < deadline)) || { echo "timed out waiting for the agent" >&2 && return 1; }
        sleep 0.1
    done
    cat "$(registry_dir)/agent.pid"
}

# stop_agent_when COMMAND...: stops the agent at a moment when the command succeeds.
stop_agent_when() {
    local agent deadline=$((SECONDS + 120))
    agent=$(agent_pid)
    send CONT "$agent" || return
    while ((SECONDS < deadline)); do
        if "$@"; then
            kill -STOP "$agent" # without delay; `send` has already checked the pid
            until [[ $(proc_field "$agent" State) == T ]]; do :; done
            "$@" && return
            send CONT "$agent"
        fi
        sleep 0.003
    done
    echo "timed out waiting for: $*" >&2
    return 1
}

# Kills the supervisor too, so that the agent is not restarted.
kill_agent() {
    local agent
    agent=$(agent_pid)
    send KILL "$(proc_field "$agent" PPid)" "$agent"
}

# usage_of NAME: the job's sharing usage on n1, as JSON.
usage_of() {
    jq -R 'split(",")[1:] | map(split(":") | {(.[0]): (.[1] | tonumber? // .)}) | add' \
        "$(registry_dir)/accounts/$(<"$1.job")" 2>/dev/null
}

# usage_holds NAME FILTER: the usage keeps changing, so the copy that was tested is left in NAME.usage.
usage_holds() {
    usage_of "$1" >"$1.usage" && [[ $(jq "$2" "$1.usage") == true ]]
}
