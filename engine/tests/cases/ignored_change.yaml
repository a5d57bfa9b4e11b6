shared:
  - &watched {Database: listed, StatefulSet: listed, ConfigMap: listed, Job: listed}
  - &start {sight: *watched, put: {db: {by: kubectl}, db-set: {by: db-operator, owner: db}}}
  - &ready {at: 1s, patch: {db: {by: db-operator, conditions: {Ready: true}}}}
  - &new-image {at: 5m, patch: {db: {by: kubectl, spec.image: "db:2.0-stable"}}}
  - &answer {db-set: {by: db-operator, spec.template.spec.containers.0.image: "db:2.0-stable"}}
  # The operator turns `tuning` into a hash, so only its timing shows that the field has an effect.
  - &three-answered
    at: 1m
    times: 3
    every: 10s
    patch: {db: {by: kubectl, spec.tuning: "t%"}, db-set: {by: db-operator, annotations: {hash: "h%"}}}
  - &new-tuning {at: 5m, patch: {db: {by: kubectl, spec.tuning: t9}}}
  - &quiet {at: 2h, findings: []}

cases:
  an old image in a child is found the first time, and clears when the child follows:
    - *start
    - *ready
    - *new-image
    - {at: 5m20s, findings: []}
    - at: 20m
      findings:
        - is: db open OldValueInChild
          message: ["spec.image changed to db:2.0-stable at 2026-03-02T09:05:00Z.", "StatefulSet db-set still has db:1.0-stable."]
          advice: [db-operator, driftlog dismiss]
          cites: db-set db
          history: [{what: "spec.image changed to db:2.0-stable", time: +5m, precedent: false}]
    - {at: 21m, patch: *answer, findings: [db resolved OldValueInChild], commands: []}
  a short value counts inside an argument of its own name:
    - *start
    - {at: 5m, patch: {db: {by: kubectl, spec.logLevel: debug}}}
    - {at: 20m, findings: [{is: db open OldValueInChild, message: [still has warn]}]}
  a write that updates a hash and forgets the image is no answer:
    - *start
    - *new-image
    - {at: 5m1s, patch: {db-set: {by: db-operator, annotations: {hash: new}}}}
    - {at: 20m, findings: [db open OldValueInChild]}
  a status that mirrored the spec keeps the old value through two changes:
    - {sight: *watched, put: {db: {by: kubectl, spec.url: "http://a.test"}}}
    - {at: 1s, patch: {db: {by: db-operator, status.url: "http://a.test"}}}
    - {at: 1m, patch: {db: {by: kubectl, spec.url: "http://b.test"}}}
    - {at: 1m10s, patch: {db: {by: kubectl, spec.url: "http://c.test"}}}
    - {at: 20m, findings: [{is: db open OldValueInStatus, message: ["to http://c.test", "still has http://a.test"]}]}
    - {at: 21m, patch: {db: {by: db-operator, status.url: "http://c.test"}}, findings: [db resolved OldValueInStatus]}
  a status that keeps a history has followed:
    - {sight: *watched, put: {db: {by: kubectl, status.history: [{image: "db:1.0-stable"}]}}}
    - *new-image
    - {at: 5m1s, patch: {db: {by: db-operator, status.history: [{image: "db:2.0-stable"}, {image: "db:1.0-stable"}]}}}
    - *quiet
  a field that has always had an effect is expected to, and the fault teaches nothing:
    - *start
    - *ready
    - *three-answered
    - *new-tuning
    - at: 20m
      findings:
        - is: db open NoChildWritten
          message: [StatefulSet db-set, The last 3 such changes reached a child within 1s.]
          history: 7
    - {at: 30m, patch: {db-set: {by: db-operator, annotations: {hash: late}}}}
    - at: 2h
      findings: [{is: db resolved NoChildWritten, history: 7}]
      views: {expectations: [{about: spec.tuning, state: Expected, met: 3, unmet: 0, broken: 1, within: 1s}]}
  a dismissed expectation ends its finding and raises no other:
    - *start
    - *three-answered
    - *new-tuning
    - {at: 20m, dismiss: spec.tuning, findings: [db resolved NoChildWritten]}
    - {at: 30m, patch: {db: {by: kubectl, spec.tuning: t10}}}
    - {at: 2h, findings: 1, views: {expectations: [{state: Dismissed, dismissal: {by: {name: alice}}}]}}
  a child with no owner is linked by its writer and by timing:
    - {sight: *watched, put: {db: {by: kubectl, metadata.creationTimestamp: -30d}, db-set: {by: db-operator}}}
    - *ready
    - *three-answered
    - *new-image
    - {at: 20m, findings: [db open OldValueInChild]}
  an object that the same operator wrote at another time is no child:
    - {sight: *watched, put: {db: {by: kubectl, metadata.creationTimestamp: -30d}, db-set: {by: db-operator}}}
    - *ready
    - *new-image
    - *quiet
  a pod setting that no child gets is found the first time:
    - *start
    - {at: 5m, patch: {db: {by: kubectl, spec.tolerations: [{key: example.com/infra}]}}}
    - {at: 20m, findings: [{is: db open NoChildWritten, message: [example.com/infra]}]}
  a value that is added to a pod template is expected where the template is in use:
    - {sight: *watched, put: {db: {by: kubectl, spec.pods.spec.containers: [{name: db, image: "db:1.0-stable"}]}, db-set: {by: db-operator, owner: db}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.pods.spec.hostname: keeper}}}
    - {at: 20m, findings: [db open NoChildWritten]}
  a pod template that is not in use raises nothing:
    - {sight: *watched, put: {db: {by: kubectl, spec.backup.spec.containers: [{name: dump, image: "db:1.0-stable"}]}, db-set: {by: db-operator, owner: db}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.backup.spec.hostname: keeper}}}
    - *quiet
  a change during a pause is due only after it:
    - *start
    - {at: 1m, patch: {db: {by: kubectl, spec.paused: true}}}
    - *new-image
    - {at: 1h, findings: []}
    - {at: 2h, patch: {db: {by: kubectl, spec.paused: false}}}
    - {at: 2h15m, findings: [db open OldValueInChild]}
  a specific rule's finding takes the place of this one:
    - *start
    - settings:
        customRules:
          - {name: new-image, subject: {apiVersion: example.com/v1, kind: Database}, when: "object.spec.image.startsWith('db:2')", message: m, grace: 1m}
    - *new-image
    - {at: 1h, findings: [{rule: new-image}]}

  one workload is updated and another is forgotten:
    - *start
    - {at: 1s, put: {db-worker: {like: db-set, by: db-operator, owner: db}}}
    - {at: 5m, patch: {<<: *answer, db: {by: kubectl, spec.image: "db:2.0-stable"}}}
    - {at: 20m, findings: [{is: db open OldValueInChild, message: [StatefulSet db-worker]}]}
  a word that was ignored once does not undo what was learned:
    - *start
    - *three-answered
    - {at: 5m, patch: {db: {by: kubectl, spec.tuning: Trace}}}
    - {at: 1h, findings: [], views: {expectations: [{met: 3, unmet: 0}]}}

  a finished run keeps the values that it ran with:
    - {sight: *watched, put: {db: {by: kubectl}, db-run: {like: db, by: db-operator, owner: db, status.phase: Completed}}}
    - *new-image
    - *quiet
  a template is for new children:
    - sight: *watched
      put: {db: {by: kubectl, spec.template.size: m5.xlarge}, db-shard: {like: db, by: db-operator, owner: db, spec.size: m5.xlarge}}
    - {at: 5m, patch: {db: {by: kubectl, spec.template.size: m6.xlarge}}}
    - *quiet
  a range of versions may allow the old one:
    - {sight: *watched, put: {db: {by: kubectl, spec.version: 6.5.4, status.version: 6.5.4}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.version: 6.5.x}}}
    - *quiet
  a history keeps a value that was removed:
    - {sight: *watched, put: {db: {by: kubectl, spec.hosts: [a.example.com], status.history: [{hosts: [a.example.com]}]}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.hosts: []}}}
    - *quiet
  another part of a list's items has no precedent:
    - {sight: *watched, put: {db: {by: kubectl, spec.triggers: [{name: t, limit: 0, query: q0}]}, db-set: {by: db-operator, owner: db}}}
    - {at: 1m, times: 3, every: 10s, patch: {db: {by: kubectl, spec.triggers.0.limit: "%%"}, db-set: {by: db-operator, annotations: {hash: "h%"}}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.triggers.0.query: q1}}}
    - *quiet
  a change that is taken back clears:
    - *start
    - *new-image
    - {at: 20m, patch: {db: {by: kubectl, spec.image: "db:1.0-stable"}}}
    - {at: 2h, findings: [db resolved OldValueInChild]}
  an answer that is recorded before its change raises nothing:
    - *start
    - *three-answered
    - {at: 5m, patch: {db-set: {by: db-operator, annotations: {hash: early}}}}
    - {at: 5m1s, patch: {db: {by: kubectl, spec.tuning: t9, spec.logLevel: null}}}
    - {at: 5m2s, patch: *answer}
    - *quiet
  a field that never had an effect raises nothing:
    - *start
    - *three-answered
    - {at: 5m, times: 3, every: 20m, patch: {db: {by: kubectl, spec.note: "ticket-100%"}}}
    - *quiet
  a person's write to a child is no precedent:
    - *start
    - {at: 1m, times: 3, every: 10s, patch: {db: {by: kubectl, spec.tuning: "t%"}, db-set: {by: kubectl-edit, annotations: {hash: "h%"}}}}
    - *new-tuning
    - *quiet
  another word from a list may mean the same:
    - *start
    - {at: 1m, times: 3, every: 10s, patch: {db: {by: kubectl, spec.tuning: "t%"}, db-set: {by: db-operator, annotations: {hash: "h%"}}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.tuning: Trace}}}
    - *quiet
  a cleared field may equal its default:
    - *start
    - {at: 5m, patch: {db: {by: kubectl, spec.image: null, spec.logLevel: null}}}
    - *quiet
  the same amount in another unit is no change:
    - {sight: *watched, put: {db: {by: kubectl, spec.timeout: 60s}, db-set: {by: db-operator, owner: db, annotations: {timeout: 60s}}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.timeout: 1m}}}
    - *quiet
  the same quantity in another unit is no change:
    - {sight: *watched, put: {db: {by: kubectl, spec.resources.memory: 1Gi}, db-set: {by: db-operator, owner: db, annotations: {memory: 1Gi}}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.resources.memory: 1024Mi}}}
    - *quiet
  a value that the spec still has elsewhere proves nothing:
    - {sight: *watched, put: {db: {by: kubectl, spec.backup.image: "db:1.0-stable"}, db-set: {by: db-operator, owner: db}}}
    - {at: 5m, patch: {db: {by: kubectl, spec.backup.image: "db:2.0-stable"}}}
    - *quiet
  a rollout under way raises nothing:
    - *start
    - *new-image
    - {at: 5m1s, patch: {db: {by: db-operator, conditions: {Progressing: {status: true, reason: Upgrading}}}}}
    - *quiet
  an operator that refuses the change has not ignored it:
    - *start
    - *new-image
    - {at: 5m1s, patch: {db: {by: db-operator, conditions: {Ready: {status: false, reason: InvalidImage, lastTransitionTime: +5m1s}}}}}
    - *quiet
  a Job keeps the values that it ran with:
    - {sight: *watched, put: {db: {by: kubectl}, db-job: {by: db-operator, owner: db}}}
    - *new-image
    - *quiet
  replicas that an autoscaler sets raise nothing:
    - *start
    - {at: 1m, put: {db-autoscaler: ~}}
    - {at: 5m, patch: {db: {by: kubectl, spec.replicas: 5}}}
    - *quiet
  replicas that no autoscaler sets are found:
    - *start
    - {at: 5m, patch: {db: {by: kubectl, spec.replicas: 5}}}
    - {at: 20m, findings: [db open OldValueInChild]}
  a child whose watch is down raises nothing:
    - *start
    - {at: 4m, sight: {StatefulSet: lost}}
    - *new-image
    - *quiet
  a gap after the change raises nothing:
    - *start
    - *new-image
    - {at: 6m, notice: {gap: {reason: the watch ended}}}
    - *quiet
  a change that a new list reveals raises nothing:
    - *start
    - {at: 4m, sight: {Database: lost}}
    - {<<: *new-image, sight: {Database: listed}}
    - *quiet
