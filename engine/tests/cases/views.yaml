cases:
  components show their cluster and what keeps them down:
    - put: {east: {like: available}, etcd: {conditions: {RolloutComplete: True}}, scheduler: ~, stray: {like: etcd, namespace: x, status: ~}}
      views:
        components:
          - {name: etcd, available: "True", rolloutComplete: "True", hostedCluster: clusters/east, clusterAvailable: "True", message: ~}
          - {name: scheduler, available: "False", message: no replicas}
          - {name: stray, available: ~, hostedCluster: ~}
  nodes show their state, place and tenant:
    - put: {survivor: ~, spare: {conditions: {Ready: False}, spec.unschedulable: true, metadata.deletionTimestamp: +0s}}
      views:
        nodes:
          - {name: spare, status: "NotReady,SchedulingDisabled,Terminating", cluster: ~}
          - {name: survivor, status: Ready, zone: zone-a, requestServing: true, pair: pair-1, cluster: clusters-east}
    - {delete: [spare], views: {nodes: [{name: survivor}]}}
  mirrors tell stale from in step and unknown:
    - put: {east: ~, cpo: ~, west: ~}
      views: {mirrors: [{name: east, state: InStep, actual: []}, {name: west, state: Unknown, actual: ~}]}
    - put: {idms: ~}
      patch: {cpo: {spec.template.spec.containers.0.env.0.value: a=b}}
      views: {mirrors: [{state: Stale, missing: [quay.io/ocp=one.test/ocp], surplus: [a=b]}, {state: Unknown}]}
  mirrors are not in step while a policy kind is unknown:
    - {put: {east: ~, cpo: ~}, sight: {ImageDigestMirrorSet: unknown}, views: {mirrors: [{state: Unknown}]}}
  storage shows the drift:
    - put: {swift: ~, registry: {spec.storage.emptyDir: {}, status.storage.emptyDir: {}}}
      views:
        storage:
          - {name: registry, backend: [emptyDir], state: InStep, drift: []}
          - {name: swift, managementState: Managed, storageExists: "True", state: Drifted, drift: [[authURL, old.test]]}
  operators leave out copies and keep subscriptions without a CSV:
    - put:
        old: ~
        new: ~
        sub: ~
        failed-plan: ~
        copy: {like: new, namespace: default, labels: {olm.copiedFrom: numa}}
        lonely: {like: sub, namespace: alpha, status: ~}
      views:
        operators:
          - {namespace: alpha, subscription: lonely, csv: ~}
          - {csv: numa.v1, phase: Replacing, subscription: ~}
          - {csv: numa.v2, phase: Pending, subscription: sub, replaces: numa.v1, installPlan: failed-plan, planPhase: Failed}
  an unreadable object is named beside the rows:
    - {put: {survivor: ~, spare: {spec.taints: 7}}, views: {nodes: [{name: survivor}], unreadable: [[Node spare]]}}
