# The objects that cases start from, by alias, in the notation of runner/notation.rs.

east: {apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster, namespace: clusters}
west: {like: east}

# Mirrors
idms:
  apiVersion: config.openshift.io/v1
  kind: ImageDigestMirrorSet
  spec.imageDigestMirrors: [{source: quay.io/ocp, mirrors: [one.test/ocp]}]
icsp:
  apiVersion: operator.openshift.io/v1alpha1
  kind: ImageContentSourcePolicy
  spec.repositoryDigestMirrors: [{source: quay.io/extra, mirrors: [two.test/extra]}]
operator: {apiVersion: apps/v1, kind: Deployment, namespace: hypershift}
cpo:
  like: operator
  namespace: clusters-east
  name: control-plane-operator
  spec.template.spec.containers: [{name: control-plane-operator, env: [{name: OPENSHIFT_IMG_OVERRIDES, value: "="}]}]
west-cpo: {like: cpo, namespace: clusters-west}
disconnected:
  like: east
  spec.release.image: quay.io/ocp/release:4.16
  conditions: {ReconciliationSucceeded: {status: False, message: "failed to lookup release image: timeout"}}
version: {apiVersion: config.openshift.io/v1, kind: ClusterVersion, conditions: {Progressing: False}}

# Nodes
dedicated:
  like: east
  annotations: {h/topology: dedicated-request-serving-components, h/cluster-scheduled: "true"}
spare:
  apiVersion: v1
  kind: Node
  labels:
    h/request-serving-component: "true"
    osd-fleet-manager.openshift.io/paired-nodes: pair-1
    topology.kubernetes.io/zone: zone-b
  conditions: {Ready: True}
survivor: {like: spare, labels: {h/cluster: clusters-east, topology.kubernetes.io/zone: zone-a}}
second: {like: spare, labels: {h/cluster: clusters-east}}
unpaired: {like: spare, labels: {osd-fleet-manager.openshift.io/paired-nodes: ~}}
unpaired-survivor: {like: survivor, labels: {osd-fleet-manager.openshift.io/paired-nodes: ~}}
placeholder:
  apiVersion: v1
  kind: ConfigMap
  namespace: hypershift-request-serving-node-placeholders
  name: pair-1
  data: {clusterNamespace: clusters, clusterName: east}

# Components
available: {like: east, conditions: {Available: True}}
etcd:
  apiVersion: hypershift.openshift.io/v1beta1
  kind: ControlPlaneComponent
  namespace: clusters-east
  conditions: {Available: True}
scheduler: {like: etcd, conditions: {Available: {status: False, message: no replicas}}}

# Operators
old:
  apiVersion: operators.coreos.com/v1alpha1
  kind: ClusterServiceVersion
  namespace: numa
  name: numa.v1
  metadata.creationTimestamp: -30d
  status.phase: Replacing
new:
  like: old
  name: numa.v2
  metadata.creationTimestamp: +0s
  spec.replaces: numa.v1
  status: {phase: Pending, reason: RequirementsUnknown, message: not yet checked}
vetoed: {like: new, status: {reason: OperatorConditionNotUpgradeable, message: a migration is running}}
immutable:
  like: new
  status:
    phase: Failed
    reason: InstallComponentFailed
    lastTransitionTime: +0s
    message: 'Deployment.apps "controller" is invalid: spec.selector: field is immutable'
sub:
  apiVersion: operators.coreos.com/v1alpha1
  kind: Subscription
  namespace: numa
  labels: {team: perf}
  spec: {name: numa, channel: stable, source: catalog, sourceNamespace: market, startingCSV: numa.v1}
  status: {currentCSV: numa.v2, installedCSV: numa.v1, state: UpgradePending}
catalog: {apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, namespace: market, spec.image: "catalog:1"}
plan:
  apiVersion: operators.coreos.com/v1alpha1
  kind: InstallPlan
  namespace: numa
  metadata.creationTimestamp: +0s
  spec.clusterServiceVersionNames: [other.v7, numa.v2]
  status.phase: Complete
failed-plan:
  like: plan
  status.phase: Failed
  conditions: {Installed: {status: False, lastTransitionTime: +0s, message: the Role is invalid}}
veto: {apiVersion: operators.coreos.com/v2, kind: OperatorCondition, namespace: numa, name: numa.v1}
controller: {like: operator, namespace: numa, labels: {olm.owner: numa.v1}}

# Storage
registry:
  apiVersion: imageregistry.operator.openshift.io/v1
  kind: Config
  metadata.generation: 2
  spec.managementState: Managed
  status.observedGeneration: 2
  conditions: {StorageExists: True}
swift:
  like: registry
  spec.storage.swift: {authURL: "https://new.test/v3", container: images}
  status.storage.swift: {authURL: "https://old.test/v3", container: images}

# A kind that no rule knows, and what its operator makes.
db:
  apiVersion: example.com/v1
  kind: Database
  namespace: shop
  spec: {image: "db:1.0-stable", logLevel: warn, replicas: 2, tuning: t0}
db-set:
  apiVersion: apps/v1
  kind: StatefulSet
  namespace: shop
  spec:
    replicas: 2
    template: {spec: {containers: [{name: db, image: "db:1.0-stable", args: [--log.level=warn]}]}}
  status: {replicas: 2, readyReplicas: 2, updatedReplicas: 2}
db-service: {apiVersion: v1, kind: Service, namespace: shop, spec: {clusterIP: None}}
db-settings: {apiVersion: v1, kind: ConfigMap, namespace: shop, data: {level: one, other: one}}
db-pod: {apiVersion: v1, kind: Pod, namespace: shop}
db-job: {apiVersion: batch/v1, kind: Job, namespace: shop, spec: {template: {spec: {containers: [{name: db, image: "db:1.0-stable"}]}}}}
db-autoscaler:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  namespace: shop
  spec: {scaleTargetRef: {kind: StatefulSet, name: db-set}}
db-lease: {apiVersion: coordination.k8s.io/v1, kind: Lease, namespace: operators}
