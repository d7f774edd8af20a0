#!/usr/bin/env bats
# The HTML pages in a real browser.

load ../lib/common

setup() {
    needs chromium
    cd "$BATS_TEST_TMPDIR" || return
}

# Prints the document that the browser made of page.html.
render() {
    "${isolated[@]}" chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile \
        --dump-dom "file://$PWD/page.html" 2>/dev/null
}

@test "a browser shows a job's names as text, not as markup" {
    jq '"</title></text><b>bold</b>" as $name | .program = $name | .ranks[].host = $name' \
        "$top_dir/tests/data/report-ocean-1.json" >report.json
    for command in report variability; do
        weft $command report.json --html page.html
        run -0 render
        contains "$output" '<td>&lt;/title&gt;&lt;/text&gt;&lt;b&gt;bold&lt;/b&gt;</td>'
        [[ $output != *'<b>'* ]]
    done
}

@test "a browser builds the heat map of 10,000 ranks" {
    "$build_dir/tests/programs/invent_report" 10000 | weft report - --html page.html
    run -0 render
    contains "$output" '>9500-9549</text>'
    contains "$output" 'class="heat"'
}
