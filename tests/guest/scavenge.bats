#!/usr/bin/env bats
# srun --scavenge under task/cgroup, where each step has a CPU controller of its own.

load ../lib/common
load ../lib/guest

@test "in a striped job, the step's cgroup is idle and its tasks keep to the lane" {
    needs_guest
    cd "$BATS_TEST_TMPDIR"
    cat >show <<'END'
cgroup=$(sed 's/^0:://; s|\(/step_[0-9]*\).*|\1|' /proc/self/cgroup)
echo "$(cat "/sys/fs/cgroup$cgroup/cpu.idle") $(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)"
END
    sbatch --quiet --wait --stripe -n2 -t10 -o job.out --wrap \
        "sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status; srun -n1 --scavenge sh show; srun -n1 sh show"
    mapfile -t found <job.out
    equal "${found[1]}" "1 ${found[0]}"
    [[ ${found[2]} == '0 '* ]]
}
