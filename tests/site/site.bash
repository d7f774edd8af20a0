# shellcheck shell=bash
# A one-node cluster as Debian lays it out: /etc/slurm, the users slurm and munge, and an ordinary
# user who runs the jobs. It changes the system, so it runs only in a root of contrib/root.

conf=/etc/slurm/slurm.conf
home=/home/tester

as_user() {
    setpriv --reuid=tester --regid=tester --init-groups env --chdir="$home" HOME="$home" "$@"
}

site_create() {
    hostname n1
    echo '127.0.0.1 localhost n1' >/etc/hosts
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo
    useradd --create-home tester
    install -d -o munge -m 755 /run/munge
    setpriv --reuid=munge --regid=munge --clear-groups munged 3>&-

    local hardware
    hardware=$(slurmd -C | grep -o 'CPUs=.*RealMemory=[0-9]*')
    cat >"$conf" <<END
ClusterName=site
SlurmctldHost=n1
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
MailProg=/bin/true
MinJobAge=5
ProctrackType=proctrack/pgid
TaskPlugin=task/affinity
MpiDefault=$(compgen -G '/usr/lib/*/slurm-wlm/mpi_pmix.so' >/dev/null && echo pmix || echo none)
SelectType=select/cons_tres
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n1 $hardware
PartitionName=main Nodes=ALL Default=YES
END
    [[ $(slurmd -V) == *' 22.'* ]] || echo CgroupPlugin=disabled >/etc/slurm/cgroup.conf
    site_start
}

is_node_up() {
    [[ $(sinfo --noheader --format=%T) =~ ^(idle|mixed|allocated)$ ]]
}

site_start() {
    slurmctld 3>&-
    slurmd 3>&-
    eventually 60 is_node_up
}

is_gone() {
    ! kill -0 "$1" 2>/dev/null
}

site_stop() {
    local daemon pid
    for daemon in slurmd slurmctld; do
        pid=$(<"/run/$daemon.pid")
        kill "$pid"
        eventually 60 is_gone "$pid"
    done
}

site_restart() {
    site_stop
    site_start
}

are_jobs_purged() {
    [[ -z $(squeue --noheader --states=all) ]]
}

job_is() {
    [[ $(squeue --noheader --states=all --jobs="$1" --format=%T) == "$2" ]]
}

# job_hold NAME OPTION...: starts a job that runs a step, waits for job_release, and runs another.
job_hold() {
    as_user sbatch --parsable -n1 --job-name="$1" --output="$1.out" "${@:2}" --wrap "set -e
        srun sh -c 'touch $1.started; until [ -e $1.go ]; do sleep 0.1; done'
        srun echo second step" >"$home/$1.id"
    eventually 60 test -e "$home/$1.started"
}

# job_release NAME: checks that the job is still running, releases it, and checks that it completes.
job_release() {
    job_is "$(<"$home/$1.id")" RUNNING
    touch "$home/$1.go"
    eventually 60 job_is "$(<"$home/$1.id")" COMPLETED
    equal "$(<"$home/$1.out")" "second step"
}
