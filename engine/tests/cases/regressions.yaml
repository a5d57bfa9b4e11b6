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
