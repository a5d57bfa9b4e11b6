# Silences that cover every finding that matches, and a rule's severity.
shared:
  - &enforce {mode: enforce}
  - &two {canary: {like: swift, labels: {tier: canary}}, swift: ~}
  - &fix {swift: {status.storage.swift.authURL: "https://new.test/v3"}}

cases:
  an order covers a finding that opens later, and the next episode too:
    - {settings: *enforce, order: {silenceAll: {silence: {rule: storage-endpoint, until: +1d}}}}
    - {at: 1m, put: {swift: ~}}
    - {at: 1h, findings: [{state: open, silence: {until: +1d, reason: on call}}], commands: [{hold: {guard: silence}}]}
    - {patch: *fix, findings: [swift resolved StatusStale]}
    - {at: 2h, patch: {swift: {spec.storage.swift.authURL: "https://third.test"}}}
    - {at: 3h, writes: [], findings: [{state: resolved}, {state: open, silence: {until: +1d}}]}
    - {at: 2d, writes: [1d patch swift]}
  a selector follows the subject's labels:
    - {settings: *enforce, put: *two, order: {silenceAll: {silence: {selector: tier=canary, until: +1d}}}}
    - {at: 1h, writes: [2m patch swift]}
    - {patch: {canary: {labels: {tier: ~}}}, writes: [2m patch swift, 1h patch canary]}
  every condition must be met:
    - {settings: {mode: enforce, silences: [{rule: storage-endpoint, name: "can*"}, {rule: hot-loop}]}, put: *two}
    - {at: 1h, writes: [2m patch swift]}
  a namespace does not match a subject that has none:
    - {settings: {mode: enforce, silences: [{namespace: "*"}]}, put: {swift: ~}}
    - {at: 1h, writes: [2m patch swift]}
  a silence in the configuration lasts until it is taken out:
    - {settings: {mode: enforce, silences: [{kind: Config}]}, put: {swift: ~}}
    - {at: 30d, findings: [{silence: {configured: true}}], commands: [{hold: {guard: silence, until: ~}}]}
    - {settings: *enforce, writes: [30d patch swift]}
  when one silence ends, another that matches takes its place:
    - {settings: *enforce, put: {swift: ~}, order: {silenceAll: {silence: {kind: Config, until: +2h}}}}
    - {at: 1m, silence: 1h}
    - {at: 1d, writes: [2h patch swift]}
  a second order with the same conditions replaces the first:
    - {settings: *enforce, put: {swift: ~}, order: {silenceAll: {silence: {kind: Config, until: +1d}}}}
    - {at: 5m, order: {silenceAll: {silence: {kind: Config, until: +1h}}}}
    - {at: 2d, writes: [1h patch swift]}

  a rule's severity can be overridden, also for a finding that is open:
    - {put: {swift: ~}}
    - {at: 1h, findings: [{state: open, severity: warning}]}
    - {settings: {rules: {storage-endpoint: {severity: info}}}, findings: [{state: open, severity: info}]}
    - {settings: {}, findings: [{state: open, severity: warning}]}
