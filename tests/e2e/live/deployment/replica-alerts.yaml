# Cases for `promtool test rules`. Each series has one sample a minute.
rule_files: [../../../../deploy/chart/files/alerts.yaml]
tests:
  - name: a standby is no fault, but a Lease that nobody holds is
    interval: 1m
    input_series:
      - {series: 'driftlog_lease_held{instance="a", pod="a"}', values: 1x20 0x20}
      - {series: 'driftlog_lease_held{instance="b", pod="b"}', values: 0x41}
    alert_rule_test:
      - {eval_time: 20m, alertname: DriftlogWithoutLease, exp_alerts: []}
      - eval_time: 35m
        alertname: DriftlogWithoutLease
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "driftlog cannot send commands. `driftlog status` says who holds the Lease."}

  - name: a finding that both replicas see fires once, and only the holder's commands wait
    interval: 1m
    input_series:
      - {series: 'driftlog_lease_held{instance="a", pod="a"}', values: 1x20}
      - {series: 'driftlog_lease_held{instance="b", pod="b"}', values: 0x20}
      - {series: 'driftlog_findings{instance="a", pod="a", rule="one", severity="critical"}', values: 2x20}
      - {series: 'driftlog_findings{instance="b", pod="b", rule="one", severity="critical"}', values: 2x20}
      - {series: 'driftlog_commands_waiting{instance="a", pod="a", rule="one"}', values: 1x20}
      - {series: 'driftlog_commands_waiting{instance="b", pod="b", rule="two"}', values: 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: DriftlogFindingsOpen
        exp_alerts:
          - exp_labels: {severity: critical, rule: one}
            exp_annotations: {summary: "one has 2 open. Run `driftlog findings`."}
      - eval_time: 20m
        alertname: DriftlogCommandWaits
        exp_alerts:
          - exp_labels: {severity: warning, rule: one}
            exp_annotations: {summary: "A command of one waits for a person. Run `driftlog status`."}

  - name: one replica that is down has its own alert, which gives way when both are
    interval: 1m
    input_series:
      - {series: 'up{job="driftlog", instance="a", pod="a"}', values: 1x20 0x20}
      - {series: 'up{job="driftlog", instance="b", pod="b"}', values: 0x41}
    alert_rule_test:
      - {eval_time: 20m, alertname: DriftlogDown, exp_alerts: []}
      - eval_time: 20m
        alertname: DriftlogReplicaDown
        exp_alerts:
          - exp_labels: {severity: warning, job: driftlog, instance: b, pod: b}
            exp_annotations: {summary: "b is not running, so the history depends on another replica."}
      - {eval_time: 40m, alertname: DriftlogReplicaDown, exp_alerts: []}
      - eval_time: 40m
        alertname: DriftlogDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "driftlog is not running, so nothing is recorded."}

  - name: a refused configuration fires until every replica has the mended file
    interval: 1m
    input_series:
      - {series: 'driftlog_config_valid{instance="a", pod="a"}', values: 0x5 1x10}
      - {series: 'driftlog_config_valid{instance="b", pod="b"}', values: 0x10 1x5}
    alert_rule_test:
      - eval_time: 8m
        alertname: DriftlogConfigRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "driftlog refused its configuration, and runs on an older one. `driftlog status` says why."
      - {eval_time: 12m, alertname: DriftlogConfigRefused, exp_alerts: []}
