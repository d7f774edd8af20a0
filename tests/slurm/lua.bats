#!/usr/bin/env bats
# Striping on stock cons_tres, through a site's own Lua scripts with Weft's two lines at their end.
# bats file_tags=parallel
# shellcheck disable=SC2016 # the jobs' shells expand these

load ../lib/selector

setup_file() {
    needs mariadbd slurmdbd
    needs_accounting
    cd "$BATS_FILE_TMPDIR" || return
    echo 'Name=weft_memory Count=1 Flags=CountOnly' >gres.conf
    cat >job_submit.lua <<'END'
function slurm_job_submit(job)
    if job.name == "forbidden" then return slurm.ERROR end
    job.admin_comment = '{"project": "ocean"}'
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
END
    sandbox_start --lua --nodes 4 --sockets 2 --cores 4 --file gres.conf --file job_submit.lua \
        --conf GresTypes=weft_memory --node-conf Gres=weft_memory:1 --accounting
    mkdir original
    cp "$SANDBOX_DIR"/{*.lua,site-table} original
}
teardown_file() { sandbox_stop; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() {
    cp "$BATS_FILE_TMPDIR/original/site-table" "$SANDBOX_DIR"
    sandbox_clear
}

# load_from DIRECTORY: makes both scripts load Weft's from there. Slurm rereads a newer script.
load_from() {
    local script before
    for script in cli_filter.lua job_submit.lua; do
        before=$(stat -c %Y "$SANDBOX_DIR/$script")
        sed "s|$stage_dir/libexec/weft/lua|$1|" "$BATS_FILE_TMPDIR/original/$script" >"$SANDBOX_DIR/$script"
        touch -d "@$((before > EPOCHSECONDS ? before + 1 : EPOCHSECONDS + 1))" "$SANDBOX_DIR/$script"
    done
}

# runs_plain CAUSE: a striped job runs as written, and the controller logs the cause once.
runs_plain() {
    local job logged
    logged=$(sandboxctl log slurmctld | grep -c "weft: .*$1" || true)
    job=$(start plain --stripe -N1 --ntasks-per-node=8)
    equal "$(cores_of "$job" | cut -d: -f2)" 0-7
    equal "$(sandboxctl log slurmctld | grep -c "weft: .*$1")" $((logged + 1))
}

@test "two striped jobs get half of every socket of the same nodes" {
    first=$(start ocean --stripe -N2 --ntasks-per-node=8 --mem=4000)
    second=$(start air --stripe -n16)
    equal "$(cores_of "$first") $(cores_of "$second")" "n[1-4]:0-1,4-5 n[1-4]:2-3,6-7"
    equal "$(job_field "$first" MinMemory)" 2000M
}

@test "srun, salloc and their steps are reshaped" {
    run -0 --separate-stderr srun --stripe -N1 -n8 printenv SLURMD_NODENAME
    equal "$(sort <<<"$output" | uniq -c | awk '{ print $1 }' | xargs)" "4 4"
    contains "$stderr" "weft: striped: 8 tasks on half the cores of 2 nodes"
    run -0 --separate-stderr salloc --stripe -N2 --ntasks-per-node=8 srun -N1 -n8 printenv SLURMD_NODENAME
    equal "$(sort <<<"$output" | uniq -c | awk '{ print $1 }' | xargs)" "4 4"
    run -0 --separate-stderr srun --spread -n8 printenv SLURM_JOB_CPUS_PER_NODE
    equal "$(sort -u <<<"$output")" "8(x2)"
}

@test "jobs of one class are kept apart, and others join them" {
    start ocean --stripe -n16 --stripe-class=memory
    second=$(submit ice --stripe -n16 --stripe-class=memory)
    eventually 60 has_reason "$second" Resources
    scontrol hold "$second"
    equal "$(cores_of "$(start air --stripe -n16 --stripe-class=compute)")" "n[1-4]:2-3,6-7"
}

has_a_class() {
    [[ $(in_sandbox weft site-table --json --output "$SANDBOX_DIR/site-table" | jq .classes) == 1 ]]
}

# This machine may have no counters, so the job posts a summary with many cache misses itself.
@test "a class that was learned from sacct gives the job the resource" {
    summary=weft_summary=1,ranks:8,wall_s:100,mpi_s:1,slack_s:0,instructions:1e11,misses:4e9
    srun -J 'sea ice' sh -c 'scontrol update job=$SLURM_JOB_ID AdminComment=$0' "$summary"
    eventually 60 has_a_class
    contains "$(job_field "$(submit 'sea ice' --stripe -n8)" tres-per-node)" weft_memory:1
    [[ $(job_field "$(submit other --stripe -n8)" tres-per-node) != *weft* ]]
}

@test "the steps of a job that holds its class's resource run side by side" {
    sbatch --wait --stripe -n8 --stripe-class=memory --output=out --wrap='for own in a b; do
        srun --immediate=20 --exact -n2 sh -c "touch $own; until [ -e a ] && [ -e b ]; do sleep 0.1; done" &
        done; wait'
    [[ -e a && -e b ]]
}

@test "the site's own script still decides, and its JSON stays valid" {
    run -1 submit forbidden --stripe -n8
    comment=$(job_field "$(start ocean --stripe -n8)" admin_comment)
    json_holds "$comment" '.project == "ocean" and (.weft | contains("layout:stripe"))'
    equal "$(job_field "$(start plain -n1)" admin_comment)" '{"project": "ocean"}'
}

@test "what cannot work is refused with a fix" {
    refused "without a number of tasks on this cluster; give --ntasks" submit a --stripe -N2
    refused "cannot use lanes with --isolate on this cluster" submit a --stripe --isolate -n4
    refused "the job needs 6 nodes, and the partition has 4" submit a --stripe -N3 -n24
    refused "line 4 of the script: it puts 8 ranks on a node" sbatch --stripe -N1 -n8 --wrap='mpirun -ppn 8 true'
}

@test "the policy applies once the table is written again" {
    set_policy weft_off
    in_sandbox weft site-table --output "$SANDBOX_DIR/site-table"
    set_policy
    equal "$(cores_of "$(start plain --stripe -N1 --ntasks-per-node=8)" | cut -d: -f2)" 0-7
}

@test "without a valid table, a job runs as a plain job" {
    echo 'nodes many' >>"$SANDBOX_DIR/site-table"
    runs_plain "line [0-9]*: 'nodes' requires 9 values"
    rm "$SANDBOX_DIR/site-table"
    runs_plain "No such file or directory; run 'weft site-table'"
    run -1 in_sandbox weft doctor
    contains "$output" "weft site-table --output $SANDBOX_DIR/site-table"
}

@test "without the module or the scripts, a job runs as a plain job" {
    cp "$stage_dir"/libexec/weft/lua/*.lua .
    load_from "$PWD"
    run -0 --separate-stderr srun --stripe -N1 -n8 printenv SLURM_JOB_NUM_NODES
    equal "$(sort -u <<<"$output")" 1
    equal "$(grep -c 'weft: lanes disabled: .*lua_weft.so' <<<"$stderr")" 1
    run -0 srun true
    [[ $output != *weft* ]]

    # Only the controller lacks it.
    cp "$BATS_FILE_TMPDIR/original/cli_filter.lua" "$SANDBOX_DIR"
    runs_plain lua_weft.so
    load_from /nowhere
    runs_plain /nowhere/job_submit.lua
    load_from "$stage_dir/libexec/weft/lua"
}
