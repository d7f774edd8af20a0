#!/usr/bin/env bats
# srun --scavenge on this machine's own cores. tests/guest/scavenge.bats has the cgroups.
# shellcheck disable=SC2016 # the jobs' shells expand these

load ../lib/slurm
load ../lib/sysfs
load ../lib/insitu

setup_file() { sandbox_start; }
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

setup() {
    needs_two_cores
    cd "$BATS_TEST_TMPDIR" || return
}

@test "an analysis reads a simulation's frames from shared memory while its ranks sleep" {
    insitu_runs "$stage_dir/libexec/weft/examples/insitu"
}

@test "the step starts beside one that holds every core, on all of the job's CPUs and at idle priority" {
    echo 'echo $(ps -o class= -p $$) $(nice) $(nproc) $(cat /proc/self/autogroup || echo nice 19)' >show
    cat >job <<'END'
#!/bin/sh -e
srun --cpu-bind=cores -n "$SLURM_CPUS_ON_NODE" sh -c 'touch started; until [ -e ended ]; do sleep 0.05; done' &
until [ -e started ]; do sleep 0.05; done
srun -n1 -c1 --exact --scavenge sh show
touch ended
wait
srun -n1 sh show
END
    sbatch --wait -N1 --exclusive -t5 -o job.out job || { cat job.out && false; }
    [[ $(grep IDL job.out) == "IDL 19 $(nproc) "*'nice 19' ]]
    [[ $(tail -n1 job.out) == TS* ]]
}

@test "outside a job it is refused, and nothing is submitted" {
    for command in 'srun --scavenge true' 'sbatch --scavenge --wrap true'; do
        # shellcheck disable=SC2086 # several words
        run -1 $command
        contains "$output" '--scavenge is for a second step of a running job'
    done
    equal "$(squeue --noheader)" ''
}
