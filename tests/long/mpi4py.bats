#!/usr/bin/env bats
# mpi4py's own tests, on its published binary, which probes for MPI's functions through weak symbols.

load ../lib/mpi

version=4.1.2
home=$cache_dir/mpi4py-$version

setup_file() {
    [[ ! -e $home/test ]] || return 0
    /usr/bin/python3 -m venv "$home"
    "$home/bin/pip" --quiet install --only-binary mpi4py "mpi4py==$version"
    "$home/bin/pip" --quiet download --no-deps --no-binary mpi4py --dest "$home" "mpi4py==$version"
    tar -xf "$home/mpi4py-$version.tar.gz" -C "$home" --strip-components=1 "mpi4py-$version/test"
}

# suite bare|measure: leaves each test's outcome on rank 0 in a file of that name.
suite() {
    # shellcheck disable=SC2016 # the inner shell expands these
    launch_limit_s=900 "$1" 2 OMPI_MCA_mpi_yield_when_idle=1 sh -c 'exec "$@" 2>"log.$PMIX_RANK"' sh \
        "$home/bin/python" "$home/test/main.py" --verbose -e 'spawn|dynproc' || true
    sed -E 's/ in [0-9.]+s$//' log.0 | grep -E ' \.\.\. |^(Ran|OK|FAILED)' >"$1"
}

bare() {
    launch "$1" env "${@:2}"
}

@test "mpi4py's test suite has the same outcomes with the preload as without" {
    cd "$BATS_TEST_TMPDIR"
    suite bare
    suite measure
    tail -n 2 measure >&3
    diff bare measure
    (($(grep -c ' ok$' measure) > 1000))
    report_holds '.complete and (.ranks[0].calls | length) > 100'
    report_holds 'all(.notes[]?, .ranks[].notes[]?; contains("out of step") | not)'
}
