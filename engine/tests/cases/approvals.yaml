# What an approval covers, and how a remedy of several steps gets to its end.
shared:
  - &short {settings: {mode: approve}, put: {east: {like: dedicated}, survivor: ~, spare: ~}}
  - &paused {at: 2m, order: {pause: {until: +1h}}, approve: spare, commands: [{is: patch spare held, hold: {guard: pause}}]}
  - &failed
    settings: {mode: enforce}
    put: {old: ~, new: ~, sub: {annotations: {driftlog/reinstall: now}}, catalog: ~, failed-plan: ~, version: ~}
  - &reinstalled
    at: 1d
    commands: [delete sub applied, delete new applied, delete old applied, create sub applied]
    objects: {old: ~, new: ~, sub: {status: ~, spec: {channel: stable}}}

cases:
  mode approve waits for a person and records who it was:
    - *short
    - {at: 1h, writes: [], commands: [{is: patch spare awaiting-approval, needsApproval: false, hold: {guard: approval}}]}
    - approve: spare
      writes: [1h patch spare]
      commands: [{is: patch spare applied, review: {approved: true, by: {name: alice}, reason: on call}}]
  a rejection stands, even in enforce mode, until it is taken back:
    - *short
    - {at: 2m, reject: spare}
    - {at: 3m, settings: {mode: enforce}, patch: {spare: {labels: {a: b}}}}
    - {at: 1h, writes: [], commands: [patch spare rejected]}
    - {approve: spare, writes: 1}
  an approval in observe mode counts for nothing:
    - {<<: *short, settings: {mode: observe}}
    - {at: 2m, approve: spare}
    - {settings: {mode: approve}, commands: [patch spare awaiting-approval]}
  an approval survives other changes to the target, and keeps them:
    - *short
    - *paused
    - {at: 5m, patch: {spare: {spec.taints: [{key: late, effect: NoSchedule}]}}}
    - {at: 2h, writes: [1h patch spare], objects: {spare: {spec: {taints: [{key: late}, {value: clusters-east}]}}}}
  an approval does not pass to another uid:
    - *short
    - *paused
    - {at: 5m, delete: [spare], put: {spare: ~}}
    - {at: 2h, writes: [], commands: [patch spare withdrawn, patch spare awaiting-approval]}
  an approval lapses when the change differs, and does not come back:
    - *short
    - *paused
    - {at: 5m, put: {another: {like: spare}}}
    - {at: 6m, delete: [another]}
    - {at: 2h, writes: [], commands: [patch spare awaiting-approval, patch another withdrawn]}
  an approval lapses with its finding:
    - *short
    - *paused
    - {at: 5m, put: {second: ~}}
    - {at: 6m, delete: [second]}
    - {at: 2h, writes: [], commands: [patch spare withdrawn, patch spare awaiting-approval]}
  an approval outlasts a conflict:
    - *short
    - {at: 2m, approve: spare, replies: [overtaken]}
    - {at: 3m, writes: 2, commands: [patch spare applied]}

  one approval takes the reinstall through all its steps:
    - *failed
    - {at: 1h, writes: [], commands: [&waits {state: awaiting-approval}, *waits, *waits, *waits]}
    - {approve: sub}
    - {<<: *reinstalled, writes: [1h delete sub, 1h delete new, 1h delete old, 1h10s create sub]}
  it finishes after a crash before each step takes effect:
    - *failed
    - approve: sub
      replies: [crash-before-effect, served, crash-before-effect, served, crash-before-effect, served, crash-before-effect]
    - {<<: *reinstalled, writes: 8}
  it finishes after a crash before each answer, and repeats nothing:
    - *failed
    - {approve: sub, replies: [crash-before-answer, crash-before-answer, crash-before-answer, crash-before-answer]}
    - {<<: *reinstalled, writes: 4}
  it finishes after a crash between any two steps:
    - *failed
    - {approve: sub, replies: [crash-after-answer, crash-after-answer, crash-after-answer, crash-after-answer]}
    - *reinstalled
  it finishes however often a later step fails:
    - *failed
    - {approve: sub, replies: [served, served, served, failed, failed, times-out, failed, failed]}
    - {<<: *reinstalled, writes: 9}
  a later step that is refused waits for a person and then goes on:
    - *failed
    - {approve: sub, replies: [served, served, served, refused, refused, refused]}
    - {at: 1h, writes: 6, commands: [{}, {}, {}, {is: create sub failed, hold: {guard: attempts, message: [denied by policy]}}]}
    - {approve: sub}
    - *reinstalled
  a first delete that lands after it was given up for lost is still followed through:
    - *failed
    - {approve: sub, replies: [times-out], commands: [delete sub failed, {}, {}, {}]}
    - {at: 2s, delete: [sub]}
    - *reinstalled
  a late first delete is followed through even if the watch shows it much later:
    - *failed
    - {approve: sub, replies: [times-out]}
    - {at: 2s, watchLags: true, delete: [sub]}
    - {at: 10m, watchLags: false}
    - *reinstalled
  a lost delete that can no longer land does not claim a later one:
    - *failed
    - {approve: sub, replies: [times-out, refused, refused]}
    - {at: 1h, delete: [sub]}
    - {at: 1d, writes: 3, objects: {sub: ~, new: "*"}}
  a subscription that someone else deleted first is left deleted:
    - *failed
    - {approve: sub, replies: [failed]}
    - {at: 2s, delete: [sub]}
    - {at: 1d, writes: 1, objects: {sub: ~, new: "*"}}
  nothing else is deleted until the old subscription is gone:
    - {<<: *failed, patch: {sub: {metadata.finalizers: [slow]}}}
    - {approve: sub}
    - {at: 1h, commands: [{}, {is: delete new held, hold: {guard: deletion}}, {}, {}]}
    - {delete: [sub]}
    - *reinstalled
  a CSV that went or was made again meanwhile counts as deleted:
    - *failed
    - {approve: sub, replies: [served, failed]}
    - {at: 1s, delete: [new, old], put: {new: {status.phase: Succeeded}}}
    - {at: 1h, commands: [{}, delete new applied, delete old applied, create sub applied], objects: {new: "*"}}
  a subscription that someone else made is kept:
    - *failed
    - {approve: sub, replies: [served, failed]}
    - {at: 1s, put: {sub: {spec.channel: theirs, status: ~}}}
    - {at: 1h, commands: [{}, {}, {}, create sub withdrawn], objects: {sub: {spec: {channel: theirs}}}}
  once begun it is not held by an upgrade, but it is by a pause:
    - *failed
    - {approve: sub, replies: [served, failed]}
    - {at: 1s, patch: {version: {conditions: {Progressing: True}}}, order: {pause: {until: +1h}}}
    - {at: 30m, writes: 2}
    - *reinstalled
  it does not begin during an upgrade:
    - {<<: *failed, patch: {version: {conditions: {Progressing: True}}}}
    - {approve: sub, writes: [], commands: [{hold: {guard: upgrade}}, {}, {}, {}]}
  a subscription edited after the approval needs another:
    - {<<: *failed, order: {pause: {until: +1h}}}
    - {approve: sub}
    - {at: 5m, patch: {sub: {spec.channel: fast}}}
    - {at: 2h, writes: [], commands: [delete sub withdrawn, {}, {}, {}, delete sub awaiting-approval, {}, {}, {}]}
  a delete long after a lost one is someone else's:
    - *failed
    - {approve: sub, replies: [times-out]}
    - {order: {pause: {}}}
    - {at: 10m, delete: [sub], order: {resume: {}}}
    - {at: 1d, writes: 1, objects: {sub: ~, new: "*"}}
