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

# long_batches PRELOAD COUNT: prints the instructions for each call in each of COUNT batches of
# collectives that are not brief, a line for each rank and batch. It leaves out the program's own call of
# the real function.
long_batches() {
    local calls=1024 part
    rm -f counts.*
    launch_limit_s=900 OMPI_MCA_hwloc_base_binding_policy=hwthread launch 2 env LD_PRELOAD="$1 $(mpi_program slow_clock.c -O2 -shared -fPIC)" WEFT_REPORT=report.json \
        valgrind --tool=callgrind --callgrind-out-file=counts.%p --dump-after='long_batch*' \
        --toggle-collect='long_allreduces' --toggle-collect=PMPI_Allreduce \
        "$(mpi_program call_cost.c -O2)" long_allreduce $(($2 * calls)) >log 2>&1 || return
    for ((part = 1; part <= $2; part++)); do
        awk -v calls=$calls '$1 == "summary:" { printf "%d\n", $2 / calls }' counts.*.$part
    done
}

# long_collective_instructions: prints the least and the mean that Weft adds to such a call, over
# six batches. Both include its messages. The mean also includes polling for the other rank's, which
# other load prolongs.
long_collective_instructions() {
    local loop counts
    loop=$(long_batches '' 1) || return
    # shellcheck disable=SC2154 # set by mpi.bash
    counts=$(long_batches "$libweft" 8) || return
    report_holds 'all(.ranks[].sites[0]; .compared > 0.99 * .count)' || return
    # In the first two, Weft's own batches are still short.
    tail -n 12 <<<"$counts" | sort -n | awk -v loop="${loop%%$'\n'*}" \
        'NR == 1 { least = $1 } { sum += $1 } END { printf "%d %d\n", least - loop, sum / NR - loop }'
}
