apiVersion: apps/v1
items:
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: web-5b8f4
      namespace: shop
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000003
      resourceVersion: "47111"
      creationTimestamp: "2026-02-16T14:00:00Z"
      generation: 1
      labels: {app: web, pod-template-hash: 5b8f4}
      annotations:
        deployment.kubernetes.io/revision: "1"
      ownerReferences:
        - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 5d1c7a52-0c1e-4b6f-9a11-000000000002, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {app: web, pod-template-hash: 5b8f4}
      template:
        metadata:
          labels: {app: web, pod-template-hash: 5b8f4}
        spec:
          containers:
            - name: web
              image: registry.example.com/shop/web:2.4
              env:
                - {name: DB_HOST, value: db.shop.svc}
                - {name: DB_PASSWORD, value: made-up-for-this-example}
    status:
      observedGeneration: 1
      replicas: 1
      readyReplicas: 1
      availableReplicas: 1
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: web-7c9d5
      namespace: shop
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000004
      resourceVersion: "47148"
      creationTimestamp: "2026-03-02T09:12:00Z"
      generation: 1
      labels: {app: web, pod-template-hash: 7c9d5}
      annotations:
        deployment.kubernetes.io/revision: "2"
      ownerReferences:
        - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 5d1c7a52-0c1e-4b6f-9a11-000000000002, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {app: web, pod-template-hash: 7c9d5}
      template:
        metadata:
          labels: {app: web, pod-template-hash: 7c9d5}
        spec:
          containers:
            - name: web
              image: registry.example.com/shop/web:2.4
              env:
                - {name: DB_HOST, value: db-new.shop.svc}
                - {name: DB_PASSWORD, value: made-up-for-this-example}
    status:
      observedGeneration: 1
      replicas: 1
kind: ReplicaSetList
metadata:
  resourceVersion: "48300"
