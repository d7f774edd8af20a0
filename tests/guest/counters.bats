#!/usr/bin/env bats
# PAPI knows the guest's processor, whatever the host's is, and can count software events there.

load ../lib/mpi
load ../lib/guest

@test "Weft counts through PAPI beside a program that uses PAPI and shuts it down" {
    needs_guest
    cd "$BATS_TEST_TMPDIR"
    echo 2 >/proc/sys/kernel/perf_event_paranoid # Debian has 3, at which PAPI gives up
    OMPI_MCA_ess_singleton_isolated=1 LD_PRELOAD=$libweft WEFT_REPORT=report.json \
        WEFT_COUNTERS=perf::TASK-CLOCK run -0 "$build_dir/tests/programs/own_papi"
    report_holds '.ranks[0].counters | .compute["perf::TASK-CLOCK"] > 0 and (.compute | has("instructions") | not)'
}
