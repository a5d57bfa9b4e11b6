# Each kind of source. support/template.rs explains the forms in angle brackets.

- name: a watch stream with its own times
  files:
    w: |
      <09:00 ADDED Pod shop/web 1>
      <09:01 MODIFIED Pod shop/web 2>
      <09:02 DELETED Pod shop/web 3>
  events: [09:00 Added Pod shop/web 1, 09:01 Modified Pod shop/web 2, 09:02 Deleted Pod shop/web 3]
  parts: [w | watch stream | 3 | 09:02 from the events]

- name: kubectl's watch events take their time from the objects, and it never goes back
  files:
    w: |
      {"type": "ADDED", "object": <Pod shop/a 1 at=09:05>}{"type": "ADDED", "object": <Pod shop/b 2 at=09:00>}
      {
        "type": "MODIFIED",
        "object": <Pod shop/b 3 status.startTime=2026-03-02T09:10:00Z>
      }
  events: [09:05 Added Pod shop/a 1, 09:05 Added Pod shop/b 2, 09:10 Modified Pod shop/b 3]
  parts: [w | watch stream | 3 | 09:10 from timestamps in the objects]

- name: watch events in YAML
  files:
    w: |
      object: <Pod shop/web 1>
      type: ADDED
      ---
      object: <Pod shop/web 2>
      type: DELETED
  events: [08:00 Added Pod shop/web 1, 08:00 Deleted Pod shop/web 2]

- name: objects outside a list are a watch if one appears again
  files:
    w: |
      <Pod shop/a 1 at=09:00>
      <Pod shop/b 2>
      <Pod shop/b 3 status.startTime=2026-03-02T09:10:00Z>
  events: [09:00 Added Pod shop/a 1, 09:00 Added Pod shop/b 2, 09:10 Modified Pod shop/b 3]

- name: a bookmark advances time, and an error is a gap
  files:
    w: |
      <09:00 ADDED Pod shop/web 1>
      {"time": "2026-03-02T09:01:00Z", "type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}}
      <09:30 BOOKMARK Node - 9>
  events: [09:00 Added Pod shop/web 1, "09:01 gap (the watch ended with error 410: too old)"]
  parts: [w | watch stream | 1 | 09:30 from the events]

- name: lists above and below a watch keep their place
  files:
    w: |
      {"apiVersion": "v1", "kind": "List", "items": [<Pod shop/a 1>, <Pod shop/b 2>]}
      <09:00 DELETED Pod shop/a 3>
      <09:01 ADDED Pod shop/c 4>
      {"apiVersion": "v1", "kind": "List", "items": [<Pod shop/c 5 status.startTime=2026-03-02T09:02:00Z>]}
  events:
    - 08:00 Added Pod shop/a 1
    - 08:00 Added Pod shop/b 2
    - 09:00 Deleted Pod shop/a 3
    - 09:01 Added Pod shop/c 4
    - 09:02 Vanished Pod shop/b 2
    - 09:02 Modified Pod shop/c 5

- name: one object is not a complete list
  files: {get: <Pod shop/web 1>}
  events: [08:00 Added Pod shop/web 1]
  parts: [get | kubectl output | 1 | 08:00 from the latest timestamp in the objects]
  covers: []

- name: a timestamp as Python's YAML library writes it back
  files:
    get: |
      apiVersion: v1
      kind: Node
      metadata: {name: n1, creationTimestamp: 2026-03-02 10:00:00+01:00}
  events: [09:00 Added Node n1]

- name: a list of several kinds, at a stated time
  capturedAt: "12:00"
  files:
    get: |
      apiVersion: v1
      items:
      - <Pod shop/web 1>
      - <Node n1 2>
      kind: List
  events: [12:00 Added Node n1 2, 12:00 Added Pod shop/web 1]
  parts: [get | kubectl output | 2 | 12:00 from --captured-at]
  covers: [Node, Pod in shop]

- name: a typed list whose items have no kind, uid or version, and one whose items are null
  capturedAt: "12:00"
  files:
    get: |
      {"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [{"metadata": {"name": "a", "namespace": "x"}},
        {"metadata": {"name": "b", "namespace": "y"}}]}
      {"apiVersion": "v1", "kind": "NodeList", "items": null}
  events: [12:00 Added Deployment x/a, 12:00 Added Deployment y/b]
  covers: [Node, Deployment.apps]

- name: several documents, with and without separators
  capturedAt: "12:00"
  files:
    get: |
      ---
      apiVersion: v1
      kind: Node
      metadata: {name: a}
      --- # the second
      apiVersion: v1
      kind: Node
      metadata: {name: b}
      apiVersion: v1
      kind: Node
      metadata: {name: c}
      ...
  events: [12:00 Added Node a, 12:00 Added Node b, 12:00 Added Node c]

- name: a kind may start with API, but discovery lists hold no objects
  files:
    dir/discovery: '{"apiVersion": "v1", "kind": "APIResourceList", "resources": []}'
    dir/get: '{"apiVersion": "config.openshift.io/v1", "kind": "APIServerList", "items": [<APIServer cluster 1>]}'
  events: [08:00 Added APIServer cluster 1]
  skipped: {files without Kubernetes objects: 1}

- name: one page of a list is not complete
  files:
    get: |
      {"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": "abc"}, "items": [<Pod shop/web 1>]}
  events: [08:00 Added Pod shop/web 1]
  covers: []

- name: kinds with the same name in different groups are distinct
  files:
    get: "[<Node n1 1>, <Node n1 2 apiVersion=longhorn.io/v1>]"
  events: [08:00 Added Node n1 1, 08:00 Added Node n1 2]
  covers: [Node, Node.longhorn.io]

- name: a must-gather
  files:
    mg/timestamp: 2026-03-02 11:00:00.5 +0000 UTC m=+0.1
    mg/image/timestamp: |
      2026-03-02 09:00:00.1 +0000 UTC m=+0.1
      2026-03-02 11:30:00 +0200 EET m=+0.95
    mg/image/version: "4.16"
    mg/image/cluster-scoped-resources/core/nodes/n1.yaml: <Node n1 1>
    mg/image/namespaces/shop/shop.yaml: <Namespace shop 2>
    mg/image/namespaces/shop/core/pods.yaml: |
      {"apiVersion": "v1", "kind": "PodList", "items": [<Pod shop/web 3>]}
    mg/image/namespaces/shop/apps/deployments.yaml: |
      apiVersion: apps/v1
      items: null
      kind: DeploymentList
    mg/image/namespaces/shop/pods/web/web.yaml: <Pod shop/web 4>
    mg/image/namespaces/shop/pods/web/audit/audit/logs/current.log: <Pod printed/by-the-pod 5>
    mg/image/audit_logs/kube-apiserver/n1-audit.log: |
      {<audit 09:29:59 ann update pods shop/web>}
  events: [09:30 Added Namespace shop 2, 09:30 Added Node n1 1, 09:30 Added Pod shop/web 4]
  parts:
    - mg/image/audit_logs/kube-apiserver/n1-audit.log | audit log | 1 | 09:29:59 from the audit events
    - mg | must-gather or inspect tree | 3 | 09:30 from its timestamp file
  covers: [Node, Pod in shop, Deployment.apps in shop]
  skipped: {logs: 1, files without Kubernetes objects: 1}
  users: {pod web: [ann]}

- name: a HyperShift dump leaves out the hosted cluster
  files: &dump
    dump/timestamp: 2026-03-02 09:00:00 +0000 UTC
    dump/cluster-scoped-resources/core/nodes/manager.yaml: <Node manager 1>
    dump/hostedcluster-a/timestamp: 2026-03-02 09:05:00 +0000 UTC
    dump/hostedcluster-a/cluster-scoped-resources/core/nodes/guest.yaml: <Node guest 1>
  events: [09:00 Added Node manager 1]
  skipped: {"files of a hosted cluster, which is another cluster (read it with --include)": 2}

- name: a wide pattern does not mix the hosted cluster in
  files: *dump
  include: "*.yaml"
  events: [09:00 Added Node manager 1]

- name: the flag --include reads the hosted cluster
  files: *dump
  include: hostedcluster-a/*
  events: [09:05 Added Node guest 1]

- name: an Insights archive
  files:
    insights-2026-03-02-120000/config/node/n1.json: '{"metadata": {"name": "n1"}}'
    insights-2026-03-02-120000/config/version.json: '{"metadata": {"name": "version"}}'
    insights-2026-03-02-120000/config/clusteroperator/dns.json: '{"metadata": {"name": "dns"}}'
    insights-2026-03-02-120000/config/clusteroperator/imageregistry.operator.openshift.io/config/cluster.json: |
      {"metadata": {"name": "cluster"}}
    insights-2026-03-02-120000/config/pod/shop/web.json: '{"metadata": {"name": "web", "namespace": "shop"}}'
    insights-2026-03-02-120000/conditional/namespaces/bank/pods/db/db.json: |
      {"metadata": {"name": "db", "namespace": "bank"}}
    insights-2026-03-02-120000/config/olm_operators.json: '[{"name": "etcd"}]'
  events:
    - 12:00 Added Node n1
    - 12:00 Added Pod bank/db
    - 12:00 Added Pod shop/web
    - 12:00 Added ClusterOperator dns
    - 12:00 Added ClusterVersion version
    - 12:00 Added Config cluster
  parts: [insights-2026-03-02-120000 | Insights archive | 6 | 12:00 from its name]
  covers: [Node, ClusterOperator.config.openshift.io]
  skipped: {files without Kubernetes objects: 1}

- name: a support bundle
  files:
    sb/cluster-resources/nodes.json: |
      [{"metadata": {"name": "n1", "creationTimestamp": "2026-03-02T09:00:00Z"}}]
    sb/cluster-resources/pods/empty.json: "[]"
    sb/cluster-resources/custom-resources/widgets.example.com/shop.yaml: |
      - apiVersion: example.com/v1
        kind: Widget
        metadata: {name: w, namespace: shop}
        spec:
          address: ***HIDDEN***:9500
          peers:
            tcp://***HIDDEN***: up
            tcp://***HIDDEN***: up
  events: [09:00 Added Node n1, 09:00 Added Widget shop/w]
  parts: [sb | support bundle | 2 | 09:00 from the latest timestamp in the objects]
  covers: [Node, Pod in empty, Widget.example.com in shop]

- name: a cluster-info dump as a folder
  files:
    dump/nodes.json: '{"kind": "NodeList", "apiVersion": "v1", "items": [<Node n1 1>]}'
    dump/shop/pods.json: '{"kind": "PodList", "apiVersion": "v1", "items": [<Pod shop/web 2>]}'
    dump/shop/deployments.json: '{"kind": "DeploymentList", "apiVersion": "apps/v1", "items": []}'
    dump/shop/web/logs.txt: <Pod printed/by-the-pod 5>
  events: [08:00 Added Node n1 1, 08:00 Added Pod shop/web 2]
  covers: [Node, Pod in shop, Deployment.apps in shop]

- name: a cluster-info dump as one stream
  files:
    dump: |
      {"kind": "PodList", "apiVersion": "v1", "items": [<Pod shop/web 2>]}
      ==== START logs for container app of pod shop/web ====
      <Pod printed/by-the-pod 5>
      {"cut": ==== END logs for container app of pod shop/web ====
      {"kind": "PodList", "apiVersion": "v1", "items": [<Pod bank/db 3>]}
  events: [08:00 Added Pod bank/db 3, 08:00 Added Pod shop/web 2]
