#!/usr/bin/env bats
# How often nodes write to a job's AdminComment, and how that gets on with a site's own use of it.
# bats file_tags=parallel
# shellcheck disable=SC2016 # the jobs' shells expand these

load ../lib/selector
load ../lib/sharing

setup_file() {
    needs mpicc mariadbd slurmdbd
    needs_accounting
    cd "$BATS_FILE_TMPDIR" || return
    cat >job_submit.lua <<'END'
function slurm_job_submit(job) job.admin_comment = '{"project": "ocean"}' return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
END
    cat >epilog <<END
#!/bin/sh
. "\$(cat $PWD/sandbox)/environment"
PATH=${PATH//"$SANDBOX_WRAPPERS:"/}
[ "\$SLURM_JOB_NAME" = ocean ] || exit 0
$stage_dir/libexec/weft/weft-keep-comment
END
    chmod +x epilog
    sandbox_start --nodes 2 --cores 4 --accounting --file job_submit.lua --conf JobSubmitPlugins=lua,weft \
        --conf "EpilogSlurmctld=$PWD/epilog" --plugin-arg shutter=10 --plugin-arg progress=heartbeat
    echo "$SANDBOX_DIR" >sandbox
    mpicc -D_GNU_SOURCE -o "$SANDBOX_DIR/tmp/skewed" "$top_dir/tests/programs/skewed.c"
}
teardown_file() { sandbox_stop; }
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export WEFT_REPORT=off skewed=$SANDBOX_DIR/tmp/skewed
}
teardown() { sandbox_clear; }

count_updates() {
    sdiag | awk '$1 == "REQUEST_UPDATE_JOB" { sub(/.*count: */, ""); count = $1 } END { print count + 0 }'
}

is_accounted() {
    [[ $(sacct -nPX -j "$1" -o State,SystemComment) == 'COMPLETED|weft'* ]]
}

@test "a job of many steps on two nodes posts once, with its best summary" {
    before=$(count_updates)
    job=$(sbatch --parsable --wait -N2 -n4 --slack --wrap='for delay in 0 400000 0 0; do
        srun --mpi=pmix $skewed allreduce 3 $delay; done')
    equal $(($(count_updates) - before)) 1
    json_holds "$(job_field "$job" admin_comment)" '.project == "ocean" and
        (.weft_summary | capture("wall_s:(?<wall>[0-9.]+)").wall | tonumber) > 1'
}

@test "a plain script posts the summary of a step that came too soon after another" {
    before=$(count_updates)
    job=$(sbatch --parsable --wait -n2 --wrap='srun --slack --mpi=pmix -n1 $skewed allreduce 3 0
        for delay in 0 400000; do srun --slack --mpi=pmix $skewed allreduce 3 $delay; done')
    equal $(($(count_updates) - before)) 2
    contains "$(job_field "$job" admin_comment)" weft_summary=1,ranks:2,
}

@test "a step ends while the controller is away, if a plain one does" {
    cat >job <<'END'
#!/bin/bash
for slack in off report; do
    { srun --overlap --slack=$slack --mpi=pmix sh -c "$skewed allreduce 3 0; touch started.$slack
        until [ -e away ]; do sleep 0.1; done"; touch ended.$slack; } &
done
wait
END
    sbatch -n1 --output=out job
    eventually 60 test -e started.off -a -e started.report
    # Without its port, a call would fail after MessageTimeout. Stopped, it answers none at all.
    controller=$(sandboxctl pid slurmctld)
    inside send STOP "$controller"
    touch away
    eventually 9 test -e ended.off -a -e ended.report || true
    ended=$(echo ended.*)
    inside send CONT "$controller"
    [[ $ended == *off* ]] || skip "this Slurm's srun waits for the controller itself"
    equal "$ended" "ended.off ended.report"
}

@test "a bill and a class survive when another tool overwrites AdminComment in the database" {
    start_job partner --stripe sleep 600
    job=$(sbatch --parsable --wait -J ocean -wn1 -n2 --stripe --slack --wrap='
        srun --mpi=pmix $skewed allreduce 10 200000')
    eventually 60 is_accounted "$job"
    bill=$(in_sandbox weft bill --json --jobs "$job")
    json_holds "$bill" '.jobs[0].shared_hours > 0'
    json_holds "$(in_sandbox weft site-table --json --output "$PWD/before")" '.classes > 0 and .nodes == 2'
    # As Jobstats does.
    sacctmgr -i modify job where jobid="$job" set AdminComment=js1:h4sia
    equal "$(sacct -nPX -j "$job" -o AdminComment)" js1:h4sia
    equal "$(in_sandbox weft bill --json --jobs "$job")" "$bill"
    in_sandbox weft site-table --output "$PWD/after"
    diff before after
}
