# shellcheck shell=bash disable=SC2034 # the other parts of contrib/sandbox read these variables
# The command line of contrib/sandbox.

nodes=1 sockets='' cores='' threads=''
plugins=all cgroup=no accounting=no backup=no
kept_dir='' entered_dir=''
conf_lines=() node_conf=() plugin_args=() files=() command=()

options_usage() {
    cat <<'END'
Usage: contrib/sandbox [OPTION...] [-- COMMAND...]
Runs COMMAND, or a shell, against a private Slurm with this tree's plugins.

  --nodes N         nodes n1 to nN (default 1), each with the host's real cores
  --sockets S       use a synthetic topology: S sockets per node,
  --cores C           C cores per socket,
  --threads T         T threads per core; tasks are then not bound
  --conf LINE       add a line to slurm.conf, in place of the default for that key
  --node-conf TEXT  add to each node's definition, such as CoreSpecCount=2
  --file FILE       copy a file, such as topology.conf, next to slurm.conf
  --plugin-arg ARG  add to Weft's line in plugstack.conf
  --spank-only      stock cons_tres, and only Weft's SPANK plugin
  --lua             stock cons_tres, with the SPANK plugin and Weft's Lua scripts
  --stock           none of Weft's plugins
  --cgroup          confine jobs with cgroup v2 (only inside contrib/vm)
  --accounting      also run slurmdbd and MariaDB
  --backup          also run a backup slurmctld
  --dir DIR         put configuration, state and logs in DIR, and keep them
  --enter DIR       run COMMAND in the sandbox that is running in DIR

Inside, $SANDBOX_DIR is that directory, and sandboxctl controls the daemons.
END
}

# options_count OPTION VALUE MAXIMUM
options_count() {
    if [[ ! $2 =~ ^[1-9][0-9]{0,5}$ ]] || (($2 > $3)); then
        die "$1 takes a whole number from 1 to $3, not '$2'"
    fi
    echo "$2"
}

options_set() {
    case $1 in
    --nodes) nodes=$(options_count "$1" "$2" 256) ;;
    --sockets) sockets=$(options_count "$1" "$2" 64) ;;
    --cores) cores=$(options_count "$1" "$2" 512) ;;
    --threads) threads=$(options_count "$1" "$2" 8) ;;
    --conf) conf_lines+=("$2") ;;
    --node-conf) node_conf+=("$2") ;;
    --file) files+=("$2") ;;
    --plugin-arg) plugin_args+=("$2") ;;
    --dir) kept_dir=$2 ;;
    --enter) entered_dir=$2 ;;
    *) die "unknown option '$1', or it takes no value; see --help" ;;
    esac
}

options_parse() {
    while [[ ${1-} == -* ]]; do
        case $1 in
        --) shift && break ;;
        -h | --help) options_usage && exit ;;
        --spank-only) plugins=spank ;;
        --lua) plugins=lua ;;
        --stock) plugins=none ;;
        --cgroup) cgroup=yes ;;
        --accounting) accounting=yes ;;
        --backup) backup=yes ;;
        --*=*) options_set "${1%%=*}" "${1#*=}" ;;
        --nodes | --sockets | --cores | --threads | --conf | --node-conf | --file | --plugin-arg | \
            --dir | --enter)
            (($# > 1)) || die "$1 requires a value"
            options_set "$1" "$2"
            shift
            ;;
        *) die "unknown option '$1'; see --help" ;;
        esac
        shift
    done
    command=("$@")
    (($# > 0)) || command=("${SHELL:-bash}")
    [[ $cgroup == no || $EUID == 0 ]] || die "--cgroup requires root; use contrib/vm"
}
