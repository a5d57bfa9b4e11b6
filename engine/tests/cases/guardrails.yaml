# What holds a command back without a person being asked. Like every case, each also runs with restarts.
shared:
  - &drift {settings: {mode: enforce}, put: {swift: ~}}
  - &short {settings: {mode: enforce}, put: {east: {like: dedicated}, survivor: ~, spare: ~}}
  - &stale {settings: {mode: enforce}, put: {east: ~, cpo: ~, idms: ~, operator: ~, version: ~}}
  - &fix {swift: {status.storage.swift.authURL: "https://new.test/v3"}}
  - &overwrite
    swift:
      status.storage.swift.authURL: https://old.test/v3
      metadata.managedFields: [{manager: rival, fieldsV1: {"f:status": {"f:storage": {"f:swift": {"f:authURL": {}}}}}}]
  - &unlabel {spare: {labels: {h/cluster: ~}}}
  - &clusters {hc-%: {like: east}, etcd-%: {like: etcd, namespace: clusters-hc-%}}

cases:
  three failures, ever further apart, then a person is needed:
    - {<<: *drift, replies: [failed, failed, failed]}
    - {at: 2m5s, commands: [{is: patch swift failed, hold: {guard: backoff, until: +2m10s}}]}
    - at: 1d
      writes: [2m patch swift, 2m10s patch swift, 2m30s patch swift]
      findings: [{state: open, escalation: [3 attempts, etcd is unavailable]}]
      commands: [{is: patch swift failed, hold: {guard: attempts}}]
    - {approve: swift, writes: 4, findings: [{state: resolved, escalation: ~}]}
  the cap and the backoff can be configured:
    - {<<: *drift, settings: {mode: enforce, guardrails: {attempts: 2, backoff: 1m}}, replies: [failed, failed]}
    - {at: 1d, writes: [2m patch swift, 3m patch swift]}
  the cap is for the finding, whichever change failed:
    - {<<: *drift, replies: [failed, failed, failed]}
    - {at: 2m15s, patch: {swift: {spec.storage.swift.authURL: "https://third.test"}}}
    - {at: 1d, writes: 3, findings: [{escalation: "*"}]}
  failures to keep the condition are capped too:
    - {settings: {mode: enforce}, put: {east: ~, etcd: ~}, replies: [failed, failed, failed]}
    - {at: 1d, writes: 3, commands: [{hold: {guard: attempts}}]}
  conflicts use up no attempt:
    - {<<: *drift, replies: [overtaken, overtaken, overtaken, overtaken, overtaken, failed, overtaken, failed]}
    - {at: 5m, writes: 9, findings: [swift resolved StatusStale], commands: [patch swift applied]}
  conflicts on a target that never changes do end:
    - {<<: *drift, replies: [conflict, conflict, conflict, conflict, conflict, conflict, conflict, conflict]}
    - {at: 1d, writes: 4, findings: [{escalation: "*"}]}
  after a conflict the rule decides again:
    - {<<: *drift, replies: [overtaken]}
    - {at: 2m, commands: [patch swift conflict]}
    - {patch: *fix}
    - {at: 1h, writes: 1, commands: [patch swift withdrawn]}
  a refusal is quoted at once and retried slowly:
    - {<<: *drift, replies: [refused, refused, refused]}
    - {at: 2m, findings: [{escalation: [denied by policy]}], commands: [patch swift failed]}
    - {at: 1d, writes: [2m patch swift, 3m patch swift, 5m patch swift], findings: [{escalation: [denied by policy]}]}
  an approval answers the refusals before it, and not those after:
    - {<<: *drift, replies: [refused, refused]}
    - {at: 2m10s, order: {pause: {until: +10m}}, findings: [{escalation: [denied by policy]}]}
    - {approve: swift, writes: 1, findings: [{state: open, escalation: ~}]}
    - {at: 10m, writes: 2, findings: [{escalation: [denied by policy]}]}

  a rule writes ten times a minute:
    - {settings: {mode: enforce}, times: 12, put: *clusters, writes: 10}
    - {at: 59s, writes: 10}
    - {at: 1m, writes: 12}
  a command over budget says until when:
    - {settings: {mode: enforce, rules: {premature-available: {writesPerMinute: 1}}}, times: 3, put: *clusters}
    - commands: [patch hc-1 applied, {state: held, hold: {guard: budget, until: +1m}}, {hold: {until: +2m}}]
    - {at: 1h, writes: [0s patch hc-1, 1m patch hc-2, 2m patch hc-3]}
  the daemon's budget spans the rules:
    - {<<: *drift, settings: {mode: enforce, guardrails: {writesPerMinute: 2}}}
    - {at: 1m30s, times: 2, put: *clusters}
    - {at: 2m, commands: [{}, {}, {is: patch swift held, hold: {guard: budget, message: [daemon], until: +2m30s}}]}
    - {at: 1h, writes: [1m30s patch hc-1, 1m30s patch hc-2, 2m30s patch swift]}
  a reload keeps the queue's order and pace:
    - {settings: {mode: enforce, guardrails: {ruleWritesPerMinute: 1}}, times: 4, put: *clusters}
    - {at: 5s, settings: {mode: enforce, guardrails: {ruleWritesPerMinute: 1, attempts: 2}}}
    - {at: 1h, writes: [0s patch hc-1, 1m patch hc-2, 2m patch hc-3, 3m patch hc-4]}
  a write whose answer was lost in a crash is counted once:
    - {settings: {mode: enforce, guardrails: {ruleWritesPerMinute: 1}}, times: 2, put: *clusters, replies: [hangs]}
    - {at: 20s, afterDowntime: true, delete: [hc-1]}
    - {commands: [{}, {is: patch hc-2 held, hold: {guard: budget, until: +1m}}]}
  a raised budget frees the queue at once:
    - {settings: {mode: enforce, guardrails: {ruleWritesPerMinute: 1}}, times: 3, put: *clusters, writes: 1}
    - {at: 5s, settings: {mode: enforce}, writes: 3}

  six of six trip the breaker, and each needs its own approval:
    - {settings: {mode: enforce}, times: 6, put: {r%: {like: swift}}}
    - at: 1h
      writes: []
      commands: [{is: patch r1 awaiting-approval, hold: {guard: breaker, message: [6 of its 6]}}, {}, {}, {}, {}, {}]
    - {approve: r2}
    - {at: 2h, writes: [1h patch r2]}
  five subjects do not trip the breaker:
    - {settings: {mode: enforce}, times: 5, put: {r%: {like: swift}}}
    - {at: 2m, writes: 5}
  half of the subjects do not trip the breaker:
    - {settings: {mode: enforce}, times: 6, put: {r%: {like: swift}, fine-%: {like: registry}}}
    - {at: 2m, writes: 6}
  faults that come one after another still trip the breaker:
    - {settings: {mode: enforce}, times: 5, put: {r%: {like: swift}}}
    - {at: 3m, put: {swift: ~}}
    - {at: 1h, writes: 5, commands: [{}, {}, {}, {}, {}, patch swift awaiting-approval]}
  routine annotations skip the breaker, and one restart for many subjects is one change:
    - {settings: {mode: enforce}, put: {idms: ~, operator: ~}}
    - {times: 7, put: {hc-%: {like: east}, cpo-%: {like: cpo, namespace: clusters-hc-%}}}
    - {at: 1h, writes: 8}

  a writer that overwrites twice is named and left to win:
    - *drift
    - {at: 3m, patch: *overwrite}
    - {at: 6m, patch: *overwrite}
    - at: 1d
      writes: [2m patch swift, 5m patch swift]
      findings: [{state: resolved}, {state: resolved}, {state: open, escalation: [rival, 2 times]}]
      commands: [{}, {}, {is: patch swift held, hold: {guard: fight}}]
    - {approve: swift, writes: 3}
    - {at: 1d1m, patch: *overwrite}
    - {at: 2d, writes: 3}
  a writer that removes the field also stops the command, and is not named:
    - *short
    - {at: 2m, patch: *unlabel}
    - {at: 4m, patch: *unlabel}
    - {at: 1d, writes: 2, findings: [{}, {}, {escalation: [another writer]}]}
  an undoing so quick that the finding never closes is a fight:
    - *drift
    - {at: 2m, watchLags: true, writes: 1}
    - {patch: *overwrite, watchLags: false}
    - {at: 2m10s, watchLags: true, writes: 2}
    - {patch: *overwrite, watchLags: false}
    - {at: 1d, writes: 2, findings: [{state: open, escalation: [rival]}]}
  a fight over the condition stops:
    - {settings: {mode: enforce}, put: {east: ~, etcd: ~}}
    - {at: 1m, patch: {east: {conditions: {InitialRolloutComplete: ~}}}}
    - {at: 2m, patch: {east: {conditions: {InitialRolloutComplete: ~}}}}
    - {at: 1d, writes: 2, commands: [{hold: {guard: fight}}]}
  undoings days apart are no fight:
    - *drift
    - {at: 2d, patch: *overwrite}
    - {at: 4d, patch: *overwrite}
    - {at: 5d, writes: 3}
  a watch that has not shown our write yet is no undoing:
    - *drift
    - {at: 2m, watchLags: true}
    - {at: 1h, writes: 1, commands: [patch swift applied]}
    - {watchLags: false, findings: [swift resolved StatusStale]}

  a cluster upgrade holds only what is disruptive:
    - {<<: *stale, patch: {version: {conditions: {Progressing: True}}}}
    - {at: 1h, commands: [patch east applied, {is: patch operator held, hold: {guard: upgrade}}]}
    - {patch: {version: {conditions: {Progressing: False}}}, writes: [2m patch east, 1h patch operator]}
  an upgrade that cannot be ruled out holds a disruptive command:
    - {<<: *stale, sight: {ClusterVersion: forbidden}}
    - {at: 1h, commands: [patch east applied, {hold: {guard: sight}}]}
    - {sight: {ClusterVersion: listed}, writes: 2}
  with namespaces, the hold says how to rule an upgrade out:
    - {<<: *stale, sight: {ClusterVersion: unknown}, settings: {mode: enforce, namespaces: [clusters, clusters-east, hypershift]}}
    - at: 1h
      commands:
        - patch east applied
        - hold: {guard: sight, message: "until an upgrade can be ruled out; `watch` must name `clusterversions`"}
  an upgrade that the watch has yet to show holds a disruptive command:
    - *stale
    - {at: 3m, watchLags: true, patch: {version: {conditions: {Progressing: True}}}}
    - {at: 10m, writes: 1}
  the window holds only what is disruptive:
    - {<<: *stale, settings: {mode: enforce, guardrails: {maintenanceWindow: "Tue 02:00-04:00"}}}
    - {at: 1h, commands: [patch east applied, {is: patch operator held, hold: {guard: window, until: +17h}}]}
    - {at: 2d, writes: [2m patch east, 17h patch operator]}
  a window that closes takes over from a later guardrail:
    - <<: *stale
      settings: {mode: enforce, guardrails: {maintenanceWindow: "09:00-09:10", backoff: 1h}}
      replies: [served, failed]
    - {at: 9m, commands: [{}, {hold: {guard: backoff}}]}
    - {at: 20m, commands: [{}, {hold: {guard: window}}]}
  the window goes by the time of day while recorded time is behind or ahead:
    - {<<: *stale, settings: {mode: enforce, guardrails: {maintenanceWindow: "09:00-10:00"}}, notice: {clockOffset: {micros: 7200000000}}}
    - {at: 30m, commands: [patch east applied, {hold: {guard: window, until: +22h}}]}
    - {notice: {clockOffset: {micros: -7200000000}}, commands: [{}, {hold: {guard: window, until: +2h}}]}
    - {at: 3h, writes: [2m patch east, 2h patch operator]}
  the end of a pause goes by the time of day:
    - {<<: *drift, notice: {clockOffset: {micros: -7200000000}}, order: {pause: {until: -1h}}}
    - {at: 2h, writes: [1h patch swift]}
  a pause that has ended holds a waiting command again when the clock goes back:
    - {<<: *drift, order: {pause: {until: +1m}}, replies: [failed]}
    - {at: 2m5s, commands: [{hold: {guard: backoff}}]}
    - {notice: {clockOffset: {micros: -120000000}}, commands: [{hold: {guard: pause, until: +3m}}]}
  an approval lapses when another replica takes the Lease:
    - {<<: *drift, settings: {mode: approve}, order: {pause: {}}}
    - {at: 5m, approve: swift, commands: [{hold: {guard: pause}}]}
    - {notice: {lease: {obstacle: it cannot be renewed, isReplica: true}}, commands: [{review: {approved: true}}]}
    - {notice: {lease: {obstacle: it is held, isReplica: true, isStandby: true}}}
    - {notice: {lease: {isReplica: true}}, order: {resume: {}}}
    - {at: 1h, writes: [], commands: [{is: patch swift awaiting-approval, review: ~}]}
  after records were lost, enforce mode waits until a person accepts that:
    - {<<: *drift, notice: {recordsLost: {cause: damage}}}
    - {at: 1h, order: {resume: {}}, commands: [{is: patch swift awaiting-approval, hold: {message: [log was lost]}}]}
    - {order: {trust: {takeover: something else}}, writes: []}
    - {order: {trust: {takeover: damage}}, writes: [1h patch swift]}

  a pause holds every rule until resumed:
    - {<<: *drift, order: {pause: {}}}
    - {at: 1h, commands: [{is: patch swift held, hold: {guard: pause, message: [alice, on call], until: ~}}]}
    - {order: {resume: {rule: storage-endpoint}}, writes: []}
    - {at: 2h, order: {resume: {}}, writes: [2h patch swift]}
  a pause can be for one rule and for a time:
    - {<<: *short, order: {pause: {rule: storage-endpoint, until: +30m}}}
    - {put: {swift: ~}}
    - {at: 10m, commands: [patch spare applied, {hold: {guard: pause, until: +30m}}]}
    - {at: 1h, writes: [1m patch spare, 30m patch swift]}
  a silence holds the remedy until its date:
    - *drift
    - {at: 1m, silence: 1d}
    - {at: 1h, findings: [{state: open, silence: {until: +1d}}], commands: [{hold: {guard: silence, until: +1d}}]}
    - {at: 2d, writes: [1d patch swift], findings: [{silence: ~}]}
  a selector enforces on the canaries and observes the rest:
    - settings: {rules: {storage-endpoint: {mode: enforce, selector: tier=canary}}}
      put: {canary: {like: swift, labels: {tier: canary}}, swift: ~}
    - {at: 1h, commands: [patch canary applied, patch swift proposed]}
    - {patch: {swift: {labels: {tier: canary}}}, writes: [2m patch canary, 1h patch swift]}
  a selector does not turn on a rule that is off:
    - {<<: *drift, settings: {rules: {storage-endpoint: {mode: "off", selector: tier=canary}}}}
    - {at: 1h, findings: []}
  going back to observe drops a hold and sends nothing:
    - {<<: *drift, order: {pause: {until: +10m}}}
    - {at: 5m, settings: {mode: observe}}
    - {at: 1h, writes: [], commands: [{is: patch swift proposed, hold: ~}]}
  a value that was redacted is never sent:
    - {settings: {mode: enforce}, put: {swift: {spec.storage.swift.authURL: "https://admin:hunter2@new.test/v3"}}}
    - {at: 1h, writes: [], findings: [{message: ["!hunter2"], escalation: [by hand]}]}
  a target without a uid is never written:
    - {settings: {mode: enforce}, put: {swift: {metadata.uid: ""}}}
    - {at: 1h, writes: [], commands: [{hold: {guard: unsendable}}]}

  a lost answer to a write that worked is settled by the cluster:
    - {<<: *drift, replies: [served-but-times-out]}
    - {at: 1h, writes: 1, commands: [{is: patch swift applied, attempts: [{tookEffect: true}]}]}
  a lost answer to a write that did not work counts as an attempt:
    - {<<: *drift, replies: [times-out]}
    - {at: 1h, writes: [2m patch swift, 2m10s patch swift], commands: [{attempts: [{tookEffect: false}, {}]}]}
  a lost answer is no failure where the target has gone since:
    - {<<: *drift, replies: [served-but-times-out]}
    - {at: 1m, readsFail: true}
    - {at: 3m, delete: [swift]}
    - {at: 4m, readsFail: false}
    - {at: 1h, commands: [{is: patch swift withdrawn, attempts: [{tookEffect: ~, answer: {outcome: unknown}}]}]}
  a crash after the write does not repeat it:
    - {<<: *short, replies: [crash-before-answer]}
    - {at: 1h, writes: 1, commands: [patch spare applied]}
  a crash loop does not reset the attempts:
    - {<<: *short, replies: [crash-before-effect, crash-before-effect, crash-before-effect]}
    - {at: 1h, writes: 3, findings: [{escalation: [3 attempts]}]}
  an outcome stays unknown until the server can be asked:
    - {<<: *drift, replies: [hangs]}
    - {at: 2m}
    - {at: 3m, afterDowntime: true, readsFail: true}
    - {at: 10m, writes: 1, commands: [{is: patch swift unknown, hold: {guard: fresh-read}}]}
    - {readsFail: false}
    - {at: 12m, writes: 2, commands: [patch swift applied]}
  a subject with a write in flight gets no other:
    - {<<: *drift, replies: [hangs]}
    - {at: 3m, patch: {swift: {spec.storage.swift.authURL: "https://third.test"}}}
    - {at: 1h, commands: [patch swift issued, {is: patch swift held, hold: {guard: busy}}]}
    - {at: 2h, afterDowntime: true, commands: [{is: patch swift withdrawn, attempts: [{tookEffect: ~}]}, patch swift applied]}

  a watch that is down freezes the rule:
    - {<<: *short, order: {pause: {until: +5m}}}
    - {at: 2m, sight: {Node: lost}}
    - {at: 1h, findings: [east open NodeUnlabelled], commands: [{hold: {guard: sight}}], skipped: {request-serving-nodes: [Node]}}
    - {sight: {Node: listed}, writes: [1h patch spare]}
  a fault that was fixed during downtime gets no write, even if the watch lags:
    - {<<: *short, order: {pause: {until: +5m}}}
    - {at: 2m}
    - {at: 1h, afterDowntime: true, watchLags: true, put: {second: ~}}
    - {at: 1h5m, commands: [{is: patch spare held, hold: {guard: fresh-read}}]}
    - {watchLags: false, writes: [], findings: [east resolved NodeUnlabelled], commands: [patch spare withdrawn]}
  a reservation that the watch has yet to show stops the write:
    - *short
    - {at: 30s, watchLags: true, put: {placeholder: {data.clusterName: west}}}
    - {at: 5m, watchLags: false, writes: [], findings: [east open NoCandidate]}
  a deletion that the watch has yet to show stops the write:
    - *short
    - {at: 30s, watchLags: true, delete: [survivor]}
    - {at: 5m, writes: []}
  evidence that cannot be read is asked for again:
    - {<<: *short, readsFail: true}
    - {at: 5m, writes: [], commands: [{hold: {guard: fresh-read, message: [connection refused]}}]}
    - {readsFail: false}
    - {at: 6m, commands: [patch spare applied]}
