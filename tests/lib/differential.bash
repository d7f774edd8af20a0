# shellcheck shell=bash

# shellcheck source=common.bash
. "$(dirname "${BASH_SOURCE[0]}")/common.bash"

# run_differential OPTION...: also fails if Weft avoids differences by keeping jobs off lanes.
run_differential() {
    needs python3 mpirun.openmpi mpirun.mpich slurmdbd mariadbd
    local outcomes
    outcomes=$(env -u HWLOC_PLUGINS_PATH "$top_dir/tests/differential/run" "$@" 3>&- 4>&-) ||
        { echo "$outcomes" && return 1; }
    echo "$outcomes"
    # The Lua scripts choose no layouts, and refuse more jobs.
    local floors=(-v lanes=0.4 -v chosen=0.03)
    [[ $1 != --lua ]] || floors=(-v lanes=0.3 -v chosen=0)
    awk -F': ' "${floors[@]}" '{ count[$1] = $2; all += $2 }
        END { exit !(count["same on lanes"] > lanes * all && count["same on chosen lanes"] >= chosen * all) }' \
        <<<"$outcomes"
}
