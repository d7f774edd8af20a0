#!/usr/bin/env bats
# Two nodes that both have this machine's cores. Times mean nothing there, so the tests look at what
# ran where, and at how the figures follow from the times.

load ../lib/slurm

setup_file() {
    (($(nproc) > 1)) || skip "lanes require two cores"
    sandbox_start --nodes 2
}

teardown_file() {
    sandbox_stop
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cat >tell <<'END'
#!/bin/sh
echo "$SLURMD_NODENAME ${WEFT_BINDING:-compact}"
END
    chmod +x tell
}

teardown() {
    sandbox_clear
}

trial() {
    in_sandbox weft trial --dir out --ntasks 2 "$@"
}

# placements LOG: where the tasks of that run said that they were.
placements() {
    grep -h '^n[12] ' "$1" | cut -d' ' -f1,2 | sort | paste -sd' '
}

@test "one command tries every layout, and its table is imported and replayed" {
    WEFT_SPREAD=yes trial --runs 1 ./tell >screen
    contains "$(<screen)" 'beside weft-heavy'
    contains "$(<screen)" 'SEE is unavailable'
    contains "$(<out/trial.html)" '<svg'
    equal "$(placements out/logs/*-job-compact.log)" 'n1 compact n1 compact'
    equal "$(placements out/logs/*-job-halved.log)" 'n1 lane=0'
    for log in out/logs/*-job-lane-0.log; do
        equal "$(placements "$log")" 'n1 lane=0 n2 lane=0'
    done

    cpus_in() { tail -n +2 "$1" | head -n 2 | cut -d, -f5 | sort -u; }
    (($(cpus_in out/logs/*-weft-heavy-compact.csv | wc -l) == 2))
    [[ $(cpus_in out/logs/*-weft-heavy-lane-0.csv) != "$(cpus_in out/logs/*-weft-heavy-lane-1.csv)" ]]

    json_holds "$(<out/trial.json)" '.complete and [.layouts[] | .partner.name // .layout] ==
        ["compact", "halved", "spread", "weft-light", "weft-heavy"]'
    keys='[paths | map(strings) | join(".")] | unique'
    equal "$(jq -c "$keys" out/trial.json)" "$(jq -c "$keys" "$top_dir/tests/data/trial-1.json")"

    echo '1 0 0 100 2 -1 -1 2 100 -1 1 1 1 1 1 1 -1 -1' >trace.swf
    run -0 weft replay --trace trace.swf --speedups out/speedups.csv --nodes 2 --cores-per-node 2 \
        --policy oracle --json
    json_holds "$output" '.jobs == 1'
    run -0 weft profiles --store store.db import out/speedups.csv
    contains "$output" 'imported 3 profiles'
}

@test "beside a second command, the one that ends is restarted and the tail is dropped" {
    # Striped, the partner ends only once the job has run three more times.
    cat >partner <<'END'
#!/bin/sh
case $WEFT_BINDING in lane=1*) ;; *) exit 0 ;; esac
goal=$(($(wc -l <count) + 6))
until [ "$(wc -l <count)" -ge $goal ]; do sleep 0.05; done
END
    printf '#!/bin/sh\necho >>count\n' >job
    chmod +x job partner
    trial --runs 2 --same-ranks --with ./partner --json ./job >result.json
    json_holds "$(<result.json)" '.layouts[2] | (.seconds | length) >= 4 and (.partner.seconds | length) == 2'
    # shellcheck disable=SC2016 # jq's variable
    json_holds "$(<result.json)" 'def mean: map(log) | add / length | exp;
        (.layouts[0].seconds | mean) as $compact | .layouts[2] |
        [.speedup.value / ($compact / (.seconds | mean)),
         .partner.speedup.value / (.partner | (.compact_seconds | mean) / (.seconds | mean)),
         .stp.value / ((.speedup.value + .partner.speedup.value) / 2)] | all(. - 1 | fabs < 1e-6)'
    json_holds "$(<result.json)" '.layouts[2].speedup | .low < .value and .value < .high'
    # Of the job's runs on a lane, two were spread, and the last beside the partner was cut off.
    logs=(out/logs/*-job-lane-0.log)
    equal "$(jq '.layouts[2].seconds | length' result.json)" $((${#logs[@]} - 3))
}

@test "SEE follows from the nodes' energy counters" {
    # A stand-in for RAPL, which the sandbox's own /sys shows. Every request to the meter adds
    # 100 J on its way there, so that two readings differ however the runs fall between them.
    cat >with_counters <<'END'
#!/bin/sh -e
zone=/sys/class/powercap/intel-rapl:0
mount -t tmpfs none /sys/class
trap 'umount -l /sys/class' EXIT
mkdir -p $zone
echo package-0 >$zone/name
echo 1000000000000 >$zone/max_energy_range_uj
echo 0 >$zone/energy_uj
PATH=$PWD/bin:$PATH "$@"
END
    mkdir bin
    cat >bin/srun <<'END'
#!/bin/bash
PATH=${PATH#*:}
[[ $* == *--meter ]] || exec srun "$@"
exec srun "$@" < <(while read -r; do
    echo $((used_uj += 100000000)) 3<>/sys/class/powercap/intel-rapl:0/energy_uj >&3
    echo
done)
END
    chmod +x with_counters bin/srun
    [[ $(in_sandbox readlink /proc/self/ns/mnt) != "$(readlink /proc/self/ns/mnt)" ]]
    in_sandbox ./with_counters true || skip "this user cannot mount inside the sandbox"
    in_sandbox ./with_counters weft trial --ntasks 2 --runs 1 --same-ranks --with true --json true >result.json
    # shellcheck disable=SC2016 # jq's variable
    json_holds "$(<result.json)" '.layouts[0].watts as $compact | $compact > 0 and
        ([(.layouts[1] | .see / (.stp.value * $compact / .watts)),
          (.layouts[2] | .see / (.stp.value * ($compact + .partner.compact_watts) / .watts))] |
         all(. - 1 | fabs < 1e-6))'
}

# with_slurm_energy COMMAND...: no node here has a meter, so stand-ins say that each node of a
# running step draws 100 W.
with_slurm_energy() {
    mkdir bin
    cat >bin/scontrol <<'END'
#!/bin/bash
PATH=${PATH#*:} scontrol "$@" | sed '/^AcctGatherEnergyType/s/=.*/= acct_gather_energy\/ipmi/'
END
    cat >bin/sstat <<'END'
#!/bin/bash -e
nodes=$(scontrol show step "${!#}" | grep -oP ' Nodes=\K[0-9]+')
echo $((nodes * ${EPOCHREALTIME/./} / 10000))
END
    chmod +x bin/*
    # shellcheck disable=SC2016 # the sandbox has a PATH of its own
    in_sandbox sh -c 'PATH=$PWD/bin:$PATH "$@"' - "$@"
}

@test "where Slurm gathers energy, it meters one step on all nodes and one on the compact nodes" {
    with_slurm_energy weft trial --ntasks 2 --runs 1 --same-ranks --with true --json sleep 1 >result.json
    json_holds "$(<result.json)" '[.layouts[:2][].watts / 100 | round] == [1, 2]'
}

@test "a sweep gives each value's energy, and its product with the time" {
    # shellcheck disable=SC2016 # the task's shell expands it
    with_slurm_energy weft trial --dir out --nodes 2 --ntasks 2 --runs 2 --vary PAUSE=0.5,2 --json \
        sh -c 'sleep $PAUSE' >result.json
    json_holds "$(<result.json)" '.joules.best == "0.5" and
        ([.seconds, .joules, .joule_seconds] | map(.values[1].mean) |
         (.[1] / .[0] | . > 190 and . < 300) and (.[2] / .[1] / .[0] - 1 | fabs < 0.01))'
    contains "$(<out/sweep.html)" 'Energy times time'
}

@test "a sweep names the smallest value that is good enough, and a value that fails loses only itself" {
    cat >knob <<'END'
#!/bin/sh
echo "$KNOB" >>seen
case $KNOB in 1) sleep 1.5 ;; 2 | 10) sleep 0.1 ;; *) exit 3 ;; esac
END
    chmod +x knob
    in_sandbox weft trial --dir out --ntasks 1 --runs 2 --vary KNOB=10,1,7,2 --json ./knob >result.json
    json_holds "$(<result.json)" '(.seconds | [.values[] | .value, .runs] == ["1", 2, "2", 2, "10", 2] and
        .smallest != "1") and (.failed | length == 1 and .[0].value == "7" and (.[0].reason | contains("status 3")))'
    equal "$(jq -S . out/sweep.json)" "$(jq -S . result.json)"
    equal "$(grep -cx 7 seen)" 1
}

@test "a sweep's values stay text, and it can vary the number of ranks" {
    # shellcheck disable=SC2016 # no shell may expand it
    value='<b>$(touch planted) x'
    run -0 in_sandbox weft trial --dir text --ntasks 1 --runs 1 --vary "KNOB=$value,y" printenv KNOB
    grep -qxF "$value" text/logs/*
    [[ ! -e planted && $(<text/sweep.html) == *'touch planted'* && $(<text/sweep.html) != *'<b>'* ]]

    in_sandbox weft trial --dir ranks --nodes 2 --runs 1 --vary ntasks=1,3 ./tell
    equal "$(for log in ranks/logs/*; do grep -c compact "$log"; done | xargs)" '3 1 3'
    for bad in KNOB KNOB=1 'A B=1,2' KNOB=1,,2 KNOB=1,1 ntasks=1,x; do
        run -2 weft trial --vary "$bad" true
        contains "$output" --vary
    done
}

@test "a program that needs all of its ranks still has its trial" {
    # shellcheck disable=SC2016 # the task's shell expands it
    trial --runs 1 --with true sh -c '[ "$SLURM_NTASKS" = 2 ]' >screen
    contains "$(<screen)" 'Half of the ranks could not be tried: sh ended with status 1'
}

@test "a command that fails ends the trial, and its log is named" {
    run -1 trial sh -c 'echo no input; exit 3'
    contains "$output" 'sh ended with status 3 in a warm-up run; its output is in out/logs/002-job-warm-up.log'
    contains "$(<out/logs/002-job-warm-up.log)" 'no input'
    run -1 trial true
    contains "$output" 'out contains an earlier trial'
}

@test "an interrupted trial keeps what it measured, and leaves no step behind" {
    cat >interrupt <<'END'
#!/bin/bash
weft trial --dir out --ntasks 2 --same-ranks --with ./partner --runs 1 true &
until [[ -e reached ]]; do kill -0 $! && sleep 0.05 || exit 9; done
kill -TERM $!
wait $!
END
    cat >partner <<'END'
#!/bin/sh
case $WEFT_BINDING in lane=1*) touch reached && exec sleep 600 ;; esac
END
    chmod +x interrupt partner
    run -1 salloc --nodes=2 --exclusive ./interrupt
    contains "$output" 'the trial was interrupted'
    contains "$output" 'This trial is incomplete'
    contains "$(<out/speedups.csv)" true,idle,
    gone() { ! in_sandbox pgrep -x -f 'sleep 600'; }
    eventually 120 gone
}

@test "inside a batch job, the job's own layout options do not leak into the runs" {
    sbatch --nodes=2 --exclusive --ntasks-per-node=1 --hint=nomultithread --stripe=1 --output=screen \
        --wrap 'weft trial --dir out --ntasks 2 --runs 1 --same-ranks --with true ./tell'
    sandboxctl wait
    equal "$(placements out/logs/*-job-compact.log)" 'n1 compact n1 compact'
    equal "$(placements out/logs/005-job-lane-0.log)" 'n1 lane=0 n2 lane=0'
}

@test "an allocation that cannot hold the trial is refused" {
    run -1 in_sandbox weft trial --ntasks 100000 true
    contains "$output" 'give more --nodes or fewer --ntasks'
    run -1 salloc --nodes=1 --ntasks=1 weft trial true
    contains "$output" 'a trial requires whole nodes'
}

@test "on one node, compact is its first half" {
    in_sandbox weft trial --nodes 1 --ntasks 1 --runs 1 --with true --dir out ./tell >screen
    contains "$(<screen)" 'On one node'
    equal "$(placements out/logs/005-job-lane-0.log | cut -d' ' -f2)" lane=0
}

@test "weft-varbench runs spread and striped, and its timings name the nodes" {
    for option in --spread --stripe; do
        srun --mpi=pmix --nodes=2 --ntasks=2 $option weft-varbench --size 4K --passes 1 --iterations 1 >t.csv
        equal "$(cut -d, -f4 t.csv | paste -sd' ')" 'host n1 n2'
    done
}

@test "an MPICH program is never timed as independent copies" {
    needs mpicc.mpich
    export UCX_TLS=self,sm,tcp
    mpicc.mpich -D_GNU_SOURCE -o awkward "$top_dir/tests/programs/awkward.c"
    printf '%s\n' '#!/bin/sh' 'exec ./awkward plain' >script
    chmod +x script
    run -0 trial --runs 1 --same-ranks --with ./script env ./awkward plain
    equal "$(grep -c 'independent copies' <<<"$output")" 1
    contains "$output" 'script ran as independent copies; trying --mpi=pmi2'
    json_holds "$(<out/report.json)" '.complete and .size == 2'

    rm -r out
    run -1 trial --runs 1 --mpi pmix ./awkward plain
    contains "$output" 'awkward ran as 2 independent copies, each rank 0 of 1'
}
