#!/usr/bin/env bats
# The soak at full length. tests/slurm/soak.bats is its short form.

load ../lib/common

@test "2,000 jobs on real cores survive every fault, and the controller's memory does not grow" {
    "$top_dir/tests/soak/run" 2000 1 >&3
}

@test "jobs on nodes with two sockets and two threads per core survive every fault" {
    "$top_dir/tests/soak/run" 600 2 --sockets 2 --cores 4 --threads 2 >&3
}

@test "the rules on pairs hold while jobs cancel and requeue each other, and faults strike" {
    "$top_dir/tests/soak/run" 600 3 --preempt=kill --sockets 2 --cores 2 --threads 2 >&3
}

@test "the rules on pairs hold under gang scheduling, while faults strike" {
    "$top_dir/tests/soak/run" 600 4 --preempt=gang --sockets 2 --cores 4 >&3
}
