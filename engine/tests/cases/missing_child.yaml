shared:
  - &watched {Database: listed, StatefulSet: listed, ConfigMap: listed, Service: listed, Job: listed}
  - &service {like: db-service, by: db-operator, owner: db}
  - &start {sight: *watched, put: {db: {by: kubectl}, db-set: {by: db-operator, owner: db}, db-service: *service}}
  - &peers
    sight: *watched
    times: 3
    put:
      "p%": {like: db, by: kubectl, conditions: {Ready: true}}
      "p%-service": {like: db-service, by: db-operator, owner: "p%"}
      "p%-set": {like: db-set, by: db-operator, owner: "p%"}
  - &quiet {at: 2h, findings: []}

cases:
  the only workload is wanted, and its late return teaches nothing:
    - *start
    - {at: 5m, delete: [db-set]}
    - at: 20m
      findings:
        - is: db open ChildNotReplaced
          message: ["StatefulSet db-set was deleted at 2026-03-02T09:05:00Z", Nothing else runs its pods.]
          history: [{what: it was deleted}]
    - at: 21m
      put: {db-set: {by: db-operator, owner: db}}
      findings: [db resolved ChildNotReplaced]
      views: {expectations: [{about: "StatefulSet {name}-set", met: 0, broken: 1}]}
  a child that a sibling refers to is wanted for as long as it does:
    - *start
    - {at: 1s, patch: {db-set: {by: db-operator, spec.serviceName: db-service}}}
    - {at: 5m, delete: [db-service]}
    - {at: 20m, findings: [{is: db open ChildNotReplaced, message: [StatefulSet db-set still refers to it.]}]}
    - {at: 21m, patch: {db-set: {by: db-operator, spec.serviceName: other}}, findings: [db resolved ChildNotReplaced]}
  a part that was made with its owner is wanted:
    - *start
    - {at: 5m, delete: [db-service]}
    - {at: 20m, findings: [{is: db open ChildNotReplaced, message: [It was made with its owner]}]}
  a child that has come back before is wanted:
    - *start
    - {at: 5m, delete: [db-service]}
    - {at: 5m1s, put: {db-service: *service}}
    - {at: 10m, delete: [db-service]}
    - {at: 30m, findings: [{is: db open ChildNotReplaced, message: [The last such deletion had a replacement within 2s.], history: 3}]}
  a workload that was updated after a switch was still wanted:
    - *start
    - {at: 5m, patch: {db: {by: kubectl, spec.tls: true}, db-set: {by: db-operator, annotations: {tls: "on"}}}}
    - {at: 8m, delete: [db-set]}
    - {at: 30m, findings: [db open ChildNotReplaced]}
  an owner lacks what all its peers have:
    - *peers
    - {at: 10m, put: {db: {by: kubectl, conditions: {Ready: true}}, db-set: {by: db-operator, owner: db}}}
    - {at: 30m, findings: [{is: db open ChildNeverSeen, message: [It has no Service db-service., All 3 others]}]}
    - {at: 31m, put: {db-service: *service}, findings: [db resolved ChildNeverSeen]}

  a switch in its spec explains what an owner lacks:
    - *peers
    - {at: 10m, put: {db: {by: kubectl, spec.exposed: false, conditions: {Ready: true}}, db-set: {by: db-operator, owner: db}}}
    - *quiet
  a child under another name is not lacking:
    - *peers
    - {at: 10m, put: {db: {by: kubectl, conditions: {Ready: true}}, db-set: {by: db-operator, owner: db}, other: *service}}
    - *quiet
  a numbered child is one of any number:
    - {sight: *watched, times: 3, put: {"p%": {like: db, by: kubectl}, "p%-2": {like: db-service, by: db-operator, owner: "p%"}}}
    - {at: 10m, put: {db: {by: kubectl, conditions: {Ready: true}}, db-set: {by: db-operator, owner: db}}}
    - *quiet
  another class explains what an owner lacks:
    - *peers
    - {at: 10m, put: {db: {by: kubectl, spec.databaseClassName: small, conditions: {Ready: true}}, db-set: {by: db-operator, owner: db}}}
    - *quiet
  a child that goes as its owner reports news raises nothing:
    - *start
    - {at: 5m, patch: {db: {by: db-operator, conditions: {Ready: true}}}}
    - {at: 5m10s, delete: [db-service]}
    - *quiet
  a child with no sign of being wanted raises nothing:
    - *start
    - {at: 3m, put: {db-extra: *service}}
    - {at: 5m, delete: [db-extra]}
    - *quiet
  a deletion that answers an edit raises nothing:
    - *start
    - {at: 5m, patch: {db: {by: kubectl, spec.tuning: t1}}}
    - {at: 5m20s, delete: [db-set]}
    - *quiet
  a deletion that is recorded just before its edit raises nothing:
    - *start
    - {at: 5m, delete: [db-set]}
    - {at: 5m1s, patch: {db: {by: kubectl, spec.tuning: t1}}}
    - *quiet
  a slow cleanup after a switch raises nothing:
    - *start
    - {at: 5m, patch: {db: {by: kubectl, annotations: {example.com/hibernate: "on"}}}}
    - {at: 12m, delete: [db-set]}
    - *quiet
  garbage collection raises nothing:
    - *start
    - {at: 5m, patch: {db: {metadata.deletionTimestamp: +5m}}}
    - {at: 9m, delete: [db-set]}
    - {at: 30m, delete: [db], findings: []}
  an owner that has completed wants nothing:
    - *start
    - {at: 5m, patch: {db: {by: db-operator, status.phase: Completed}}}
    - {at: 30m, delete: [db-set]}
    - *quiet
  a paused owner raises nothing:
    - *start
    - {at: 1m, patch: {db: {by: kubectl, spec.paused: true}}}
    - {at: 30m, delete: [db-set]}
    - *quiet
  a Job is not wanted again:
    - {sight: *watched, put: {db: {by: kubectl, status.jobName: db-job}, db-job: {by: db-operator, owner: db}}}
    - {at: 5m, delete: [db-job]}
    - *quiet
  a replacement under a new generated name counts:
    - {sight: *watched, put: {db: {by: kubectl}, db-set-5c7: {like: db-set, by: db-operator, owner: db}}}
    - {at: 5m, delete: [db-set-5c7]}
    - {at: 5m5s, put: {db-set-9f2: {like: db-set, by: db-operator, owner: db, spec.replicas: 0}}}
    - *quiet
  a child whose watch is down raises nothing:
    - *start
    - {at: 5m, delete: [db-set]}
    - {at: 5m1s, sight: {StatefulSet: lost}}
    - *quiet
