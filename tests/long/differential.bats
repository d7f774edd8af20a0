#!/usr/bin/env bats
# The differential test at length. SEED chooses other clusters and jobs.

load ../lib/differential

@test "3,000 generated jobs mean the same with Weft as without" {
    run_differential --seed "${SEED:-1000}" --clusters 60 --cases 50 --parallel 12
}

@test "1,000 generated jobs mean the same with the Lua scripts as without" {
    run_differential --lua --seed "${SEED:-1000}" --clusters 20 --cases 50 --parallel 12
}
