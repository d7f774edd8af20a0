# shellcheck shell=bash
# The recipe for an analysis beside a simulation. Load it after slurm.bash.

# insitu_runs PROGRAM: both steps see the same frames, and the report counts the analysis's time.
insitu_runs() {
    cat >job <<END
#!/bin/sh -e
srun -n2 --cpu-bind=cores --mpi=pmix --slack=sleep $1 simulate frames 100 >simulation.out &
srun -n1 --scavenge $1 analyse frames 100 >analysis.out
wait \$!
END
    WEFT_SLOWDOWN_BUDGET=50 WEFT_REPORT=report.json sbatch --wait -N1 --exclusive -t5 -o job.out job ||
        { cat job.out && return 1; }
    contains "$(<simulation.out)" 'sum '
    equal "$(head -n1 analysis.out)" "$(<simulation.out)"
    json_holds "$(<report.json)" '[.ranks[].sleep.scavenged_s] | add > 0'
    contains "$(weft report report.json)" 'Steps with --scavenge'
}
