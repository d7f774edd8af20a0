# shellcheck shell=bash
# One private Slurm for all the tests of a Bats file:
#
#   load ../lib/slurm
#   setup_file() { sandbox_start --nodes 4 --sockets 2 --cores 8; }
#   teardown_file() { sandbox_stop; }
#   teardown() { sandbox_clear; }
#
# The tests then call srun, sbatch, squeue, sandboxctl and the like as usual. Anything else that
# talks to Slurm, or looks at the jobs' processes or /dev/shm, goes through `in_sandbox`.

# shellcheck source=common.bash
. "$(dirname "${BASH_SOURCE[0]}")/common.bash"

# Bats evaluates this file again for each test, which puts the wrappers on its PATH.
export SANDBOX_WRAPPERS=$BATS_FILE_TMPDIR/wrappers
PATH=$SANDBOX_WRAPPERS:$PATH

# sandbox_start [OPTION...]: takes the options of contrib/sandbox, and exports SANDBOX_DIR.
sandbox_start() {
    # Not under Bats's own directory: socket paths must be short, and open to other users.
    SANDBOX_DIR=$(mktemp -d /tmp/weft.XXXXXX)
    # The slurmd of 24.11 crashes with the HWLOC_PLUGINS_PATH that mpi.bash sets.
    env -u HWLOC_PLUGINS_PATH setpriv --pdeathsig TERM \
        "$top_dir/contrib/sandbox" --dir "$SANDBOX_DIR" "$@" -- \
        sleep infinity </dev/null >"$SANDBOX_DIR/start.log" 2>&1 3>&- 4>&- &
    export SANDBOX_DIR SANDBOX_PID=$!
    until [[ -e $SANDBOX_DIR/run/ready ]]; do
        kill -0 "$SANDBOX_PID" 2>/dev/null || {
            cat "$SANDBOX_DIR/start.log" >&2
            return 1
        }
        sleep 0.05
    done

    local name
    mkdir -p "$SANDBOX_WRAPPERS"
    for name in srun sbatch salloc squeue sinfo scontrol scancel sacct sacctmgr sdiag sandboxctl; do
        printf '#!/bin/bash\nexec %q --enter %q -- %s "$@"\n' \
            "$top_dir/contrib/sandbox" "$SANDBOX_DIR" "$name" >"$SANDBOX_WRAPPERS/$name"
    done
    chmod +x "$SANDBOX_WRAPPERS"/*
}

sandbox_stop() {
    [[ -n ${SANDBOX_PID-} ]] || return 0
    kill "$SANDBOX_PID" 2>/dev/null || true
    wait "$SANDBOX_PID" 2>/dev/null || true
    rm -rf "$SANDBOX_DIR"
}

# in_sandbox COMMAND...
in_sandbox() {
    "$top_dir/contrib/sandbox" --enter "$SANDBOX_DIR" -- "$@"
}

# Cancels the jobs that a test left in the queue. Bats shows the logs only if the test failed.
sandbox_clear() {
    tail -n 8 "$SANDBOX_DIR"/log/{slurmctld,n1}.log
    in_sandbox sh -c 'squeue --noheader --all --format=%F | sort -u | xargs -r scancel --quiet
        sandboxctl wait'
}

# job_field JOB NAME: one field of `squeue --Format`, such as State, NodeList or admin_comment.
job_field() {
    squeue --noheader --states=all --jobs="$1" --Format="$2:"
}

# job_is JOB STATE, as in `eventually 30 job_is "$job" RUNNING`.
job_is() {
    [[ $(job_field "$1" State) == "$2" ]]
}

has_accounting() {
    [[ $(mariadbd --version) != *' 11.8.'* ]]
}

needs_accounting() {
    has_accounting || skip "Debian 13's slurmdbd fails its first query to MariaDB 11.8"
}
