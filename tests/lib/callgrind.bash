# shellcheck shell=bash
# Counts instructions with callgrind. Load tests/lib/mpi.bash first.

# instructions_in FUNCTIONS RANKS PRELOAD COMMAND...: prints the mean over the ranks. Counting is
# switched on or off while each of the FUNCTIONS runs.
instructions_in() {
    local function toggles=()
    for function in $1; do toggles+=("--toggle-collect=$function"); done
    rm -f counts.*
    launch "$2" env LD_PRELOAD="$3" WEFT_REPORT=report.json valgrind --tool=callgrind \
        --callgrind-out-file=counts.%p "${toggles[@]}" "${@:4}" >log 2>&1 || return
    awk -v ranks="$2" '$1 == "summary:" { sum += $2 } END { printf "%d\n", sum / ranks }' counts.*
}

# long_collective_instructions: what Weft adds to a collective that is not brief, on two ranks.
# That includes its own messages. The ranks take turns on one CPU, so neither spins for them for
# however long the machine's load delays the other. The difference between two lengths of run
# leaves out the start, when batches are still short.
long_collective_instructions() (
    local program clock calls=8192 short long loop
    program=$(mpi_program call_cost.c -O2)
    clock=$(mpi_program slow_clock.c -O2 -shared -fPIC)
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none
    export OMPI_MCA_rmaps_base_oversubscribe=1
    taskset -pc "$(awk '$1 == "Cpus_allowed_list:" { print $2 + 0 }' /proc/self/status)" $BASHPID >/dev/null
    local count=(instructions_in "long_allreduces PMPI_Allreduce" 2)
    loop=$("${count[@]}" "$clock" "$program" long_allreduce 1024) || return
    # shellcheck disable=SC2154 # set by mpi.bash
    short=$("${count[@]}" "$libweft:$clock" "$program" long_allreduce 3000) || return
    long=$("${count[@]}" "$libweft:$clock" "$program" long_allreduce $((3000 + calls))) || return
    report_holds "all(.ranks[].sites[0]; .compared > 0.99 * .count)" || return
    echo $(((long - short) / calls - loop / 1024))
)
