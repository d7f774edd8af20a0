#!/usr/bin/env bats
# The steps of doc/admin-guide.md: Weft is installed, enabled, upgraded and removed,
# with jobs running throughout. tests/site/run starts it; each test continues from the one before.

load ../lib/common
load site

setup_file() {
    [[ -n ${SITE_FROM-} ]] || skip "run this through tests/site/run"
    PATH=/usr/local/bin:$PATH
    site_create
}

# Bats waits for every process that holds its pipes, so stop the daemons.
teardown_file() {
    [[ -n ${SITE_FROM-} ]] || return 0
    site_stop
    kill "$(</run/munge/munged.pid)"
}

setup() {
    PATH=/usr/local/bin:$PATH
    examples=$SITE_PREFIX/libexec/weft/examples
}

teardown() {
    tail -n 5 /var/log/slurm/*.log "$home"/*.out
}

# install_weft REVISION
install_weft() {
    if [[ $SITE_FROM == packages ]]; then
        dpkg --install /srv/packages/*+"$1"_*.deb
    else
        make -s -C /srv/tarball install
    fi
}

remove_weft() {
    if [[ $SITE_FROM == packages ]]; then
        dpkg --purge weft-controller weft-node weft
    else
        make -s -C /srv/tarball uninstall
    fi
}

@test "Weft is installed and enabled under a running job" {
    job_hold plain
    install_weft 1
    run -1 weft doctor
    contains "$output" "plugstack.conf: optional $SITE_PREFIX/lib"

    if [[ $SITE_FROM == tarball ]]; then
        echo "PluginDir=$SITE_PREFIX/lib/slurm:$(echo /usr/lib/*/slurm-wlm)" >>"$conf"
    fi
    echo "optional weft.so shutter=yes" >/etc/slurm/plugstack.conf
    sed -i 's|^SelectType=.*|SelectType=select/cons_tres_weft|' "$conf"
    printf '%s\n' JobSubmitPlugins=weft CliFilterPlugins=weft >>"$conf"
    site_restart
    weft doctor
    job_release plain
}

@test "an ordinary user's two MPI jobs share the node on different cores, and one reports its slack" {
    job_hold first --stripe
    as_user srun -n1 --stripe "$examples/primes" 200 >"$home/primes.out"
    local first second
    first=$(as_user srun --jobid="$(<"$home/first.id")" --overlap -n1 "$examples/heat" |
        sed -n 's/.* ran on CPU //p')
    second=$(sed -n 's/.* ran on CPU //p' "$home/primes.out")
    [[ -n $first && -n $second && $first != "$second" ]]
    job_release first

    as_user WEFT_REPORT=primes.json srun -n2 --slack "$examples/primes" 500
    json_holds "$(<"$home/primes.json")" '.complete and (.ranks | length == 2)'
    weft report "$home/primes.json"
    eventually 30 sh -c 'weft profiles | grep -w tester'
}

@test "an upgrade keeps striped jobs, their lanes and the profiles" {
    job_hold left --stripe
    job_hold right --stripe
    local cores profiles
    cores=$(scontrol --details show job "$(<"$home/right.id")" | grep CPU_IDs)
    profiles=$(weft profiles | grep -w primes)
    install_weft 2
    site_restart
    weft doctor
    equal "$(scontrol --details show job "$(<"$home/right.id")" | grep CPU_IDs)" "$cores"
    equal "$(weft profiles | grep -w primes)" "$profiles"
    job_release left
    job_release right
}

@test "the packages cannot be removed while Slurm's configuration names them" {
    [[ $SITE_FROM == packages ]] || skip "make uninstall has no such check"
    run ! remove_weft
    contains "$output" "still names Weft"
    weft doctor
}

@test "Weft is disabled and removed under a running striped job, and leaves no file" {
    job_hold last --stripe
    sed -i -e 's|cons_tres_weft|cons_tres|' -e '/Plugins=weft/d' "$conf"
    rm /etc/slurm/plugstack.conf
    site_restart
    job_release last
    # The saved state names the select plugin of every job that Slurm has not yet purged.
    eventually 120 are_jobs_purged
    site_restart
    remove_weft
    site_restart
    as_user srun -n2 true
    equal "$(find /usr -iname '*weft*' ! -type d)" ""
}
