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
    # The Lua scripts choose no layouts.
    awk -F': ' -v chosen="$([[ $1 == --lua ]] && echo 0 || echo 0.03)" '{ count[$1] = $2; all += $2 }
        END { exit !(count["same on lanes"] > 0.3 * all && count["same on chosen lanes"] >= chosen * all) }' \
        <<<"$outcomes"
}
