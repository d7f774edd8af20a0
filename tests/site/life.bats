#!/usr/bin/env bats
# The steps of doc/admin-guide.md: Weft is installed, enabled at each level, upgraded and removed,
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

# install_weft REVISION PACKAGE...
install_weft() {
    local name files=()
    for name in "${@:2}"; do files+=(/srv/packages/"$name"_*+"$1"_*.deb); done
    if [[ $SITE_FROM == packages ]]; then
        dpkg --install "${files[@]}"
    else
        make -s -C /srv/tarball install
    fi
}

installed_packages() {
    dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' 'weft*' | sed -n 's/^installed //p'
}

remove_weft() {
    if [[ $SITE_FROM == packages ]]; then
        installed_packages | xargs dpkg --purge
    else
        make -s -C /srv/tarball uninstall
    fi
}

has_select_plugin() {
    compgen -G '/srv/packages/weft-controller_*' >/dev/null || [[ $SITE_FROM == tarball ]]
}

# cpus_of NAME: the CPUs that a new step of a held job is bound to.
cpus_of() {
    as_user srun --jobid="$(<"$home/$1.id")" --overlap -n1 "$examples/heat" | sed -n 's/.* ran on CPU //p'
}

two_jobs_share_the_node() {
    job_hold "$1" --stripe
    as_user srun -n1 --stripe "$examples/primes" 200 >"$home/primes.out" 2>&1
    local first second
    first=$(cpus_of "$1")
    second=$(sed -n 's/.* ran on CPU //p' "$home/primes.out")
    [[ -n $first && -n $second && $first != "$second" ]]
    contains "$(<"$home/primes.out")" "weft: striped: 1 task"
    job_release "$1"
}

@test "the SPANK plugin is installed and enabled under a running job" {
    job_hold plain
    install_weft 1 weft weft-spank weft-examples
    run -1 weft doctor
    contains "$output" "plugstack.conf: optional $SITE_PREFIX/lib"

    if [[ $SITE_FROM == tarball ]]; then
        echo "PluginDir=$SITE_PREFIX/lib/slurm:$(echo /usr/lib/*/slurm-wlm)" >>"$conf"
    fi
    echo "optional weft.so shutter=yes" >/etc/slurm/plugstack.conf
    site_restart
    weft doctor
    job_release plain
}

@test "with the SPANK plugin alone, two steps take the two lanes, and one reports its slack" {
    # shellcheck disable=SC2016 # the job's shell expands it
    run -0 as_user salloc --quiet -n2 --exclusive sh -c 'for lane in 0 1; do
        srun -n1 --stripe=$lane "$0" 200 & done; wait' "$examples/primes"
    equal "$(sed -n 's/.* ran on CPU //p' <<<"$output" | sort -u | wc -l)" 2

    as_user WEFT_REPORT=primes.json OMPI_MCA_oob_tcp_if_include=lo \
        sbatch --wait -n2 --slack --wrap="mpirun $examples/primes 500"
    json_holds "$(<"$home/primes.json")" '.complete and (.ranks | length == 2)'
    weft report "$home/primes.json"
}

@test "the Lua scripts are enabled under a running job, and two jobs share the node" {
    job_hold before-lua
    install_weft 1 weft-lua
    local script stub='function %s() return slurm.SUCCESS end\n'
    # shellcheck disable=SC2059 # the format is fixed
    {
        printf "$stub" slurm_job_{submit,modify} >/etc/slurm/job_submit.lua
        printf "$stub" slurm_cli_{setup_defaults,pre_submit,post_submit} >/etc/slurm/cli_filter.lua
    }
    for script in job_submit.lua cli_filter.lua; do
        sed -n "/pcall(dofile, .*$script/,+1 { s|/usr/|$SITE_PREFIX/|; p }" "$top_dir/doc/lua.md" >>"/etc/slurm/$script"
    done
    install -d /var/lib/weft
    weft site-table
    printf '%s\n' JobSubmitPlugins=lua CliFilterPlugins=lua >>"$conf"
    site_restart
    weft doctor
    job_release before-lua
    two_jobs_share_the_node on-lua
}

@test "the Lua scripts are disabled under a running striped job" {
    job_hold after-lua --stripe
    sed -i '/loaded/d' /etc/slurm/*.lua
    job_release after-lua
    run -0 as_user srun -n1 --stripe true
    [[ $output != *striped:* ]]
    sed -i '/Plugins=lua/d' "$conf"
    site_restart
}

@test "the select plugin is enabled under a running job, two jobs share the node, and it learns" {
    has_select_plugin || skip "the source of this Slurm cannot be had"
    job_hold before-select
    install_weft 1 weft-node weft-controller
    sed -i 's|^SelectType=.*|SelectType=select/cons_tres_weft|' "$conf"
    printf '%s\n' JobSubmitPlugins=weft CliFilterPlugins=weft >>"$conf"
    site_restart
    weft doctor
    job_release before-select
    two_jobs_share_the_node on-select
    as_user srun -n2 --slack "$examples/primes" 500
    eventually 30 sh -c 'weft profiles | grep -w tester'
}

@test "an upgrade keeps striped jobs, their lanes and the profiles" {
    job_hold left --stripe
    job_hold right --stripe
    local cores profiles
    cores=$(scontrol --details show job "$(<"$home/right.id")" | grep CPU_IDs)
    ! has_select_plugin || profiles=$(weft profiles | grep -w primes)
    # shellcheck disable=SC2046 # one name on each line
    install_weft 2 $(installed_packages)
    site_restart
    weft doctor
    equal "$(scontrol --details show job "$(<"$home/right.id")" | grep CPU_IDs)" "$cores"
    ! has_select_plugin || equal "$(weft profiles | grep -w primes)" "$profiles"
    job_release left
    job_release right
}

@test "the packages cannot be removed while Slurm's configuration names them" {
    [[ $SITE_FROM == packages ]] || skip "make uninstall has no such check"
    run ! dpkg --remove weft-spank weft-lua weft-node weft-controller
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
