#!/usr/bin/env bats
# Automatic jobs: the cases that require the accounting database, or the removal of Weft.

load ../lib/layout

setup_file() {
    write_describer
    sandbox_start "${cluster[@]}" --accounting --conf AccountingStorageEnforce=limits,qos
    sacctmgr -i add qos each maxtresperjob=node=1
    sacctmgr -i add qos together grptres=node=1
    sacctmgr -i add account sea
    sacctmgr -i add user "$(id -un)" account=sea qos=normal,each,together defaultqos=normal
    eventually 60 submit ice --hold --account=sea --qos=together
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

@test "a limit on nodes keeps a job off lanes, and does not keep it waiting" {
    # Lanes are free beside it on four nodes, and the other four are empty. A job this small is a trial.
    start partner --stripe=0 -n8 --stripe-class=compute --account=sea
    for qos in each together normal; do
        job=$(start ocean --stripe=auto -N1 -n4 --stripe-class=memory --account=sea --qos="$qos")
        nodes+="$(job_field "$job" NumNodes) "
        scancel "$job"
        eventually 60 job_is "$job" CANCELLED
    done
    equal "$nodes" "1 1 2 "
    eventually 60 sh -c "sacct -XnP -j $job -o NNodes | grep -qx 2"
}

@test "a pending job runs as written if the controller's plugins are removed without weft_off" {
    job=$(describe removed --stripe=auto -N2 --ntasks-per-node=4 --account=sea --hold)
    equal "$(state_field "$job" auto)" yes
    sandboxctl stop slurmctld
    # The sandbox's associations for root do not survive a restart, so they are no longer enforced.
    sed -i -E 's/cons_tres_weft/cons_tres/; /^(JobSubmitPlugins|CliFilterPlugins|AccountingStorageEnforce)/d' \
        "$SANDBOX_DIR/slurm.conf"
    sandboxctl start slurmctld
    sandboxctl restart n1
    sandboxctl restart n2
    scontrol release "$job"
    eventually 60 has_ended "$job"
    equal "$(grep -E '^ +[0-9]+ n|WEFT_STRIPE' "$BATS_FILE_TMPDIR/removed.weft" | xargs)" "4 n1 4 n2"
}
