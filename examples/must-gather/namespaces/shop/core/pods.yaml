apiVersion: v1
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-5b8f4-k2x9q
      namespace: shop
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000005
      resourceVersion: "47185"
      creationTimestamp: "2026-02-16T14:00:00Z"
      labels: {app: web, pod-template-hash: 5b8f4}
      ownerReferences:
        - {apiVersion: apps/v1, kind: ReplicaSet, name: web-5b8f4, uid: 5d1c7a52-0c1e-4b6f-9a11-000000000003, controller: true}
    spec:
      nodeName: worker-1
      containers:
        - name: web
          image: registry.example.com/shop/web:2.4
          env:
            - {name: DB_HOST, value: db.shop.svc}
            - {name: DB_PASSWORD, value: made-up-for-this-example}
    status:
      phase: Running
      conditions:
        - {type: Ready, status: "True", lastTransitionTime: "2026-02-16T14:00:20Z"}
      containerStatuses:
        - name: web
          ready: true
          restartCount: 0
          state:
            running: {startedAt: "2026-02-16T14:00:10Z"}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-7c9d5-m4t7z
      namespace: shop
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000006
      resourceVersion: "47222"
      creationTimestamp: "2026-03-02T09:12:00Z"
      labels: {app: web, pod-template-hash: 7c9d5}
      ownerReferences:
        - {apiVersion: apps/v1, kind: ReplicaSet, name: web-7c9d5, uid: 5d1c7a52-0c1e-4b6f-9a11-000000000004, controller: true}
    spec:
      nodeName: worker-1
      containers:
        - name: web
          image: registry.example.com/shop/web:2.4
          env:
            - {name: DB_HOST, value: db-new.shop.svc}
            - {name: DB_PASSWORD, value: made-up-for-this-example}
    status:
      phase: Running
      conditions:
        - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: "2026-03-02T09:12:00Z"}
      containerStatuses:
        - name: web
          ready: false
          restartCount: 14
          state:
            waiting: {reason: CrashLoopBackOff, message: back-off 5m0s restarting failed container}
          lastState:
            terminated: {exitCode: 1, reason: Error, startedAt: "2026-03-02T09:57:30Z", finishedAt: "2026-03-02T09:57:31Z"}
kind: PodList
metadata:
  resourceVersion: "48300"
