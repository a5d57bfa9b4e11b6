# What gathering tools write beside the objects, and what they fail to gather.

- name: a must-gather's pages, logs and command output are neither objects nor broken
  files:
    mg/timestamp: 2026-03-02 09:00:00 +0000 UTC
    mg/event-filter.html: "<td>\nconfig: map{\n  \tapiVersion: v1, kind: Settings\n}</td>"
    mg/must-gather.logs: "ClusterID: a\n  apiVersion: [\n"
    mg/image/cluster-scoped-resources/core/nodes/n1.yaml: <Node n1 1>
    mg/image/aggregated-discovery-apis.yaml: |
      apiVersion: apidiscovery.k8s.io/v2
      items:
      - metadata: {name: apps}
      - metadata: {creationTimestamp: null}
      kind: APIGroupDiscoveryList
    mg/image/machine_config_ondisk/n1/mcs-machine-config-content.json: <MachineConfig on-disk 1>
    mg/image/network_logs/net-attach-def: 'Annotations: {"apiVersion": [}'
    mg/image/nodes/debug: |
      [gather/10.0.0.1/collector]
      <Pod gather/collector 2>
    mg/image/nodes/n1/n1_logs_kubelet: |
      Mar 02 08:00:00 n1 kubenswrapper[1]: failed to apply
      {"apiVersion": "v1", "kind": "Pod", "metadata":
    mg/image/static-pods/kube-apiserver/n1-termination.log: "object: apiVersion: v1: oops\n"
    mg/image/pod_network_connectivity_check/checks.yaml: <Widget net/check 3>
  events: [09:00 Added Node n1 1, 09:00 Added Widget net/check 3]
  skipped: {diagnostic output beside the objects: 5, files without Kubernetes objects: 2, logs: 1}

- name: a must-gather's files of objects, its audit logs and a watch that was put beside them can still be broken
  files:
    mg/timestamp: 2026-03-02 09:00:00 +0000 UTC
    mg/audit_logs/kube-apiserver/n1-audit.log: '{"auditID": "1", "ver'
    mg/cluster-scoped-resources/core/nodes/n1.yaml: <Node n1 1>
    mg/namespaces/shop/core/pods.yaml: '{"apiVersion": "v1", "items": ['
    mg/watch.txt: "<09:01 MODIFIED Node n1 2>\nKilled\n"
  events: [09:00 Added Node n1 1, 09:01 Modified Node n1 2]
  problems:
    - "mg/audit_logs/kube-apiserver/n1-audit.log, line 1: the JSON is cut off"
    - "mg/namespaces/shop/core/pods.yaml, line 1: the JSON is cut off"
    - "mg/watch.txt, line 2: this text is neither JSON nor YAML"

- name: outside of a tool's tree, a file of any name can be broken
  files:
    dir/nodes.txt: <Node n1 1>
    dir/pods.txt: '{"apiVersion": "v1", "items": ['
  events: [08:00 Added Node n1 1]
  problems: ["dir/pods.txt, line 1: the JSON is cut off"]

- name: the Insights archives inside a must-gather are left out
  files: &embedded
    mg/timestamp: 2026-03-02 09:00:00 +0000 UTC
    mg/cluster-scoped-resources/core/nodes/n1.yaml: <Node n1 2 metadata.labels.team=pay>
    mg/insights-data/insights-2026-03-02-083000/config/node/n1.json: <Node n1 1 metadata.labels.team=xxx>
  events: [09:00 Added Node n1 2]
  skipped: {"a must-gather's Insights archives, which are older and masked (read them with --include)": 1}

- name: the flag --include reads the Insights archives inside a must-gather
  files: *embedded
  include: insights-data/*
  events: [08:30 Added Node n1 1]

- name: what a support bundle could not collect is not known to be absent
  files:
    earlier: '{"apiVersion": "v1", "kind": "PodList", "items": [<Pod shop/web 1>]}'
    sb/cluster-resources/pods/bank.json: "[<Pod bank/db 2 at=09:00>]"
    sb/cluster-resources/pods/shop.json: "[]"
    sb/cluster-resources/pods-errors.json: '{"shop": "pods is forbidden", "lab": "pods is forbidden"}'
    sb/cluster-resources/nodes.json: "[]"
    sb/cluster-resources/nodes-errors.json: '["context deadline exceeded"]'
    sb/cluster-resources/jobs-errors.json: "{}"
    sb/cluster-resources/custom-resources/custom-resources-errors.json: '{"widgets.example.com": "forbidden"}'
  events: [08:00 Added Pod shop/web 1, 09:00 Added Pod bank/db 2]
  covers: [Pod in shop, Pod in bank]
  missing:
    - "sb/cluster-resources/custom-resources/custom-resources-errors.json: the bundle could not collect custom-resources (widgets.example.com): forbidden"
    - "sb/cluster-resources/nodes-errors.json: the bundle could not collect nodes: context deadline exceeded"
    - "sb/cluster-resources/pods-errors.json: the bundle could not collect pods (lab, shop): pods is forbidden"

- name: a bundle that could collect nothing says why
  files: {sb/cluster-resources/namespaces-errors.json: '["namespaces is forbidden"]'}
  error: >-
    sb holds no Kubernetes objects: sb/cluster-resources/namespaces-errors.json:
    the bundle could not collect namespaces: namespaces is forbidden

- name: each source without objects gets a warning
  files:
    empty: ""
    get: <Node n1 1>
    notes/a.txt: hello
    reads: "{<audit 09:00 ann get nodes n1>}"
  events: [08:00 Added Node n1 1]
  missing:
    - "empty: it is empty"
    - "notes: it holds no Kubernetes objects: notes/a.txt, line 1: this text is neither JSON nor YAML"
    - "reads: it holds no Kubernetes objects; skipped: audit events of reads and other requests that store nothing (1). An audit log contains objects only for writes logged at level RequestResponse"
