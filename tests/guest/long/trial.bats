#!/usr/bin/env bats
# A trial on two sockets with hardware threads, under cgroup v2.

load ../../lib/common
load ../../lib/guest

setup() {
    needs_guest
    cd "$BATS_TEST_TMPDIR" || return
}

# cpus_in LOG...: the CPUs of each task in the first of the logs.
cpus_in() {
    cut -f2 "$1" | sort -n | paste -sd' '
}

@test "a trial gives each rank one core: of the first socket when compact, and else of a lane" {
    printf '#!/bin/sh\ngrep Cpus_allowed_list /proc/self/status\n' >show_cpus
    chmod +x show_cpus
    weft trial --runs 1 --with ./show_cpus --dir out ./show_cpus
    equal "$(cpus_in out/logs/*-job-compact.log)" '0 2 4 6'
    equal "$(cpus_in out/logs/*-job-halved.log)" '0,2 4,6'
    equal "$(cpus_in out/logs/*-job-lane-0.log)" '0 4 8 12'
    equal "$(cpus_in out/logs/*-partner-lane-1.log)" '2 6 10 14'
}
