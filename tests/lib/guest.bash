# shellcheck shell=bash
# For the tests that contrib/vm runs. Load it after common.bash.

guest_drivers=/run/weft-guest

needs_guest() {
    [[ -d $guest_drivers ]] || skip "run this through contrib/vm"
}

# load_driver cpufreq|rapl [PARAMETER=VALUE...]: replaces the stand-in if it is loaded already.
load_driver() {
    needs_guest
    unload_driver "$1"
    insmod "$guest_drivers/standin_$1.ko" "${@:2}"
}

unload_driver() {
    [[ ! -d /sys/module/standin_$1 ]] || rmmod "standin_$1"
}

# cpufreq CPU FILE: prints one of the CPU's cpufreq files.
cpufreq() {
    echo "$(<"/sys/devices/system/cpu/cpu$1/cpufreq/$2")"
}

# plugin_settings [KEY=VALUE...]: puts these, in place of any earlier ones, on Weft's line in the
# guest's plugstack.conf. Steps that start later see them. Call it without arguments in teardown.
plugin_settings() {
    local file=$SANDBOX_DIR/plugstack.conf
    [[ -e $file.original ]] || cp "$file" "$file.original"
    echo "$(<"$file.original") $*" >"$file"
}
