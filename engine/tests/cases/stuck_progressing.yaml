shared:
  - &watched {Database: listed, Job: listed}
  - &start {sight: *watched, put: {db: {by: kubectl, status.phase: Ready}}}
  - &begin {at: 1m, patch: {db: {by: db-operator, status.phase: Upgrading}}}
  - &end {at: 1m4s, patch: {db: {by: db-operator, status.phase: Ready}}}
  - &again {at: 10m, patch: {db: {by: db-operator, status.phase: Upgrading}}}
  - &peers {sight: *watched, times: 3, put: {"p%": {like: db, by: db-operator, status.phase: Ready}}}
  - &quiet {at: 5h, findings: []}

cases:
  it takes far longer than its own past, and its late end teaches nothing:
    - *start
    - *begin
    - *end
    - *again
    - {at: 29m, findings: []}
    - at: 31m
      findings: [{is: db open ProgressingTooLong, message: ["since 2026-03-02T09:10:00Z", Upgrading, ended within 5s], history: 3}]
    - at: 1h
      patch: {db: {by: db-operator, status.phase: Ready}}
      findings: [db resolved ProgressingTooLong]
      views: {expectations: [{about: progress, met: 1, broken: 1, within: 5s}]}
  it has no status, and its peers have:
    - *peers
    - {at: 10m, put: {db: {by: kubectl}}}
    - {at: 40m, findings: [{is: db open NoStatus, message: [3 others], advice: [db-operator]}]}
    - {at: 41m, patch: {db: {by: db-operator, status.phase: Ready}}, findings: [db resolved NoStatus]}

  with no precedent nothing is too long:
    - *start
    - *again
    - *quiet
  an object that keeps advancing is only slow:
    - *start
    - *begin
    - *end
    - {at: 10m, times: 20, every: 10m, patch: {db: {by: db-operator, status.phase: Upgrading, status.shardsDone: "%%"}}, findings: []}
  an object whose Job is running is only slow:
    - *start
    - *begin
    - *end
    - {<<: *again, put: {db-job: {by: db-operator, owner: db, status: {active: 1, startTime: +10m}}}}
    - *quiet
  how long one run took to complete says nothing of the next:
    - *start
    - *begin
    - {at: 1m4s, patch: {db: {by: db-operator, status.phase: Completed}}}
    - *again
    - *quiet
  a paused object raises nothing:
    - *start
    - *begin
    - *end
    - *again
    - {at: 11m, patch: {db: {by: kubectl, spec.paused: true}}}
    - *quiet
  a kind that has no status raises nothing:
    - {sight: *watched, times: 5, put: {"p%": {like: db, by: kubectl}}}
    - *quiet
  an object of another class has another controller:
    - *peers
    - {at: 10m, put: {db: {by: kubectl, spec.databaseClassName: other}}}
    - *quiet
