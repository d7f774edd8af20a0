#!/usr/bin/env bats
# Masks and memory policies as the guest's kernel reports them, under task/cgroup and cgroup v2.

load ../lib/common
load ../lib/guest

# Prints "TASK CPUS POLICY" from /proc, without asking Weft.
probe=(awk '/^Cpus_allowed_list/ { cpus = $2 }
    / stack / { sub(/^[^ ]* /, ""); sub(/ stack .*/, ""); sub(/ \(many\)/, ""); sub(/^bind/, "strict")
                sub(/:1-2$/, ":1,2")
                print ENVIRON["SLURM_PROCID"] ENVIRON["OMPI_COMM_WORLD_RANK"], cpus, $0 }'
    /proc/self/status /proc/self/numa_maps)

planned() {
    weft plan "$@" | awk 'tasks { print $1, $2, $3 } /^ Task/ { tasks = 1 }'
}

setup() { needs_guest; }

@test "two striped jobs hold the two lanes, bound as planned" {
    cd "$BATS_TEST_TMPDIR"
    hold=(sh -c '"$@"; touch "$0.$SLURM_PROCID"; until [ -e a.0 ] && [ -e b.0 ]; do sleep 1; done')
    srun -t10 -n4 -c2 --stripe "${hold[@]}" a "${probe[@]}" >a.out &
    srun -t10 -n4 -c2 --stripe "${hold[@]}" b "${probe[@]}" >b.out
    wait $!
    equal "$(sort a.out b.out)" "$({ planned --stripe=0 && planned --stripe=1; } | sort)"
    contains "$(cat a.out b.out)" '3 14-15 prefer:1,2'
}

@test "a spread step of wide tasks reaches both sockets, with strict memory" {
    run -0 srun --quiet -n2 -c2 --spread --hint=nomultithread --lane-mem=strict "${probe[@]}"
    equal "$(sort <<<"$output")" $'0 0,4 strict:0\n1 8,12 strict:1'
}

@test "a step confined to a few cores gives each task its own share of them" {
    run -0 --separate-stderr salloc --quiet -n1 --exclusive srun -n4 --exact --spread "${probe[@]}"
    equal "$(cut -d' ' -f2 <<<"$output" | sort -u | grep -cxE '[0-9]+')" 4
}

@test "memory spills to another node rather than killing the task" {
    # Node 0 has 1 GiB in all.
    run -0 weft exec --spread sh -c 'dd if=/dev/zero bs=1100M count=1 status=none |
        { head -c1 >/dev/null; sort -t= -k2 -n /proc/$(pgrep -nx dd)/numa_maps | grep N1=; }'
    [[ $output =~ prefer:0.*N0=[0-9]{5,}\ N1=[0-9]{4,} ]]
}

# sockets_of OPTION...: each task's number, and the socket of its first CPU.
sockets_of() {
    salloc --quiet -n1 --exclusive --gres=gpu:2 srun -n8 "$@" "${probe[@]}" | sort | awk '{ print $1 ":" int($2 / 8) }' | xargs
}

@test "a task that is bound to a GPU stays on the socket that Slurm chose" {
    printf 'Name=gpu File=/dev/%s Cores=%s\n' null 0-3 zero 4-7 >"$SANDBOX_DIR/gres.conf"
    sed -i '/^NodeName=/s/$/ Gres=gpu:2/; $aGresTypes=gpu' "$SLURM_CONF"
    sandboxctl restart slurmctld
    sandboxctl restart n1
    scontrol update nodename=n1 state=resume 2>/dev/null || true
    bound=(--gpu-bind=closest)
    stock=$(sockets_of "${bound[@]}")
    equal "$stock" "0:0 1:1 2:0 3:1 4:0 5:1 6:0 7:1"
    equal "$(sockets_of "${bound[@]}" --spread)" "$stock"
    equal "$(sockets_of --spread)" "0:0 1:0 2:0 3:0 4:1 5:1 6:1 7:1"
}

@test "tasks without -c have the CPUs that the job requested for them" {
    run -0 --separate-stderr salloc --quiet --stripe -n2 -c4 env -u SLURM_CPUS_PER_TASK -u SLURM_TRES_PER_TASK \
        srun sh -c 'echo "$OMP_NUM_THREADS/$(env -u OMP_NUM_THREADS nproc)"'
    equal "$(xargs <<<"$output")" "4/4 4/4"
}
