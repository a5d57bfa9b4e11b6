apiVersion: operators.coreos.com/v1alpha1
items:
  - apiVersion: operators.coreos.com/v1alpha1
    kind: InstallPlan
    metadata:
      name: install-x7k2p
      namespace: numa
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000010
      resourceVersion: "47370"
      creationTimestamp: "2026-03-01T22:00:00Z"
    spec:
      approval: Automatic
      approved: true
      clusterServiceVersionNames: [numaresources.v4.16.3]
    status:
      phase: Failed
      conditions:
        - type: Installed
          status: "False"
          reason: InstallComponentFailed
          message: error validating existing CRs against new CRD's schema
          lastTransitionTime: "2026-03-01T22:01:00Z"
kind: InstallPlanList
metadata:
  resourceVersion: "48300"
