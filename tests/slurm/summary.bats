#!/usr/bin/env bats
# The bytes in a summary, from a real MPI job to the stored profile.

load ../lib/selector

setup_file() {
    needs mpicc
    sandbox_start --nodes 2 --cores 2
    mpicc -D_GNU_SOURCE -o "$SANDBOX_DIR/tmp/skewed" "$top_dir/tests/programs/skewed.c"
}
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

# bytes_of NAME ARGUMENT...: runs skewed as a job, and prints the bytes in its summary.
bytes_of() {
    local job
    # shellcheck disable=SC2016 # the task's shell expands these
    job=$(WEFT_REPORT=off srun --mpi=pmix --slack -n2 -J "$1" sh -c \
        '"$@" >/dev/null && echo $SLURM_JOB_ID' sh "$SANDBOX_DIR/tmp/skewed" "${@:2}" | sort -u)
    job_field "$job" admin_comment | sed -n 's/.*weft_summary=[^ ]*,bytes:\([^, ]*\).*/\1/p'
}

has_runs() {
    [[ $(in_sandbox weft profiles explain "$1" --json 2>/dev/null |
        jq '.profiles[0].history | length') == "$2" ]]
}

@test "the same work has the same bytes whatever its timing, and is stored as such" {
    brief=$(bytes_of brief allreduce 300 0 64)
    slow=$(bytes_of ocean allreduce 300 1000 64)
    larger=$(bytes_of ocean allreduce 300 1000 128)
    equal "$slow" "$brief"
    equal $((larger - slow)) $((300 * 64))

    eventually 60 has_runs ocean 2
    # Where counters work, they are the better basis.
    json_holds "$(in_sandbox weft profiles explain ocean --json)" '.profiles[0].history |
        all(.timed_by == if .misses_per_ki then "instructions" else "MPI work" end)'
}

@test "small and large messages are counted" {
    small=$(bytes_of air ssend 100 0 8)
    large=$(bytes_of air ssend 100 0 4096)
    equal $((large - small)) $((100 * (4096 - 8)))
}

@test "an MPICH job on two nodes under PMI-2 has measured slack, and teaches the controller" {
    needs mpicc.mpich
    cd "$BATS_TEST_TMPDIR"
    mpicc.mpich -D_GNU_SOURCE -o skewed "$top_dir/tests/programs/skewed.c"
    UCX_TLS=self,sm,tcp WEFT_REPORT=report.json srun -N2 -n4 --mpi=pmi2 --slack=sleep -J ice \
        ./skewed allreduce 3 50000
    json_holds "$(<report.json)" '.complete and .agreement == "pmi" and
        [.ranks[].host] == ["n1", "n1", "n2", "n2"] and any(.ranks[]; .measured_slack_s > 0)'
    eventually 60 has_runs ice 1
}
