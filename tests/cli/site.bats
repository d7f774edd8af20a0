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
        contains "$(<"$stage_dir/share/man/man1/weft.1")" "weft\\-$command"
    done
}

@test "weft(5) names every variable and policy key in the source" {
    local page name
    page=$(<"$stage_dir/share/man/man5/weft.5")
    cd "$top_dir"
    for name in $(grep -rhoE --include='*.[ch]' '"WEFT_[A-Z_]+"' agent cli common model node pmpi selector spank) \
        $(grep -oE '"weft_[a-z_]+"' model/sched/policy.c); do
        contains "$page" "${name//\"/}"
    done
}

@test "the RPM spec has the version of the build" {
    equal "weft $(sed -n 's/^Version: *//p' "$top_dir/contrib/packaging/weft.spec")" "$(weft --version)"
}
