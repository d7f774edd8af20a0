#!/usr/bin/env bats
# weft status and weft metrics, and the alerts and dashboard in a real Prometheus.
# bats file_tags=parallel

load ../lib/selector

setup_file() {
    sandbox_start --nodes 6 --cores 4 --plugin-arg shutter=1 --plugin-arg progress=heartbeat \
        --plugin-arg post_interval=1
}
teardown_file() { sandbox_stop; }
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    monitoring=$stage_dir/share/weft/monitoring
}
teardown() {
    ((${#servers[@]} == 0)) || kill "${servers[@]}"
    sandbox_clear
}

status_holds() {
    json_holds "$(in_sandbox weft status --json)" "$1"
}

fill_cluster() {
    first=$(start a --stripe -N1 -n4 -w 'n[1-2]')
    second=$(start b --stripe -N1 -n4 -w 'n[1-2]')
    start c --stripe -N1 -n4 -w 'n[3-4]'
    start d -n1 -w n3
    start e --spread -N1 -n4 -w 'n[5-6]'
    submit f --stripe -N2 -n8
}

stop_agent() {
    # shellcheck disable=SC2016 # the inner shell expands it
    in_sandbox sh -c 'kill "$(cat "$SANDBOX_DIR/nodes/$0/weft/sharing/agent.pid")"' "$1"
}

@test "the status shows lanes, pairs, idle lanes and why jobs wait" {
    fill_cluster
    eventually 30 status_holds '.healthy and .pending_jobs["no-lanes"] == 1 and .health.store.state == "ok"'
    SQUEUE_USERS=nobody status_holds '.nodes == 6 and .lane_nodes == {paired: 2, beside_plain: 1, idle_lane: 1, spread: 2}'
    status_holds ".largest_pairs == [{job: \"$first\", partner: \"$second\", nodes: 2}]"
    run -0 in_sandbox weft status
    contains "$output" 'Weft is healthy'
    contains "$output" 'too few nodes have the same lane free'
}

@test "a dead agent is seen on its node, and from the jobs that it fails to measure" {
    stop_agent n1
    eventually 10 status_holds '.agents.n1.state == "failed" and .agents.n2.state == "ok"'
    run -1 in_sandbox weft doctor
    contains "$output" 'the agent of n1: it is not running'
    start a --stripe -N1 -n4 -w 'n[1-2]' && start b --stripe -N1 -n4 -w 'n[1-2]'
    eventually 60 status_holds '.unmeasured_jobs == 2'
    sandboxctl restart n1
    eventually 60 status_holds .healthy
}

@test "a store that cannot be written is reported, and so is a controller that is down" {
    store=$SANDBOX_DIR/state/weft-profiles.db
    rm "$store" && mkdir "$store"
    eventually 60 status_holds '.health.store.state == "failed" and (.healthy | not)'
    rmdir "$store"
    sandboxctl stop slurmctld
    run in_sandbox weft metrics
    sandboxctl start slurmctld
    contains "$output" 'weft_controller_up 0'
    [[ $output != *weft_pairs* ]]
    eventually 60 status_holds '.healthy and .health.store.state == "ok"'
}

@test "the doctor compares the files with what is running" {
    run -0 in_sandbox weft doctor
    contains "$output" 'slurmd of n1 has loaded weft.so'
    sed 's/^SchedulerParameters=.*/&,weft_off/; s|^SelectType=.*|SelectType=select/cons_tres|' \
        "$SANDBOX_DIR/slurm.conf" >edited.conf
    run -1 in_sandbox weft doctor --conf "$PWD/edited.conf" --json
    json_holds "$output" '[.findings[] | select(.subject == "running" and .grade == "failure") | .mend] ==
        ["restart slurmctld", "scontrol reconfigure"]'
}

# query EXPRESSION: prints the result, as a JSON array.
query() {
    in_sandbox curl -sfG --noproxy '*' --data-urlencode "query=$1" http://127.0.0.1:9090/api/v1/query |
        jq -c .data.result
}

query_holds() {
    json_holds "$(query "$1")" "$2"
}

# serve COMMAND...: in the sandbox, until the test ends.
serve() {
    "$top_dir/contrib/sandbox" --enter "$SANDBOX_DIR" -- timeout 120 "$@" >"$1.log" 2>&1 3>&- &
    servers+=($!)
}

@test "Prometheus takes the metrics from node exporter, and every query of the dashboard has an answer" {
    needs prometheus prometheus-node-exporter promtool curl
    fill_cluster
    eventually 30 status_holds '.pending_jobs["no-lanes"] == 1 and .health.store.state == "ok"'
    stop_agent n2
    eventually 10 status_holds '.agents.n2.state == "failed"'
    in_sandbox weft metrics --output "$PWD/weft.prom"
    sandboxctl restart n2
    promtool check metrics <weft.prom
    (($(grep -c '^weft_' weft.prom) < 50))
    run -1 grep -v '^weft_\|^#' weft.prom

    cat >prometheus.yml <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [$monitoring/weft-alerts.yml]
scrape_configs: [{job_name: node, static_configs: [{targets: ['127.0.0.1:9100']}]}]
END
    serve prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
        --collector.textfile "--collector.textfile.directory=$PWD"
    serve prometheus "--config.file=$PWD/prometheus.yml" "--storage.tsdb.path=$PWD/data" \
        --web.listen-address=127.0.0.1:9090
    eventually 60 query_holds ALERTS '[.[].metric | [.alertname, .node]] == [["WeftAgentDown", "n2"]]'
    mapfile -t expressions < <(jq -r '.panels[].targets[].expr' "$monitoring/weft-dashboard.json")
    ((${#expressions[@]} > 10))
    for expression in "${expressions[@]}"; do
        query_holds "$expression" 'length > 0'
    done
}

@test "each alert fires on its fault, and none on a healthy cluster" {
    needs promtool
    in_sandbox weft metrics >weft.prom
    # fires ALERT SED: the metrics, changed by SED and constant for two days, raise only that alert.
    fires() {
        sed -E "/^#/d; s/^(weft_collected_timestamp_seconds) .*/\1 999999/; $2" weft.prom |
            jq -Rn --arg alert "$1" --arg rules "$monitoring/weft-alerts.yml" '{rule_files: [$rules],
            evaluation_interval: "4m", tests: [{interval: "4m",
            input_series: [inputs | split(" ") | {series: .[0], values: "\(.[1])+0x400"}],
            promql_expr_test: [{expr: "group by (alertname) (ALERTS{alertstate=\"firing\"})", eval_time: "25h",
                exp_samples: [$alert | select(. != "") | {labels: "{alertname=\"\(.)\"}", value: 1}]}]}]}' >test.yml
        promtool test rules test.yml
    }
    fires '' ''
    fires WeftMetricsStale 's/999999/0/'
    fires WeftControllerDown '/controller_up/s/1$/0/'
    fires WeftSelectPluginDown '/select_plugin_up/s/1$/0/'
    fires WeftStoreFailing '/store_up/s/1$/0/'
    fires WeftAgentDown '/agent_up/s/1$/0/'
    fires WeftJobsUnmeasured '/unmeasured/s/0$/2/'
    fires WeftSwitchedOff '/weft_off/s/0$/1/'
    fires '' '/idle_lane/s/0$/3/'
    fires WeftLanesIdleWhileJobsWait '/idle_lane|"slowdown"/s/0$/3/'
}
