shared:
  - &start {sight: {Database: listed}, put: {db: {by: kubectl, status.phase: Ready}}}
  - &new-time {db: {by: db-operator, status.checkedAt: "+%s"}}

cases:
  writes of only a time are a loop, which ends after they do:
    - *start
    - at: 1m
      times: 20
      every: 2s
      patch: *new-time
      findings: [{is: db open RewrittenInALoop, message: [db-operator rewrote it, only times or an order, status.checkedAt]}]
    - {at: 10m, findings: [db resolved RewrittenInALoop]}
  a fast counter is a loop:
    - *start
    - {at: 1m, times: 300, every: 100ms, patch: {db: {by: db-operator, status.attempts: "%%"}}, findings: [db open RewrittenInALoop]}

  a custom rule that has this name takes its place:
    - <<: *start
      settings:
        customRules: [{name: hot-loop, subject: {apiVersion: example.com/v1, kind: Database}, when: "true", message: mine, grace: 1s}]
    - {at: 1m, times: 20, every: 2s, patch: *new-time, findings: [{rule: hot-loop, state: open, message: mine}]}

  a timer is no loop:
    - *start
    - {at: 1m, times: 100, every: 10s, patch: *new-time, findings: []}
  a short burst is no loop:
    - *start
    - {at: 1m9s, times: 50, every: 100ms, patch: *new-time, findings: []}
  a heartbeat is no loop:
    - *start
    - {at: 1m, times: 100, every: 2s, patch: {db: {by: db-operator, status.lastHeartbeatTime: "+%s"}}, findings: []}
  a slow counter is no loop:
    - *start
    - {at: 1m, times: 100, every: 2s, patch: {db: {by: db-operator, status.served: "%%"}}, findings: []}
  reports of progress are no loop:
    - *start
    - {at: 1m, times: 300, every: 100ms, patch: {db: {by: db-operator, status.phase: Restoring, status.done: "%%"}}, findings: []}
  changes of the spec are no loop:
    - *start
    - {at: 1m, times: 300, every: 100ms, patch: {db: {by: tuner, spec.weight: "%%"}}, findings: []}
