#!/usr/bin/env bats
# Every way to get Weft, each in a minimal Debian root.

load ../lib/common

setup_file() {
    needs mmdebstrap dh
    export packages=$BATS_FILE_TMPDIR/packages
    mkdir "$packages"
    local revision
    for revision in 1 2; do
        DEB_BUILD_OPTIONS=nocheck "$top_dir/contrib/package" "$revision"
        cp "$build_dir"/packages/{*.deb,*.tar.gz} "$packages"
        rm -f "$packages"/*dbgsym*
    done
    # shellcheck source=/dev/null
    release=$(. /etc/os-release && echo "$VERSION_ID")
    export release
}

in_clean_root() {
    "$top_dir/contrib/root" --clean --with "$1" "$release" -- "${@:2}"
}

@test "the Debian packages are installed, used, upgraded and removed while jobs run" {
    in_clean_root "$packages" tests/site/run packages
}

@test "the release tarball is installed, used, upgraded and removed while jobs run" {
    in_clean_root "$packages" tests/site/run tarball
}

@test "the same holds on Debian 13 and 14, with packages that are built there" {
    local other
    for other in 13 14; do
        "$top_dir/contrib/root" "$other" -- tests/site/package
        "$top_dir/contrib/root" --clean --with "$(echo "$cache_dir"/root-*/srv/packages-"$other"/packages)" \
            "$other" -- tests/site/run packages
    done
}

@test "the controller's packages bring neither MPI nor BLAS" {
    local name
    for name in weft{,-spank,-lua,-node,-controller}; do
        run -0 dpkg-deb --show --showformat='${Depends}, ${Recommends}' "$packages/$name"_*+1_*.deb
        [[ $output == *libc6* && $output != *mpi* && $output != *libblas* && $output != *openblas* ]]
    done
}

@test "a clone runs the demo, for an ordinary user who has sudo" {
    git clone --quiet --bare "$top_dir" "$BATS_TEST_TMPDIR/weft.git"
    run -0 in_clean_root "$BATS_TEST_TMPDIR/weft.git" sh -ec '
        apt-get update -qq && apt-get install -qqy --no-install-recommends git sudo >/dev/null 2>&1
        useradd --create-home tester && chown -R tester /srv/weft.git
        echo "tester ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/tester
        su - tester -c "git clone --quiet file:///srv/weft.git && weft/contrib/demo"'
    contains "$output" "#0"
    contains "$output" "Parallel efficiency"
}

@test "the RPM spec packs every installed file, and its programs run" {
    needs rpmbuild rpm2cpio cpio
    cd "$BATS_TEST_TMPDIR"
    # On Debian, rpm's database has none of the packages that the spec requires.
    rpmbuild -tb --nodeps --nocheck --define "_topdir $PWD" --define "mpicc mpicc" \
        --define "slurm_source $("$top_dir/contrib/slurm-source")" "$packages"/weft-*.tar.gz
    local package
    for package in RPMS/*/weft{,-spank,-lua,-node,-controller}-[0-9]*.rpm; do
        rpm2cpio "$package" | cpio --extract --make-directories --quiet
    done
    equal "$(usr/bin/weft --version)" "$(weft --version)"
    equal "$(cd usr/lib*/slurm && echo *)" "$(cd "$stage_dir/lib/slurm" && echo *)"
}
