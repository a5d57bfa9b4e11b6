- name: a container that keeps restarting fails while it runs, until it outlasts its last run
  objects:
    - is: v1 Pod shop/looping
      status:
        containerStatuses:
          - name: app
            restartCount: 40
            state: {running: {startedAt: "@11:58"}}
            lastState: &crash {terminated: {exitCode: 137, reason: OOMKilled, startedAt: "@11:00", finishedAt: "@11:01"}}
    - is: v1 Pod shop/recovered
      status: {containerStatuses: [{restartCount: 40, state: {running: {startedAt: "@11:05"}}, lastState: *crash}]}
    - is: v1 Pod shop/rebooted
      status:
        containerStatuses:
          - restartCount: 40
            state: {running: {startedAt: "@11:58"}}
            lastState: {terminated: {exitCode: 255, startedAt: "@06:00", finishedAt: "@11:57"}}
    - {is: v1 Pod shop/gated, status: {phase: Pending, conditions: [PodScheduled=False SchedulingGated]}}
  expect: ["failing Pod shop/looping: container app", "suspended Pod shop/gated: PodScheduled=False"]

- name: a failing object has its recent Warning Events
  objects:
    - {is: v1 Pod shop/web, status: {phase: Pending}}
    - {is: v1 Event shop/1, type: Warning, reason: FailedMount, lastTimestamp: "@11:59", involvedObject: &web {kind: Pod, namespace: shop, name: web}}
    - {is: events.k8s.io/v1 Event shop/2, type: Warning, reason: Unhealthy, eventTime: "@11:00", regarding: *web}
    - {is: v1 Event shop/3, type: Warning, reason: Old, lastTimestamp: "@08:00", involvedObject: *web}
    - {is: v1 Event shop/4, type: Normal, reason: Pulled, lastTimestamp: "@11:59", involvedObject: *web}
    - {is: v1 Event shop/5, type: Warning, reason: Other, lastTimestamp: "@11:59", involvedObject: {kind: Service, namespace: shop, name: web}}
  expect: ["failing Pod shop/web: Pending, event FailedMount, event Unhealthy"]

- name: nodes, and what fails because of them
  objects:
    - {is: v1 Node fine, status: {conditions: [Ready=True, DiskPressure=False, EtcdIsVoter=True]}}
    - {is: v1 Node sick, status: {conditions: [Ready=True, KernelDeadlock=True, StorageReady=False]}}
    - {is: v1 Node cordoned, spec: {unschedulable: true}, status: {conditions: [Ready=True]}}
    - {is: v1 Node gone, status: {conditions: [Ready=Unknown, DiskPressure=Unknown]}}
    - {is: v1 Pod shop/a, spec: {nodeName: gone}, status: {conditions: [Ready=False @11:00]}}
    - {is: v1 Pod shop/b, spec: {nodeName: sick}, status: {conditions: [Ready=False @11:00]}}
    - {is: a.io/v1 W names-it, status: {phase: Failed, message: 'node "gone" is not ready'}}
    - {is: a.io/v1 W same-word, status: {phase: Failed, message: the disk is gone}}
    - {is: certificates.k8s.io/v1 CertificateSigningRequest csr, spec: {signerName: kubernetes.io/kubelet-serving}}
  expect:
    - "failing Node sick: KernelDeadlock=True, StorageReady=False"
    - "suspended Node cordoned: Cordoned"
    - "failing Node gone: Ready=Unknown"
    - "failing Pod shop/a: Ready=False, because of Node gone"
    - "failing Pod shop/b: Ready=False"
    - "failing W names-it: phase=Failed, because of Node gone"
    - "failing W same-word: phase=Failed"
    - "failing CertificateSigningRequest csr: Pending for over 15m"

- name: Services with no ready endpoint
  objects:
    - {is: v1 Service shop/up, spec: {selector: {app: up}}}
    - {is: discovery.k8s.io/v1 EndpointSlice shop/x, metadata: {labels: {kubernetes.io/service-name: up}}, endpoints: [{conditions: {ready: true}}]}
    - {is: v1 Service shop/down, spec: {selector: {app: web}}}
    - {is: discovery.k8s.io/v1 EndpointSlice shop/y, metadata: {labels: {kubernetes.io/service-name: down}}, endpoints: [{conditions: {ready: false}}]}
    - {is: apps/v1 Deployment shop/web, spec: {template: {metadata: {labels: {app: web}}}}, status: {conditions: [Available=False]}}
    - {is: v1 Service shop/typo, spec: {selector: {app: wbe}}}
    - {is: v1 Endpoints shop/typo}
    - {is: v1 Service shop/idle, spec: {selector: {app: idle}}}
    - {is: v1 Endpoints shop/idle}
    - {is: apps/v1 Deployment shop/idle, spec: {replicas: 0, template: {metadata: {labels: {app: idle}}}}}
    - {is: v1 Service shop/optional, spec: {clusterIP: None, selector: {role: replica}}}
    - {is: v1 Endpoints shop/optional}
    - {is: v1 Service shop/balanced, spec: {type: LoadBalancer}, status: {loadBalancer: {}}}
  expect:
    - "failing Deployment shop/web: Available=False, NoReadyEndpoint for over 5m"
    - "failing Service shop/typo: NoReadyEndpoint for over 5m"
    - "suspended Deployment shop/idle: spec.replicas=0, NoReadyEndpoint"
    - "failing Service shop/balanced: Pending for over 30m"
    - unknown Service

- name: what sends traffic to a Service that is gone
  listed: [v1 Service]
  objects: &senders
    - is: admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration policy
      webhooks: [{clientConfig: {service: {namespace: shop, name: gone}}}]
    - is: networking.k8s.io/v1 Ingress shop/web
      spec: {rules: [{http: {paths: [{backend: {service: {name: gone}}}]}}]}
    - {is: route.openshift.io/v1 Route shop/web, spec: {to: {name: gone}}, status: {ingress: [{conditions: [Admitted=True]}]}}
  expect:
    - "failing ValidatingWebhookConfiguration policy: ServiceNotFound"
    - "failing Ingress shop/web: ServiceNotFound"
    - "failing Route shop/web: ServiceNotFound"

- name: a Service that was not recorded is not gone
  objects: *senders
  expect: [unknown Ingress, unknown ValidatingWebhookConfiguration]

- name: a webhook needs endpoints only if it refuses requests without them
  objects:
    - {is: v1 Service shop/hook}
    - {is: v1 Endpoints shop/hook}
    - is: admissionregistration.k8s.io/v1 MutatingWebhookConfiguration strict
      webhooks: [{failurePolicy: Fail, clientConfig: &hook {service: {namespace: shop, name: hook}}}]
    - {is: admissionregistration.k8s.io/v1 MutatingWebhookConfiguration lax, webhooks: [{failurePolicy: Ignore, clientConfig: *hook}]}
  expect: ["failing MutatingWebhookConfiguration strict: NoReadyEndpoint", unknown Service]

- name: volumes
  objects:
    - {is: storage.k8s.io/v1 StorageClass lazy, volumeBindingMode: WaitForFirstConsumer}
    - {is: v1 PersistentVolumeClaim shop/bound, status: {phase: Bound}}
    - {is: v1 PersistentVolumeClaim shop/unused, spec: {storageClassName: lazy}, status: {phase: Pending}}
    - {is: v1 PersistentVolumeClaim shop/stuck, spec: {storageClassName: fast}, status: {phase: Pending}}
    - {is: v1 PersistentVolumeClaim shop/lost, status: {phase: Lost}}
    - {is: v1 PersistentVolume released, status: {phase: Released}}
    - {is: v1 PersistentVolume failed, status: {phase: Failed}}
    - {is: storage.k8s.io/v1 VolumeAttachment a, status: {attachError: {message: in use}}}
  expect:
    - "suspended PersistentVolumeClaim shop/unused: Pending"
    - "failing PersistentVolumeClaim shop/stuck: Pending for over 15m"
    - "failing PersistentVolumeClaim shop/lost: Lost"
    - "failing PersistentVolume failed: Failed"
    - "failing VolumeAttachment a: attachError"
    - unknown StorageClass

- name: budgets, autoscalers and rollouts
  objects:
    - {is: policy/v1 PodDisruptionBudget shop/tight, status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, conditions: [DisruptionAllowed=False InsufficientPods]}}
    - {is: policy/v1 PodDisruptionBudget shop/broken, status: {currentHealthy: 1, desiredHealthy: 2, expectedPods: 2}}
    - {is: autoscaling/v2 HorizontalPodAutoscaler shop/at-most, status: {conditions: [ScalingActive=True, ScalingLimited=True]}}
    - {is: autoscaling/v2 HorizontalPodAutoscaler shop/blind, status: {conditions: [ScalingActive=False FailedGetResourceMetric]}}
    - is: autoscaling/v1 HorizontalPodAutoscaler shop/old
      metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type": "AbleToScale", "status": "False"}]'}}
    - {is: apps/v1 Deployment shop/paused, spec: {paused: true}, status: {conditions: [Available=True, Progressing=Unknown]}}
    - is: apps/v1 StatefulSet shop/rolling
      metadata: {managedFields: [{manager: controller, operation: Update, subresource: status, time: "@11:58"}]}
      spec: {replicas: 2}
      status: {readyReplicas: 1, currentRevision: a, updateRevision: b}
  expect:
    - "failing PodDisruptionBudget shop/broken: InsufficientPods"
    - "failing HorizontalPodAutoscaler shop/blind: ScalingActive=False"
    - "failing HorizontalPodAutoscaler shop/old: AbleToScale=False"
    - "suspended Deployment shop/paused: spec.paused=true"
    - "progressing StatefulSet shop/rolling: NotReady"

- name: a CronJob is as healthy as its last run
  objects:
    - {is: batch/v1 CronJob shop/recovered, status: {lastScheduleTime: "@11:00", lastSuccessfulTime: "@11:01"}}
    - is: batch/v1 Job shop/recovered-1
      metadata: {ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: recovered, controller: true}]}
      status: {conditions: [Failed=True]}
    - {is: batch/v1 CronJob shop/failed, status: {lastScheduleTime: "@11:00", lastSuccessfulTime: "@10:01"}}
    - {is: batch/v1 CronJob shop/running, status: {lastScheduleTime: "@11:59", active: [{name: a}]}}
    - {is: batch/v1 CronJob shop/off, spec: {suspend: true}, status: {lastScheduleTime: "@07:00"}}
  expect: ["failing CronJob shop/failed: LastRunFailed", "suspended CronJob shop/off: spec.suspend=true"]

- name: a CronJob that misses its schedule, and a Job without a pod
  objects:
    - is: batch/v1 CronJob shop/stopped
      spec: {schedule: "*/5 * * * *"}
      status: &ran {lastScheduleTime: "@09:00", lastSuccessfulTime: "@09:01"}
    - {is: batch/v1 CronJob shop/daily, spec: {schedule: "0 9 * * *"}, status: *ran}
    - {is: batch/v1 CronJob shop/never, spec: {schedule: "0 0 31 2 *"}, status: *ran}
    - {is: batch/v1 CronJob shop/off, spec: {schedule: "0 * * * *", suspend: true}, status: *ran}
    - {is: batch/v1 CronJob shop/night-in-tokyo, spec: {schedule: "0 9-18 * * *", timeZone: Asia/Tokyo}, status: *ran}
    - {is: batch/v1 CronJob shop/long, spec: {schedule: "0 * * * *"}, status: {<<: *ran, active: [{name: a}]}}
    - {is: batch/v1 Job shop/refused, status: {startTime: "@11:00"}}
    - {is: batch/v1 Job shop/long, status: {startTime: "@06:00", active: 1}}
  expect:
    - "failing CronJob shop/stopped: MissedRun"
    - "suspended CronJob shop/off: spec.suspend=true"
    - "failing Job shop/refused: NoPod for over 15m"
    - "progressing Job shop/long: Running"

- name: a failed pod is history once its Job is complete, or an hour after its owner could replace it
  objects:
    - {is: batch/v1 Job shop/m, status: {conditions: [Complete=True]}}
    - is: v1 Pod shop/m-1
      metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job, name: m, controller: true}]}
      status: {phase: Failed}
    - {is: apps/v1 DaemonSet shop/d, status: {}}
    - is: v1 Pod shop/evicted-long-ago
      metadata: &owned {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, controller: true}]}
      status: {phase: Failed, conditions: [Ready=False @07:00]}
    - {is: v1 Pod shop/evicted, metadata: *owned, status: {phase: Failed, conditions: [Ready=False @11:30]}}
    - {is: v1 Pod shop/alone, status: {phase: Failed, conditions: [Ready=False @07:00]}}
  expect: ["failing DaemonSet shop/d: Failed", "failing Pod shop/alone: Failed"]

- name: pods that are starting explain a shortage, unless it began long before them
  objects:
    - {is: apps/v1 Deployment shop/new, status: {conditions: [Available=False MinimumReplicasUnavailable @11:58]}}
    - is: v1 Pod shop/new-1
      metadata: {ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: new, controller: true}]}
      status: &starting {phase: Pending, conditions: [Ready=False @11:58]}
    - {is: apps/v1 Deployment shop/down, status: {conditions: [Available=False MinimumReplicasUnavailable @10:00]}}
    - is: v1 Pod shop/down-1
      metadata: {ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: down, controller: true}]}
      status: *starting
  expect:
    - "progressing Deployment shop/new: Available=False, Ready=False"
    - "failing Deployment shop/down: Available=False"

- name: a node has some time to join, or to restart for an update
  objects:
    - is: v1 Node new
      metadata: {creationTimestamp: "@11:58"}
      status:
        conditions: [{type: Ready, status: "False", message: NetworkReady=false, lastTransitionTime: "@11:58"}]
    - is: v1 Node restarting
      metadata: &working {annotations: {machineconfiguration.openshift.io/state: Working}}
      spec: {unschedulable: true}
      status: {conditions: [Ready=Unknown @11:55]}
    - {is: v1 Node gone, metadata: *working, spec: {unschedulable: true}, status: {conditions: [Ready=Unknown @11:00]}}
  expect:
    - "progressing Node new: Ready=False"
    - "progressing Node restarting: Ready=Unknown"
    - "failing Node gone: Ready=Unknown for over 20m"

- name: what only looks like history or like a start
  objects:
    - {is: apps/v1 DaemonSet shop/d, status: {desiredNumberScheduled: 50}}
    - is: v1 Pod shop/d-1
      metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, controller: true}]}
      status: *starting
    - {is: batch/v1 CronJob shop/c, status: {lastScheduleTime: "@11:00", lastSuccessfulTime: "@11:20"}}
    - is: batch/v1 Job shop/c-1
      metadata: {ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: c, controller: true}]}
      status: {conditions: [Failed=True @11:50]}
    - {is: v1 Node m, status: {conditions: [Ready=True]}}
    - is: v1 Pod kube-system/etcd-m
      metadata: {ownerReferences: [{apiVersion: v1, kind: Node, name: m, controller: true}]}
      status: {phase: Failed}
    - {is: batch/v1 CronJob shop/step, spec: {schedule: "0/15 * * * *"}, status: *ran}
    - {is: apps/v1 Deployment shop/idle, metadata: {deletionTimestamp: "@07:00"}, spec: {replicas: 0}}
  expect:
    - "failing DaemonSet shop/d: NotReady"
    - "failing CronJob shop/c: Failed=True"
    - "failing Pod kube-system/etcd-m: Failed"
    - "failing CronJob shop/step: MissedRun"
    - "failing Deployment shop/idle: Terminating for over 2h"
