# shellcheck shell=bash disable=SC2154 # options.sh and common.sh set these variables
# Writes a sandbox's configuration files into $SANDBOX_DIR.

plugin_dir=$stage_dir/lib/slurm

config_is_synthetic() {
    [[ -n $sockets$cores$threads ]]
}

config_slurm_plugin_dir() {
    local file prefix
    prefix=$(dirname "$(realpath "$(command -v slurmctld)")")/..
    for file in "$prefix"/lib{,64,/*-linux-*}/slurm{,-wlm}/select_cons_tres.so; do
        [[ ! -e $file ]] || { realpath "${file%/*}" && return; }
    done
    die "failed to find Slurm's plugins under $prefix; run contrib/setup"
}

config_nodes() {
    local hardware cpus
    if config_is_synthetic; then
        cpus=$((${sockets:=1} * ${cores:=2} * ${threads:=1}))
        hardware="Sockets=$sockets CoresPerSocket=$cores ThreadsPerCore=$threads"
        hardware+=" RealMemory=$((cpus * 1000))"
        echo SlurmdParameters=config_overrides
    else
        hardware=$(slurmd -C 2>/dev/null | sed -n 's/^NodeName=[^ ]* \(.*RealMemory=[0-9]*\).*/\1/p')
        [[ $hardware =~ ^CPUs=([0-9]+) ]] || die "failed to read this machine's hardware from slurmd -C"
        cpus=${BASH_REMATCH[1]}
    fi
    # Without a default, each job would take all of a node's memory and none could share.
    echo "DefMemPerCPU=$((${hardware##*=} / cpus / 2))"
    local node
    for ((node = 1; node <= nodes; node++)); do
        echo "NodeName=n$node NodeAddr=127.0.0.1 Port=$((7000 + node)) $hardware ${node_conf[*]}"
    done
    echo "PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP"
}

config_tasks() {
    if [[ $cgroup == yes ]]; then
        printf '%s\n' ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup,task/affinity
    elif config_is_synthetic; then
        echo ProctrackType=proctrack/pgid
    else
        printf '%s\n' ProctrackType=proctrack/pgid TaskPlugin=task/affinity
    fi
}

config_weft() {
    case $plugins in
    all) printf '%s\n' SelectType=select/cons_tres_weft JobSubmitPlugins=weft CliFilterPlugins=weft ;;
    lua) printf '%s\n' SelectType=select/cons_tres JobSubmitPlugins=lua CliFilterPlugins=lua ;;
    *) echo SelectType=select/cons_tres ;;
    esac
}

# Appends Weft's lines to the scripts, which --file may have provided.
config_lua() {
    local script stub='function %s() return slurm.SUCCESS end\n'
    # shellcheck disable=SC2059 # the format is fixed
    {
        [[ -e $SANDBOX_DIR/job_submit.lua ]] || printf "$stub" slurm_job_{submit,modify} >"$SANDBOX_DIR/job_submit.lua"
        [[ -e $SANDBOX_DIR/cli_filter.lua ]] ||
            printf "$stub" slurm_cli_{setup_defaults,pre_submit,post_submit} >"$SANDBOX_DIR/cli_filter.lua"
    }
    echo "weft_site_table = '$SANDBOX_DIR/site-table'" >>"$SANDBOX_DIR/job_submit.lua"
    for script in cli_filter.lua job_submit.lua; do
        cat >>"$SANDBOX_DIR/$script" <<END
local loaded, cause = pcall(dofile, "$stage_dir/libexec/weft/lua/$script")
if not loaded then slurm.log_error("weft: %s", cause) end
END
    done
}

# The two controllers use one port, so each listens only on the address of its host name.
config_controllers() {
    [[ $backup == yes ]] || { echo 'SlurmctldHost=localhost(127.0.0.1)' && return; }
    printf '%s\n' 'SlurmctldHost=n1(127.0.0.1)' 'SlurmctldHost=backup(127.0.0.2)' \
        CommunicationParameters=NoCtldInAddrAny
}

config_defaults() {
    local user slurm_plugin_dir
    user=$(id -un)
    slurm_plugin_dir=$(config_slurm_plugin_dir)
    cat <<END
ClusterName=sandbox
$(config_controllers)
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$SANDBOX_DIR/run/munge.socket
PluginDir=$plugin_dir:$slurm_plugin_dir
PlugStackConfig=$SANDBOX_DIR/plugstack.conf
StateSaveLocation=$SANDBOX_DIR/state
SlurmdSpoolDir=$SANDBOX_DIR/nodes/%n/spool
TmpFS=$SANDBOX_DIR/nodes/%n/tmp
SlurmctldPidFile=$SANDBOX_DIR/run/slurmctld.pid
SlurmdPidFile=$SANDBOX_DIR/run/%n.pid
SlurmctldLogFile=$SANDBOX_DIR/log/slurmctld.log
SlurmdLogFile=$SANDBOX_DIR/log/%n.log
MailProg=/bin/true
KillWait=2
ReturnToService=2
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
END
    config_weft
    config_tasks
    config_nodes
}

# A --conf line replaces the default line that has the same key, node name or partition name.
# SchedulerParameters go in front of the defaults instead, as Slurm uses the first occurrence.
config_merge() {
    local line key parameters=''
    local -A given=()
    for line in "${conf_lines[@]}"; do
        line=${line,,}
        given[=${line%%=*}]=1 given[=${line%% *}]=1
    done
    for line in "${conf_lines[@]}"; do
        [[ ${line,,} != schedulerparameters=* ]] || parameters+=${line#*=},
    done
    while read -r line; do
        case $line in
        SchedulerParameters=*) line=SchedulerParameters=$parameters${line#*=} key='' ;;
        NodeName=* | PartitionName=*) key=${line%% *} ;;
        *) key=${line%%=*} ;;
        esac
        [[ -n $key && -n ${given[=${key,,}]-} ]] || echo "$line"
    done
    printf '%s\n' "${conf_lines[@]}" | sed '/^SchedulerParameters=/Id'
}

config_plugstack() {
    [[ $plugins != none ]] && grep -qs slurm_spank_init "$plugin_dir/weft.so" || return 0
    local args=("state_dir=$SANDBOX_DIR/nodes/%n/weft")
    ! config_is_synthetic || args+=(bind=no)
    echo "required $plugin_dir/weft.so ${args[*]} ${plugin_args[*]}"
}

config_cgroup() {
    local version
    version=$(slurmd -V | tr -dc 0-9.)
    if [[ $cgroup == yes ]]; then
        printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainCores=yes
        ((${version%%.*} > 22)) || echo CgroupAutomount=yes
    elif ((${version%%.*} > 23)); then
        echo CgroupPlugin=disabled
    fi
}

# The environment of every command in the sandbox.
config_environment() {
    local path=$top_dir/contrib/lib/sandbox/bin:$stage_dir/bin:$stage_dir/libexec/weft/examples
    # shellcheck disable=SC2016 # expanded when the file is read
    printf 'export PATH=%q:$PATH\n' "$path"
    printf 'export %s=%q\n' \
        SANDBOX_DIR "$SANDBOX_DIR" SANDBOX_NODES "$nodes" SANDBOX_CGROUP "$cgroup" \
        SANDBOX_ACCOUNTING "$accounting" SLURM_CONF "$SANDBOX_DIR/slurm.conf" \
        TMPDIR "$SANDBOX_DIR/tmp" XDG_STATE_HOME "$SANDBOX_DIR/tmp/state" \
        OMPI_ALLOW_RUN_AS_ROOT 1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM 1 \
        OMPI_MCA_btl_tcp_if_include lo
    # PMIx 5 does not need these settings, and warns about them in every job.
    pkg-config --atleast-version=5 pmix || echo 'export PMIX_MCA_ptl_base_if_include=lo OMPI_MCA_oob_tcp_if_include=lo'
    ((nodes == 1)) || echo 'export OMPI_MCA_btl=self,tcp'
}

config_write() {
    local node names=''
    # Without Slurm's source, the build has no select plugin.
    [[ $plugins != all || -e $plugin_dir/select_cons_tres_weft.so ]] || plugins=lua
    chmod 755 "$SANDBOX_DIR"
    mkdir -p "$SANDBOX_DIR"/{run,log,state}
    install -d -m 1777 "$SANDBOX_DIR/tmp"
    for ((node = 1; node <= nodes; node++)); do
        mkdir -p "$SANDBOX_DIR/nodes/n$node/spool"
        install -d -m 1777 "$SANDBOX_DIR/nodes/n$node/tmp"
        names+=" n$node"
    done
    printf '%s\n' "127.0.0.1 localhost$names" '127.0.0.2 backup' >"$SANDBOX_DIR/hosts"
    config_defaults | config_merge >"$SANDBOX_DIR/slurm.conf"
    config_plugstack >"$SANDBOX_DIR/plugstack.conf"
    config_cgroup >"$SANDBOX_DIR/cgroup.conf"
    config_environment >"$SANDBOX_DIR/environment"
    ((${#files[@]} == 0)) || cp -- "${files[@]}" "$SANDBOX_DIR"
    [[ $plugins != lua ]] || config_lua
}
