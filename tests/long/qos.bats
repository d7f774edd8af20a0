#!/usr/bin/env bats
# Limits on CPUs and memory, and suspension by QOS. n1 and n2 have lanes of 4 cores; n3 and n4 have
# lanes of 2, and are chosen last.

load ../lib/selector

setup_file() {
    local node account words conf=()
    for node in 3 4; do
        conf+=(--conf "NodeName=n$node NodeAddr=127.0.0.1 Port=700$node Sockets=2 CoresPerSocket=2 RealMemory=8000 Weight=9")
    done
    sandbox_start --nodes 4 --sockets 2 --cores 4 "${conf[@]}" --accounting \
        --conf AccountingStorageEnforce=limits,qos --conf PreemptType=preempt/qos \
        --conf PreemptMode=SUSPEND,GANG --conf 'PartitionName=main Nodes=ALL Default=YES OverSubscribe=FORCE:1'
    sacctmgr -i add qos job maxtresperjob=cpu=3
    sacctmgr -i add qos node maxtrespernode=cpu=3
    sacctmgr -i add qos group grptres=cpu=3
    sacctmgr -i add qos minutes maxtresmins=cpu=30
    sacctmgr -i add qos memory maxtresperjob=mem=600
    sacctmgr -i add qos urgent preempt=normal priority=9
    for account in sea 'land grptres=cpu=3'; do
        read -ra words <<<"$account"
        sacctmgr -i add account "${words[@]}"
        sacctmgr -i add user "$(id -un)" account="${words[0]}" defaultqos=normal \
            qos=normal,job,node,group,minutes,memory,urgent
    done
    eventually 60 submit ice --hold -A land --qos=urgent
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

@test "a job gets a lane that its limit on CPUs allows, or is refused if there is none" {
    for limit in '-A sea --qos='{job,node,group,minutes} '-A land'; do
        read -ra options <<<"--stripe -n1 -t10 $limit"
        job=$(start sea "${options[@]}")
        equal "$limit: $(job_field "$job" NumCPUs)" "$limit: 2"
        run ! submit air "${options[@]}" -x 'n[3-4]'
        sandbox_clear
    done
}

@test "a lane's extra memory stays within the job's limit" {
    job=$(start sea --stripe -n1 -A sea --qos=memory --mem-per-cpu=500)
    contains "$(job_field "$job" tres-alloc)" mem=600M
}

@test "a job of a higher QOS suspends the job on its lane, and gets all of the lane" {
    first=$(start sea --stripe=0 -n8 -A sea -x 'n[3-4]')
    second=$(start ice --stripe=1 -n8 -A sea -x 'n[3-4]')
    job=$(start air --stripe=0 -N1 -A sea -x 'n[3-4]' --qos=urgent)
    equal "$(states_of "$first" "$second") $(cores_of "$job")" "SUSPENDED RUNNING n[1-2]:0,2,4,6"
    run ! grep 'job overflow' "$SANDBOX_DIR/log/slurmctld.log"
}
