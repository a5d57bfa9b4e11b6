# Bugs in the engine that seeds of the simulation have found, each cut down to its cause.
cases:
  two reinstalls of one operator do not overlap:
    - settings: {mode: enforce}
      put: {old: ~, new: ~, sub: {annotations: {driftlog/reinstall: now}}, catalog: ~, failed-plan: ~, version: ~}
    - {approve: sub, replies: [hangs], writes: 1}
    - at: 10s
      put:
        newest: {like: new, name: numa.v3, spec.replaces: numa.v2}
        later: {like: failed-plan, spec.clusterServiceVersionNames: [numa.v3]}
      patch: {sub: {status.currentCSV: numa.v3}}
    - {at: 20s, approve: sub}
    - at: 1m
      writes: 1
      commands: [delete sub issued, {}, {}, {}, {is: delete sub held, hold: {guard: busy}}, {}, {}, {}, {}]
  a rebuilt engine decides the same when the subject of a removed rule is deleted:
    - settings:
        rules: {scale-up: {mode: enforce}}
        customRules:
          - name: scale-up
            subject: {apiVersion: apps/v1, kind: Deployment}
            when: object.spec.replicas == 0
            grace: 1s
            message: it has no replicas
            fix: {summary: scale it up, patch: "{'spec': {'replicas': 1}}"}
      put: {web: {apiVersion: apps/v1, kind: Deployment, namespace: shop, spec.replicas: 0}}
    - {at: 1m, commands: [patch web applied]}
    - {at: 2m, settings: {}}
    - {at: 3m, delete: [web], writes: 1}
  a rebuilt engine decides the same when a removed rule's subject is deleted while a write is unanswered:
    - settings:
        rules: {scale-up: {mode: enforce}}
        customRules:
          - name: scale-up
            subject: {apiVersion: apps/v1, kind: Deployment}
            when: object.spec.replicas == 0
            grace: 1s
            message: it has no replicas
            fix: {summary: scale it up, patch: "{'spec': {'replicas': 1}}"}
      put: {web: {apiVersion: apps/v1, kind: Deployment, namespace: shop, spec.replicas: 0}}
    - {at: 1m, commands: [patch web applied]}
    - {patch: {web: {spec.replicas: 0}}, replies: [hangs]}
    - {at: 1m5s, settings: {}, writes: 2}
    - {at: 1m6s, delete: [web], writes: 2}
