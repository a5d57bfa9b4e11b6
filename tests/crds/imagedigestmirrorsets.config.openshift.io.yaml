apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagedigestmirrorsets.config.openshift.io
spec:
  group: config.openshift.io
  names: {kind: ImageDigestMirrorSet, plural: imagedigestmirrorsets}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
