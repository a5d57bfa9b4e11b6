# Audit logs as log services and `oc adm node-logs` give them. The samples are made up, in the documented shapes.

- name: oc adm node-logs names the node before each line
  files:
    log: |
      master-1.example {<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}
      master-0.example {<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}
      master-0.example {"auditID": "3", "verb": "del
  events: &both [09:00 Added Pod shop/web 1 by ann, 09:01 Modified Pod shop/web 2 by bob]
  problems: ["log, line 3: the JSON is cut off"]

- name: EKS, from aws logs tail and from an export to S3
  files:
    tail: |
      2026-03-02T09:00:00.1+00:00 kube-scheduler-0a1b I0302 leader elected
      2026-03-02T09:00:00.1+00:00 kube-apiserver-audit-0a1b {<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}
    s3/kube-apiserver-audit-0a1b/000000: |
      2026-03-02T09:01:00.000Z {<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}
  events: *both

- name: EKS, from filter-log-events over all of the group's streams
  files:
    log: |
      {"events": [
        {"logStreamName": "authenticator-0a", "message": "time=now level=info"},
        {"logStreamName": "kube-apiserver-audit-0a", "message": «{<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}»},
        {"logStreamName": "kube-apiserver-audit-0a", "message": «{"auditID": "2", "verb": "pat»},
        {"logStreamName": "kube-apiserver-audit-0a", "message": «{<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}»}
      ], "searchedLogStreams": []}
  events: *both
  problems: ["log, line 1: entry 3 of the export that starts here: the audit event is cut off"]
  skipped: {entries of the control plane's other logs: 1}

- name: EKS, with only the messages, and as text
  files:
    query: '[«{<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}»]'
    text: "EVENTS\t37\t1772\tkube-apiserver-audit-0a\t{<audit 09:01 bob patch pods shop/web>, \"responseObject\": <Pod shop/web 2>}\t1772\n"
  events: *both

- name: EKS, from Logs Insights by command and by console
  files:
    command: |
      {"results": [[{"field": "@timestamp", "value": "2026-03-02 09:00:00.000"},
        {"field": "@message", "value": «{<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}»}]],
       "status": "Complete"}
    console: |
      [{"@timestamp": "2026-03-02 09:01:00.000", "@message": {<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}}]
  events: *both

- name: EKS, from a subscription through Firehose, which joins records without a newline
  files:
    log: >-
      {"messageType": "CONTROL_MESSAGE", "logGroup": "", "logEvents": [{"message": "CWL CONTROL MESSAGE"}]}{"logGroup":
      "/aws/eks/a/cluster", "logEvents": [{"message": «{<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}»},
      {"message": «{<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}»}]}
  events: *both

- name: EKS, as the console's CSV
  files:
    log: |
      @timestamp,@message
      2026-03-02 09:00:00.000,‹{<audit 09:00 ann create pods shop/web>,
        "responseObject": <Pod shop/web 1>}›
      2026-03-02 09:00:30.000,leader elected
      ,
      2026-03-02 09:01:00.000,‹{<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}›
      2026-03-02 09:02:00.000
  events: *both
  problems: ["log, line 7: this row is cut off, or has the wrong number of cells"]

- name: AKS, from a storage account and from Event Hubs
  files:
    aks/PT1H.json: |
      {"category": "kube-scheduler", "resourceId": "/SUBSCRIPTIONS/1/A", "properties": {"log": "leader elected"}}
      {"category": "kube-audit", "resourceId": "/SUBSCRIPTIONS/1/A", "properties": {"log": «{<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}»}}
    aks/hub.json: |
      {"records": [{"category": "kube-audit-admin", "resourceId": "/subscriptions/1/a",
        "properties": {"log": «{<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}»}}]}
  events: *both

- name: AKS, from the AzureDiagnostics table by command and by the query API
  files:
    api: |
      {"tables": [{"name": "PrimaryResult", "columns": [{"name": "Category"}, {"name": "log_s"}],
        "rows": [["kube-audit", «{<audit 09:00 ann create pods shop/web>, "responseObject": <Pod shop/web 1>}»]]}]}
    command: |
      [{"Category": "kube-audit", "log_s": «{<audit 09:01 bob patch pods shop/web>, "responseObject": <Pod shop/web 2>}»}]
  events: *both

- name: AKS, from the AKSAudit table, whose objects may be strings
  files:
    log: |
      [{"AuditId": "1", "Stage": "ResponseComplete", "Verb": "create", "StageReceivedTime": "2026-03-02T09:00:00Z",
        "User": {"username": "ann"}, "ObjectRef": {"resource": "pods", "namespace": "shop", "name": "web"},
        "ResponseStatus": {"code": 201}, "RequestObject": null, "ResponseObject": <Pod shop/web 1>},
       {"AuditId": "2", "Stage": "ResponseComplete", "Verb": "patch", "StageReceivedTime": "2026-03-02T09:01:00Z",
        "User": «{"username": "bob"}», "ObjectRef": «{"resource": "pods", "namespace": "shop", "name": "web"}»,
        "ResponseStatus": «{"code": 200}», "RequestObject": "skipped-too-big-size-object", "ResponseObject": «<Pod shop/web 2>»},
       {"AuditId": "3", "Stage": "ResponseComplete", "Verb": "delete", "StageReceivedTime": "2026-03-02T09:02:00Z",
        "User": «{"username": "cy"}», "ObjectRef": «{"resource": "pods", "namespace": "shop", "name": "web"}»,
        "ResponseStatus": «{"code": 403}», "RequestObject": "None", "ResponseObject": "None"},
       {"AuditId": "4", "Verb": "delete", "ObjectRef": {"resource": "pods", "namespace": "shop", "name": "web"}}]
  events: *both
  problems:
    - "log, line 1: entry 4 of the export that starts here: the row lacks the column ResponseStatus; export all columns of the table"

- name: AKS, as the portal's CSV, whose local dates are not guessed at
  files:
    log: |
      AuditId,Verb,User,ObjectRef,ResponseStatus,ResponseObject,"StageReceivedTime [UTC]"
      1,create,‹{"username": "ann"}›,‹{"resource": "pods"}›,‹{"code": 201}›,‹<Pod shop/web 1>›,2026-03-02T09:00:00Z
      2,patch,‹{"username": "bob"}›,‹{"resource": "pods"}›,‹{"code": 200}›,‹<Pod shop/web 2>›,"3/2/2026, 9:01:00.000 AM"
  events: [09:00 Added Pod shop/web 1 by ann]
  problems:
    - "log, line 3: its StageReceivedTime is not in the form 2026-03-02T09:00:00Z; add `| extend StageReceivedTime = tostring(StageReceivedTime)` to the query"

- name: GKE, as gcloud prints it without a format, newest first
  files:
    log: |
      ---
      insertId: b
      protoPayload:
        authenticationInfo: {principalEmail: bob}
        methodName: io.k8s.core.v1.pods.status.patch
        resourceName: core/v1/namespaces/shop/pods/web/status
        response: <Pod shop/web 2 @type=core.k8s.io/v1.Pod>
        serviceName: k8s.io
        status: {}
      timestamp: '2026-03-02T09:01:00Z'
      ---
      insertId: a
      protoPayload:
        authenticationInfo: {principalEmail: ann}
        methodName: io.k8s.core.v1.pods.create
        resourceName: core/v1/namespaces/shop/pods
        response: <Pod shop/web 1>
        serviceName: k8s.io
      timestamp: '2026-03-02T09:00:00Z'
  events: *both

- name: GKE's failures, dry runs, other services and collections without a selector change nothing
  files:
    get: "[<Pod shop/web 1>, <Namespace shop 2>, <Node n1 3>]"
    log: |
      {"timestamp": "2026-03-02T09:00:00Z", "protoPayload": {"methodName": "io.k8s.core.v1.pods.delete", "resourceName": "core/v1/namespaces/shop/pods/web", "status": {"code": 7}}}
      {"timestamp": "2026-03-02T09:01:00Z", "labels": {"command.gke.io/dryRun": "All"}, "protoPayload": {"methodName": "io.k8s.core.v1.pods.delete", "resourceName": "core/v1/namespaces/shop/pods/web"}}
      {"timestamp": "2026-03-02T09:02:00Z", "protoPayload": {"methodName": "io.k8s.core.v1.pods.deletecollection", "resourceName": "core/v1/namespaces/shop/pods"}}
      {"timestamp": "2026-03-02T09:03:00Z", "protoPayload": {"serviceName": "container.googleapis.com", "methodName": "google.container.v1.ClusterManager.SetLabels"}}
      {"timestamp": "2026-03-02T09:04:00Z", "protoPayload": {"methodName": "io.k8s.core.v1.nodes.delete", "resourceName": "core/v1/nodes/n1", "authenticationInfo": {"principalEmail": "ann"}}}
      {"timestamp": "2026-03-02T09:05:00Z", "protoPayload": {"methodName": "io.k8s.core.v1.namespaces.finalize.update", "resourceName": "core/v1/namespaces/shop/finalize", "authenticationInfo": {"principalEmail": "bob"}, "response": <Namespace shop 4 metadata.deletionTimestamp=2026-03-02T09:00:00Z>}}
  events:
    - 08:00 Added Namespace shop 2
    - 08:00 Added Node n1 3
    - 08:00 Added Pod shop/web 1
    - 09:04 Deleted Node n1 3 by ann
    - 09:05 Deleted Namespace shop 4 by bob
  skipped: {audit events of failed or dry-run writes: 2, entries of the control plane's other logs: 1}

- name: an export of two clusters is refused
  files:
    log: |
      {"resource": {"labels": {"cluster_name": "a"}}, "protoPayload": {"methodName": "io.k8s.core.v1.nodes.get"}}
      {"resource": {"labels": {"cluster_name": "b"}}, "protoPayload": {"methodName": "io.k8s.core.v1.nodes.get"}}
  error: "log, line 2: it has audit events of two clusters, a and b. Export those of one, or pass --same-cluster to merge them"

- name: a row that was edited into nonsense is reported, not taken for a read
  files:
    get: <Pod shop/web 1>
    log: |
      AuditId;Stage;Verb;User;ObjectRef;ResponseStatus;StageReceivedTime
      1;responsecomplete;patch;;‹{"resource": "pods"}›;;2026-03-02T09:00:00Z
      2;ResponseComplete;patch;ann;‹{"resource": "pods"}›;;2026-03-02T09:00:00Z
  events: [08:00 Added Pod shop/web 1]
  problems:
    - "log, line 2: its stage is not RequestReceived, ResponseStarted, ResponseComplete or Panic"
    - "log, line 3: its User is cut off or is invalid JSON"
  missing:
    - "log: it holds no Kubernetes objects that can be read: log, line 2: its stage is not RequestReceived, ResponseStarted, ResponseComplete or Panic"

- name: a word above a document is not the header of a table
  files: {get: "error, message\n<Pod shop/web 1>\n"}
  events: [08:00 Added Pod shop/web 1]
  problems: ["get, line 1: this text is neither JSON nor YAML"]
