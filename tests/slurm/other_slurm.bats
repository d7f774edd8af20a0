#!/usr/bin/env bats
# Slurm is upgraded, and Weft is not. Copies of the plugins are made to say that they were built for
# the next micro version.
# bats file_tags=parallel

load ../lib/selector

setup_file() { sandbox_start --nodes 2 --sockets 2 --cores 2; }
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

# raise_version PLUGIN: adds one to the lowest byte of its plugin_version.
raise_version() {
    local address section_address section_offset at
    address=$(nm --dynamic "$1" | awk '$3 == "plugin_version" { print $1 }')
    read -r section_address section_offset < <(objdump -h "$1" | awk '$2 == ".data" { print $4, $6 }')
    at=$((0x$address - 0x$section_address + 0x$section_offset))
    printf %b "\\x$(printf %x $(($(od -An -tu1 -j "$at" -N1 "$1") + 1)))" |
        dd of="$1" bs=1 seek="$at" conv=notrunc status=none
}

@test "plugins that were built for another Slurm say so, and leave plain Slurm running" {
    striped=$(start ocean --stripe -n4)
    equal "$(cores_of "$striped")" "n[1-2]:0,2"

    mkdir "$SANDBOX_DIR/plugins"
    for plugin in {select_cons_tres,job_submit,cli_filter}_weft.so; do
        cp "$stage_dir/lib/slurm/$plugin" "$SANDBOX_DIR/plugins"
        raise_version "$SANDBOX_DIR/plugins/$plugin"
    done
    sed -i "s|^PluginDir=[^:]*|PluginDir=$SANDBOX_DIR/plugins|" "$SANDBOX_DIR/slurm.conf"
    for daemon in slurmctld n1 n2; do sandboxctl restart "$daemon"; done

    running=$(sinfo --version | cut -d ' ' -f 2)
    built=${running%.*}.$((${running##*.} + 1))
    cause="disabled: it was built for Slurm $built, and this is Slurm $running; rebuild Weft"
    contains "$(sandboxctl log slurmctld)" "weft: select/cons_tres_weft $cause"
    contains "$(sandboxctl log slurmctld)" "weft: job_submit/weft $cause"
    job_is "$striped" RUNNING
    equal "$(cores_of "$striped")" "n[1-2]:0,2"
    scancel "$striped"

    run -0 srun -n4 printenv SLURM_JOB_NUM_NODES
    equal "$(sort -u <<<"$output" | grep -v ^srun:)" 1
    run -0 --separate-stderr srun -n4 --stripe --slack sh -c 'echo "$SLURM_JOB_NUM_NODES$LD_PRELOAD"'
    equal "$(sort -u <<<"$output")" "1${LD_PRELOAD-}"
    contains "$stderr" "weft: options ignored: cli_filter/weft $cause"
    contains "$(cores_of "$(start air --stripe -n4)")" ":0-3"
}
