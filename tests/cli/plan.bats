#!/usr/bin/env bats

load ../lib/common

setup_file() {
    needs lstopo-no-graphics
    export node=$BATS_FILE_TMPDIR/node.xml
    lstopo-no-graphics --input 'package:2 numa:1 l3:1 core:4 pu:2' --of xml "$node" 2>/dev/null
}

cpus_of() {
    weft plan --topology "$node" --json "$@" | jq -c '[.tasks[].cpus]'
}

# plan_is_sound XML: the lanes are disjoint, and the tasks fill theirs, each within one NUMA node.
plan_is_sound() {
    run -0 weft plan --topology "$1"
    contains "$output" 'lane 0>'
    run -0 weft plan --topology "$1" --stripe=1 --json
    json_holds "$output" '([.tasks[].cpus[]] | sort) == .lanes[1] and
        (.lanes[0] - .lanes[1]) == .lanes[0] and all(.tasks[]; .numa | length == 1)'
}

@test "by default a lane has one task on each of its cores" {
    equal "$(cpus_of --stripe=0)" '[[0,1],[4,5],[8,9],[12,13]]'
    equal "$(cpus_of --stripe=1)" '[[2,3],[6,7],[10,11],[14,15]]'
}

@test "tasks, widths, threads, usable CPUs and isolation shape the plan" {
    equal "$(cpus_of --stripe=1 --tasks 2)" '[[2,3],[10,11]]'
    equal "$(cpus_of --stripe=0 --cpus-per-task 4)" '[[0,1,4,5],[8,9,12,13]]'
    equal "$(cpus_of --stripe=0 --cpus-per-task 2 --hint=nomultithread)" '[[0,4],[8,12]]'
    equal "$(cpus_of --stripe=0 --allowed 2-9)" '[[2,3],[6,7]]'
    equal "$(cpus_of --stripe=1 --isolate --tasks 1 --cpus-per-task 8)" '[[8,9,10,11,12,13,14,15]]'
}

@test "the picture shows both lanes" {
    run -0 weft plan --topology "$node" --stripe=1 --tasks 2
    contains "$output" 'Package 1, NUMA node 1
  CPU       8  10  12  14
  lane 0    #   .   #   .
  lane 1>   .   1   .   #'
}

@test "every recorded machine is planned and drawn" {
    needs_shared_data
    for file in "$shared_data"/topologies/*.xml; do
        plan_is_sound "$file"
    done
}

@test "on generated machines, the lanes cover every CPU and differ by at most one core" {
    local file=$BATS_TEST_TMPDIR/generated.xml shape cores threads
    RANDOM=2013
    for _ in {1..12}; do
        shape=($((1 + RANDOM % 3)) $((1 + RANDOM % 2)) $((1 + RANDOM % 3)) $((2 + RANDOM % 8)))
        cores=$((shape[0] * shape[1] * shape[2] * shape[3])) threads=$((1 << RANDOM % 3))
        lstopo-no-graphics --force --of xml "$file" --input \
            "package:${shape[0]} numa:${shape[1]} l3:${shape[2]} core:${shape[3]} pu:$threads"
        plan_is_sound "$file"
        json_holds "$output" "(.lanes | add | sort) == [range($cores * $threads)] and
            (.tasks | length) == $((cores / 2))"
    done
}

@test "a protected job gets the fast memory of a generated machine" {
    cd "$BATS_TEST_TMPDIR"
    lstopo-no-graphics --input 'package:2 [numa(memory=8GB)] [numa(memory=1GB)] core:4 pu:1' --of xml |
        sed -E 's/(type="NUMANode") (os_index="[13]")/\1 subtype="HBM" \2/' >hbm.xml
    run -0 weft plan --topology hbm.xml --stripe=0 --protect --tasks 2 --json
    json_holds "$output" '[.tasks[] | .numa, .memory] == [[0], "prefer:1", [2], "prefer:3"]'
}

@test "a protected job on Knights Landing gets the fast memory" {
    needs_shared_data
    run -0 weft plan --topology "$shared_data/topologies/knl-snc4-flat-hwloc1.xml" --stripe=0 \
        --protect --tasks 1 --json
    json_holds "$output" '.tasks[0] | .numa == [0] and .memory == "prefer:4"'
}

@test "a topology saved on Windows reads the same" {
    expected=$(cpus_of --stripe=1)
    sed 's/$/\r/' "$node" | iconv -t UTF-16 >"$BATS_TEST_TMPDIR/saved.xml"
    equal "$(node=$BATS_TEST_TMPDIR/saved.xml cpus_of --stripe=1)" "$expected"
}

@test "a damaged topology gives an error, not a crash" {
    cd "$BATS_TEST_TMPDIR"
    head -c 900 "$node" >cut.xml
    sed 's/ cpuset="[^"]*"//' "$node" >stripped.xml
    sed 's/ complete_cpuset="[^"]*"//' "$node" >partial.xml
    : >empty.xml
    for file in cut.xml stripped.xml partial.xml empty.xml missing.xml . /dev/zero; do
        run -1 weft plan --topology "$file"
        contains "$output" "weft: cannot read the topology in $file: "
    done
}

@test "a topology in a later XML format is not called damaged, and the way out is named" {
    sed -E 's/<topology version="[0-9.]+"/<topology version="9.0"/' "$node" >"$BATS_TEST_TMPDIR/new.xml"
    run -1 weft plan --topology "$BATS_TEST_TMPDIR/new.xml"
    contains "$output" 'it is in XML format 9.0'
    contains "$output" 'lstopo -i FILE --export-xml-flags v'
}

@test "an impossible plan is refused with the cause" {
    run -1 weft plan --topology "$node" --tasks 9
    contains "$output" '9 tasks of 1 CPU cannot fit a lane of 4 cores (8 CPUs); use more nodes'
    run -1 weft plan --topology "$node" --allowed 0-1 --stripe=1
    contains "$output" 'lane 1 is empty'
    run -1 weft plan --topology "$node" --allowed 3-1
    contains "$output" "--allowed: '3-1' is not a list"
    run -1 weft plan --topology "$node" --allowed 0-7 --isolate
    contains "$output" 'cannot be split'
    run -2 weft plan --stripe=2
    contains "$output" "--stripe: '2' is not between 0 and 1"
}

@test "weft exec binds to a lane of this machine and passes on the exit status" {
    needs hwloc-calc hwloc-bind
    (($(hwloc-calc --number-of core "$(hwloc-bind --get)") > 1)) || skip "lanes require two cores"
    lane=$(weft plan --stripe=1 --tasks 1 --json)
    run -7 weft exec --stripe=1 sh -c 'hwloc-calc --po -I pu "$(hwloc-bind --get)"; exit 7'
    equal "[$output]" "$(jq -c '.tasks[0].cpus' <<<"$lane")"
    run -127 weft exec --spread ./no-such-program
    run -1 weft exec true
    contains "$output" 'give --stripe or --spread'
}
