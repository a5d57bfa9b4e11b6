# The rule premature-available.
shared:
  - &early {put: {east: {like: available}, etcd: ~, scheduler: ~}}
  - &up {scheduler: {conditions: {Available: True}}}
  - &down {scheduler: {conditions: {Available: False}}}
  - &closed {summary: [InitialRolloutComplete=False]}
  - &opened {summary: [InitialRolloutComplete=True]}

cases:
  available with components down names them:
    - *early
    - {put: {oauth: {like: etcd, status: ~}, dns: {like: etcd, conditions: {Available: Unknown}}}}
    - at: 1m
      findings: [{is: east open AvailableBeforeRollout, severity: warning, openedAt: +10s, message: [scheduler, oauth, dns, "!etcd"]}]
  only its own namespace holds its components:
    - {put: {east: {like: available, name: a.b}, etcd: {namespace: clusters-a-b}, scheduler: {namespace: clusters-a.b}}}
    - {at: 1m, findings: [], commands: [*opened]}
  the condition is kept before any finding, in the form that waiting needs:
    - put: {east: {conditions: {Available: {status: False, observedGeneration: 4}}}, scheduler: ~}
      findings: []
      commands:
        - is: patch east proposed
          finding: ~
          subresource: status
          needsApproval: false
          body:
            status:
              conditions:
                - {type: Available, status: "False", observedGeneration: 4}
                - {type: InitialRolloutComplete, status: "False", reason: ComponentsNotAvailable, message: "*",
                   lastTransitionTime: +0s, observedGeneration: ~}
  each value is proposed once, however the other conditions move:
    - *early
    - {at: 1m, patch: {east: {conditions: {Degraded: True}}}, commands: [*closed]}
    - {at: 2m, delete: [etcd, scheduler], commands: [patch east withdrawn]}
    - {at: 3m, put: {scheduler: ~}, commands: [patch east proposed]}
    - {at: 4m, patch: *up, commands: [patch east withdrawn, *opened]}
  a later rollout does not undo the first:
    - *early
    - {at: 1m, patch: *up}
    - {at: 2m, patch: *down}
    - {at: 1h, findings: [east resolved AvailableBeforeRollout], commands: [*closed, *opened]}
  components that are up before the cluster is available complete nothing:
    - {put: {east: ~, scheduler: ~}, patch: *up, commands: [*closed]}
    - {patch: {east: {conditions: {Available: True}}, scheduler: {conditions: {Available: False}}}}
    - {at: 1m, findings: [east open AvailableBeforeRollout], commands: [*closed]}
  a completed version in either history proves the rollout:
    - put:
        east: {like: available, status.version.history: [{state: Partial}, {state: Completed}]}
        west: {status.controlPlaneVersion.history: [{state: Completed}]}
        scheduler: ~
        west-scheduler: {like: scheduler, namespace: clusters-west}
    - {at: 1m, patch: {east: {status.version: ~}}, findings: [], commands: [*opened, *opened]}
  a partial version proves nothing:
    - {<<: *early, patch: {east: {status.version.history: [{state: Partial}]}}, findings: [east pending AvailableBeforeRollout]}
  a cluster made again starts over:
    - {<<: *early, patch: *up}
    - {at: 1m, delete: [east], put: {east: {like: available}}, patch: *down}
    - {at: 2m, findings: [east open AvailableBeforeRollout], commands: [patch east withdrawn, *closed]}
  without components there is neither finding nor command:
    - {put: {east: {like: available}, west: {status.version.history: [{state: Completed}]}}}
    - {at: 1m, findings: [], commands: []}
  being available with no components completes nothing:
    - {put: {east: {like: available}}}
    - {at: 1m, put: {scheduler: ~}, findings: [east pending AvailableBeforeRollout]}
  components that are not all known complete nothing:
    - {put: {east: {like: available}, etcd: ~}, sight: {ControlPlaneComponent: unknown}}
    - {put: {scheduler: ~}, sight: {ControlPlaneComponent: listed}, findings: [east pending AvailableBeforeRollout]}
  withdrawing the claim ends the finding:
    - *early
    - {at: 1m, patch: {east: {conditions: {Available: False}}}, findings: [{state: resolved}], commands: [*closed]}
  a condition that is right already is left alone, and a true one is believed:
    - {<<: *early, patch: {east: {conditions: {InitialRolloutComplete: False}}}, commands: []}
    - {patch: {east: {conditions: {InitialRolloutComplete: True}}}, commands: [], findings: []}
  a paused cluster does not get the condition:
    - {<<: *early, patch: {east: {spec.pausedUntil: "true"}}}
    - {at: 1m, findings: [east open AvailableBeforeRollout], commands: []}
  enforcing writes false, then true, and never touches Available:
    - <<: *early
      settings: {mode: enforce}
      objects: {east: {status: {conditions: [{type: Available, status: "True"}, {status: "False"}]}}}
    - {at: 1m, patch: *up}
    - {at: 2m, patch: *down}
    - at: 1h
      writes: [0s patch east, 1m patch east]
      objects: {east: {status: {conditions: [{type: Available, status: "True"}, {status: "True", lastTransitionTime: +1m}]}}}
