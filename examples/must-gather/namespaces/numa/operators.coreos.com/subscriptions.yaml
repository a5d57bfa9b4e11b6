apiVersion: operators.coreos.com/v1alpha1
items:
  - apiVersion: operators.coreos.com/v1alpha1
    kind: Subscription
    metadata:
      name: numaresources
      namespace: numa
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000007
      resourceVersion: "47259"
      creationTimestamp: "2026-02-16T14:00:00Z"
    spec:
      name: numaresources
      channel: stable
      source: catalog
      sourceNamespace: numa
    status:
      state: UpgradePending
      installedCSV: numaresources.v4.16.2
      currentCSV: numaresources.v4.16.3
      installPlanRef: {name: install-x7k2p, namespace: numa}
kind: SubscriptionList
metadata:
  resourceVersion: "48300"
