shared:
  - &watched {Database: listed, StatefulSet: listed}
  - &starting {like: db-set, by: db-operator, owner: db, status.readyReplicas: 0}
  - &start {sight: *watched, put: {db: {by: kubectl}, db-set: *starting}}
  - &claim {at: 5s, patch: {db: {by: db-operator, conditions: {Ready: {status: true, lastTransitionTime: +5s}}}}}
  - &quiet {at: 2h, findings: []}

cases:
  a part that has never been ready is found, and clears when it is:
    - *start
    - *claim
    - {at: 10m, findings: [{is: db open PartNeverReady, message: ["Ready since 2026-03-02T09:00:05Z", StatefulSet db-set has never]}]}
    - {at: 11m, patch: {db-set: {by: manager, status.readyReplicas: 2}}, findings: [db resolved PartNeverReady]}
  it clears when the claim is taken back:
    - *start
    - *claim
    - {at: 10m, patch: {db: {by: db-operator, conditions: {Ready: false}}}, findings: [db resolved PartNeverReady]}
  a part that is made just after the claim counts:
    - {sight: *watched, put: {db: {by: kubectl}}}
    - *claim
    - {at: 6s, put: {db-set: {by: db-operator, owner: db, status: null}}}
    - {at: 7s, patch: {db-set: {by: manager, status: {replicas: 1}}}}
    - {at: 10m, findings: [db open PartNeverReady]}

  a part whose status changes while it stays unready has never been ready:
    - *start
    - {at: 30s, patch: {db-set: {by: manager, status.currentReplicas: 2}}}
    - {at: 40s, patch: {db: {by: db-operator, status.phase: Ready}}}
    - {at: 10m, findings: [db open PartNeverReady]}

  a revision that a later one has replaced raises nothing:
    - {sight: *watched, put: {db: {by: kubectl}, db-set-1: *starting}}
    - {at: 1m, put: {db-set-2: {like: db-set, by: db-operator, owner: db}}, patch: {db: {by: db-operator, conditions: {Ready: {status: true, lastTransitionTime: +1m}}}}}
    - *quiet
  a part that starts within the grace period raises nothing:
    - *start
    - *claim
    - {at: 1m, patch: {db-set: {by: manager, status.readyReplicas: 2}}}
    - *quiet
  a part that fails later has been ready:
    - {sight: *watched, put: {db: {by: kubectl}, db-set: {by: db-operator, owner: db}}}
    - *claim
    - {at: 5m, patch: {db-set: {by: manager, status.readyReplicas: 0}}}
    - *quiet
  a part that is added later is a rollout:
    - {sight: *watched, put: {db: {by: kubectl}}}
    - *claim
    - {at: 30m, put: {db-set: *starting}}
    - *quiet
  a part that wants no pods raises nothing:
    - {sight: *watched, put: {db: {by: kubectl}, db-set: {<<: *starting, spec.replicas: 0}}}
    - *claim
    - *quiet
  an owner that also says Degraded misleads nobody:
    - *start
    - {at: 5s, patch: {db: {by: db-operator, conditions: {Ready: true, Degraded: true}}}}
    - *quiet
