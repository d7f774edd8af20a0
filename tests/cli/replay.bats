#!/usr/bin/env bats

load ../lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    # Breslow (UCSD dissertation, 2016), table 2.1: the midpoints of the ranges.
    cat >gordon.csv <<'EOF'
job,partner,speedup
GTC,GTC,0.8727
GTC,LAMMPS,1.1559
GTC,MILC,1.0572
LAMMPS,GTC,0.9838
LAMMPS,LAMMPS,1.0059
LAMMPS,MILC,0.9639
MILC,GTC,1.2197
MILC,LAMMPS,1.3295
MILC,MILC,0.9837
EOF
    {
        echo '; Version: 2.2'
        swf_job 0 13295 16 3
        swf_job 0 9639 16 2
    } >pair.swf
}

# swf_job SUBMIT SECONDS PROCESSORS APPLICATION
swf_job() {
    echo "1 $1 -1 $2 $3 -1 -1 $3 -1 -1 1 -1 -1 $4 -1 -1 -1 -1"
}

# replay TRACE [OPTION...]
replay() {
    weft replay --speedups gordon.csv --nodes 2 --cores-per-node 16 --trace "$@"
}

# generate SEED AWK: runs an awk program that has uniform(), which is the same in every awk.
generate() {
    awk -v seed="$1" "function uniform() { seed = seed * 16807 % 2147483647; return seed / 2147483647 }
        BEGIN { uniform(); $2 }"
}

# generated_table SEED: 12 applications, from compute-bound to memory-bound, with 4% of noise.
generated_table() {
    generate "$1" 'print "job,partner,speedup"
        for (a = 0; a < 12; a++)
            for (b = 0; b < 12; b++)
                printf "app%d,app%d,%.4f\n", a, b,
                    (1 + 0.5 * a / 11) * (1 - 0.35 * a / 11 * b / 11) * (0.98 + 0.04 * uniform())'
}

# generated_trace SEED: 1,000 jobs that overload 64 nodes of 16 cores. Every 50th never ran.
generated_trace() {
    generate "$1" 'print "; Version: 2.2"
        for (job = 1; job <= 1000; job++) {
            submit += int(-100 * log(uniform()))
            seconds = job % 50 ? int(30 * exp(6 * uniform())) : -1
            limit = job % 50 ? int(seconds * (1 + 2 * uniform())) : -1
            cpus = int(2 ^ (4 + 4.5 * uniform()))
            print job, submit, -1, seconds, cpus, -1, -1, cpus, limit, -1, 1, -1, -1, -1, -1, -1, -1, -1
        }'
}

# learning_beats_compact TRACE TABLE NODES CORES: over three seeds.
learning_beats_compact() {
    json_holds "$(for seed in 1 2 3; do
        replay "$1" --speedups "$2" --nodes "$3" --cores-per-node "$4" --policy learned --seed "$seed" --json
    done | jq -s 'map(.policies)')" '
        def ratio(f): (map(.learned | f) | add) / (map(.compact | f) | add);
        length == 3 and ratio(.makespan_s) < 1.005 and ratio(.mean_turnaround_s) < 1'
}

# learning_nears_oracle TABLE: on a full queue. Leaves the result in $output.
learning_nears_oracle() {
    generate 1 'for (i = 1; i <= 3000; i++) print 1, 0, -1, 600 + i * 7919 % 6000, 64, -1, -1, 64,
        -1, -1, 1, -1, -1, -1, -1, -1, -1, -1' >full.swf
    run -0 replay full.swf --speedups "$1" --nodes 64 --patience 43200 --json
    json_holds "$output" '.policies | map_values(.throughput) |
        .learned - .compact > 0.7 * (.oracle - .compact) and .oracle > .random'
}

@test "two jobs side by side run at their measured speeds" {
    json_holds "$(replay pair.swf --policy compact --json)" \
        '.jobs == 2 and .makespan_s == 13295 and .mean_turnaround_s == 11467 and .simulated'
    for policy in random class oracle; do
        json_holds "$(replay pair.swf --policy "$policy" --json)" \
            '(.makespan_s | round) == 10000 and (.utilisation * 100 | round) == 100'
    done
}

@test "the lua policy pairs any two jobs but memory-bound ones" {
    printf '%s\n' job,partner,speedup heat,{heat\,1,idle\,1.6,primes\,1.5} primes,{heat,idle,primes},1 >gordon.csv
    local second makespans=()
    for second in 1 2; do
        { swf_job 0 4800 16 1 && swf_job 0 4800 16 "$second"; } >two.swf
        makespans+=("$(replay two.swf --policy lua --json | jq '.makespan_s | round')")
    done
    equal "${makespans[*]}" "6000 4800"
}

@test "--by-default leaves jobs of one node alone" {
    json_holds "$(replay pair.swf --policy oracle --by-default --json)" '.makespan_s == 13295'
}

@test "unlike pairs of the Gordon table gain the published 12%" {
    {
        swf_job 0 11559 16 1 && swf_job 0 9838 16 2
        swf_job 20000 10572 16 1 && swf_job 20000 12197 16 3
        swf_job 40000 9639 16 2 && swf_job 40000 13295 16 3
    } >unlike.swf
    replay unlike.swf --policy oracle --schedule jobs.csv
    equal "$(awk -F, 'NR > 1 { sum += $8 / ($7 - $6) } END { printf "%.2f", sum / 6 }' jobs.csv)" 1.12
}

@test "a pair past the slowdown limit runs compact at once, and one within it counts as slowed" {
    sed -i 's/LAMMPS,MILC,.*/LAMMPS,MILC,0.9/' gordon.csv
    json_holds "$(replay pair.swf --policy oracle --json)" '.slowed_jobs == 1 and .max_wait_s == 0'
    json_holds "$(replay pair.swf --policy oracle --json --max-slowdown 5)" \
        '.striped_jobs == 0 and .max_wait_s == 0'
}

@test "sacct's output replays as the same jobs do, without steps and unfinished jobs" {
    cat >jobs.txt <<'EOF'
JobID|JobName|User|Submit|Start|Elapsed|NNodes|AllocCPUS|Timelimit|State
8_1|LAMMPS|ann|2024-02-29T23:59:59|2024-03-01T08:00:00|02:40:39|1|32|1-00:00:00|COMPLETED
8_1.batch|batch||2024-03-01T08:00:00|2024-03-01T08:00:00|02:40:39|1|32||COMPLETED
7|MILC|bob|2024-02-29T23:59:59|2024-03-01T00:00:00|03:41:35|1|32|UNLIMITED|CANCELLED by 0
9|"GTC|bob|2024-03-01T00:00:00|None|00:00:00|1|0|10:00|CANCELLED by 0
10|GTC|bob|2024-03-01T00:00:00|2024-03-01T00:00:00|10:00|1|32|20:00|RUNNING
11|GTC|bob|2024-03-01T00:00:00|2024-03-01T00:00:00|10:00|3|96|20:00|COMPLETED
EOF
    run -0 --separate-stderr replay jobs.txt --policy oracle --json
    json_holds "$output" '.jobs == 2 and (.makespan_s | round) == 10000'
    json_holds "$output" '.jobs_that_never_ran == 2 and .jobs_too_large == 1'
    contains "${stderr-}" 'skipped 1 job larger than the cluster'
}

@test "one partition is taken from a mixed history, and an overload is pointed out" {
    printf '%s\n' 'Submit|Elapsed|NNodes|Partition' '0|10:00|2|batch' '60|10:00|1|gpu' '900|10:00|1|batch' >jobs.txt
    run -0 replay jobs.txt
    contains "$output" 'several partitions'
    contains "$output" 'ask for 1.33 times'
    run -0 replay jobs.txt --partition batch --json
    json_holds "$output" '.jobs == 2 and .jobs_of_other_partitions == 1 and .offered_load == 1'
    run -1 replay jobs.txt --partition debug
    contains "$output" 'no job ran in that partition'
    run -1 replay pair.swf --partition batch
    contains "$output" 'requires the column Partition'
}

@test "files read the same as a spreadsheet or an archive saves them" {
    expected=$(replay pair.swf --json)
    { printf '\xef\xbb\xbf' && sed 's/,/;/g; s/\./,/; s/$/;note\r\n/' gordon.csv; } >saved.csv
    sed 's/$/\r/' pair.swf | gzip >pair.swf.gz
    equal "$(replay pair.swf.gz --speedups saved.csv --json)" "$expected"
    equal "$(replay - --json <pair.swf.gz)" "$expected"
}

@test "missing pairs are estimated, and the output says so" {
    sed -i '/^GTC,MILC/d; s/^MILC,GTC,.*/MILC,GTC,NA/' gordon.csv
    run -0 replay pair.swf
    contains "$output" 'lacks 2 pairs'
    contains "$output" 'Every figure is simulated'
}

@test "what is ambiguous or damaged is refused with its line" {
    while IFS='^' read -r option text cause; do
        printf '%b\n' "$text" >bad
        run -1 replay pair.swf "--$option" bad
        contains "$output" "$cause"
    done <<'EOF'
speedups^job,partner,speedup\na,b,1.1\nb,a,1,2^bad: line 3: expected 3 cells
speedups^job,partner,speedup\na,b,-1^line 2: column speedup
speedups^job,partner,speedup\na,b,1.1\nB,a,1.2^line 3: 'B' and 'b' differ only in case
speedups^job,partner,speedup\na,b,1.1\nTotal,,1.1^line 3: 'Total' has no partner
trace^Submit|Elapsed|NNodes\n45335.42|10:00|1^count of days
speedups^job,partner\na,b^the column 'speedup' is missing
speedups^job,partner,speedup\na,b,^there are no speed-ups
trace^1 0 -1 5 4 -1 -1 4 -1 -1 1 -1 -1 1\n2 0 -1 5^line 2: expected 14 cells
trace^Submit|Elapsed|NNodes\n01/02/2024 10:00|10:00|1^line 2: column Submit
trace^Submit|Elapsed|NNodes\n2023-02-29T10:00:00|10:00|1^line 2: column Submit
trace^Submit|Elapsed|NNodes\n2024-02-01T10:00:00|600|1^line 2: column Elapsed
trace^Submit|Elapsed|NNodes\n2024-02-01T10:00:00|10:00|1.50K^--noconvert
trace^Submit|Start|End|NNodes\n0|7200|60|1^line 2: the job ends before it starts
trace^Submit|NNodes\n2024-02-01T10:00:00|1^expected the column Elapsed
trace^Submit|Elapsed|NNodes\n2024-02-01T10:00:00|10:00|3^no job fits
EOF
}

@test "a seed fixes the result, and another changes it" {
    for i in {1..60}; do swf_job 0 $((i * 100)) 16 -1; done >many.swf
    equal "$(replay many.swf --seed 4 --json)" "$(replay many.swf --seed 4 --json)"
    [[ $(replay many.swf --seed 4 --json | jq .makespan_s) != \
        "$(replay many.swf --seed 5 --json | jq .makespan_s)" ]]
}

@test "the page has plots, names stay text, and no input is overwritten" {
    sed -i 's/MILC/=MILC/g' gordon.csv
    replay pair.swf --html page.html --schedule jobs.csv
    equal "$(grep -o '<svg' page.html | wc -l)" 7
    contains "$(<jobs.csv)" ",'=MILC,"
    run -1 replay pair.swf --html gordon.csv
    contains "$(<gordon.csv)" 'job,partner,speedup'
}

@test "on a generated trace, each job runs once, after its submission, and within the cluster" {
    generated_table 11 >table.csv
    generated_trace 12 >trace.swf
    for policy in compact random class learned oracle; do
        run -0 replay trace.swf --speedups table.csv --nodes 64 --policy $policy --schedule jobs.csv --json
        json_holds "$output" '.jobs == 980 and .jobs_that_never_ran == 20'
        equal "$(tail -n +2 jobs.csv | cut -d, -f1 | sort -u | wc -l)" 980
        equal "$(awk -F, 'NR > 1 && ($6 < $5 || $7 <= $6)' jobs.csv)" ''
        # A striped job has half of twice the nodes, so every job uses its compact count.
        equal "$(awk -F, 'NR > 1 { print $6, $3; print $7, -$3 }' jobs.csv | sort -k1,1n -k2,2n |
            awk '(used += $2) > 64')" ''
    done
}

@test "on generated traces and tables, learning beats compact and gets most of the oracle's lead" {
    for seed in 21 22; do
        generated_table $seed >table.csv
        generated_trace $seed >trace.swf
        learning_beats_compact trace.swf table.csv 64 16
        learning_nears_oracle table.csv
    done
}

@test "on the public traces, learning shortens turnaround and keeps the makespan" {
    needs_shared_data
    for table in "$shared_data"/colocation/*.csv; do
        learning_beats_compact "$shared_data/traces/hpc2n-sample.swf" "$table" 120 2
        learning_beats_compact "$shared_data/traces/lublin_256.swf" "$table" 256 1
    done
}

@test "on the public tables, learning gets most of the oracle's lead" {
    needs_shared_data
    for table in "$shared_data"/colocation/*.csv; do
        learning_nears_oracle "$table"
        [[ $table != *nas.csv ]] || json_holds "$output" '.throughput > 1.13'
    done
}

@test "a row that sacct could not quote is left out and counted" {
    printf '%s\n' job,partner,speedup a,a,1.1 >flat.csv
    header='JobID|JobName|User|Submit|Elapsed|NNodes|AllocCPUS'
    printf '%s|ann|2026-03-01T09:00:00|01:00:00|2|32\n' 1\|mesh '2|pre|post' 3\|mesh $'4|two\nlines' 5\|a 6\|b |
        cat <(echo "$header") - >odd.txt
    run -0 weft replay --trace odd.txt --speedups flat.csv --nodes 4 --cores-per-node 16 --json
    json_holds "$output" '.jobs == 4 and .ragged_lines == 3'
}

@test "without speed-ups, two scenarios end in a verdict with its reason" {
    # queue NODES: 4,000 jobs of 24 applications, which keep 64 nodes busy.
    queue() {
        awk -v nodes="$1" 'BEGIN { print "Submit,ElapsedRaw,NNodes,JobName"
            for (i = 0; i < 4000; i++) print int(i / 100) * 2000 * nodes "," 3000 + i % 7 * 100 "," nodes ",app" i % 24 }' >queue.csv
        weft replay --trace queue.csv --nodes 64 --cores-per-node 16 --json
    }
    json_holds "$(queue 2)" '.verdict == "gain" and .scenarios[0].worst < 1.03 and .scenarios[0].best > 0.99'
    json_holds "$(queue 1)" '.verdict == "no clear gain" and (.reason | contains("only 0% of the work"))'
    run -1 env PATH="$stage_dir/bin" weft replay
    contains "$output" 'without --trace, the jobs and nodes come from Slurm: cannot run sinfo'
}
