# shellcheck shell=bash
# For the tests that compare a job under Weft with the same job on stock Slurm. Both clusters have
# eight invented nodes of 2x2 cores.

# shellcheck source=selector.bash
. "$(dirname "${BASH_SOURCE[0]}")/selector.bash"

cluster=(--nodes 8 --sockets 2 --cores 2)

# Writes a batch script that describes the job as the job sees itself, and one step of it.
write_describer() {
    cat >"$BATS_FILE_TMPDIR/describe" <<'END'
#!/bin/bash
variables() {
    env | grep -E '^(_?SLURM_|WEFT_|LD_PRELOAD)' |
        grep -vE '^SLURM_(CONF|WORKING_CLUSTER|JOB_?ID|JOB_SLUID|TASK_PID|JOB_(START|END)_TIME|STEP_LAUNCHER_PORT|SRUN_COMM_[A-Z]*|RESTART_COUNT|PRIO_PROCESS)=' |
        sort
}
if [[ ${1-} == step ]]; then
    [[ $SLURM_PROCID != 0 ]] || variables | sed 's/^/step: /'
    exit
fi
variables
scontrol -d show job "$SLURM_JOB_ID" |
    grep -oE '\b(Num[A-Za-z]*|NtasksPerN[A-Z:]*|Min[A-Za-z]*|OverSubscribe|Nodes|CPU_IDs|Mem)=[^ ]*'
srun "$DESCRIBE" step
srun /usr/bin/printenv SLURMD_NODENAME | sort | uniq -c
END
    # Under --export=NONE, the script would find the system's Slurm first.
    [[ -z ${WITH_SLURM-} ]] || sed -i "1a PATH=$WITH_SLURM/bin:\$PATH" "$BATS_FILE_TMPDIR/describe"
    chmod +x "$BATS_FILE_TMPDIR/describe"
    export DESCRIBE=$BATS_FILE_TMPDIR/describe
}

# describe NAME OPTION...: submits that script, and prints the job's id.
describe() {
    sbatch --parsable --job-name=described --output="$BATS_FILE_TMPDIR/$1.weft" "${@:2}" "$DESCRIBE"
}

# describe_on_stock OPTIONS...: runs it on stock Slurm, once for each argument, one job at a time.
describe_on_stock() {
    # shellcheck disable=SC2016 # the inner shell expands it
    env -u HWLOC_PLUGINS_PATH "$top_dir/contrib/sandbox" --stock "${cluster[@]}" -- bash -ec '
        for options; do
            sbatch --quiet --job-name=described --output="$0/$options.stock" $options "$DESCRIBE"
            sandboxctl wait
        done' "$BATS_FILE_TMPDIR" "$@" </dev/null 3>&- 4>&-
}

# same_as_stock OPTIONS [IGNORED]: compares the descriptions, but for lines that match IGNORED.
same_as_stock() {
    grep -q '^step: SLURM_NTASKS=' "$BATS_FILE_TMPDIR/$1.stock" &&
        diff "$BATS_FILE_TMPDIR/$1.stock" <(grep -vE "${2:-^\$}" "$BATS_FILE_TMPDIR/$1.weft")
}

# set_yield [SED SCRIPT]: restarts the controller with the stored sample, in which striping is
# enabled.
set_yield() {
    sandboxctl stop slurmctld
    sed "${1-}" "$top_dir/tests/data/yield-1.txt" >"$SANDBOX_DIR/state/weft-yield"
    sandboxctl start slurmctld
}

has_ended() {
    [[ $(job_field "$1" State) =~ ^(COMPLETED|FAILED)$ ]]
}

logged() {
    eventually 30 grep -qF -- "$1" "$SANDBOX_DIR/log/slurmctld.log"
}
