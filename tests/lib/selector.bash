# shellcheck shell=bash
# For the tests of the controller's plugins.

# shellcheck source=slurm.bash
. "$(dirname "${BASH_SOURCE[0]}")/slurm.bash"

# submit NAME OPTION...: prints the id of a batch job that stays until it is cancelled.
submit() {
    sbatch --parsable --job-name="$1" --output=/dev/null "${@:2}" --wrap='exec sleep 600'
}

# start NAME OPTION...: the same, and waits for it to run.
start() {
    local job
    job=$(submit "$@") && eventually 60 job_is "$job" RUNNING && echo "$job"
}

# cores_of JOB: the cores that Slurm has allocated, as in "n[1-2]:0,2,4,6".
cores_of() {
    scontrol -d show job "$1" | sed -n 's/^ *Nodes=\([^ ]*\) CPU_IDs=\([^ ]*\).*/\1:\2/p' | xargs
}

# state_field JOB KEY: a field of the weft= word in the job's AdminComment.
state_field() {
    job_field "$1" admin_comment | sed -n "s/.*weft=1[^ ]*,$2:\([^, ]*\).*/\1/p"
}

# state_is JOB KEY VALUE
state_is() {
    [[ $(state_field "$1" "$2") == "$3" ]]
}

# seconds_of JOB FIELD: a time from `squeue --Format`, as Unix time.
seconds_of() {
    SLURM_TIME_FORMAT=%s job_field "$1" "$2"
}

# is_planned_for JOB UNIX_TIME
is_planned_for() {
    [[ $(seconds_of "$1" StartTime) == "$2" ]]
}

# has_reason JOB REASON
has_reason() {
    [[ $(job_field "$1" Reason) == "$2" ]]
}

# states_of JOB...: their states, on one line.
states_of() {
    local job
    for job; do job_field "$job" State; done | xargs
}

# set_policy [KEY=VALUE,...]: replaces the weft_* keys, and reconfigures slurmctld.
set_policy() {
    sed -i "/^SchedulerParameters=/{s/,weft[^,]*//g;s/\$/${1:+,$1}/}" "$SANDBOX_DIR/slurm.conf"
    scontrol reconfigure
    # From 23.11 that returns while the new slurmctld is starting. This waits for it.
    scontrol show config >/dev/null
}

# refused PART COMMAND...
refused() {
    local said
    ! said=$("${@:2}" 2>&1) || {
        echo "was accepted: ${*:2}" >&2
        return 1
    }
    contains "$said" "$1"
}
