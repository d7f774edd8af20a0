#!/usr/bin/env bats
# Generated jobs on generated clusters, under stock Slurm and under Weft.
# bats file_tags=parallel

load ../lib/differential

@test "104 generated jobs mean the same with Weft as without" {
    run_differential --seed 1 --clusters 8 --cases 13
}

@test "40 generated jobs mean the same with the Lua scripts as without" {
    run_differential --lua --seed 1 --clusters 4 --cases 10
}
