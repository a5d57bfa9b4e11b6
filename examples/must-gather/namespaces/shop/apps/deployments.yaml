apiVersion: apps/v1
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      namespace: shop
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000002
      resourceVersion: "47074"
      creationTimestamp: "2026-02-16T14:00:00Z"
      generation: 2
      annotations:
        deployment.kubernetes.io/revision: "2"
    spec:
      replicas: 1
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
            - name: web
              image: registry.example.com/shop/web:2.4
              env:
                - {name: DB_HOST, value: db-new.shop.svc}
                - {name: DB_PASSWORD, value: made-up-for-this-example}
    status:
      observedGeneration: 2
      replicas: 2
      updatedReplicas: 1
      readyReplicas: 1
      availableReplicas: 1
      unavailableReplicas: 1
      conditions:
        - {type: Available, status: "True", reason: MinimumReplicasAvailable, lastTransitionTime: "2026-02-16T14:00:20Z"}
        - type: Progressing
          status: "False"
          reason: ProgressDeadlineExceeded
          message: ReplicaSet "web-7c9d5" has timed out progressing.
          lastTransitionTime: "2026-03-02T09:22:01Z"
kind: DeploymentList
metadata:
  resourceVersion: "48300"
