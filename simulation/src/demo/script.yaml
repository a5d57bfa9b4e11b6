# What the people and the operators do in `driftlog demo`. script.rs explains each key of a step.
cluster:
  - apiVersion: hypershift.openshift.io/v1beta1
    kind: HostedCluster
    metadata:
      namespace: clusters
      name: east
      annotations:
        hypershift.openshift.io/topology: dedicated-request-serving-components
        hypershift.openshift.io/cluster-scheduled: "true"
    spec: {release: {image: "registry.example.com/release:4.20.2"}}
    status:
      conditions: [{type: Available, status: "True", reason: AsExpected}]
      version: {history: [{state: Completed, version: 4.20.2}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: hypershift, name: operator}
    spec: {replicas: 1, template: {spec: {containers: [{name: operator, image: registry.example.com/hypershift}]}}}
    status: &running {replicas: 1, readyReplicas: 1, updatedReplicas: 1, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: clusters-east, name: control-plane-operator}
    spec:
      replicas: 1
      template: {spec: {containers: [{name: control-plane-operator, env: [{name: OPENSHIFT_IMG_OVERRIDES, value: "="}]}]}}
    status: *running
  - apiVersion: v1
    kind: Node
    metadata:
      name: serving-a
      labels:
        hypershift.openshift.io/cluster: clusters-east
        hypershift.openshift.io/request-serving-component: "true"
        osd-fleet-manager.openshift.io/paired-nodes: serving-1
        topology.kubernetes.io/zone: zone-a
    status: &ready {conditions: [{type: Ready, status: "True", reason: KubeletReady}]}
  - apiVersion: v1
    kind: Node
    metadata:
      name: serving-b
      labels:
        hypershift.openshift.io/cluster: clusters-east
        hypershift.openshift.io/request-serving-component: "true"
        osd-fleet-manager.openshift.io/paired-nodes: serving-1
        topology.kubernetes.io/zone: zone-b
    status: *ready
  - apiVersion: operators.coreos.com/v1alpha1
    kind: CatalogSource
    metadata: {namespace: numa, name: catalog}
    spec: {sourceType: grpc, image: "registry.example.com/catalog:1"}
  - apiVersion: operators.coreos.com/v1alpha1
    kind: Subscription
    metadata: {namespace: numa, name: numaresources}
    spec: {name: numaresources, channel: stable, source: catalog, sourceNamespace: numa}
    status: {installedCSV: numaresources.v4.16.2, currentCSV: numaresources.v4.16.2, state: AtLatestKnown}
  - apiVersion: operators.coreos.com/v1alpha1
    kind: ClusterServiceVersion
    metadata: {namespace: numa, name: numaresources.v4.16.2}
    spec: {version: 4.16.2}
    status: &succeeded {phase: Succeeded, reason: InstallSucceeded}
  - apiVersion: imageregistry.operator.openshift.io/v1
    kind: Config
    metadata: {name: cluster}
    spec:
      managementState: Managed
      storage: &swift {swift: {authURL: "https://old-keystone.example.com/v3", container: images}}
    status:
      observedGeneration: 1
      storage: *swift
      conditions: [{type: StorageExists, status: "True", reason: ContainerExists}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: shop, name: web-settings}
    data: {POOL_SIZE: "10"}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: shop, name: web}
    spec:
      replicas: 1
      template:
        spec: &web
          containers: [{name: web, image: "registry.example.com/web:1.4", envFrom: [{configMapRef: {name: web-settings}}]}]
    status: *running
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: shop
      name: web-7c9d5-m4t7z
      labels: {pod-template-hash: 7c9d5}
      ownerReferences: &owned [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7c9d5, controller: true}]
    spec: *web
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}

incidents:
  - title: A mirror list that was read once
    steps:
      - after: 1m
        by: kubectl-create
        say: An administrator adds an image mirror. The HyperShift operator read the list at its start, and misses it.
        apply:
          - apiVersion: config.openshift.io/v1
            kind: ImageDigestMirrorSet
            metadata: {name: release}
            spec: {imageDigestMirrors: [{source: registry.example.com/release, mirrors: [mirror.example.com/release]}]}
      - after: 4m30s
        given: restart
        by: hypershift-operator
        say: The restarted operator reads the mirrors and hands them on.
        apply:
          - apiVersion: apps/v1
            kind: Deployment
            metadata: {namespace: clusters-east, name: control-plane-operator}
            spec:
              template:
                spec:
                  containers:
                    - name: control-plane-operator
                      env: [{name: OPENSHIFT_IMG_OVERRIDES, value: registry.example.com/release=mirror.example.com/release}]

  - title: A replaced node that nobody labels
    steps:
      - after: 2m
        by: machine-controller
        say: Node serving-b is replaced by serving-c, which comes up without the hosted cluster's labels.
        delete: [{apiVersion: v1, kind: Node, metadata: {name: serving-b}}]
        apply:
          - apiVersion: v1
            kind: Node
            metadata:
              name: serving-c
              labels:
                hypershift.openshift.io/request-serving-component: "true"
                osd-fleet-manager.openshift.io/paired-nodes: serving-1
                topology.kubernetes.io/zone: zone-b
            status: *ready
      - {after: 2m, given: label}

  - title: Available, said too early
    steps:
      - after: 1m
        by: hypershift-operator
        say: The new hosted cluster west says Available=True while its OAuth server is still starting.
        apply:
          - apiVersion: hypershift.openshift.io/v1beta1
            kind: HostedCluster
            metadata: {namespace: clusters, name: west}
            spec: {release: {image: "registry.example.com/release:4.20.2"}}
            status: {conditions: [{type: Available, status: "True", reason: AsExpected}]}
          - apiVersion: hypershift.openshift.io/v1beta1
            kind: ControlPlaneComponent
            metadata: {namespace: clusters-west, name: etcd}
            status: &available {conditions: [{type: Available, status: "True", reason: AsExpected}]}
          - apiVersion: hypershift.openshift.io/v1beta1
            kind: ControlPlaneComponent
            metadata: {namespace: clusters-west, name: oauth-openshift}
            status: {conditions: [{type: Available, status: "False", reason: WaitingForReplicas, message: 0 of 3 are ready}]}
      - after: 3m
        by: control-plane-operator
        say: The OAuth server comes up.
        apply:
          - apiVersion: hypershift.openshift.io/v1beta1
            kind: ControlPlaneComponent
            metadata: {namespace: clusters-west, name: oauth-openshift}
            status: *available

  - title: An operator upgrade that would hang for ever
    steps:
      - after: 1m
        by: catalog-operator
        say: OLM starts an upgrade, and its InstallPlan fails. OLM raises no alarm and never tries again.
        apply:
          - apiVersion: operators.coreos.com/v1alpha1
            kind: Subscription
            metadata: {namespace: numa, name: numaresources}
            status: {currentCSV: numaresources.v4.16.3, state: UpgradePending}
          - apiVersion: operators.coreos.com/v1alpha1
            kind: ClusterServiceVersion
            metadata: {namespace: numa, name: numaresources.v4.16.2}
            status: {phase: Replacing, reason: BeingReplaced}
          - apiVersion: operators.coreos.com/v1alpha1
            kind: ClusterServiceVersion
            metadata: {namespace: numa, name: numaresources.v4.16.3}
            spec: {version: 4.16.3, replaces: numaresources.v4.16.2}
            status: {phase: Pending, reason: RequirementsNotMet}
          - apiVersion: operators.coreos.com/v1alpha1
            kind: InstallPlan
            metadata: {namespace: numa, name: install-x7k2p}
            spec: {approval: Automatic, approved: true, clusterServiceVersionNames: [numaresources.v4.16.3]}
            status:
              phase: Failed
              conditions:
                - type: Installed
                  status: "False"
                  reason: InstallComponentFailed
                  message: error validating existing CRs against new CRD's schema
      - after: 5m
        by: kubectl-patch
        say: An administrator points the catalog at a fixed bundle. Only now could a reinstall help.
        apply:
          - apiVersion: operators.coreos.com/v1alpha1
            kind: CatalogSource
            metadata: {namespace: numa, name: catalog}
            spec: {image: "registry.example.com/catalog:2"}
      - {after: 2m, by: demo, approve: true, say: "The administrator reads the change and runs `driftlog approve`."}
      - after: 1m
        given: create Subscription
        by: catalog-operator
        say: OLM installs the fixed bundle.
        apply:
          - apiVersion: operators.coreos.com/v1alpha1
            kind: ClusterServiceVersion
            metadata: {namespace: numa, name: numaresources.v4.16.4}
            spec: {version: 4.16.4}
            status: *succeeded
          - apiVersion: operators.coreos.com/v1alpha1
            kind: Subscription
            metadata: {namespace: numa, name: numaresources}
            status: {installedCSV: numaresources.v4.16.4, currentCSV: numaresources.v4.16.4, state: AtLatestKnown}

  - title: A status that never follows its spec
    steps:
      - after: 1m
        by: kubectl-edit
        say: An administrator moves the image registry to a new Swift endpoint.
        apply:
          - apiVersion: imageregistry.operator.openshift.io/v1
            kind: Config
            metadata: {name: cluster}
            spec: {storage: {swift: {authURL: "https://new-keystone.example.com/v3"}}}
      - after: 2s
        by: cluster-image-registry-operator
        say: The registry operator uses it, and leaves the old one in status.
        apply:
          - apiVersion: imageregistry.operator.openshift.io/v1
            kind: Config
            metadata: {name: cluster}
            status: {observedGeneration: 2}
      - {after: 3m, given: Config cluster}

  - title: An operator that driftlog has never heard of
    steps:
      - after: 30s
        by: kubectl-create
        say: A team creates a Cache, a kind of its own making. Its operator runs each Cache as a StatefulSet.
        apply:
          - <<: &cache {apiVersion: billing.example.com/v1, kind: Cache, metadata: {namespace: billing, name: sessions}}
            spec: {image: "registry.example.com/cache:7.0"}
      - after: 1s
        by: cache-operator
        apply:
          - <<: &cache-server {apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: billing, name: sessions}}
            metadata:
              namespace: billing
              name: sessions
              ownerReferences: [{apiVersion: billing.example.com/v1, kind: Cache, name: sessions, controller: true}]
            spec: {replicas: 1, template: {spec: {containers: [{name: cache, image: "registry.example.com/cache:7.0"}]}}}
            status: *running
          - {<<: *cache, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}}
      - after: 29s
        by: kubectl-edit
        say: The team upgrades it to 7.1, and the operator passes that on.
        apply: [{<<: *cache, spec: {image: "registry.example.com/cache:7.1"}}]
      - after: 1s
        by: cache-operator
        apply:
          - {<<: *cache-server, spec: {template: {spec: {containers: [{name: cache, image: "registry.example.com/cache:7.1"}]}}}}
          - {<<: *cache, status: {observedGeneration: 2}}
      - after: 29s
        by: kubectl-edit
        say: The same happens with 7.2.
        apply: [{<<: *cache, spec: {image: "registry.example.com/cache:7.2"}}]
      - after: 1s
        by: cache-operator
        apply:
          - {<<: *cache-server, spec: {template: {spec: {containers: [{name: cache, image: "registry.example.com/cache:7.2"}]}}}}
          - {<<: *cache, status: {observedGeneration: 3}}
      - after: 29s
        by: kubectl-edit
        say: And with 7.3. By now driftlog has learned what follows a change of spec.image.
        apply: [{<<: *cache, spec: {image: "registry.example.com/cache:7.3"}}]
      - after: 1s
        by: cache-operator
        apply:
          - {<<: *cache-server, spec: {template: {spec: {containers: [{name: cache, image: "registry.example.com/cache:7.3"}]}}}}
          - {<<: *cache, status: {observedGeneration: 4}}
      - after: 29s
        by: kubectl-edit
        say: The team upgrades to 7.4, which has a security fix.
        apply: [{<<: *cache, spec: {image: "registry.example.com/cache:7.4"}}]
      - after: 1s
        by: cache-operator
        say: The operator reports the change as observed and the Cache as Ready, but leaves the StatefulSet alone.
        apply: [{<<: *cache, status: {observedGeneration: 5}}]
      - after: 10m59s
        by: cache-operator
        say: The team reads the finding and restarts the operator, which now applies the change.
        apply:
          - {<<: *cache-server, spec: {template: {spec: {containers: [{name: cache, image: "registry.example.com/cache:7.4"}]}}}}

outage:
  title: An outage that no rule knows
  steps:
    - after: 1m
      by: kubectl-edit
      say: A developer edits the settings of the web shop. Its pod read them at its start, and runs on.
      apply: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: web-settings}, data: {POOL_SIZE: "0"}}]
    - after: 3m
      by: kubectl-annotate
      say: Someone else annotates the Deployment.
      apply:
        - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web, annotations: {example.com/team: b}}}
    - after: 1m
      by: kubelet
      say: The pod is replaced, and the new one crashes.
      delete: [{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web-7c9d5-m4t7z}}]
      apply:
        - apiVersion: v1
          kind: Pod
          metadata: {namespace: shop, name: web-7c9d5-x2k8p, labels: {pod-template-hash: 7c9d5}, ownerReferences: *owned}
          spec: *web
          status:
            phase: Running
            conditions: [{type: Ready, status: "False"}]
            containerStatuses:
              - name: web
                restartCount: 1
                state: {waiting: {reason: CrashLoopBackOff, message: back-off 10s restarting failed container}}
                lastState: {terminated: {exitCode: 1, reason: Error, message: POOL_SIZE must be at least 1}}
