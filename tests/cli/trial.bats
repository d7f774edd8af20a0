#!/usr/bin/env bats
# What a trial refuses before it asks Slurm for anything.

load ../lib/common

# refused MESSAGE ARGUMENT...
refused() {
    run -2 weft trial "${@:2}"
    contains "$output" "$1"
}

@test "a request that cannot work is refused at once" {
    refused 'expected COMMAND'
    refused '3 is odd' --nodes 3 true
    refused 'give the command without mpirun' mpirun -n 4 true
    refused 'cannot name a job' --name idle true
    refused 'both commands are named lmp' --with 'lmp -in b' lmp -in a
    refused 'is not a plain command' --with 'a <input' true
    refused 'the command is empty' --with ' ' true
}

@test "without Slurm, the trial says that it needs it" {
    run -1 env -u SLURM_JOB_ID PATH=/nonexistent "$stage_dir/bin/weft" trial true
    contains "$output" 'a trial requires Slurm'
}
