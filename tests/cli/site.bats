#!/usr/bin/env bats
# What is installed beside the programs: completion, the module file and the manual.

load ../lib/common

# completes WORD...: what Tab offers for the last word.
completes() {
    # shellcheck source=/dev/null
    . "$stage_dir/share/bash-completion/completions/weft"
    COMP_WORDS=(weft "$@") COMP_CWORD=$#
    _weft weft
    echo "${COMPREPLY[*]}"
}

commands() {
    weft --help | awk '/^  [a-z]/ { print $1 }'
}

# in_source REGEX: the distinct matches in the product's C files.
in_source() {
    (cd "$top_dir" && grep -rhoP --include='*.[ch]' "$1" agent cli common model node pmpi selector spank store) |
        sort -u
}

# entries SECTION: the heading of each entry in the sections of weft(5) that match, as plain text.
entries() {
    awk -v section="$1" '
        /^\.SH/ { inside = $0 ~ section }
        /^\.R[SE]/ { nested = $1 == ".RS" }
        inside && !nested && previous == ".TP" { sub(/^\.[A-Z]+ /, ""); gsub(/\\-/, "-"); print }
        { previous = $0 }' "$stage_dir/share/man/man5/weft.5"
}

# same_names IN_SOURCE IN_MANUAL: a name that the manual has twice is a difference too.
same_names() {
    [[ -n $1 ]]
    diff -u --label source --label 'weft(5)' <(sort <<<"$1") <(sort <<<"$2")
}

# anchors FILE: the link target of each Markdown heading.
anchors() {
    sed -nE '/^```/,/^```/d; s/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

@test "completion offers commands, options and choices, and leaves files to the shell" {
    equal "$(completes pl)" plan
    equal "$(completes plan --t)" "--topology --tasks"
    equal "$(completes plan --lane-mem = s)" strict
    equal "$(completes profiles fo)" forget
    equal "$(completes report '')" ""
    equal "$(completes nonesuch --)" ""
}

@test "the module file puts this installation on the paths" {
    needs modulecmd
    PATH=/usr/bin
    eval "$(MODULEPATH=$stage_dir/share/weft/modulefiles modulecmd bash load weft)"
    equal "$(command -v weft)" "$stage_dir/bin/weft"
    contains "$(pkg-config --libs weft)" "-L$stage_dir/lib"
}

@test "every command has a page that names all of its options, and weft(1) lists it" {
    local command option page
    for command in $(commands); do
        page=$(sed 's/\\-/-/g' "$stage_dir/share/man/man1/weft-$command.1")
        for option in $(weft "$command" --help | grep -oE '^ +--[a-z-]+'); do
            contains "$page" "$option"
        done
        contains "$(<"$stage_dir/share/man/man1/weft.1")" "weft\\-${command//-/\\-}"
    done
}

@test "weft(5) describes each job option once, and no other" {
    same_names "$(in_source 'OPTION_\w+\] = \{"\K[a-z-]+')" \
        "$(entries 'JOB OPTIONS' | grep -oP '^--\K[a-z-]+')"
}

@test "weft(5) describes each variable in the source once, and no other" {
    same_names "$(in_source '"\K(SLURM_)?WEFT_[A-Z_]+(?=")')" \
        "$(entries . | grep -oP '(SLURM_)?WEFT_[A-Z_]+')"
}

@test "weft(5) describes each key of SchedulerParameters once, and no other" {
    same_names "$(in_source '^\s*\{"\Kweft_\w+(?=",\s*SETTING_)')" \
        "$(entries SLURM.CONF | grep -oP '^\w+')"
}

@test "weft(5) describes each key of plugstack.conf once, and no other" {
    same_names "$(in_source '^\s*\{"\K(?!weft_)[a-z]\w*(?=",\s*SETTING_)')" \
        "$(entries PLUGSTACK.CONF | grep -oP '^\w+')"
}

@test "every relative link in the guides leads to a file, and to a heading in it" {
    local page link target broken=''
    cd "$top_dir"
    for page in *.md doc/*.md; do
        while read -r link; do
            target=$(dirname "$page")/${link%%#*}
            [[ $link != '#'* ]] || target=$page
            [[ -e $target ]] && { [[ $link != *'#'* ]] || anchors "$target" | grep -qxF -- "${link#*#}"; } ||
                broken+=" $page:$link"
        done < <(grep -oP '\]\(\K(?!\w+:)[^)]+' "$page")
    done
    equal "$broken" ""
}

@test "every source path and guide that the manual names exists" {
    local folders='agent|cli|common|contrib|doc|model|node|pmpi|selector|spank|store|tests'
    local path missing=''
    cd "$top_dir"
    for path in $(sed 's/\\-/-/g' ./*.md doc/*.md doc/man/* | grep -oP "(?<![\w/.-])($folders)/[\w/.-]*(?<!\.)") \
        $(sed 's/\\-/-/g' doc/man/* | grep -oP '[\w-]+\.md' | sed 's|^|doc/|'); do
        # A word in capitals is a placeholder.
        [[ -e $path || $path =~ [[:upper:]]{2} ]] || missing+=" $path"
    done
    equal "$missing" ""
}

@test "the RPM spec has the version of the build" {
    equal "weft $(sed -n 's/^Version: *//p' "$top_dir/contrib/packaging/weft.spec")" "$(weft --version)"
}
