# API audit logs, alone and beside other captures.

- name: writes change state in the order of their times, and name their user
  files:
    log: |
      {<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>, "impersonatedUser": {"username": "root"}}
      {<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>, "responseStatus": {"code": 201}}
      {<audit 09:02 cy delete pods shop/web>, "responseObject": {"kind": "Status", "details": {"uid": "Pod-web"}}}
  events:
    - 09:00 Added Pod shop/web 1 by ann
    - 09:01 Modified Pod shop/web 2 by bob as root
    - 09:02 Deleted Pod shop/web 2 by cy
  parts: [log | audit log | 3 | 09:02 from the audit events]

- name: reads, failures, dry runs and unfinished requests change nothing
  files:
    log: |
      {<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}
      {<audit 09:01 bob get pods shop/web>, "responseObject": <Pod shop/web 2>}
      {<audit 09:02 bob create pods/exec shop/web>}
      {<audit 09:03 bob delete pods shop/web>, "responseStatus": {"code": 403}}
      {<audit 09:04 bob patch pods shop/web>, "requestURI": "/x?dryRun=All", "responseObject": <Pod shop/web 3>}
      {<audit 09:05 bob delete pods shop/web>, "requestObject": {"dryRun": ["All"]}}
      {<audit 09:06 bob delete pods shop/web>, "stage": "RequestReceived"}
  events: [09:00 Added Pod shop/web 1 by ann]
  skipped:
    audit events of failed or dry-run writes: 3
    audit events of reads and other requests that store nothing: 2
    audit events of requests still in progress: 1

- name: an EventList, whose response has no kind
  files:
    log: |
      kind: EventList
      apiVersion: audit.k8s.io/v1
      items:
      - {<audit 09:00 ann create deployments shop/web>, "responseObject": {"metadata": {"name": "web", "namespace": "shop", "resourceVersion": "1"}}}
  events: [09:00 Added Deployment shop/web 1 by ann]

- name: a Scale and a binding change the object that they belong to
  files:
    get: "[<Deployment shop/web 1 spec.replicas=1>, <Pod shop/a 2 spec.priority=0>]"
    log: |
      {<audit 09:00 ann patch deployments/scale shop/web>, "responseObject": <Scale shop/web 3 spec.replicas=4>}
      {<audit 09:01 scheduler create pods/binding shop/a>, "requestObject": {"target": {"name": "n1"}}}
  events:
    - 08:00 Added Pod shop/a 2
    - 08:00 Added Deployment shop/web 1
    - 09:00 Modified Deployment shop/web 3 by ann
    - 09:01 Modified Pod shop/a 2 by scheduler

- name: an object with a finalizer goes when that is removed
  files:
    log: |
      {<audit 09:00 ann delete pods shop/web>, "responseObject": <Pod shop/web 1 metadata.deletionTimestamp=2026-03-02T09:00:00Z metadata.finalizers=["f"]>}
      {<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2 metadata.deletionTimestamp=2026-03-02T09:00:00Z>}
  events: [09:00 Modified Pod shop/web 1 by ann, 09:01 Deleted Pod shop/web 2 by bob]

- name: a collection is deleted by its response, or else by its selector
  files:
    get: "[<ConfigMap a/x 1>, <ConfigMap b/x 2 uid=bx metadata.labels.app=old>, <ConfigMap b/y 3>]"
    log: |
      {<audit 09:00 ann deletecollection configmaps a/>, "responseObject": {"kind": "ConfigMapList", "items": [<ConfigMap a/x 1>]}}
      {<audit 09:01 bob deletecollection configmaps b/>, "requestURI": "/x?labelSelector=app%3Dold"}
  events:
    - 08:00 Added ConfigMap a/x 1
    - 08:00 Added ConfigMap b/x 2
    - 08:00 Added ConfigMap b/y 3
    - 09:00 Deleted ConfigMap a/x 1 by ann
    - 09:01 Deleted ConfigMap b/x 2 by bob

- name: a running pod outlasts the deletion of its collection
  files:
    log: |
      {<audit 09:00 ann deletecollection pods a/>, "responseObject": {"items": [<Pod a/x 1 spec.nodeName=n1>, <Pod a/y 2>]}}
  events: [09:00 Modified Pod a/x 1, 09:00 Deleted Pod a/y 2 by ann]

- name: the garbage collector's responses show only metadata
  files:
    get: <Deployment shop/web 1 metadata.finalizers=["a","b"]>
    log: |
      {<audit 09:00 gc patch deployments shop/web>, "responseObject": <Deployment shop/web 2 kind=PartialObjectMetadata metadata.deletionTimestamp=2026-03-02T09:00:00Z metadata.finalizers=["a"]>}
      {<audit 09:01 gc patch deployments shop/web>, "responseObject": <Deployment shop/web 2 kind=PartialObjectMetadata metadata.deletionTimestamp=2026-03-02T09:00:00Z>}
  events:
    - 08:00 Added Deployment shop/web 1
    - 09:00 Modified Deployment shop/web 2 by gc
    - 09:01 Deleted Deployment shop/web 2 by gc

- name: an older version that is logged later does not come back
  files:
    log: |
      {<audit 09:00:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}
      {<audit 09:00:02 ann patch pods shop/web>, "responseObject": <Pod shop/web 1>}
  events: [09:00:01 Modified Pod shop/web 2 by bob]

- name: the user of an update that changes nothing is not the author
  files:
    get: <Pod shop/web 1>
    log: |
      {"auditID": "1", "stageTimestamp": "2026-03-02T09:00:00Z", "verb": "update", "user": {"username": "idle"},
       "objectRef": {"resource": "pods", "namespace": "shop", "name": "web", "resourceVersion": "1"},
       "responseObject": <Pod shop/web 1>}
  events: [08:00 Added Pod shop/web 1]
  users: {pod web: [unknown]}

- name: a version that the watch and the log both have counts once
  files:
    log: |
      {<audit 08:59:59 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}
      {<audit 09:01:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}
    watch: |
      <09:00 ADDED Pod shop/web 1>
      <09:01 MODIFIED Pod shop/web 2>
  events: [08:59:59 Added Pod shop/web 1 by ann, 09:01 Modified Pod shop/web 2]
  users: {pod web: [ann, bob]}

- name: a log without objects names the user of each watch event, if only one user could have made it
  files:
    log: |
      {<audit 09:00:01 ann create pods shop/web>}
      {<audit 09:01:01 bob patch pods shop/web>}
      {<audit 09:03:00 ann patch pods shop/web>}
      {<audit 09:03:01 bob patch pods shop/web>}
      {<audit 09:03:59 cy delete pods shop/web>}
    watch: |
      <09:00 ADDED Pod shop/web 1>
      <09:01 MODIFIED Pod shop/web 2>
      <09:02 MODIFIED Pod shop/web 3>
      <09:03 MODIFIED Pod shop/web 4>
      <09:04 DELETED Pod shop/web 5>
  events:
    - 09:00 Added Pod shop/web 1
    - 09:01 Modified Pod shop/web 2
    - 09:02 Modified Pod shop/web 3
    - 09:03 Modified Pod shop/web 4
    - 09:04 Deleted Pod shop/web 5
  users: {pod web: [ann, bob, unknown, unknown, cy]}

- name: a log without objects names who changed an object between two snapshots
  files:
    a: <Pod shop/web 1>
    b: <Pod shop/web 2 status.startTime=2026-03-02T10:00:00Z>
    log: "{<audit 09:00 ann patch pods shop/web>}"
  events: [08:00 Added Pod shop/web 1, 10:00 Modified Pod shop/web 2]
  users: {pod web: [unknown, ann]}

- name: one user's writes at one moment in two logs both count
  files:
    log-a: '{<audit 09:00 ann create pods shop/a>, "responseObject": <Pod shop/a 1>}'
    log-b: '{<audit 09:00 ann create pods shop/b>, "responseObject": <Pod shop/b 2>}'
  events: [09:00 Added Pod shop/a 1 by ann, 09:00 Added Pod shop/b 2 by ann]

- name: a log without objects is not enough alone
  files: {log: "{<audit 09:00 ann patch pods shop/web>}"}
  error: >-
    log holds no Kubernetes objects: an audit log contains objects only for writes logged at level RequestResponse.
    Read it together with another capture to see who made each change

- name: with a finalizer, the delete is attributed to who asked and the removal to who removed the finalizer
  files:
    log: |
      {<audit 09:01:00.06 ann delete pods shop/web>}
      {<audit 09:01:00.09 controller patch pods shop/web>}
    watch: &held |
      <09:00 ADDED Pod shop/web 1 metadata.finalizers=["f"]>
      <09:01 MODIFIED Pod shop/web 2 metadata.finalizers=["f"] metadata.deletionTimestamp=2026-03-02T09:00:00Z>
      <09:01:00.08 DELETED Pod shop/web 3 metadata.finalizers=["f"] metadata.deletionTimestamp=2026-03-02T09:00:00Z>
  events: &held_events [09:00 Added Pod shop/web 1, 09:01 Modified Pod shop/web 2, 09:01:00.080000 Deleted Pod shop/web 3]
  users: {pod web: [unknown, ann, controller]}

- name: a delete with a finalizer is attributed the same way if the log has objects and the watch comes first
  files:
    log: |
      {<audit 09:01:00.06 ann delete pods shop/web>, "responseObject": <Pod shop/web 2 metadata.finalizers=["f"] metadata.deletionTimestamp=2026-03-02T09:00:00Z>}
      {<audit 09:01:00.09 controller patch pods shop/web>, "responseObject": <Pod shop/web 2 metadata.deletionTimestamp=2026-03-02T09:00:00Z>}
    watch: *held
  events: *held_events
  users: {pod web: [unknown, ann, controller]}

- name: a pod's graceful end is begun by a user or an eviction, and finished by the kubelet
  files:
    log: |
      {<audit 09:01:01 drainer create pods/eviction shop/web>}
      {<audit 09:01:30 kubelet delete pods shop/web>}
    watch: |
      <09:00 ADDED Pod shop/web 1>
      <09:01 MODIFIED Pod shop/web 2 metadata.deletionTimestamp=2026-03-02T09:00:00Z>
      <09:01:30 DELETED Pod shop/web 3 metadata.deletionTimestamp=2026-03-02T09:00:00Z>
  events: [09:00 Added Pod shop/web 1, 09:01 Modified Pod shop/web 2, 09:01:30 Deleted Pod shop/web 3]
  users: {pod web: [unknown, drainer, kubelet]}

- name: a delete that waits for a finalizer between two snapshots is attributed too
  files:
    a: <Pod shop/web 1 metadata.finalizers=["f"]>
    b: <Pod shop/web 2 metadata.finalizers=["f"] metadata.deletionTimestamp=2026-03-02T09:00:00Z status.startTime=2026-03-02T10:00:00Z>
    log: "{<audit 09:00 ann delete pods shop/web>}"
  events: [08:00 Added Pod shop/web 1, 10:00 Modified Pod shop/web 2]
  users: {pod web: [unknown, ann]}

- name: a resource with hyphens in its name is matched to its kind
  files:
    get: <NetworkAttachmentDefinition shop/old 1>
    log: |
      {<audit 09:00:01 ann create network-attachment-definitions shop/new>}
      {<audit 09:01 bob delete network-attachment-definitions shop/old>, "responseObject": {"kind": "Status", "details": {"uid": "NetworkAttachmentDefinition-old"}}}
    watch: <09:00 ADDED NetworkAttachmentDefinition shop/new 2>
  events:
    - 08:00 Added NetworkAttachmentDefinition shop/old 1
    - 09:00 Added NetworkAttachmentDefinition shop/new 2
    - 09:01 Deleted NetworkAttachmentDefinition shop/old 1 by bob
  users: {network-attachment-definitions new: [ann]}
