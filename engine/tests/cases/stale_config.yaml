shared:
  - &watched {StatefulSet: listed, ConfigMap: listed, Pod: listed}
  - &pod {like: db-pod, owner: db-set, status.containerStatuses: [{name: db, state: {running: {startedAt: -1h}}}]}
  - &variable [{name: LEVEL, valueFrom: {configMapKeyRef: {name: db-settings, key: level}}}]
  - &by-env {sight: *watched, put: {db-set: {spec.template.spec.containers.0.env: *variable}, db-set-0: *pod, db-settings: {by: kubectl}}}
  - &volumes [{name: settings, configMap: {name: db-settings}}]
  - &edit {at: 5m, patch: {db-settings: {by: kubectl, data.level: two}}}
  - &quiet {at: 2h, findings: [], commands: []}

cases:
  a restart waits for approval even in enforce mode, and new pods clear the finding:
    - {<<: *by-env, settings: {mode: enforce}}
    - {at: 1s, put: {version: ~}}
    - *edit
    - at: 20m
      findings:
        - is: db-set open PodsHaveOldConfig
          message: ["ConfigMap db-settings changed at 2026-03-02T09:05:00Z.", Pod db-set-0 started before, env is read only]
          history: [{what: its data changed}]
      commands: [{is: patch db-set awaiting-approval, impact: disruptive}]
      writes: 0
    - at: 21m
      approve: db-set
      writes: 1
      objects: {db-set: {spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "*"}}}}}}
    - {at: 22m, delete: [db-set-0], put: {db-set-0: {<<: *pod, status.containerStatuses: [{name: db, state: {running: {startedAt: +22m}}}]}}}
    - {at: 1h, findings: [db-set resolved PodsHaveOldConfig], writes: 1}
  a file under subPath is read once:
    - sight: *watched
      put:
        db-set: {spec.template.spec.volumes: *volumes, spec.template.spec.containers.0.volumeMounts: [{name: settings, subPath: level}]}
        db-set-0: *pod
        db-settings: {by: kubectl}
    - *edit
    - {at: 20m, findings: [{is: db-set open PodsHaveOldConfig, message: [subPath is read only]}]}
  no restart is proposed where pods are replaced by hand:
    - *by-env
    - {at: 1s, patch: {db-set: {spec.updateStrategy.type: OnDelete}}}
    - *edit
    - {at: 20m, findings: [{is: db-set open PodsHaveOldConfig, advice: [OnDelete]}], commands: []}

  a mounted volume follows by itself:
    - sight: *watched
      put:
        db-set: {spec.template.spec.volumes: *volumes, spec.template.spec.containers.0.volumeMounts: [{name: settings}]}
        db-set-0: *pod
        db-settings: {by: kubectl}
    - *edit
    - *quiet
  a key that no container takes raises nothing:
    - *by-env
    - {at: 5m, patch: {db-settings: {by: kubectl, data.other: two}}}
    - *quiet
  a change that is taken back raises nothing:
    - *by-env
    - *edit
    - {at: 6m, patch: {db-settings: {by: kubectl, data.level: one}}}
    - *quiet
  a rollout under way raises nothing:
    - *by-env
    - *edit
    - {at: 6m, patch: {db-set: {status.updatedReplicas: 1}}}
    - *quiet
  a workload whose owner is paused raises nothing until the pause ends:
    - sight: *watched
      put:
        db: {spec.paused: true}
        db-set: {owner: db, spec.template.spec.containers.0.env: *variable}
        db-set-0: *pod
        db-settings: {by: kubectl}
    - *edit
    - *quiet
    - {at: 3h, patch: {db: {spec.paused: false}}}
    - {at: 4h, findings: [db-set open PodsHaveOldConfig]}
  a source that was deleted makes a restart harmful:
    - *by-env
    - *edit
    - {at: 6m, delete: [db-settings]}
    - *quiet
  pods whose watch is down raise nothing:
    - *by-env
    - {at: 4m, sight: {Pod: lost}}
    - *edit
    - *quiet
