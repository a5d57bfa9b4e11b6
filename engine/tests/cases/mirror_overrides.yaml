# The rule mirror-overrides.
shared:
  - &stale {put: {east: ~, cpo: ~, idms: ~, operator: ~}}
  - &two-stale {settings: {mode: enforce}, put: {east: ~, cpo: ~, west: ~, west-cpo: ~, idms: ~, operator: ~}}
  - &in-step {spec.template.spec.containers.0.env.0.value: quay.io/ocp=one.test/ocp}
  - &disconnected {put: {east: {like: disconnected}, idms: ~}}

cases:
  a policy added later is missed by the control plane:
    - {put: {east: ~, cpo: ~}, findings: []}
    - {at: 10m, put: {idms: ~}}
    - at: 20m
      findings:
        - {is: east open OverridesStale, severity: warning, openedAt: +12m, message: [quay.io/ocp=one.test/ocp], cites: [cpo, idms]}
      commands:
        - {is: patch east proposed, needsApproval: false, body: {metadata: {annotations: {driftlog/mirrors: "*"}}, spec: ~}}
    - {patch: {cpo: *in-step}, findings: [east resolved OverridesStale]}
  both kinds of policy add up:
    - {put: {east: ~, cpo: *in-step, idms: ~, icsp: ~}, findings: [{message: [two.test/extra, "!one.test"]}]}
  missing and surplus pairs are both named:
    - put: {east: ~, idms: ~, cpo: {spec.template.spec.containers.0.env.0.value: quay.io/ocp=gone.test/ocp}}
      findings: [{message: [lacks quay.io/ocp=one.test/ocp, still has quay.io/ocp=gone.test/ocp]}]
  a deleted policy leaves a surplus:
    - {put: {east: ~, cpo: *in-step, idms: ~}, findings: []}
    - {delete: [idms], findings: [{reason: OverridesStale, message: [one.test/ocp]}]}
  tag mirrors and blank entries are ignored:
    - put:
        east: ~
        cpo: ~
        tags: {like: idms, kind: ImageTagMirrorSet, spec.imageTagMirrors: [{source: a.test, mirrors: [b.test]}]}
        idms: {spec.imageDigestMirrors: [{source: a.test}, {source: b.test, mirrors: [""]}, {mirrors: [c.test]}, {}]}
        icsp: {spec: ~}
      findings: []
  order and repeats make no difference:
    - put:
        east: ~
        idms: {spec.imageDigestMirrors: [{source: a, mirrors: [m1, m2]}, {source: b, mirrors: [m3]}]}
        icsp: {spec.repositoryDigestMirrors: [{source: a, mirrors: [m1]}]}
        cpo: {spec.template.spec.containers.0.env.0.value: "b=m3,a=m2,a=m1,a=m2"}
      findings: []
  an empty or omitted value is the empty set:
    - put:
        east: ~
        west: ~
        cpo: {spec.template.spec.containers.0.env.0.value: ""}
        west-cpo: {spec.template.spec.containers.0.env.0.value: ~}
      findings: []
    - {put: {idms: ~}, findings: [east pending OverridesStale, west pending OverridesStale]}
  other deployments and containers are not read:
    - put:
        east: ~
        idms: ~
        ignition: {like: cpo, name: ignition-server}
        cpo:
          spec.template.spec.containers:
            - {name: sidecar, env: [{name: OPENSHIFT_IMG_OVERRIDES, value: x=y}]}
            - {name: control-plane-operator, env: [{name: OPENSHIFT_IMG_OVERRIDES, value: quay.io/ocp=one.test/ocp}]}
      findings: []
  without the deployment or the variable nothing is known:
    - {put: {east: ~, west: ~, idms: ~, west-cpo: {spec.template.spec.containers.0.env: []}}, findings: []}
    - put: {cpo: {spec.template.spec.containers.0.env: [{name: OPENSHIFT_IMG_OVERRIDES, valueFrom: {}}]}}
      findings: []
  dots in the name become dashes in the namespace:
    - {put: {east: {name: a.b.c}, cpo: {namespace: clusters-a-b-c}, idms: ~}, findings: [east pending OverridesStale]}
  with one policy kind unknown, only missing mirrors are reported and nothing is proposed:
    - sight: {ImageContentSourcePolicy: unknown}
      put: {east: ~, idms: ~, cpo: {spec.template.spec.containers.0.env.0.value: a=maybe.test}}
    - at: 5m
      findings: [{is: east open OverridesStale, advice: "*", message: [one.test, "!maybe.test"]}]
      commands: []
      skipped: {mirror-overrides: [ImageContentSourcePolicy]}
    - {delete: [idms], findings: [east resolved OverridesStale]}

  a mirrored release that cannot be looked up is critical:
    - *disconnected
    - at: 2m
      findings: [{is: east open ReleaseUnreachable, severity: critical, message: [one.test/ocp]}]
      commands: [patch east proposed]
  the source may be the repository itself, under a digest or a port:
    - put:
        east: {like: disconnected, spec.release.image: "quay.io/ocp@sha256:abc"}
        west: {like: disconnected, spec.release.image: "hub.test:5000/ocp"}
        idms: ~
        icsp: {spec.repositoryDigestMirrors: [{source: "hub.test:5000", mirrors: [two.test]}]}
      findings: [{reason: ReleaseUnreachable, message: [one.test, "!two.test"]}, {message: [two.test]}]
  a source that is only a prefix of the name, or lies below it, does not cover the release:
    - put:
        east: {like: disconnected, spec.release.image: "quay.io/ocp-dev/release:1"}
        west: {like: disconnected, spec.release.image: "quay.io:443/ocp/release:1"}
        idms: ~
        icsp: {spec.repositoryDigestMirrors: [{source: quay.io/ocp-dev/release/sub, mirrors: [two.test]}]}
      findings: []
  newer operators say so in another condition, or in other words:
    - *disconnected
    - patch:
        east:
          conditions:
            ReconciliationSucceeded: True
            ValidReleaseImage: {status: False, message: "failed to determine if release image multi-arch: timeout"}
      findings: [{is: east pending ReleaseUnreachable, message: [one.test/ocp, multi-arch]}]
    - patch: {east: {conditions: {ValidReleaseImage: {status: False, message: "failed to lookup release image: EOF"}}}}
      findings: [{is: east pending ReleaseUnreachable, message: [EOF]}]
    - patch:
        east:
          conditions:
            ValidReleaseImage: ~
            ReconciliationSucceeded: {status: False, message: "failed to determine if release image multi-arch: refused"}
      findings: [{is: east pending ReleaseUnreachable, message: [refused]}]
  a release that was read and is not supported is not about mirrors:
    - *disconnected
    - patch:
        east:
          conditions:
            ReconciliationSucceeded: True
            ValidReleaseImage: {status: False, reason: InvalidImage, message: the minimum version supported is 4.14.0}
      findings: []
  another failure to reconcile is not about mirrors:
    - *disconnected
    - {patch: {east: {conditions: {ReconciliationSucceeded: {status: False, message: no pull secret}}}}, findings: []}
    - patch: {east: {conditions: {ReconciliationSucceeded: {status: Unknown, message: failed to lookup release image}}}}
      findings: []
  once the deployment exists only its variable counts:
    - *disconnected
    - {at: 3m, put: {cpo: ~}, findings: [{is: east open OverridesStale, severity: warning, openedAt: +2m}], commands: 1}
    - {patch: {cpo: {spec.template.spec.containers.0.env: []}}, findings: [{state: resolved}]}
  a deployment is missing only where deployments are known:
    - {<<: *disconnected, sight: {Deployment: unknown}, findings: [], skipped: {mirror-overrides: [Deployment]}}

  observe mode proposes the annotation and never the restart:
    - *stale
    - {at: 1h, commands: [patch east proposed]}
  if the annotation works, nothing else is sent:
    - {<<: *stale, settings: {mode: enforce}}
    - {at: 3m, patch: {cpo: *in-step}}
    - {at: 1h, writes: [2m patch east], findings: [east resolved OverridesStale]}
  each cluster is annotated, the operator is restarted once, then it only reports:
    - *two-stale
    - {at: 3m59s, writes: [2m patch east, 2m patch west]}
    - at: 1d
      writes: [2m patch east, 2m patch west, 4m patch operator]
      findings: [{state: open, advice: [was restarted]}, {state: open}]
      commands: [patch east applied, patch west applied, {impact: disruptive, needsApproval: false, summary: [2 hosted clusters]}]
      objects:
        operator:
          metadata: {annotations: {driftlog/restarted-for: "*"}}
          spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: +4m}}}}
  the second grace period starts when the annotation is applied:
    - {<<: *stale, settings: {mode: approve}}
    - {at: 30m, settings: {mode: enforce}}
    - {at: 1h, writes: [30m patch east, 32m patch operator]}
  a cluster that goes stale later does not restart the operator again:
    - *two-stale
    - {at: 10m, delete: [east, west], put: {north: {like: east}, north-cpo: {like: cpo, namespace: clusters-north}}}
    - {at: 1h, writes: [2m patch east, 2m patch west, 4m patch operator, 12m patch north]}
  another set of mirrors starts again with the annotation, within the finding's attempts:
    - {<<: *stale, settings: {mode: enforce}}
    - {at: 10m, put: {icsp: ~}}
    - {at: 1h, commands: [{}, {}, patch east applied, {is: patch operator held, hold: {guard: attempts}}]}
    - {approve: operator, writes: [2m patch east, 4m patch operator, 10m patch east, 1h patch operator]}
  the restart needs approval if another cluster has the mirrors:
    - *two-stale
    - {patch: {west-cpo: *in-step}}
    - {at: 1h, commands: [patch east applied, {is: patch operator awaiting-approval, needsApproval: true}]}
    - {approve: operator, writes: [2m patch east, 1h patch operator]}
  the operator's deployment can be named:
    - settings: {mode: enforce, rules: {mirror-overrides: {operator: mce/manager}}}
      put: {east: ~, cpo: ~, idms: ~, operator: ~}
    - {at: 10m, writes: 1, findings: [{advice: [mce/manager]}]}
    - {put: {manager: {like: operator, namespace: mce}}, writes: [2m patch east, 10m patch manager]}
  a paused operator is not restarted:
    - {<<: *stale, settings: {mode: enforce}, patch: {operator: {annotations: {driftlog/paused: ""}}}}
    - {at: 1h, commands: [patch east applied]}
  the restart passes to another cluster when the first recovers:
    - {<<: *two-stale, order: {pause: {until: +3m}}}
    - {at: 4m, order: {pause: {until: +10m}}}
    - {at: 6m, delete: [east]}
    - {at: 1h, writes: [3m patch east, 3m patch west, 10m patch operator]}
