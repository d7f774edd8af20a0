#!/usr/bin/env bats
# weft doctor, on installations that are wrong in one way each. It has a network of its own,
# with no controller in it.

load ../lib/common

setup() {
    needs sinfo
    [[ -e $stage_dir/lib/slurm/select_cons_tres_weft.so ]] || skip "the plugins were not built"
    cd "$BATS_TEST_TMPDIR" || return
    mkdir lib
    cp -r "$stage_dir"/lib/{slurm,libweft.so*} lib/
    slurm_plugins=$(dirname "$(find /usr/lib -name select_cons_tres.so -print -quit)")
    echo "optional $PWD/lib/slurm/weft.so" >plugstack.conf
    echo ConstrainCores=yes >cgroup.conf
    cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost
MessageTimeout=1
PluginDir=$PWD/lib/slurm:$slurm_plugins
SelectType=select/cons_tres_weft
JobSubmitPlugins=weft
CliFilterPlugins=weft
TaskPlugin=task/cgroup,task/affinity
MpiDefault=pmix
DefMemPerCPU=2000
NodeName=DEFAULT Sockets=2 CoresPerSocket=8 RealMemory=32000
NodeName=n[1-4]
PartitionName=main Nodes=ALL Default=YES
END
}

doctor() {
    run "${isolated[@]}" weft doctor --json --conf "$PWD/slurm.conf" "$@"
}

# finds GRADE TEXT FIX: one finding has that grade, and those words in its text and its fix.
finds() {
    json_holds "$output" "[.findings[] | select(.grade == \"$1\" and (.text | contains(\"$2\"))
        and (.mend | contains(\"$3\")) and (.affects | length > 0))] | length == 1"
}

# restamp FILE FROM TO
restamp() {
    LC_ALL=C sed -i "s/\(weft-build [^\x00]*\)$2/\1$3/" "$1"
}

@test "a sound installation has no failure, and every subject is looked at" {
    doctor
    equal "$status" 0
    json_holds "$output" '([.findings[].subject] | unique) == (["versions", "plugins", "slurm.conf",
        "memory", "cgroups", "PMIx", "lanes", "counters", "cpufreq", "RAPL", "resctrl"] | sort)'
    json_holds "$output" '[.findings[] | select(.subject == "plugins") | .grade] == [range(6) | "ok"]'
    json_holds "$output" '[.findings[] | select(.grade == "warning") | .subject] == ["versions"]'
    finds warning "the controller is not responding" slurmctld
}

@test "a plugin for another Slurm fails; only the SPANK plugin may differ in the micro version" {
    local version file
    version=$(SLURM_CONF=$PWD/slurm.conf sinfo --version | cut -d' ' -f2)
    for file in weft cli_filter_weft; do
        restamp "lib/slurm/$file.so" "$version" "${version%?}$(((${version: -1} + 1) % 10))"
    done
    doctor
    equal "$status" 1
    json_holds "$output" '.failures == 1'
    finds failure "cli_filter_weft.so was built for Slurm" --with-slurm-source

    restamp lib/slurm/weft.so "slurm ${version:0:2}" "slurm 19"
    doctor
    finds failure "/weft.so was built for Slurm 19." --with-slurm-source
}

@test "settings under which lanes are limited or missing are reported" {
    echo 'PartitionName=shared Nodes=ALL OverSubscribe=FORCE:2' >>slurm.conf
    echo 'PartitionName=most Nodes=ALL MaxCPUsPerNode=12 MaxCPUsPerSocket=UNLIMITED' >>slurm.conf
    doctor
    finds warning "partition shared is oversubscribed" OverSubscribe=NO
    finds note "nodes that exceed MaxCPUsPer" MaxCPUsPerNode=UNLIMITED

    sed -i /^TaskPlugin/d slurm.conf
    printf '%s\n' PreemptMode=suspend,gang SelectTypeParameters=CR_CPU_Memory >>slurm.conf
    doctor
    json_holds "$output" '[.findings[].text | select(contains("oversubscribed"))] == []'
    finds note "suspends only the jobs on a striped job's own lane" PreemptMode=REQUEUE
    finds warning "the gang scheduler counts CPUs" CR_Core_Memory
}

@test "off and weft_off are reported, and are not failures" {
    echo SchedulerParameters=weft_off >>slurm.conf
    sed -i 's/$/ off dvfs=yes/' plugstack.conf
    doctor
    equal "$status" 0
    finds note "Weft is off on this node" "remove 'off'"
    finds note "weft_off is set" "remove weft_off"
}

@test "missing, damaged and world-writable files are named" {
    rm lib/slurm/select_cons_tres_weft.so
    : >lib/slurm/cli_filter_weft.so
    chmod o+w lib/slurm/weft.so
    doctor
    finds failure "select_cons_tres_weft.so is not in" "slurm.conf: PluginDir="
    finds failure "cli_filter_weft.so is damaged" "make install"
    finds warning "is writable by users other than root" "chmod go-w $PWD/lib/slurm/weft.so"
}

@test "plugstack.conf is followed through its includes, and must load the plugin once" {
    mkdir stack.d
    mv plugstack.conf stack.d/a.conf
    doctor
    finds failure "does not load weft.so" "plugstack.conf: optional /"
    echo "include $PWD/stack.d/*.conf" >plugstack.conf
    doctor
    equal "$status" 0
    cp stack.d/{a,b}.conf
    doctor
    finds failure "load weft.so 2 times" "keep only"
}

@test "a fix keeps the plugins that the site has already" {
    sed -i 's/^JobSubmitPlugins=.*/JobSubmitPlugins=lua/; s|task/cgroup,||' slurm.conf
    doctor
    finds failure "JobSubmitPlugins lacks weft" "slurm.conf: JobSubmitPlugins=lua,weft"
    finds warning "TaskPlugin lacks" "slurm.conf: TaskPlugin=task/affinity,task/cgroup"
}

@test "a mistyped key and a mistyped partition are named" {
    echo SchedulerParameters=bf_continue,weft_max_slowdwn=5,weft_default=mian >>slurm.conf
    doctor
    finds failure weft_max_slowdwn "scontrol reconfigure"
    finds warning "'mian', which is not a partition" weft_default=
}

@test "memory defaults that keep two jobs apart are found, and the fix works" {
    local default
    for default in '' DefMemPerCPU=2001 DefMemPerNode=16001; do
        sed -i "/^DefMem/d" slurm.conf
        echo "$default" >>slurm.conf
        doctor
        finds warning "two cannot pair" "PartitionName=main ... DefMemPerCPU=2000"
    done
    sed -i 's/^PartitionName=.*/& DefMemPerCPU=2000/' slurm.conf
    doctor
    json_holds "$output" '[.findings[] | select(.subject == "memory") | .grade] == ["ok"]'
}

@test "slurm.conf reads the same however it is laid out" {
    doctor
    local plain=$output
    grep -E '^(Node|Partition)Name' slurm.conf | sed 's/ Real/ \\\n    Real/' >test.conf
    sed -i -E '/^(Node|Partition)Name/d; s/^SelectType=/selecttype = /; s/$/\t# JobSubmitPlugins=lua\r/
        s/^MpiDefault=pmix/MpiDefault="pmix"/' slurm.conf
    printf 'Include %%c.conf' >>slurm.conf
    doctor
    equal "$output" "$plain"
}

@test "a slurm.conf that is missing or includes itself is a failure, and the machine is still checked" {
    echo "Include slurm.conf" >>slurm.conf
    doctor
    finds failure "the Include lines form a loop" --conf
    rm slurm.conf
    doctor
    equal "$status" 1
    finds failure "No such file" --conf
    json_holds "$output" 'any(.findings[]; .subject == "RAPL")'
}

@test "absent hardware is a note, or a warning where it is enabled" {
    mkdir -p sys/fs/resctrl
    doctor --sysfs "$PWD/sys"
    finds note "resctrl is not mounted" /etc/fstab
    json_holds "$output" '[.findings[] | select(.subject == "cpufreq") | .grade] == ["note"]'
    mkdir -p sys/fs/resctrl/info/L3DATA
    sed -i 's/$/ dvfs=yes/' plugstack.conf
    doctor --sysfs "$PWD/sys"
    json_holds "$output" '[.findings[] | select(.subject | IN("cpufreq", "resctrl")) | .grade] ==
        ["warning", "ok"]'
}

@test "a plugin that runs after Weft's is named, with the right order" {
    sed -i 's/^JobSubmitPlugins=.*/JobSubmitPlugins=require_timelimit,weft,lua/' slurm.conf
    doctor
    finds warning "in JobSubmitPlugins, other plugins run after weft" "JobSubmitPlugins=require_timelimit,lua,weft"
}

@test "an epilog that overwrites AdminComment is named until it keeps Weft's words" {
    echo 'sacctmgr -i update job where jobid=1 set AdminComment=JS1' >epilog
    echo "EpilogSlurmctld=$PWD/epilog" >>slurm.conf
    doctor
    finds warning "seems to overwrite AdminComment" weft-keep-comment
    echo /usr/libexec/weft/weft-keep-comment >>epilog
    doctor
    [[ $output != *"seems to overwrite"* ]]
}

@test "Weft's Lua lines must come after the site's functions" {
    sed -i 's/cons_tres_weft/cons_tres/; s/Plugins=weft/Plugins=lua/' slurm.conf
    for script in cli_filter.lua job_submit.lua; do
        echo "local loaded, cause = pcall(dofile, '$stage_dir/libexec/weft/lua/$script')" >"$script"
    done
    doctor
    contains "$output" "the Lua scripts give striped jobs half of each socket"
    echo 'function slurm_job_submit() end' >>job_submit.lua
    doctor
    finds failure "defines its own function after Weft's lines" "move Weft's two lines to the end"
}

@test "each partition's default memory is judged by its own nodes" {
    cat >>slurm.conf <<END
NodeName=fat[08-11],huge Features=big RealMemory=256000
NodeSet=large Feature=big
PartitionName=fat Nodes=fat[09,10-11] DefMemPerCPU=16000
PartitionName=set Nodes=large DefMemPerCPU=16000
PartitionName=mixed Nodes=huge,n2 DefMemPerCPU=16000
END
    doctor
    json_holds "$output" '[.findings[] | select(.subject == "memory") | .mend] ==
        ["slurm.conf: PartitionName=mixed ... DefMemPerCPU=2000"]'
}

@test "a slurm.conf that Slurm refuses is a failure of that file" {
    echo NoSuchKey=0 >>slurm.conf
    doctor
    finds failure NoSuchKey slurm.conf
}

@test "a network card whose interrupts all land in one lane is named" {
    (($(lscpu --parse=core | sort -u | grep -c '^[0-9]') > 1)) || skip "this machine has one core"
    mkdir -p sys/class/infiniband/mlx5_0/device/msi_irqs proc/irq/{40,41}
    touch sys/class/infiniband/mlx5_0/device/msi_irqs/{40,41}
    echo 0 | tee proc/irq/{40,41}/effective_affinity_list
    doctor --sysfs "$PWD/sys"
    finds warning 'all interrupts of mlx5_0 land in lane 0' irqbalance
    echo "1-$(($(nproc --all) - 1))" >proc/irq/41/effective_affinity_list
    doctor --sysfs "$PWD/sys"
    [[ $output == *lanes* && $output != *'all interrupts'* ]]
}
