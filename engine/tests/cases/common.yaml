# What all rules share: the life cycle of a finding, proposing once, unknown kinds and paused objects.
shared:
  - &drift {put: {swift: ~}}
  - &fix {swift: {status.storage.swift.authURL: "https://new.test/v3"}}
  - &stale {put: {east: ~, cpo: ~, idms: ~}}
  - &short {put: {east: {like: dedicated}, survivor: ~, spare: ~}}

cases:
  a finding is pending for the grace period, opens exactly at its end, and resolves:
    - {at: 1m, put: {swift: ~}, findings: [{is: swift pending StatusStale, since: +1m, openedAt: ~}]}
    - {at: 2m59s, findings: [swift pending StatusStale], commands: []}
    - {at: 4m, findings: [{is: swift open StatusStale, since: +1m, openedAt: +3m, advice: "*", cites: swift}]}
    - {at: 5m, patch: *fix, findings: [{is: swift resolved StatusStale, openedAt: +3m, resolvedAt: +5m}]}
  a short fault leaves no trace:
    - *drift
    - {at: 1m, patch: *fix}
    - {at: 1h, findings: [], commands: []}
  a fix exactly at the deadline comes before the timer:
    - *drift
    - {at: 2m, patch: *fix, findings: [], commands: []}
  a fault that comes back is another episode with its own grace and command:
    - *drift
    - {at: 3m, patch: *fix}
    - {at: 4m, patch: {swift: {status.storage.swift.authURL: "https://old.test/v3"}}}
    - at: 6m
      findings: [swift resolved StatusStale, {is: swift open StatusStale, since: +4m, openedAt: +6m}]
      commands: [patch swift withdrawn, patch swift proposed]
  an object made again under its name is another subject:
    - *drift
    - {at: 3m, delete: [swift], put: {swift: ~}}
    - {findings: [swift resolved StatusStale, {is: swift pending StatusStale, since: +3m}], commands: [patch swift withdrawn]}
  a new uid counts even when the delete was missed:
    - *drift
    - {at: 1m, put: {swift: ~}}
    - {at: 2m30s, findings: [{is: swift pending StatusStale, since: +1m}]}
  another reason keeps the clock running:
    - {put: {swift: {metadata.generation: 3}}, findings: [swift pending NotObserved]}
    - {at: 1m, patch: {swift: {status.observedGeneration: 3}}}
    - {at: 2m, findings: [{is: swift open StatusStale, since: +0s, openedAt: +2m}]}
    - {at: 3m, patch: {swift: {conditions: {StorageExists: False}}}}
    - findings: [{is: swift open SpecRejected, severity: critical, openedAt: +2m}]
  a fault proved older than its grace opens when first seen:
    - {at: 1h, put: {new: ~}, findings: [{is: new open Stalled, since: +0s, openedAt: +1h}]}
  a fault proved a little older opens that much sooner:
    - {at: 4m, put: {new: ~}, findings: [{is: new pending Stalled, since: +0s}]}
    - {at: 1h, findings: [{openedAt: +10m}]}
  a grace that ends while the daemon is down still dates the opening:
    - *drift
    - {at: 1h, afterDowntime: true, findings: [{is: swift open StatusStale, openedAt: +2m}]}
  the grace can be configured:
    - {<<: *drift, settings: {rules: {storage-endpoint: {grace: 5s}}}}
    - {at: 1m, findings: [{openedAt: +5s}]}

  new versions of the target do not repeat the proposal:
    - *short
    - {at: 2m, patch: {spare: {spec.taints: [{key: other, effect: NoExecute}], labels: {rack: b}}}}
    - {at: 3m, patch: {east: {labels: {a: b}}}, commands: [{is: patch spare proposed, decidedAt: +1m}], writes: []}
  other values are another command:
    - *drift
    - {at: 3m, patch: {swift: {spec.storage.swift.authURL: "https://third.test/v3"}}}
    - {findings: [swift open StatusStale], commands: [patch swift withdrawn, patch swift proposed]}
  another uid of the target is another command:
    - *short
    - {at: 2m, delete: [spare], put: {spare: ~}, commands: [patch spare withdrawn, patch spare proposed]}
  a change that is wanted again is still listed once:
    - *short
    - {at: 2m, patch: {spare: {conditions: {Ready: False}}}, commands: [patch spare withdrawn]}
    - {at: 3m, patch: {spare: {conditions: {Ready: True}}}, commands: [patch spare proposed]}

  nodes that are not recorded are not taken to be absent:
    - {put: {east: {like: dedicated}}, sight: {Node: unknown}}
    - {at: 5m, findings: [], skipped: {request-serving-nodes: [Node], mirror-overrides: ~}}
  a full list makes a kind known, and the grace starts there:
    - {put: {east: {like: dedicated}}, sight: {Node: unknown}}
    - {at: 5m, sight: {Node: listed}, findings: [{state: pending, since: +5m}], skipped: {request-serving-nodes: ~}}
  a bookmark makes a kind known:
    - {put: {east: {like: dedicated}}, sight: {Node: unknown}}
    - {at: 5m, sight: {Node: bookmark}, findings: [east pending NoCandidate], skipped: {request-serving-nodes: ~}}
  one object in a stream makes its kind known:
    - {put: {east: {like: dedicated}}, sight: {Node: unknown}}
    - {at: 5m, put: {survivor: ~}, sight: {Node: streamed}, findings: [east pending NoCandidate]}
  a kind that is not installed is known to be empty:
    - {<<: *stale, sight: {ImageContentSourcePolicy: not-installed}}
    - {at: 2m, commands: [patch east proposed], skipped: {mirror-overrides: ~}}
  a forbidden kind is not known:
    - {<<: *stale, sight: {ImageContentSourcePolicy: forbidden}}
    - {at: 2m, commands: [], skipped: {mirror-overrides: [ImageContentSourcePolicy]}}

  a terminating subject is not evaluated:
    - {put: {swift: {metadata.deletionTimestamp: +0s}}}
    - {at: 5m, findings: [], commands: []}
  deleting the subject ends its finding and its command:
    - *drift
    - {at: 3m, patch: {swift: {metadata.deletionTimestamp: +3m}}}
    - {findings: [swift resolved StatusStale], commands: [patch swift withdrawn]}
  the pause annotation on the subject stops commands whatever it says:
    - {put: {swift: {annotations: {driftlog/paused: "false"}}, blank: {like: swift, annotations: {driftlog/paused: ""}}}}
    - {at: 5m, findings: [blank open StatusStale, swift open StatusStale], commands: []}
    - {patch: {swift: {annotations: {driftlog/paused: ~}}}, commands: [patch swift proposed]}
  the pause annotation on the target stops commands:
    - *short
    - {patch: {spare: {annotations: {driftlog/paused: repair}}}}
    - {at: 5m, findings: [east open NodeUnlabelled], commands: []}
  a pause withdraws what was proposed:
    - *short
    - {at: 5m, patch: {east: {annotations: {driftlog/paused: now}}}, commands: [patch spare withdrawn]}
  a hosted cluster paused without end gets no command:
    - *short
    - {patch: {east: {spec.pausedUntil: "true"}}}
    - {at: 5m, patch: {east: {spec.pausedUntil: "True"}}}
    - {at: 9m, findings: [east open NodeUnlabelled], commands: []}
    - {patch: {east: {spec.pausedUntil: "false"}}, commands: [patch spare proposed]}
  a hosted cluster's pause ends by the clock alone:
    - *short
    - {patch: {east: {spec.pausedUntil: "2026-03-02T10:30:00+01:00"}}}
    - {at: 29m, commands: []}
    - {at: 1h, commands: [{is: patch spare proposed, decidedAt: +30m}]}
  a pausedUntil that is in the past or invalid is no pause:
    - *short
    - {patch: {east: {spec.pausedUntil: -1h}}}
    - {at: 1m, commands: [patch spare proposed]}
    - {patch: {east: {spec.pausedUntil: soon}}, commands: [patch spare proposed]}

  nulls read as absent:
    - put:
        east: {like: dedicated, spec: ~, status.conditions: ~}
        survivor: {spec.taints: [], status.conditions: [{type: Ready, status: ~, lastTransitionTime: ~}]}
        idms: {spec.imageDigestMirrors: [{source: ~, mirrors: ~}]}
    - {at: 5m, findings: [east open NoCandidate]}
  a field of the wrong type is reported, and the subject does not pass as healthy:
    - {put: {swift: {status.conditions: broken}}}
    - {at: 5m, findings: [{is: swift open Unreadable, severity: info}], commands: []}
  a rule that is turned off ends its findings and is not listed as skipped:
    - {<<: *drift, sight: {Node: unknown}}
    - {at: 3m, settings: {mode: "off"}, findings: [swift resolved StatusStale], skipped: {request-serving-nodes: ~}}
