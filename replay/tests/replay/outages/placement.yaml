# Outages in which pods get no node, or are not admitted.
- name: of two changes of the node, the one that shuts the pod out
  given: &pooled {set: {Node a: {metadata: {labels: {pool: web}}}}, spec: {nodeSelector: {pool: web}}}
  steps:
    - set: {Node a: {metadata: {labels: {pool: null}}}}
    - set: {Node a: {metadata: {labels: {rack: "7"}}}}
    - &pending {pod: unschedulable, message: "1 node(s) didn't match Pod's node affinity/selector"}
  cause: Node a pool high

- name: a cordon that was lifted is not the cause, and a selector that matches nothing is
  given: *pooled
  steps:
    - spec: {nodeSelector: {pool: wbe}}
    - set: {Node a: {spec: {unschedulable: true}}}
    - set: {Node a: {spec: {unschedulable: null}}}
    - *pending
  cause: Deployment web pool high

- name: a tolerated taint is not the cause
  given: {spec: {tolerations: [{key: gpu, operator: Exists}]}}
  steps:
    - set: {Node a: {spec: {taints: [{key: gpu, effect: NoSchedule}]}}}
    - &full {pod: unschedulable, message: 1 Insufficient cpu.}
  cause: null

- name: the node is deleted
  steps: [{delete: Node a}, {pod: unschedulable, message: no nodes available to schedule pods}]
  cause: Node a Deleted high

- name: a raised request outranks the scale-up
  given: &small {container: {resources: {requests: {cpu: 100m}}}}
  steps: [{container: {resources: {requests: {cpu: "64"}}}}, &scale {set: {Deployment web: {spec: {replicas: 3}}}}, *full]
  cause: Deployment web cpu high

- name: with no other change, the scale-up is the cause
  given: *small
  steps: [*scale, *full]
  cause: Deployment web replicas medium

- name: a lowered quota outranks the scale-up that ran into it
  given: &quota {set: {ResourceQuota budget: {spec: {hard: {pods: "4"}}}}}
  steps:
    - &lower {set: {ResourceQuota budget: {spec: {hard: {pods: "1"}}}}}
    - *scale
    - &refusal {refused: "exceeded quota: budget, requested: pods=1, used: pods=1, limited: pods=1"}
  cause: ResourceQuota budget pods high

- name: unless the old quota was too small as well
  given: *quota
  steps: [*lower, {set: {Deployment web: {spec: {replicas: 50}}}}, *refusal]
  cause: Deployment web replicas medium

- name: a neighbour uses the quota up
  given: *quota
  steps:
    - set: {Deployment hog: {spec: {replicas: 4}}}
    - refused: "exceeded quota: budget, requested: pods=1, used: pods=4, limited: pods=4"
  cause: Deployment hog Added medium
  chain: competes with Deployment hog

- name: the namespace begins to enforce Pod Security
  given: {set: {Namespace shop: {}}}
  steps:
    - set: {Namespace shop: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}}
    - set: {Namespace shop: {metadata: {labels: {team: b}}}}
    - refused: violates PodSecurity "restricted:latest"
  cause: Namespace shop io/enforce high

- name: a webhook's Service is deleted
  given:
    set:
      Service guard: {spec: {selector: {app: guard}}}
      ValidatingWebhookConfiguration guard:
        webhooks: [{name: guard.example.com, clientConfig: {service: {namespace: shop, name: guard}}}]
  steps: [{delete: Service guard}, {refused: 'failed calling webhook "guard.example.com": service "guard" not found'}]
  cause: Service guard Deleted high
  chain: has its pods refused by ValidatingWebhookConfiguration guard

- name: a priority class is deleted
  given: {set: {PriorityClass urgent: {}}, spec: {priorityClassName: urgent}}
  steps: [{delete: PriorityClass urgent}, {refused: no PriorityClass with name urgent was found}]
  cause: PriorityClass urgent Deleted high

- name: the node runs short of disk, which nobody can patch away
  steps:
    - {by: kube-controller-manager, set: {Node a: {spec: {taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]}}}}
    - {pod: unschedulable, message: 1 node(s) had untolerated taint(s).}
  cause: Node a taints high
  hasUndo: false

- name: someone's claim uses up the quota of storage
  given: {set: {ResourceQuota disks: {spec: {hard: {requests.storage: 100Gi}}}}}
  steps:
    - set: {PersistentVolumeClaim scratch: {spec: {resources: {requests: {storage: 95Gi}}}}}
    - refused: "exceeded quota: disks, requested: requests.storage=10Gi, used: requests.storage=95Gi, limited: requests.storage=100Gi"
  cause: PersistentVolumeClaim scratch Added medium

- name: a workload is scaled below its disruption budget
  given:
    set:
      Deployment web: {spec: {replicas: 3}}
      PodDisruptionBudget web: {spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}}
  steps:
    - set: {Deployment web: {spec: {replicas: 1}}}
    - set: {PodDisruptionBudget web: {status: {currentHealthy: 1, desiredHealthy: 2, expectedPods: 1}}}
  ask: PodDisruptionBudget web
  cause: Deployment web replicas high

- name: the cause of a later symptom did not begin the trouble
  given: *quota
  steps:
    - container: {image: "web:typo"}
    - {pod: ImagePullBackOff, message: not found}
    - *lower
    - *refusal
  cause: Deployment web image high

- name: the namespace is being deleted
  given: {set: {Namespace shop: {}}}
  steps: [{set: {Namespace shop: {metadata: {deletionTimestamp: "2026-03-02T09:00:30Z"}}}}]
  cause: Namespace shop Deleted high
  chain: is in Namespace shop
