#!/usr/bin/env bats
# The interposer where this machine's own libraries cannot run it: Open MPI 6, and aarch64.
# shellcheck disable=SC2034 # tests/lib/mpi.bash reads $mpi and $libweft

load ../lib/mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "this build runs under Debian 14's Open MPI 6" {
    needs mmdebstrap
    # shellcheck disable=SC2016 # the root's shell expands it
    run -0 "$top_dir/contrib/root" --with "$stage_dir" 14 -- sh -ec '
        apt-get -qq update
        apt-get -qq install -y --no-install-recommends bats jq gcc libc6-dev iproute2 openmpi-bin libopenmpi-dev
        mpiexec.openmpi --version
        BUILD_DIR=/srv bats tests/long/port'
    contains "$output" "(Open MPI) 6."
}

@test "a cross build for aarch64 runs under qemu-user" {
    needs aarch64-linux-gnu-gcc qemu-aarch64 mpiexec.mpich
    root=$cache_dir/mpi/aarch64 libraries=$cache_dir/mpi/aarch64/usr/lib/aarch64-linux-gnu
    env -u CC PKG_CONFIG_SYSROOT_DIR="$root" PKG_CONFIG_LIBDIR="$libraries/pkgconfig" \
        "$(sed -n 's/^abs_top_srcdir = //p' "$build_dir/Makefile")/configure" --quiet \
        --host=aarch64-linux-gnu --enable-werror >configure.log
    make -s -j"$(nproc)" pmpi/libweft.la >make.log

    # An MPI's prefix, whose programs are scripts that start the emulator.
    mkdir bin
    cat >bin/mpicc <<END
#!/bin/bash
set -e
for ((i = 1; i <= \$#; i++)); do [[ \${!i} != -o ]] || output=\${*:i+1:1}; done
aarch64-linux-gnu-gcc -I$root/usr/include/aarch64-linux-gnu/mpich "\$@" -o "\$output.aarch64" \
    $libraries/libmpich.so.12 -Wl,--allow-shlib-undefined
printf '%s\n' '#!/bin/sh' 'exec qemu-aarch64 -L $root -E LD_PRELOAD="\$GUEST_PRELOAD" "\$0.aarch64" "\$@"' >"\$output"
chmod +x "\$output"
END
    printf '%s\n' '#!/bin/sh' 'exec mpiexec.mpich "$@"' >bin/mpiexec
    chmod +x bin/*
    run -0 env mpi="$PWD" GUEST_PRELOAD="$PWD/pmpi/.libs/libweft.so" UCX_TLS=self,tcp \
        bats "$top_dir/tests/long/port"
}
