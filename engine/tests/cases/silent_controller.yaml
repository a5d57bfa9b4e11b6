shared:
  - &start
    sight: {Database: listed, StatefulSet: listed}
    times: 5
    put:
      "p%": {like: db, by: db-operator, status.observedGeneration: 1}
      "p%-set": {like: db-set, by: db-operator, owner: "p%"}
  - &four-changes {at: 5m, times: 4, every: 1s, patch: {"p%": {by: kubectl, spec.image: "db:2.0-stable"}}}

cases:
  many objects that wait are one finding, which names the Lease and its pod:
    - *start
    - at: 1s
      put:
        db-operator-lock: {like: db-lease, spec.holderIdentity: keeper-7d9f8-x2x4z_1234}
        keeper-7d9f8-x2x4z: {like: db-pod, namespace: operators}
    - *four-changes
    - at: 1h
      findings:
        - is: p1 open ControllerNotAnswering
          severity: critical
          message: [db-operator has written no status, 4 objects wait, Lease operators/db-operator-lock, Pod operators/keeper-7d9f8-x2x4z]
    - at: 61m
      times: 4
      every: 1s
      patch:
        "p%": {by: db-operator, status.observedGeneration: 2}
        "p%-set": {by: db-operator, spec.template.spec.containers.0.image: "db:2.0-stable"}
    - {at: 2h, findings: [p1 resolved ControllerNotAnswering]}

  a controller that answers another object is not silent:
    - *start
    - *four-changes
    - {at: 7m, patch: {p5: {by: db-operator, status.phase: Ready}}}
    - {at: 1h, findings: []}
  two objects are not many:
    - *start
    - {<<: *four-changes, times: 2}
    - {at: 1h, findings: []}
