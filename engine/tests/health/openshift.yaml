- name: an upgrade whose operators keep finishing is progressing
  listed: [v1 Pod]
  objects:
    - &upgrading
      is: config.openshift.io/v1 ClusterVersion version
      status:
        conditions: [Available=True, Failing=False]
        history: [{version: 4.2.0, state: Partial, startedTime: "@07:00"}, {version: 4.1.0, state: Completed}]
    - is: config.openshift.io/v1 ClusterOperator dns
      status: {conditions: [Available=True, Progressing=False @11:00], versions: [{name: operator, version: 4.2.0}]}
    - &network
      is: config.openshift.io/v1 ClusterOperator network
      status: {conditions: [Available=True], versions: [{name: operator, version: 4.1.0}]}
    - &cordoned {is: v1 Node b, spec: {unschedulable: true}, status: {conditions: [Ready=True]}}
    - {is: v1 Pod shop/db, metadata: {labels: {app: db, tier: back}}, spec: {nodeName: b}, status: {phase: Running}}
    - {is: v1 Pod shop/web, metadata: {labels: {app: web}}, spec: {nodeName: a}, status: {phase: Running}}
    - is: policy/v1 PodDisruptionBudget shop/db
      spec: {selector: {matchLabels: {app: db}}}
      status: &exhausted {expectedPods: 1, currentHealthy: 1, desiredHealthy: 1, disruptionsAllowed: 0}
    - {is: policy/v1 PodDisruptionBudget shop/web, spec: {selector: {matchLabels: {app: web}}}, status: *exhausted}
    - is: policy/v1 PodDisruptionBudget shop/front
      spec: {selector: {matchExpressions: [{key: tier, operator: NotIn, values: [back]}]}}
      status: *exhausted
  expect:
    - "upgrade 4.1.0 to 4.2.0: network, node b, budget shop/db on b"
    - "progressing ClusterVersion version: Upgrading"
    - "suspended Node b: Cordoned"

- name: an upgrade in which no operator finishes has hung, and without pods a budget only may block it
  objects: [*upgrading, *network, *cordoned, {is: policy/v1 PodDisruptionBudget shop/db, status: *exhausted}]
  expect:
    - "upgrade 4.1.0 to 4.2.0: network, node b, budget shop/db on ?"
    - "failing ClusterVersion version: UpgradeHung"
    - "suspended Node b: Cordoned"

- name: after the control plane, a pool gets more time for each node that it has updated
  objects:
    - &done
      is: config.openshift.io/v1 ClusterVersion version
      status:
        conditions: [Available=True]
        history:
          - {version: 4.2.0, state: Completed, startedTime: "@06:00", completionTime: "@07:30"}
          - {version: 4.1.0, state: Completed}
    - is: machineconfiguration.openshift.io/v1 MachineConfigPool large
      status: {machineCount: 50, updatedMachineCount: 20, conditions: [Updating=True @07:00, Updated=False @07:00]}
    - is: machineconfiguration.openshift.io/v1 MachineConfigPool stuck
      status: {machineCount: 3, updatedMachineCount: 1, conditions: [Updating=True @07:00, Updated=False @07:00]}
  expect:
    - "upgrade 4.1.0 to 4.2.0: pool large, pool stuck"
    - "failing ClusterVersion version: UpgradeHung"
    - "failing MachineConfigPool stuck: Updating=True for over 2h30m"
    - "progressing MachineConfigPool large: Updating=True"

- name: a later change of a pool is no upgrade, and neither is an installation
  objects:
    - *done
    - is: machineconfiguration.openshift.io/v1 MachineConfigPool worker
      status: {machineCount: 3, updatedMachineCount: 1, conditions: [Updating=True @11:00, Updated=False @11:00]}
    - is: hypershift.openshift.io/v1beta1 HostedCluster clusters/new
      status: {conditions: [Available=True], version: {history: [{version: 4.2.0, state: Partial, startedTime: "@06:00"}]}}
  expect: ["progressing MachineConfigPool worker: Updating=True"]

- name: the upgrade of a hosted cluster
  objects:
    - is: hypershift.openshift.io/v1beta1 HostedCluster clusters/shop
      status:
        conditions: [Available=True]
        version: {history: [{version: 4.2.0, state: Partial, startedTime: "@07:00"}, {version: 4.1.0, state: Completed}]}
    - {is: hypershift.openshift.io/v1beta1 ControlPlaneComponent clusters-shop/etcd, status: {version: 4.2.0, conditions: [Available=True]}}
    - {is: hypershift.openshift.io/v1beta1 ControlPlaneComponent clusters-shop/kas, status: {version: 4.1.0, conditions: [Available=True]}}
    - {is: hypershift.openshift.io/v1beta1 NodePool clusters/own, spec: {clusterName: shop}, status: {version: 4.1.0, conditions: [Ready=True]}}
    - {is: hypershift.openshift.io/v1beta1 NodePool clusters/other, spec: {clusterName: bank}, status: {version: 4.1.0, conditions: [Ready=True]}}
  expect: ["upgrade 4.1.0 to 4.2.0: kas, pool own", "failing HostedCluster clusters/shop: UpgradeHung"]

- name: machines and node pools
  objects:
    - {is: machine.openshift.io/v1beta1 Machine m/master, status: {phase: Running, conditions: [Drainable=False HookPresent]}}
    - {is: machine.openshift.io/v1beta1 Machine m/no-node, status: {phase: Provisioned}}
    - {is: machine.openshift.io/v1beta1 Machine m/failed, status: {phase: Failed}}
    - {is: hypershift.openshift.io/v1beta1 NodePool c/fine, status: {conditions: [Ready=True, AutoscalingEnabled=False]}}
    - {is: hypershift.openshift.io/v1beta1 NodePool c/invalid, status: {conditions: [Ready=True, ValidReleaseImage=False]}}
    - {is: hypershift.openshift.io/v1beta1 NodePool c/growing, status: {conditions: [AllMachinesReady=False @11:50]}}
  expect:
    - "failing Machine m/no-node: Provisioned for over 1h"
    - "failing Machine m/failed: Failed"
    - "failing NodePool c/invalid: ValidReleaseImage=False"
    - "progressing NodePool c/growing: AllMachinesReady=False"

- name: both versions of OLM
  objects:
    - {is: operators.coreos.com/v1alpha1 ClusterServiceVersion ops/fine, status: {phase: Succeeded, conditions: [{phase: Failed}]}}
    - {is: operators.coreos.com/v1alpha1 ClusterServiceVersion ops/broken, status: {phase: Failed}}
    - {is: operators.coreos.com/v1alpha1 ClusterServiceVersion shop/broken, metadata: {labels: {olm.copiedFrom: ops}}, status: {phase: Failed}}
    - is: operators.coreos.com/v1alpha1 Subscription ops/manual
      status: {state: UpgradePending, conditions: [InstallPlanPending=True RequiresApproval @06:00]}
    - {is: olm.operatorframework.io/v1 ClusterExtension fine, status: {conditions: [Installed=True, Progressing=True Succeeded @06:00]}}
    - {is: olm.operatorframework.io/v1 ClusterExtension retrying, status: {conditions: [Installed=True, Progressing=True Retrying]}}
    - {is: olm.operatorframework.io/v1 ClusterCatalog off, status: {conditions: [Serving=False UserSpecifiedUnavailable]}}
  expect:
    - "failing ClusterServiceVersion ops/broken: Failed, Failed"
    - "suspended Subscription ops/manual: InstallPlanPending=True"
    - "failing ClusterExtension retrying: Progressing=True"
    - "suspended ClusterCatalog off: Serving=False"

- name: only the InstallPlan that a Subscription still uses counts
  objects:
    - {is: operators.coreos.com/v1alpha1 InstallPlan numa/old, status: {phase: Failed}}
    - {is: operators.coreos.com/v1alpha1 InstallPlan numa/new, status: {phase: Failed}}
    - is: operators.coreos.com/v1alpha1 Subscription numa/numa
      status: {state: UpgradePending, installPlanRef: {name: new}}
    - {is: operators.coreos.com/v1alpha1 InstallPlan alone/a, status: {phase: Failed}}
  expect: ["failing Subscription numa/numa: phase=Failed", "failing InstallPlan alone/a: phase=Failed"]
