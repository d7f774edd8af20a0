#!/usr/bin/env bats
# The SPANK plugin by itself, under stock cons_tres, on this machine's real cores.

load ../lib/slurm
load ../lib/sysfs

setup_file() {
    needs_two_cores
    sandbox_start --spank-only --nodes 2 --plugin-arg no_such_key=1
}
teardown_file() { sandbox_stop; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { sandbox_clear; }

mask=(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)

# The CPUs that `weft plan` gives a lane's only task.
planned() {
    weft plan --stripe="$1" --tasks 1 | awk 'END { print (NR ? $2 : "no plan") }'
}

# batch OPTION... <SCRIPT: prints what the script printed.
batch() {
    { echo '#!/bin/bash' && cat; } >job.sh
    sbatch --quiet --output=job.out "$@" job.sh
    sandboxctl wait
    cat job.out
}

@test "a step takes the lane that it names" {
    equal "$(srun -n1 --exclusive --stripe=1 "${mask[@]}")" "$(planned 1)"
    equal "$(srun -n1 --exclusive --spread "${mask[@]}")" "$(planned 0)"
}

@test "the binding is printed and marked in a variable" {
    run -0 --separate-stderr srun -n1 --exclusive --stripe=1 --lane-print printenv WEFT_BINDING
    # shellcheck disable=SC2154 # Bats sets it
    contains "$stderr" "weft: task 0 on n1: lane=1 cpus=$(planned 1) memory="
    contains "$output" "lane=1 cpus=$(planned 1) memory="
}

@test "a job without Weft's options sees nothing of Weft" {
    run -0 srun -n1 env
    run -1 grep -E '^(WEFT_|SLURM_WEFT|OMP_PLACES|LD_PRELOAD)' <<<"$output"
}

@test "variables can replace options, even with --export=NONE" {
    equal "$(WEFT_STRIPE=1 srun -n1 --exclusive --export=NONE /usr/bin/"${mask[0]}" "${mask[@]:1}")" \
        "$(planned 1)"
    run -0 batch -n1 --exclusive --stripe=1 --export=NONE <<<'echo "$WEFT_BINDING"'
    contains "$output" lane=1
}

@test "steps inherit #SBATCH and salloc options, and can override them" {
    run -0 batch -n1 --exclusive <<'EOF'
#SBATCH --spread
srun --quiet printenv WEFT_BINDING
srun --quiet --stripe=1 printenv WEFT_BINDING
srun --quiet --stripe=off printenv WEFT_BINDING
EOF
    contains "${lines[0]}" lane=0
    contains "${lines[1]}" lane=1
    contains "${lines[2]}" 'exit code 1'
    equal "$(salloc --quiet -n1 --exclusive --stripe=1 srun "${mask[@]}")" "$(planned 1)"
}

@test "two steps run at once on the two lanes" {
    run -0 batch -n1 --exclusive --time=10 <<'EOF'
for lane in 0 1; do
    srun -n1 -c1 --stripe=$lane bash -c "touch $lane; until [ -e 0 -a -e 1 ]; do sleep 0.1; done
        echo \$WEFT_BINDING" &
done
wait
EOF
    contains "$output" "lane=0 cpus=$(planned 0) "
    contains "$output" "lane=1 cpus=$(planned 1) "
}

@test "a job submitted from inside a striped job inherits nothing" {
    run -0 batch -n1 --exclusive --stripe=1 --slack <<'EOF'
srun sbatch --quiet --output=inner.out --wrap 'env; srun env'
EOF
    contains "$(<inner.out)" SLURM_STEP_ID=0
    run -1 grep -E '^(WEFT_|OMP_PLACES|LD_PRELOAD)' inner.out
}

@test "each component of a heterogeneous job has its own options" {
    show=(sh -c 'echo "$SLURM_PROCID ${WEFT_BINDING%% *}"')
    run -0 --separate-stderr srun -n1 --exclusive --stripe=1 "${show[@]}" : -n1 --exclusive "${show[@]}"
    equal "$(sort <<<"$output")" $'0 lane=1\n1 '
}

@test "the user's own binding wins, with a note" {
    run -0 srun -n1 --exclusive --stripe=1 --cpu-bind=none sh -c 'echo "[$WEFT_BINDING]"'
    contains "$output" 'weft: --cpu-bind was given'
    contains "$output" '[]'
    run -0 srun -n1 --exclusive --stripe=1 --mem-bind=none printenv WEFT_BINDING
    contains "$output" 'weft: --mem-bind was given'
    contains "$output" 'memory=default'
    run -0 srun -n1 --exclusive --stripe=1 --cpu-bind=verbose printenv WEFT_BINDING
    contains "$output" lane=1
}

@test "OpenMP gets defaults, and the user's values stay" {
    show=(sh -c 'echo "$OMP_NUM_THREADS $OMP_PLACES"')
    equal "$(srun -n1 --exclusive --spread "${show[@]}")" '1 '
    OMP_NUM_THREADS=64 OMP_PLACES=sockets run -0 srun -n1 --exclusive --spread "${show[@]}"
    contains "$output" '64 sockets'
    contains "$output" 'give this step --cpus-per-task=64'
}

@test "--slack preloads the interposer once, behind the user's library" {
    run -0 batch -n1 --slack --export=ALL,LD_PRELOAD=libm.so.6 <<<'srun printenv LD_PRELOAD'
    equal "$output" "libm.so.6:$stage_dir/lib/libweft.so"
}

@test "mpirun keeps to the lane, and weft exec binds its ranks on every node" {
    needs mpirun
    [[ $(mpirun --version) != *') 5.'* ]] ||
        skip "Open MPI 5's mpirun crashes across the sandbox's nodes, with stock Slurm too"
    run -0 batch -N2 --ntasks-per-node=1 --exclusive --stripe=1 <<'EOF'
mpirun printenv WEFT_BINDING
mpirun weft exec --lane-print true
EOF
    contains "${lines[0]}" lane=1
    contains "${lines[1]}" lane=1
    contains "$output" "task 0 on n1: lane=1 cpus=$(planned 1) "
    contains "$output" "task 1 on n2: lane=1 cpus=$(planned 1) "
}

@test "a wrong value is refused at submission" {
    run -1 sbatch --stripe=3 --wrap true
    contains "$output" "--stripe: '3' is not a lane; use 0, 1, auto, off or no value"
    run -1 srun --slack=doze true
    contains "$output" 'use report, sleep, dvfs, lend, elastic or off'
    run -1 salloc --stripe --spread true
    contains "$output" 'give one of them'
    WEFT_LANE_MEM=far run -1 srun true
    contains "$output" "WEFT_LANE_MEM: 'far'"
    equal "$(squeue --noheader)" ''
}

@test "an impossible request fails the job and drains no node" {
    run -1 srun -N1 -n"$(nproc)" --exclusive --spread true
    contains "$output" 'cannot fit a lane'
    run -0 batch -n1 --export=ALL,WEFT_STRIPE=sideways <<<'echo started'
    equal "$output" "weft: WEFT_STRIPE: 'sideways' is not a lane; use 0, 1, auto, off or no value"
    equal "$(sinfo --noheader --format=%T)" idle
}

@test "an invalid setting in plugstack.conf is logged and ignored" {
    contains "$(sandboxctl log n1)" "ignored invalid setting 'no_such_key=1' in plugstack.conf"
}
