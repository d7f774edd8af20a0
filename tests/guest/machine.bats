#!/usr/bin/env bats
# The guest is the machine that the other files here assume.

load ../lib/common
load ../lib/guest

@test "the guest has two sockets, and a third NUMA node without CPUs" {
    needs_guest
    equal "$(cat /sys/devices/system/node/node{0,1,2}/cpulist)" $'0-7\n8-15'
    equal "$(</sys/devices/system/node/has_memory)" 0-2
}
