#!/usr/bin/env bats
# What each plugin requires of the programs that load it. Plugins are linked with symbols left
# undefined, so the linker cannot tell a call into Slurm from a library that is missing.

load ../lib/common

plugins=$stage_dir/lib/slurm

setup() {
    needs srun slurmctld slurmd slurmstepd
    cd "$BATS_TEST_TMPDIR" || return
}

# exports FILE...: the symbols that the files and their libraries define.
exports() {
    {
        printf '%s\n' "$@"
        ldd "$@" | grep -oE '/[^ ]+ \(0x' | cut -d ' ' -f 1
    } | sort -u | xargs nm --dynamic --defined-only --portability | sed 's/[@ ].*//' | sort -u
}

# unresolved PLUGIN HOST: the symbols that the plugin would lack inside that program.
unresolved() {
    comm -23 <(nm --dynamic --portability "$1" | awk '$2 == "U" { sub(/@.*/, "", $1); print $1 }' | sort -u) \
        <(exports "$1" "$(command -v "$2")")
}

# resolves_in PLUGIN HOST...
resolves_in() {
    local host
    [[ -s $plugins/$1 ]]
    for host in "${@:2}"; do
        equal "$host lacks: $(unresolved "$plugins/$1" "$host")" "$host lacks: "
    done
}

# links_at_most PLUGIN LIBRARY...: besides glibc's own.
links_at_most() {
    readelf --dynamic "$plugins/$1" | sed -n 's/.*NEEDED.*\[\(.*\)\.so.*/\1/p' >needed
    grep -qx libc needed
    run -1 grep -vxE "ld-linux.*|lib(c|m|dl|rt|pthread$(printf '|%s' "${@:2}"))" needed
}

@test "the SPANK plugin's symbols resolve in every program that loads it" {
    resolves_in weft.so srun sbatch salloc slurmd slurmstepd
    links_at_most weft.so hwloc numa
}

@test "the select plugin's symbols resolve in the controller, on nodes and in clients" {
    resolves_in select_cons_tres_weft.so slurmctld slurmd slurmstepd srun sbatch sinfo squeue scontrol
    links_at_most select_cons_tres_weft.so
}

@test "the select plugin has every symbol that Slurm requires" {
    local source
    source=$(sed -n 's/^SLURM_SOURCE = //p' "$build_dir/Makefile")
    grep -rlZ --include=select.c 'node_select_syms\[\] = {' "$source/src" |
        xargs -0 sed -n '/node_select_syms\[\] = {/,/}/s/.*"\(.*\)".*/\1/p' | sort >required
    grep -qx select_p_job_test required
    equal "$(comm -23 required <(exports "$plugins/select_cons_tres_weft.so"))" ""
}

@test "the select plugin is not built for a Slurm that nobody has checked" {
    compile_for() {
        mkdir -p slurm
        printf '%s\n' '#define SLURM_VERSION_NUM(a, b, c) ((a) << 16 | (b) << 8 | (c))' \
            "#define SLURM_VERSION_NUMBER SLURM_VERSION_NUM($1)" >slurm/slurm_version.h
        gcc -E -I. "$top_dir/selector/compat/releases.h"
    }
    run -0 compile_for 26,5,99
    run -1 compile_for 26,11,0
    contains "$output" "require a Slurm from"
    run -1 compile_for 21,8,8
}

@test "the controller module's symbols resolve in slurmctld" {
    resolves_in controller_weft.so slurmctld
    links_at_most controller_weft.so sqlite3 z
}

@test "the job_submit plugin's symbols resolve in slurmctld" {
    resolves_in job_submit_weft.so slurmctld
    links_at_most job_submit_weft.so
}

@test "the cli_filter plugin's symbols resolve in the clients" {
    resolves_in cli_filter_weft.so srun sbatch salloc
    links_at_most cli_filter_weft.so
}

@test "the Lua module requires only Lua's functions, and only those that every version has" {
    local module=../../libexec/weft/lua/lua_weft.so
    equal "$(unresolved "$plugins/$module" true | xargs)" \
        "lua_checkstack lua_getfield lua_pushstring lua_setfield lua_tolstring"
    links_at_most "$module"
}

@test "no plugin is missing from this file" {
    local plugin
    for plugin in "$plugins"/*.so; do
        grep -q "resolves_in ${plugin##*/} " "$BATS_TEST_FILENAME"
    done
}

@test "a plugin that calls a library without linking it is caught" {
    echo 'void gsl_stats_mean(void), slurm_error(void); void init(void) { gsl_stats_mean(); slurm_error(); }' |
        gcc -shared -fPIC -x c -o broken.so -
    equal "$(unresolved ./broken.so slurmctld)" gsl_stats_mean
}
