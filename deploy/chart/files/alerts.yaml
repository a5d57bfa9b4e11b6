# Replicas report the same cluster, so an alert about the cluster drops `instance` and `pod` in order to fire only once.
groups:
  - name: driftlog
    rules:
      - alert: DriftlogDown
        expr: absent(up{job="driftlog"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "driftlog is not running, so nothing is recorded."
      - alert: DriftlogReplicaDown
        expr: up{job="driftlog"} == 0 and ignoring (instance, pod) up{job="driftlog"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} is not running, so the history depends on another replica."
      - alert: DriftlogConfigRefused
        expr: min without (instance, pod) (driftlog_config_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "driftlog refused its configuration, and runs on an older one. `driftlog status` says why."
      - alert: DriftlogNotRecording
        expr: driftlog_recording == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "driftlog's store has failed. `driftlog status` says why."
      - alert: DriftlogFindingsOpen
        expr: max without (instance, pod) (driftlog_findings{severity!="info"}) > 0
        for: 1m
        annotations:
          summary: "{{ $labels.rule }} has {{ $value }} open. Run `driftlog findings`."
      - alert: DriftlogObjectsFailing
        # A scrape that cannot count them lacks the series, which would otherwise start the 15 minutes again.
        expr: max without (instance, pod) (last_over_time(driftlog_failing_objects[3m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} has {{ $value }} failing. Run `driftlog view health`."
      - alert: DriftlogHealthUnknown
        expr: driftlog_health_known == 0 and driftlog_recording == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "driftlog cannot count failing objects. Its log says why, and `driftlog view health` still works."
      - alert: DriftlogCommandWaits
        # Only the holder of the Lease takes orders, so what waits on a standby does not count.
        expr: max without (instance, pod) (driftlog_commands_waiting unless ignoring (rule) driftlog_lease_held == 0) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A command of {{ $labels.rule }} waits for a person. Run `driftlog status`."
      - alert: DriftlogCommandsFail
        expr: increase(driftlog_commands_total{outcome=~"failed|refused"}[15m]) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The API server did not take a write. Run `driftlog audit`."
      - alert: DriftlogWatchDown
        expr: driftlog_watch_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} is not being recorded. Run `driftlog doctor`."
      - alert: DriftlogWithoutLease
        expr: max without (instance, pod) (driftlog_lease_held) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "driftlog cannot send commands. `driftlog status` says who holds the Lease."
      - alert: DriftlogArchiveBehind
        expr: driftlog_archive_backlog_segments > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Sealed segments are not reaching the archive, and will expire in time."
