apiVersion: operators.coreos.com/v1alpha1
items:
  - apiVersion: operators.coreos.com/v1alpha1
    kind: ClusterServiceVersion
    metadata:
      name: numaresources.v4.16.2
      namespace: numa
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000008
      resourceVersion: "47296"
      creationTimestamp: "2026-02-16T14:00:00Z"
    spec:
      version: 4.16.2
    status:
      phase: Replacing
      reason: BeingReplaced
  - apiVersion: operators.coreos.com/v1alpha1
    kind: ClusterServiceVersion
    metadata:
      name: numaresources.v4.16.3
      namespace: numa
      uid: 5d1c7a52-0c1e-4b6f-9a11-000000000009
      resourceVersion: "47333"
      creationTimestamp: "2026-03-01T22:00:00Z"
    spec:
      version: 4.16.3
      replaces: numaresources.v4.16.2
    status:
      phase: Pending
      reason: RequirementsNotMet
kind: ClusterServiceVersionList
metadata:
  resourceVersion: "48300"
