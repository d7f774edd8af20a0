#!/usr/bin/env bats
# Two unmodified applications as striped jobs on this machine's real cores.

load ../lib/selector
load ../lib/sysfs

setup_file() { sandbox_start --nodes 2; }
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

# stripe NAME COMMAND: two ranks, which record their cores and wait for the other job's ranks.
stripe() {
    cat >"$1.rank" <<END
grep Cpus_allowed_list /proc/self/status | cut -f2 >$1.cpus.\$SLURM_PROCID
until [ "\$(ls ./*.cpus.* | wc -l)" = 4 ]; do sleep 0.1; done
exec $2
END
    sbatch --parsable --stripe -N1 -n2 -t20 -J "$1" -o "$1.out" --wrap="srun --mpi=pmix sh $1.rank"
}

# The energy and the pressure after the last step.
melt_result() {
    awk '$1 == 250 { printf "%.4f %.4f", $5, $6 }' "$1"
}

@test "LAMMPS and HPCC run at once on different cores, with their usual results" {
    needs lmp hpcc
    needs_two_cores
    cd "$BATS_TEST_TMPDIR"
    melt=/usr/share/lammps/examples/melt/in.melt
    sed 's/^2 *Ps/1 Ps/; s/^1000 *Ns/200 Ns/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    # Both nodes are this machine, so a job's two ranks take turns on one core.
    export OMPI_MCA_mpi_yield_when_idle=1

    lammps=$(stripe lammps "lmp -in $melt -log none")
    hpcc=$(stripe hpcc hpcc)
    sandboxctl wait
    equal "$(job_field "$lammps" State) $(job_field "$hpcc" State)" "COMPLETED COMPLETED"
    equal "$(job_field "$lammps" NodeList) $(state_field "$lammps" partner)" "n[1-2] $hpcc"
    equal "$(comm -12 <(sort lammps.cpus.*) <(sort hpcc.cpus.*))" ""

    grep -qx Success=1 hpccoutf.txt
    contains "$(<lammps.out)" "on 2 procs"
    srun --mpi=pmix -N2 -n2 lmp -in "$melt" -log none >usual.out
    [[ -n $(melt_result usual.out) ]]
    equal "$(melt_result lammps.out)" "$(melt_result usual.out)"
}
