# Outages from the pod template, and from what a container calls.
- name: the last of two images is the one that cannot be pulled
  steps: [{container: {image: "web:2"}}, {pod: ready}, {container: {image: "web:3"}}, {pod: ImagePullBackOff}]
  cause: Deployment web image high

- name: an image that was pulled before is not the cause
  steps: [{container: {image: "web:2"}}, {pod: ready}, {pod: ImagePullBackOff}]
  cause: null

- name: nor is a new image while its registry is down
  given: {container: {image: "example.com/web:1"}}
  steps: [{container: {image: "example.com/web:2"}}, {pod: ErrImagePull, message: "dial tcp: i/o timeout"}]
  cause: null

- name: a deleted pull secret outranks the rollout that ran into it
  given: {set: {Secret pull: {data: {a: YQ==}}}, spec: {imagePullSecrets: [{name: pull}]}}
  steps: [{delete: Secret pull}, {container: {image: "web:2"}}, {pod: ErrImagePull, message: 401 Unauthorized}]
  cause: Secret pull Deleted high

- name: a lowered limit is the cause even though the pod ran for a while
  given: &limited {container: {resources: {limits: {memory: 1Gi}}}}
  steps: [{container: {resources: {limits: {memory: 64Mi}}}}, {pod: ready}, {after: 20m, becomes: OOMKilled}]
  cause: Deployment web memory high

- name: a raised one is not
  given: *limited
  steps: [{container: {resources: {limits: {memory: 2Gi}}}}, {pod: OOMKilled}]
  cause: null

- name: a probe that fails outranks a later variable
  steps:
    - container: {readinessProbe: {tcpSocket: {port: 81}}}
    - container: {env: [{name: MODE, value: fast}]}
    - {pod: unready, event: [Unhealthy, "Readiness probe failed: refused"]}
  cause: Deployment web port high

- name: a readiness probe does not crash a container
  steps: [{container: {readinessProbe: {tcpSocket: {port: 81}}}}, {pod: CrashLoopBackOff}]
  cause: null

- name: a rollout that went well has nothing to explain
  steps: [{after: 1m, container: {args: [--new]}}, {pod: ready}]
  cause: null

- name: a binding is deleted
  given:
    set:
      ServiceAccount web: {}
      RoleBinding reader: {roleRef: {kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: web}]}
    spec: {serviceAccountName: web}
  steps: [{delete: RoleBinding reader}, {becomes: CrashLoopBackOff, message: leases is forbidden}]
  cause: RoleBinding reader Deleted high

- name: its account is created again, which makes its token invalid
  given: &account {set: {ServiceAccount web: {}}, spec: {serviceAccountName: web}}
  steps:
    - delete: ServiceAccount web
    - set: {ServiceAccount web: {}}
    - {becomes: CrashLoopBackOff, message: "cannot list pods: Unauthorized"}
  cause: ServiceAccount web Deleted high

- name: a pod that is younger than the new account has a valid token
  given: *account
  steps:
    - delete: ServiceAccount web
    - set: {ServiceAccount web: {}}
    - pod: ready
    - {becomes: CrashLoopBackOff, message: "the payment service answered 401 Unauthorized"}
  cause: null

- name: the Service that it calls is deleted
  given: {set: {Service db: {spec: {selector: {app: db}}}}, container: {env: [{name: URL, value: "postgres://db.shop:5432"}]}}
  steps: [{delete: Service db}, {becomes: CrashLoopBackOff, message: "lookup db.shop: no such host"}]
  cause: Service db Deleted high
  chain: calls Service db

- name: a policy cuts it off
  steps:
    - set: {NetworkPolicy deny: {spec: {podSelector: {}, policyTypes: [Egress]}}}
    - set: {NetworkPolicy elsewhere: {spec: {podSelector: {matchLabels: {app: db}}, policyTypes: [Egress]}}}
    - {becomes: CrashLoopBackOff, message: "dial tcp: i/o timeout"}
  cause: NetworkPolicy deny Added medium

- name: its node stops being ready
  steps: [{set: {Node a: {status: {conditions: [{type: Ready, status: Unknown}]}}}, becomes: unready}]
  cause: Node a status high
  chain: is on Node a

- name: an attempt at a fix is no cause, even if the message has its words
  steps:
    - {becomes: CrashLoopBackOff, message: cannot reach postgres}
    - container: {env: [{name: DRIVER, value: postgres}]}
    - {pod: CrashLoopBackOff, message: cannot reach postgres}
  cause: null

- name: nor is the later deletion of something that the message seems to name
  given: {set: {Service cache: {spec: {selector: {app: cache}}}}}
  steps: [{becomes: CrashLoopBackOff, message: "cache service: disk full"}, {delete: Service cache}]
  cause: null

- name: a new pod that fails its probe for a moment is only starting
  endsAfter: 10s
  steps: [{container: {image: "web:2"}}, {pod: unready, event: [Unhealthy, "Readiness probe failed: refused"]}]
  cause: null

- name: a variable's patch is withheld once another has taken its place in the list
  given: {container: {env: [{name: FAST, value: "no"}]}}
  steps:
    - container: {env: [{name: FAST, value: "yes"}]}
    - container: {env: [{name: VERIFY, value: "yes"}, {name: FAST, value: "yes"}]}
    - {pod: CrashLoopBackOff}
  cause: Deployment web value medium

- name: the policy in front of its database stops admitting it
  given: &calls-db
    container: {env: [{name: URL, value: "postgres://db:5432"}]}
    set:
      Service db: {spec: {selector: {app: db}, ports: [{name: sql, port: 5432}]}}
      NetworkPolicy db: {spec: {podSelector: {matchLabels: {app: db}}, ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]}}
  steps:
    - set: {NetworkPolicy db: {spec: {ingress: [{from: [{podSelector: {matchLabels: {app: admin}}}]}]}}}
    - {becomes: unready}
  cause: NetworkPolicy db app medium
  chain: has its pods guarded by NetworkPolicy db

- name: a second policy that denies all changes nothing while the first admits it
  given: *calls-db
  steps: [{set: {NetworkPolicy deny: {spec: {podSelector: {}}}}}, {becomes: unready}]
  cause: null

- name: its database moves to another port
  given: *calls-db
  steps: [{set: {Service db: {spec: {ports: [{name: sql, port: 6432}]}}}}, {becomes: CrashLoopBackOff}]
  cause: Service db port medium

- name: an autoscaler's new maximum leaves one pod with the load
  given:
    set:
      Deployment web: {spec: {replicas: 4}}
      HorizontalPodAutoscaler web: {spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 8}}
  steps:
    - set: {HorizontalPodAutoscaler web: {spec: {maxReplicas: 1}}}
    - {by: kube-controller-manager, set: {Deployment web: {spec: {replicas: 1}}}}
    - {becomes: OOMKilled}
  cause: HorizontalPodAutoscaler web maxReplicas low
