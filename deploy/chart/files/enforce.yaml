# Printed by `driftlog rbac`. A Role in a namespace that your cluster lacks is not needed there.
# No wildcard here covers Secrets. ConfigMaps, Routes and custom resources can hold credentials too.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: RELEASE-NAME
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - configmaps
  - limitranges
  - namespaces
  - persistentvolumeclaims
  - persistentvolumes
  - pods
  - podtemplates
  - replicationcontrollers
  - resourcequotas
  - serviceaccounts
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - kube-system
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - delete
  - patch
- apiGroups:
  - apps
  resources:
  - daemonsets
  - statefulsets
  verbs:
  - patch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - hypershift.openshift.io
  resources:
  - hostedclusters
  - hostedclusters/status
  verbs:
  - patch
- apiGroups:
  - imageregistry.operator.openshift.io
  resources:
  - configs/status
  verbs:
  - patch
- apiGroups:
  - operators.coreos.com
  resources:
  - subscriptions
  verbs:
  - create
  - delete
- apiGroups:
  - operators.coreos.com
  resources:
  - clusterserviceversions
  verbs:
  - delete
- apiGroups:
  - operators.coreos.com
  resources:
  - operatorconditions
  verbs:
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  - apiextensions.k8s.io
  - apiregistration.k8s.io
  - apps
  - apps.openshift.io
  - autoscaling
  - autoscaling.openshift.io
  - batch
  - build.openshift.io
  - certificates.k8s.io
  - cluster.x-k8s.io
  - config.openshift.io
  - coordination.k8s.io
  - discovery.k8s.io
  - flowcontrol.apiserver.k8s.io
  - gateway.networking.k8s.io
  - hypershift.openshift.io
  - image.openshift.io
  - imageregistry.operator.openshift.io
  - machine.openshift.io
  - machineconfiguration.openshift.io
  - monitoring.coreos.com
  - networking.k8s.io
  - node.k8s.io
  - olm.operatorframework.io
  - operator.openshift.io
  - operators.coreos.com
  - policy
  - quota.openshift.io
  - rbac.authorization.k8s.io
  - resource.k8s.io
  - route.openshift.io
  - scheduling.k8s.io
  - security.openshift.io
  - snapshot.storage.k8s.io
  - storage.k8s.io
  resources:
  - "*"
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: RELEASE-NAME
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: RELEASE-NAME
subjects:
- kind: ServiceAccount
  name: RELEASE-NAME
  namespace: RELEASE-NAMESPACE
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: RELEASE-NAME
  namespace: kube-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - driftlog
  resources:
  - leases
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: RELEASE-NAME
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: RELEASE-NAME
subjects:
- kind: ServiceAccount
  name: RELEASE-NAME
  namespace: RELEASE-NAMESPACE
