#!/usr/bin/env bats
# Switches and blocks, on 24 invented nodes of 2x2 cores, with six nodes on each leaf.
# bats file_tags=parallel

load ../lib/layout

teardown() {
    tail -n 8 "$SANDBOX_DIR/log/slurmctld.log" || true
    sandbox_stop
}

# start_cluster PLUGIN LINE...: the lines are those of topology.conf.
start_cluster() {
    cd "$BATS_TEST_TMPDIR" || return
    printf '%s\n' "${@:2}" >topology.conf
    sandbox_start --nodes 24 --sockets 2 --cores 2 --file topology.conf \
        --conf "TopologyPlugin=topology/$1" --conf SchedulerParameters=weft_patience=0
}

start_tree() {
    start_cluster tree 'SwitchName=a Nodes=n[1-6]' 'SwitchName=b Nodes=n[7-12]' \
        'SwitchName=c Nodes=n[13-18]' 'SwitchName=d Nodes=n[19-24]' \
        'SwitchName=left Switches=a,b' 'SwitchName=right Switches=c,d' \
        'SwitchName=top Switches=left,right'
}

# compare_with_cons_tres SEED...: occupies lanes at random, and then starts striped jobs of several
# sizes. Each is compared with a plain job of its shape, on the nodes where one lane is free.
compare_with_cons_tres() {
    cat >compare <<'END'
set -eu -o pipefail
allocate() { salloc --no-shell --immediate=30 "$@" 2>&1 | sed -n 's/.*Granted job allocation //p' | grep .; }
leaves() { scontrol show hostnames "$1" | awk '{ print int((substr($0, 2) - 1) / 6) }' | sort -u | wc -l; }
classes=(compute memory network)
for seed; do
    RANDOM=$seed busy=('' '') free=(24 24)
    for ((job = 0, node = 1; node <= 24; job++, node += 1 + RANDOM % 3)); do
        lane=$((RANDOM % 4 == 0)) class=${classes[RANDOM % 3]}
        allocate --stripe=$lane -w "n$node" -J "app$job" --stripe-class="$class" >/dev/null
        busy[lane]+=n$node, free[lane]=$((free[lane] - 1))
    done
    for size in 2 4 6 10; do
        least=99
        for lane in 0 1; do
            ((free[lane] >= size)) || continue
            list=$(sbatch --test-only -N$size --ntasks-per-node=2 --exclude="${busy[lane]%,}" --wrap=: 2>&1) ||
                continue
            list=${list#* on nodes } count=$(leaves "${list%% *}")
            ((count >= least)) || least=$count
        done
        ((least < 99)) || continue # topology/block gives some sizes only whole blocks
        job=$(allocate --stripe -N$((size / 2)) --ntasks-per-node=4 --stripe-class=memory)
        list=$(squeue -hj "$job" -o %N)
        partnered=$(squeue -hj "$job" -O admin_comment: | grep -c partner: || true)
        echo "$seed $size $(leaves "$list") $least $partnered $list"
        scancel "$job"
        while [[ $(squeue -hj "$job") ]]; do sleep 0.05; done
    done
    scancel --user="$(id -un)"
    sandboxctl wait
done
touch finished
END
    in_sandbox bash compare "$@" | tee results
    [[ -e finished ]]
    equal "worse: $(awk '$3 > $4' results)" "worse: "
    # Taking only empty nodes would be no solution.
    (($(awk '$5' results | wc -l) >= 2 * $#))
}

@test "a striped job spans no more leaf switches than cons_tres would give it" {
    start_tree
    compare_with_cons_tres 1 2 3
}

@test "a striped job spans no more blocks than cons_tres would give it" {
    [[ $(slurmd -V) != *\ 2[23].0* ]] || skip "topology/block requires Slurm 23.11"
    start_cluster block 'BlockName=a Nodes=n[1-6]' 'BlockName=b Nodes=n[7-12]' \
        'BlockName=c Nodes=n[13-18]' 'BlockName=d Nodes=n[19-24]' BlockSizes=6,12,24
    compare_with_cons_tres 1 2 3
    run -1 grep 'requires nodes' "$SANDBOX_DIR/log/slurmctld.log"
}

@test "an automatic job takes a lane only on as few leaves as it needs as written" {
    start_tree
    set_yield
    start ice --stripe -N6 -n24 -w 'n[1-12]' --stripe-class=compute -t10
    auto=(--stripe=auto --ntasks-per-node=4 --stripe-class=memory -t10)
    job=$(start ocean "${auto[@]}" -N4)
    equal "$(state_field "$job" layout)" compact
    job=$(start ocean "${auto[@]}" -N3)
    [[ "$(state_field "$job" layout) $(job_field "$job" NodeList)" =~ ^stripe\ n\[(1-6|7-12)\]$ ]]
}
