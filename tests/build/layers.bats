#!/usr/bin/env bats
# The dependencies between source folders and files, read from #include lines and object files.

load ../lib/common

parts=(agent cli common model node pmpi selector spank store)

# Prints "FILE FILE" for each #include. Here a .c file and its header are one file, without suffix.
include_edges() {
    grep -rE --include='*.[ch]' "^#include \"($(IFS='|' && echo "${parts[*]}"))/" "${parts[@]}" |
        sed -E 's/\.[ch]:#include "(.*)\.h".*/ \1/'
}

# Prints "FILE TYPE SYMBOL" for each global symbol of each compiled source file.
symbols() {
    local source name object
    find "${parts[@]}" -name '*.c' | while read -r source; do
        name=${source##*/}
        for object in "$build_dir/${source%/*}"/{.libs/,}{,*-}"${name%.c}.o"; do
            [[ $object -nt $source ]] || continue
            nm --extern-only --portability "$object" | awk -v file="${source%.c}" '{ print file, $2, $1 }'
            continue 2
        done
        echo "$source has no current object file; is it in its folder's Makemodule.am?" >&2
        return 1
    done
}

# Prints "FOLDER FOLDER" for each entry of a USES list.
declared_edges() {
    local fragment
    find "${parts[@]}" -name Makemodule.am | while read -r fragment; do
        sed -e ':join' -e '/\\$/ { N; s/\\\n//; b join }' "$fragment" |
            awk -v folder="${fragment%/*}" '$1 == "%C%_USES" { for (i = 3; i <= NF; i++) print folder, $i }'
    done
}

setup_file() {
    cd "$top_dir" || return
    symbols >"$BATS_FILE_TMPDIR/symbols"
    declared_edges | sort -u >"$BATS_FILE_TMPDIR/declared"
    include_edges >"$BATS_FILE_TMPDIR/includes"
    cd "$BATS_FILE_TMPDIR" || return
    # libweft.so interposes these functions of libc, which is what everything else calls. Each plugin
    # has a plugin_type of its own.
    awk 'NR == FNR { if ($2 !~ /[Uvw]/ && $3 !~ /^(sigaction|(__sysv_)?signal|plugin_type)$/) owner[$3] = $1; next }
        $2 ~ /[Uvw]/ && $3 in owner { print $1, owner[$3] }' symbols symbols >calls
    awk '$1 != $2' includes calls | sort -u >files
    sed -E 's|/[^/ ]+ | |; s|/[^/ ]+$||' files | awk '$1 != $2' | sort -u >folders
    [[ -s includes && -s calls && -s declared ]]
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "every folder of source files has a makefile fragment" {
    local folder
    cd "$top_dir"
    for folder in $(find "${parts[@]}" -name '*.c' -printf '%h\n' | sort -u); do
        ls "$folder/Makemodule.am"
    done
}

@test "each folder's USES lists exactly the folders that it includes or calls" {
    diff --unchanged-line-format='' --old-line-format='listed but not used: %L' \
        --new-line-format='used but not listed: %L' declared folders
}

@test "no folder depends on itself through others" {
    tsort folders >/dev/null
}

@test "no file of the interposer or the agent depends on itself through others" {
    grep -E '^(pmpi|agent)/' files >edges
    tsort edges >/dev/null
}

@test "each top-level folder uses only the layers below it" {
    sed -E 's|/[^ ]*||g' folders | awk '$1 != $2' | sort -u >edges
    printf '%s\n' 'model common' 'node '{common,model} 'store '{common,model} \
        'agent '{common,model,node} 'spank '{agent,common,model,node} 'pmpi '{common,model,node} \
        'selector '{common,model,store} 'cli '{agent,common,model,node,store} >allowed
    run -1 grep -vxFf allowed edges
}

@test "no action of the interposer depends on another, even through other files" {
    awk '$1 ~ /^pmpi\// && $2 ~ /[DR]/ && $3 ~ /^action_/ { print $1 }' symbols | sort -u >actions
    (($(wc -l <actions) > 1))
    # shellcheck disable=SC2016 # awk's own variables
    run -0 awk '
        function visit(start, file,    count, targets, i) {
            if (seen[start, file]++) return
            if (file != start && file in action) print start, "depends on", file
            count = split(uses[file], targets)
            for (i = 1; i <= count; i++) visit(start, targets[i])
        }
        NR == FNR { action[$1]; next }
        { uses[$1] = uses[$1] " " $2 }
        END { for (start in action) visit(start, start) }' actions files
    equal "$output" ''
}

@test "model/ does no I/O, reads no clock or variable, and calls no Slurm, MPI or hwloc" {
    awk '$1 ~ /^model\// && $2 == "U" { print $1, $3 }' symbols >used
    grep -q ' malloc$\| calloc$' used
    run -1 grep -E ' (__)?(f?open|f?read|f?write|f?printf|f?puts|time|clock_gettime|getenv|rand|random)(64|_chk)?$' used
    run -1 grep -E ' (slurm|spank|P?MPI|PMIx|hwloc|numa|sqlite3)_' used
}
