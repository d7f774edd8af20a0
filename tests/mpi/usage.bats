#!/usr/bin/env bats
# What the report says of CPUs, memory, files and messages, and the names that it is written under.

load ../lib/mpi

setup() {
    use_mpi openmpi
    cd "$BATS_TEST_TMPDIR" || return
    wasteful=$(mpi_program wasteful.c)
}

explained() {
    json_holds "$(weft report report.json --json)" "$1"
}

@test "CPUs that are allocated and not used lower the CPU efficiency, and waiting does too" {
    measure 1 SLURM_CPUS_ON_NODE=8 "$wasteful" status 0
    explained '.parallel_efficiency > 0.9 and .cpu_efficiency < 0.13 and any(.advice[]; .kind == "idle-cpus")'
    measure 2 SLURM_CPUS_ON_NODE=2 "$(mpi_program skewed.c)" barrier 10 20000
    explained '.cpu_efficiency < 0.6 and .cpu_busy > 1.3 * .cpu_efficiency and
        all(.advice[]; .kind != "idle-cpus")'
}

@test "the advised --mem holds every rank's peak, and one outsize rank is told to spread" {
    skip_if_sanitized "the sanitizer's own memory hides the program's"
    measure 2 SLURM_CPUS_ON_NODE=2 SLURM_MEM_PER_NODE=8000 "$wasteful" memory 100
    explained '(.ranks | all(.peak_bytes > 100 * 1048576 and .peak_bytes < 200 * 1048576)) and
        .memory.requested_bytes == 4000 * 1048576 and .memory.advised_mem_mb < 1000 and
        .memory.advised_mem_mb * 1048576 > ([.ranks[].peak_bytes] | add)'
    measure 2 SLURM_CPUS_ON_NODE=2 SLURM_MEM_PER_NODE=8000 "$wasteful" outsize 300
    explained '.memory.advised_mem_mb == null and
        any(.advice[]; .kind == "spread" and (.text | startswith("Rank 0 needs")))'
}

@test "files, sleeping and preemption are told apart" {
    [[ $(stat -f -c %T .) != @(tmpfs|ramfs) && -r /proc/self/io ]] || skip "the kernel counts no I/O here"
    measure 1 "$wasteful" files 8
    explained '.file_bytes >= 80 * 1048576'
    measure 1 "$wasteful" sleep 40
    explained '.blocked_s > 0.3 and .file_bytes < 1048576 and
        any(.advice[]; .kind == "check-off-cpu") and all(.advice[]; .kind != "file-io")'
    cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
    taskset -c "$cpu" timeout 60 sh -c 'while :; do :; done' 3>&- &
    measure 1 taskset -c "$cpu" "$wasteful" status 0
    kill $!
    explained '.preempted_s > 0.03 and .preempted_s > .blocked_s'
}

@test "message sizes are given by call and by class" {
    measure 2 "$wasteful" messages 3000000
    explained '(.calls[] | select(.call == "MPI_Bcast") | .bytes / .count) == 3000000 and
        .message_sizes == [{under_bytes: 16777216, calls: 20}]'
}

@test "a site in a library shows where the program called it" {
    library=$(mpi_program wasteful.c -DLIBRARY -shared -fPIC)
    measure 2 "$(mpi_program wasteful.c -Wl,--no-as-needed "$library")" library 30
    explained '.sites[0] | .function == "library_norm" and .callers[0].function == "solve_pressure" and
        .callers[0].share == 1'
    contains "$(weft report report.json)" '100% via'
}

@test "lending is offered only to a program that ran OpenMP" {
    launch 2 env LD_PRELOAD="$libweft:libgomp.so.1" WEFT_REPORT=report.json "$(mpi_program skewed.c)" barrier 10 20000
    explained 'all(.advice[]; .kind != "lend") and .lending.could_save_s == 0'
    run -0 weft report report.json --details
    [[ $output != *lend* ]]
    measure 2 "$(mpi_program hybrid.c -fopenmp -lm)" even 1 2 100
    report_holds 'all(.ranks[]; .process.openmp)'
}

@test "the report names the command and how it ended, and a failed run is no gain" {
    measure 2 "$wasteful" sleep 20
    explained '.exit_status == 0 and .command[1:] == ["sleep", "20"] and .ended == "finalize"'
    mv report.json slow.json
    run ! measure 1 "$wasteful" status 3
    contains "$(weft report report.json)" 'rank 0 exited with status 3'
    json_holds "$(weft compare slow.json report.json --json)" '.runs[1] | .speedup == null and .verdict == "failed"'
}

@test "WEFT_REPORT takes Slurm's patterns, and a job's name stays in one file name" {
    job=(SLURM_JOB_ID=12 SLURM_STEP_ID=3 SLURM_JOB_NAME=../a "XDG_STATE_HOME=$PWD/state")
    measure 1 "${job[@]}" WEFT_REPORT='%x-%4j.%s-%J-%%-%q.json' "$wasteful" status 0
    ls '.._a-0012.3-12.3-%-%q.json'
    measure 1 WEFT_REPORT='%j.json' "$wasteful" status 0
    ls %j.json
}

@test "a second run of a job keeps the first one's report, and another job's run replaces it" {
    export XDG_STATE_HOME=$PWD/state
    measure 2 SLURM_JOB_ID=12 "$wasteful" sleep 20
    run -0 measure 1 SLURM_JOB_ID=12 "$wasteful" status 0
    contains "$output" 'report.json held the report of another run of this job'
    report_holds '.size == 1'
    report_holds '.size == 2 and .complete' report-*.json
    run -0 --separate-stderr env -C / weft report 12 --json
    json_holds "$output" '.size == 2'
    # shellcheck disable=SC2154 # Bats sets it
    contains "$stderr" 'job 12 has 2 reports'
    run -0 measure 1 SLURM_JOB_ID=13 "$wasteful" status 0
    equal "$output" ''
}

@test "the findings are printed only when asked for, and a missing home does no harm" {
    run -0 measure 2 HOME=/proc/none XDG_STATE_HOME= SLURM_JOB_ID=5 WEFT_PRINT=findings "$(mpi_program skewed.c)" barrier 10 20000
    equal "$(grep -c '^weft: ' <<<"$output")" 3
    contains "$output" 'parallel efficiency'
    contains "$output" "the file $PWD/report.json"
    run -0 measure 1 WEFT_PRINT=nothing WEFT_CONFIDENCE=wrong "$wasteful" status 0
    equal "$output" ''
    report_holds 'any(.notes[]; contains("WEFT_CONFIDENCE"))'
}
