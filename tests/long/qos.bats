#!/usr/bin/env bats
# Limits on CPUs and memory, and suspension by QOS. n1 and n2 have lanes of 4 cores; n3 and n4 have
# lanes of 2, and are chosen last.

load ../lib/selector

setup_file() {
    local node conf=()
    for node in 3 4; do
        conf+=(--conf "NodeName=n$node NodeAddr=127.0.0.1 Port=700$node Sockets=2 CoresPerSocket=2 RealMemory=8000 Weight=9")
    done
    sandbox_start --nodes 4 --sockets 2 --cores 4 "${conf[@]}" --accounting \
        --conf AccountingStorageEnforce=limits,qos --conf PreemptType=preempt/qos \
        --conf PreemptMode=SUSPEND,GANG --conf 'PartitionName=main Nodes=ALL Default=YES OverSubscribe=FORCE:1'
    sacctmgr -i add qos job,node,group,minutes,memory
    sacctmgr -i add qos urgent preempt=normal priority=9
    sacctmgr -i add account sea
    sacctmgr -i add user "$(id -un)" account=sea defaultqos=normal \
        qos=normal,job,node,group,minutes,memory,urgent
    eventually 60 submit ice --hold -A sea --qos=urgent
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

# knows_limit QOS: the controller has a limit on some resource for it.
knows_limit() {
    scontrol --oneliner show assoc_mgr flags=qos qos="$1" |
        grep -qE '(GrpTRES|MaxTRESPJ|MaxTRESPN|MaxTRESMinsPJ)=(cpu=30?|mem=600)\b'
}

@test "a waiting job gets a lane that a new limit on CPUs allows, or is held if there is none" {
    while read -r name limit; do
        options=(--stripe -n1 -t10 -A sea --qos="$name")
        job=$(submit sea "${options[@]}" --hold)
        wide=$(submit air "${options[@]}" --hold -x 'n[3-4]')
        sacctmgr -i modify qos "$name" set "$limit" </dev/null
        eventually 60 knows_limit "$name"
        scontrol release "$wide"
        eventually 60 has_reason "$wide" BadConstraints
        scontrol release "$job"
        eventually 60 job_is "$job" RUNNING
        equal "$limit: $(job_field "$job" NumCPUs)" "$limit: 2"
        sandbox_clear
    done <<END
job maxtresperjob=cpu=3
node maxtrespernode=cpu=3
group grptres=cpu=3
minutes maxtresmins=cpu=30
END
}

@test "a lane's extra memory stays within a new limit" {
    options=(--stripe -n1 -A sea --qos=memory --mem-per-cpu=500)
    job=$(submit sea "${options[@]}" --hold)
    sacctmgr -i modify qos memory set maxtresperjob=mem=600
    eventually 60 knows_limit memory
    scontrol release "$job"
    eventually 60 job_is "$job" RUNNING
    contains "$(job_field "$job" tres-alloc)" mem=600M
}

@test "a job of a higher QOS suspends the job on its lane, and gets all of the lane" {
    first=$(start sea --stripe=0 -n8 -A sea -x 'n[3-4]')
    second=$(start ice --stripe=1 -n8 -A sea -x 'n[3-4]')
    job=$(start air --stripe=0 -N1 -A sea -x 'n[3-4]' --qos=urgent)
    equal "$(states_of "$first" "$second") $(cores_of "$job")" "SUSPENDED RUNNING n[1-2]:0,2,4,6"
    run ! grep 'job overflow' "$SANDBOX_DIR/log/slurmctld.log"
}
