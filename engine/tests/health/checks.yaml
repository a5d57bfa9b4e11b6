- name: the first check that applies decides, and convention decides if none does
  settings:
    health:
      W.a.io:
        - {when: object.metadata.name == 'excused', status: healthy}
        - {when: object.status.?lag.orValue(0) > 10, status: failing, reason: Lagging}
        - {when: has(object.status.began), status: progressing, since: object.status.began}
      ConfigMap:
        - {when: "object.data.mode == 'off'", status: suspended}
  objects:
    - {is: a.io/v1 W excused, status: {lag: 20, phase: Failed}}
    - {is: a.io/v1 W lagging, status: {lag: 20, phase: Ready}}
    - {is: a.io/v1 W slow, status: {began: "@07:00"}}
    - {is: a.io/v1 W plain, status: {phase: Failed}}
    - {is: v1 ConfigMap shop/a, data: {mode: "off"}}
  expect:
    - "failing W lagging: Lagging"
    - "failing W slow: progressing for over 2h"
    - "failing W plain: phase=Failed"
    - "suspended ConfigMap shop/a: suspended"

- name: a check that cannot run is reported, and its object is not called healthy
  settings: {health: {W: [{when: object.status.lag > 10, status: failing}]}}
  objects:
    - {is: a.io/v1 W a, status: {phase: Ready}}
    - {is: a.io/v1 W b, status: {phase: Failed}}
  expect:
    - "W a: health.W.0.when: there is no field `lag`; test with has(), or write .?lag"
    - "W b: health.W.0.when: there is no field `lag`; test with has(), or write .?lag"
    - "failing W b: phase=Failed"
    - unknown W

- name: a user's check comes before a shipped one
  settings: {health: {"*.cert-manager.io": [{when: "true", status: healthy}]}}
  objects: [{is: cert-manager.io/v1 Certificate shop/old, status: {notAfter: "@11:00"}}]

- name: each shipped check finds what convention would miss
  objects:
    - {is: cert-manager.io/v1 Certificate a, status: {notAfter: "@11:00", conditions: [Ready=True]}}
    - {is: gloo.solo.io/v1 Upstream a, status: {state: 2}}
    - {is: gloo.solo.io/v1 Upstream b, status: {statuses: {gloo: {state: 3, reason: no port}}}}
    - {is: rds.services.k8s.aws/v1alpha1 DBInstance a, status: {conditions: [ACK.Recoverable=True]}}
    - {is: networking.istio.io/v1 VirtualService a, status: {validationMessages: [{level: ERROR, type: {code: IST0101}}]}}
    - {is: keda.sh/v1alpha1 ScaledObject a, status: {conditions: [Ready=True, Fallback=True]}}
    - {is: longhorn.io/v1beta2 Volume a, status: {robustness: degraded}}
    - {is: longhorn.io/v1beta2 BackupTarget a, spec: {backupTargetURL: ""}, status: {conditions: [Unavailable=True]}}
    - {is: cluster.open-cluster-management.io/v1 ManagedCluster a, status: {conditions: [ManagedClusterConditionAvailable=Unknown]}}
    - {is: postgres-operator.crunchydata.com/v1beta1 PostgresCluster a, status: {instances: [{replicas: 1}]}}
    - {is: opentelemetry.io/v1beta1 OpenTelemetryCollector a, status: {scale: {statusReplicas: 0/2}}}
    - {is: flink.apache.org/v1beta1 FlinkDeployment a, status: {lifecycleState: ROLLED_BACK}}
    - {is: argoproj.io/v1alpha1 Workflow a, status: {phase: Running, nodes: {first: {phase: Failed}}}}
    - {is: operators.coreos.com/v1 Operator a, status: {components: {refs: [{conditions: [Available=False]}]}}}
  expect:
    - "failing Certificate a: Expired"
    - "failing Upstream a: NotAccepted"
    - "failing Upstream b: NotAccepted"
    - "failing DBInstance a: NotSynced"
    - "failing VirtualService a: AnalysisError"
    - "failing ScaledObject a: Fallback"
    - "failing Volume a: Robustness"
    - "suspended BackupTarget a: NotConfigured"
    - "failing ManagedCluster a: Unreachable"
    - "failing PostgresCluster a: NoInstanceReady"
    - "failing OpenTelemetryCollector a: NotReady"
    - "failing FlinkDeployment a: RolledBack"
    - "progressing Workflow a: Running"
    - unknown Operator

- name: no shipped check fails a working object
  objects:
    - {is: cert-manager.io/v1 Certificate a, status: {notAfter: "@13:00", conditions: [Ready=True]}}
    - {is: gloo.solo.io/v1 Upstream a, status: {state: 1}}
    - {is: gloo.solo.io/v1 Upstream b, status: {statuses: {gloo: {state: Accepted}}}}
    - {is: rds.services.k8s.aws/v1alpha1 DBInstance a, status: {conditions: [ACK.ResourceSynced=True, ACK.Terminal=False]}}
    - {is: keda.sh/v1alpha1 ScaledObject a, status: {conditions: [Ready=True, Fallback=False]}}
    - {is: longhorn.io/v1beta2 Volume a, status: {robustness: healthy}}
    - {is: cluster.open-cluster-management.io/v1 ManagedCluster a, status: {conditions: [ManagedClusterConditionAvailable=True]}}
    - {is: flink.apache.org/v1beta1 FlinkDeployment a, status: {lifecycleState: STABLE}}
    - {is: postgres-operator.crunchydata.com/v1beta1 PostgresCluster a, status: {instances: [{replicas: 1, readyReplicas: 1}]}}
    - {is: opentelemetry.io/v1beta1 OpenTelemetryCollector a, status: {scale: {statusReplicas: 2/2}}}
    - {is: networking.istio.io/v1 VirtualService a, status: {validationMessages: [{level: INFO}]}}
  expect: [unknown OpenTelemetryCollector, unknown PostgresCluster, unknown VirtualService]

- name: no shipped check stumbles over an object that has no status yet
  objects:
    - {is: cert-manager.io/v1 Certificate a}
    - {is: gloo.solo.io/v1 Upstream a}
    - {is: rds.services.k8s.aws/v1alpha1 DBInstance a}
    - {is: networking.istio.io/v1 VirtualService a}
    - {is: postgres-operator.crunchydata.com/v1beta1 PostgresCluster a}
    - {is: opentelemetry.io/v1beta1 OpenTelemetryCollector a, status: {}}
  expect:
    - unknown Certificate
    - unknown Upstream
    - unknown DBInstance
    - unknown VirtualService
    - unknown PostgresCluster
    - unknown OpenTelemetryCollector

- name: a mistake in a check's message does not hide the failure
  settings: {health: {W: [{when: "true", status: failing, message: "{{ object.absent }}"}]}}
  objects: [{is: a.io/v1 W a, status: {phase: Ready}}]
  expect: ["failing W a: failing"]

- name: an overdue renewal is a failure, and a sleeping cluster is none
  objects:
    - {is: cert-manager.io/v1 Certificate a, status: {renewalTime: "2026-02-20T00:00:00Z", conditions: [Ready=True]}}
    - {is: cert-manager.io/v1 Certificate b, status: {renewalTime: "@07:00", conditions: [Ready=True]}}
    - {is: hive.openshift.io/v1 ClusterDeployment a, status: {powerState: Hibernating, conditions: [Unreachable=True]}}
  expect: ["failing Certificate a: RenewalOverdue", "suspended ClusterDeployment a: Hibernating"]
