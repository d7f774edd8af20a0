#!/usr/bin/env bats
# The recipe for ADIOS2, from the package that its makers publish on PyPI.

load ../lib/slurm
load ../lib/sysfs
load ../lib/insitu

setup_file() { sandbox_start; }
teardown_file() { sandbox_stop; }

@test "an analysis reads a simulation's frames through ADIOS2 while its ranks sleep" {
    needs_two_cores
    cd "$BATS_TEST_TMPDIR"
    adios2=$cache_dir/adios2/adios2
    [[ -d $adios2 ]] || skip "ADIOS2 is not installed; run contrib/setup long"
    mpicc -O2 -DWITH_ADIOS2 -I"$adios2/include" "$top_dir/contrib/examples/insitu.c" -L"$adios2" -ladios2_c \
        -Wl,-rpath,"$adios2:$adios2.libs" -lm -o insitu
    insitu_runs ./insitu
}
