#!/usr/bin/env bats

load ../lib/common

@test "a mixed queue comes through one fault of every kind" {
    "$top_dir/tests/soak/run" 60 1
}

@test "the soak would notice a CPU that two jobs hold" {
    # shellcheck source=../soak/verdict.sh
    . "$top_dir/tests/soak/verdict.sh"
    cd "$BATS_TEST_TMPDIR"
    run -0 cpus_given_twice <<'END'
JobId=1 JobState=RUNNING NumNodes=2 Nodes=n[1-2] CPU_IDs=0,2-3 Mem=1
JobId=2 JobState=COMPLETED NumNodes=1 Nodes=n1 CPU_IDs=0 Mem=1
JobId=3 JobState=RUNNING NumNodes=2 Nodes=n1 CPU_IDs=1 Mem=1 Nodes=n2 CPU_IDs=3-4 Mem=1
END
    equal "$output" "n2 CPU 3: JobId=1 and JobId=3"
}
