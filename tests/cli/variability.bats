#!/usr/bin/env bats
# In the sample, rank 0 is steady, 1 has one slow iteration, 2 is slow, and 3 has one fast iteration.

load ../lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    sample=$top_dir/tests/data/timings-1.csv
}

# invent RANKS ITERATIONS EXPRESSION: a table, with eight ranks on a node. The awk expression gives
# the seconds of rank r in iteration i.
invent() {
    awk -v ranks="$1" -v iterations="$2" "BEGIN {
        srand(1)
        print \"rank,iteration,seconds,host,cpu\"
        for (i = 0; i < iterations; i++)
            for (r = 0; r < ranks; r++)
                printf \"%d,%d,%.9f,n%d,%d\\n\", r, i, ($3), r / 8, r % 8
    }"
}

# rv_by_datamash FILE COLUMN
rv_by_datamash() {
    tail -n +2 "$1" | sort -t, -n -k"$2,$2" |
        datamash -t, --format %.12g -g "$2" mean 3 pstdev 3 pskew 3 pkurt 3 |
        awk -F, '{ printf "%.12g\n", $3 / $2 < 0.01 ? 0 : ($4 < 0 ? -1 : 1) * ($5 + 3) }' | jq -sc .
}

@test "RV agrees with GNU datamash, by rank and by iteration" {
    needs datamash
    invent 40 60 '1 + (r % 3 - 1) * 0.02 * (r + i) * rand() ^ (1 + r % 7) / 4' >random.csv
    for file in "$sample" random.csv; do
        run -0 weft variability "$file" --json
        json_holds "$output" "[[.temporal + .spatial, $(rv_by_datamash "$file" 1) + $(rv_by_datamash "$file" 2)] |
            transpose[] | .[0] - .[1] | fabs] | max < 1e-7"
        json_holds "$output" '.temporal | any(. == 0) and any(. > 4) and any(. < -4)'
    done
}

@test "each reading is put into words, and the slow core is named" {
    run -0 weft variability "$sample" --html page.html
    contains "$output" 'Variability of stream: 4 ranks, 12 iterations'
    contains "$output" 'steady, within 1%'
    contains "$output" 'rare iterations are far slower'
    contains "$output" 'rare iterations are far faster'
    [[ $output =~ n2\ +CPU\ 0\ \(rank\ 2\) ]]
    contains "$(<page.html)" 'rank 2 (slow)'
    run -0 weft variability "$sample" --threshold 80 --json
    json_holds "$output" '.slow_cores == []'
}

@test "a host's name that is not UTF-8 leaves the JSON valid" {
    LC_ALL=C sed 's/\bn2\b/n\xff2/' "$sample" >odd.csv
    weft variability odd.csv --json >odd.json
    iconv -f UTF-8 -t UTF-8 odd.json >/dev/null
    json_holds "$(<odd.json)" '.slow_cores[0].host == "n\ufffd2"'
}

@test "a slow node is named instead of its cores" {
    invent 32 30 '(int(r / 8) == 1 ? 1.3 : r == 19 ? 1.2 : 1) + 0.02 * rand()' >slow.csv
    run -0 weft variability slow.csv --json
    json_holds "$output" '[.slow_nodes[].host] == ["n1"] and [.slow_cores[] | .host, .cpu] == ["n2", 3]'
}

@test "a slow core is found through phases that hit every rank, and through missing timings" {
    invent 8 20 '(1 + 9 * (i % 2)) * (r == 5 ? 1.2 : 1 + 0.01 * rand())' | grep -v '^2,[01],' >phases.csv
    run -0 weft variability phases.csv --json
    json_holds "$output" '[.slow_cores[].rank] == [5]'
}

@test "the cost tells ranks that are always slow from ranks that take turns" {
    run -0 weft variability --json <(invent 4 8 'r == 0 ? 2 : 1')
    json_holds "$output" '.cost == 0.6 and .lasting_cost == 0.6'
    run -0 weft variability --json <(invent 4 8 'r == i % 4 ? 2 : 1')
    json_holds "$output" '.cost == 0.6 and .lasting_cost == 0 and .slow_cores == []'
}

@test "constant, zero and single values have an answer" {
    run -0 weft variability --json --html page.html <(invent 2 3 0.1)
    json_holds "$output" '.temporal == [0, 0] and .spatial == [0, 0, 0] and .cost == 0'
    run -0 weft variability --json --html page.html <(invent 2 2 0)
    json_holds "$output" '.temporal == [0, 0] and .cost == null'
    run -1 grep -iE '\<(nan|inf)\>' page.html
    run -0 weft variability --json --html page.html <(invent 1 1 5)
    json_holds "$output" '.temporal == [0] and .spatial == [0]'
    run -1 grep -iE '\<(nan|inf)\>' page.html
}

@test "missing timings, iterations and ranks are reported" {
    invent 5 8 1 | grep -vE '^(3,|.,5,|1,[23],)' | sed 's/^0,7,[^,]*/0,7,/' >holes.csv
    run -0 weft variability holes.csv
    contains "$output" 'Missing: 3 of 28 timings, first that of rank 1 in iteration 2.'
    contains "$output" 'Missing on every rank: 1 iteration, first iteration 5.'
    contains "$output" 'Missing in every iteration: 1 rank, first rank 3.'
    run -0 weft variability holes.csv --json
    json_holds "$output" '.missing == {timings: 3, iterations: 1, ranks: 1, blank_cells: 1}'
    json_holds "$output" '.ranks == [0, 1, 2, 4] and .iterations == [0, 1, 2, 3, 4, 6, 7]'
}

@test "a table reads the same as a spreadsheet saves it, and in any order" {
    expected=$(weft variability "$sample" --json)
    { printf '\xef\xbb\xbfNight run\r\n\r\n' && sed 's/,/;/g; s/\./,/g; s/$/\r/' "$sample"; } >german.csv
    tr , '\t' <"$sample" | iconv -t UTF-16 >unicode.txt
    { head -n 1 "$sample" && tail -n +2 "$sample" | sort -r; } | gzip >sorted.csv.gz
    for file in german.csv unicode.txt sorted.csv.gz -; do
        equal "$(weft variability $file --json <"$sample")" "$expected"
    done
}

@test "an interposer's report is read from a file or a pipe" {
    report=$top_dir/tests/data/report-ocean-1.json
    run -0 weft variability "$report" --json
    json_holds "$output" '(.spatial | length) == 8 and [.slow_cores[] | .rank, .cpu_share] == [2, 1]'
    equal "$(weft variability --report - --json <"$report")" "$output"
    jq 'del(.ranks[].timeline)' "$report" >bare.json
    run -0 weft variability bare.json --json
    json_holds "$output" '.timings == 4 and .cost == 0.6'
    head -c 500 "$report" >cut.json
    run -1 weft variability cut.json
    contains "$output" truncated
}

@test "a bad table is refused with the place and the cause" {
    refusal() {
        printf '%s\n' rank,iteration,seconds "${@:2}" >bad.csv
        run -1 weft variability bad.csv
        contains "$output" "$1"
    }
    refusal 'there are no timings'
    refusal 'line 3: column seconds' 0,0,1 0,1,-2
    refusal 'line 2: column seconds' 0,0,slow
    refusal 'line 2: column rank' 1000000,0,1
    refusal 'rank 0 has iteration 4 twice' 0,4,1 1,4,1 0,4,2
    sed 's/,1$/,2/' "$sample" >newer.csv
    run -1 weft variability newer.csv
    contains "$output" 'format 2 is newer'
}

@test "names from the table stay text in the page" {
    sed 's/n2/<b>x/; s/stream/<i>y/' "$sample" >marked.csv
    weft variability marked.csv --html page.html
    contains "$(<page.html)" '&#60;b&#62;x'
    run -1 grep -E '<[bi]>' page.html
}

@test "the nodes that ever had the slowest rank are counted" {
    {
        echo rank,iteration,seconds,host
        for iteration in {0..9}; do
            for rank in {0..7}; do
                echo "$rank,$iteration,$((iteration < 9 && rank == (iteration % 3 ? 2 : 7) ? 2 : 1)),n$((rank / 2))"
            done
        done
    } >timings.csv
    json_holds "$(weft variability --json timings.csv)" '.nodes_with_slowest_rank == 2'
    contains "$(weft variability timings.csv | xargs)" '2 of 4 nodes ever had the slowest rank; n1 most often, in 6'
}
