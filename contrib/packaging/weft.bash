# shellcheck shell=bash
# Bash completion for weft. Commands, options and choices all come from its own help text.

_weft() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help choices
    # shellcheck disable=SC2016 # an awk program
    local verbs='/^  [a-z]/ { print $1 }'
    if ((COMP_CWORD == 1)); then
        mapfile -t COMPREPLY < <(compgen -W "$("$1" --help | awk "$verbs") --help --version" -- "$word")
        return
    fi

    # `weft profiles` and `weft model` have verbs of their own. Only --help is ever run.
    local command=("$1" "${COMP_WORDS[1]}")
    help=$("${command[@]}" --help 2>/dev/null) || return
    choices=$(awk "$verbs" <<<"$help")
    if ((COMP_CWORD > 2)) && grep -qxF -e "${COMP_WORDS[2]}" <<<"$choices"; then
        help=$("${command[@]}" "${COMP_WORDS[2]}" --help 2>/dev/null)
    fi

    # Bash cuts --option=value into three words.
    [[ $word != = ]] || word=''
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $word == -* ]]; then
        choices=$(grep -oE '^ +--[a-z-]+' <<<"$help")
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        choices=$(sed -nE "s/^ +${previous}[[ =]+([a-z0-9-]+(\|[a-z0-9-]+)+).*/\1/p" <<<"$help" | tr '|' ' ')
    elif ((COMP_CWORD > 2)); then
        choices=''
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _weft weft
