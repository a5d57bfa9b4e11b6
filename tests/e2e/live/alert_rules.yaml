# Cases for `promtool test rules`. Each series has one sample a minute.
rule_files: [../../../deploy/chart/files/alerts.yaml]
tests:
  - name: a lasting failure fires in spite of a scrape without a count, and a shorter one does not
    interval: 1m
    input_series:
      - {series: 'driftlog_failing_objects{kind="Deployment.apps"}', values: 2x7 stale 2x10 0x5}
      - {series: 'driftlog_failing_objects{kind="Node"}', values: 1x13 0x10}
    alert_rule_test:
      - {eval_time: 14m, alertname: DriftlogObjectsFailing, exp_alerts: []}
      - eval_time: 15m
        alertname: DriftlogObjectsFailing
        exp_alerts:
          - exp_labels: {severity: warning, kind: Deployment.apps}
            exp_annotations: {summary: "Deployment.apps has 2 failing. Run `driftlog view health`."}
      - {eval_time: 20m, alertname: DriftlogObjectsFailing, exp_alerts: []}

  - name: unknown health fires, unless the store has failed, which has its own alert
    interval: 1m
    input_series:
      - {series: 'driftlog_health_known{pod="a"}', values: 0x20}
      - {series: 'driftlog_recording{pod="a"}', values: 1x20}
      - {series: 'driftlog_health_known{pod="b"}', values: 0x20}
      - {series: 'driftlog_recording{pod="b"}', values: 0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: DriftlogHealthUnknown
        exp_alerts:
          - exp_labels: {severity: warning, pod: a}
            exp_annotations:
              summary: "driftlog cannot count failing objects. Its log says why, and `driftlog view health` still works."
