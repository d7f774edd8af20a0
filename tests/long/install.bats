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
        cp "$build_dir"/packages/{weft{,-node,-controller}_*.deb,*.tar.gz} "$packages"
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
    for package in RPMS/*/weft{,-node,-controller}-[0-9]*.rpm; do
        rpm2cpio "$package" | cpio --extract --make-directories --quiet
    done
    equal "$(usr/bin/weft --version)" "$(weft --version)"
    equal "$(cd usr/lib*/slurm && echo *)" "$(cd "$stage_dir/lib/slurm" && echo *)"
}
