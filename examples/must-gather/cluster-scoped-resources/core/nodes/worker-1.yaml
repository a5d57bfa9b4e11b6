apiVersion: v1
kind: Node
metadata:
  name: worker-1
  uid: 5d1c7a52-0c1e-4b6f-9a11-000000000001
  resourceVersion: "48210"
  creationTimestamp: "2026-01-12T08:00:00Z"
  labels:
    node-role.kubernetes.io/worker: ""
status:
  conditions:
    - {type: Ready, status: "True", reason: KubeletReady, lastTransitionTime: "2026-01-12T08:01:00Z"}
  nodeInfo:
    kubeletVersion: v1.29.6
