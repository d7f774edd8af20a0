# Alert rules for the metrics of weft-metrics(1). List this file under rule_files in prometheus.yml.
groups:
  - name: weft
    rules:
      - alert: WeftMetricsStale
        expr: time() - weft_collected_timestamp_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "'weft metrics' has not run on {{ $labels.instance }} for 10 minutes."
      - alert: WeftControllerDown
        expr: weft_controller_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "slurmctld does not answer on {{ $labels.instance }}."
      - alert: WeftSelectPluginDown
        expr: weft_select_plugin_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The select plugin does not report, so jobs may run without lanes. Run 'weft doctor' on the controller."
      - alert: WeftStoreFailing
        expr: weft_store_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The profile store cannot be written. 'weft status' gives the cause."
      - alert: WeftAgentDown
        expr: weft_agent_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The node agent of {{ $labels.node }} is not running. Restart slurmd there."
      - alert: WeftJobsUnmeasured
        expr: weft_unmeasured_jobs > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Paired jobs have no measurement. 'weft status' names a node."
      - alert: WeftLanesIdleWhileJobsWait
        expr: >
          weft_lane_nodes{use="idle_lane"} / ignoring (use) weft_nodes > 0.2
          and ignoring (use) sum without (reason) (weft_pending_jobs{reason!="slurm"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of the nodes have an idle lane while jobs wait. 'weft status' says why they wait."
      - alert: WeftSwitchedOff
        expr: weft_off == 1
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "weft_off has been set for a day."
