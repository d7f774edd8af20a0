#!/usr/bin/env bats
# What a site that keeps stock cons_tres still gets.
# bats file_tags=parallel

load ../lib/selector

setup_file() { sandbox_start --nodes 2 --sockets 2 --cores 4 --conf SelectType=select/cons_tres; }
teardown_file() { sandbox_stop; }
teardown() { sandbox_clear; }

@test "striped jobs get half of each socket of twice the nodes, and spread jobs all of them" {
    first=$(start ocean --stripe -n8)
    second=$(start air --stripe -N1 --ntasks-per-node=8)
    equal "$(cores_of "$first") $(cores_of "$second")" "n[1-2]:0-1,4-5 n[1-2]:2-3,6-7"
    scancel "$first" "$second"
    equal "$(cores_of "$(start ice --spread -n8)")" "n[1-2]:0-7"
}
