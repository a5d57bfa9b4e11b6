//! The well-known kinds of Kubernetes and OpenShift, with their names and their scope.

use crate::Kind;

/// Each line has an apiVersion, a kind, its plural, and then its aliases: kubectl's short names, and names that the
/// files of captures use. Where two kinds share a name, the earlier line wins.
pub(super) const TABLE: &str = "\
v1 ConfigMap configmaps cm
v1 Endpoints endpoints ep
v1 Event events ev
v1 LimitRange limitranges limits
v1 Namespace namespaces ns
v1 Node nodes no
v1 PersistentVolume persistentvolumes pv pvs
v1 PersistentVolumeClaim persistentvolumeclaims pvc pvcs
v1 Pod pods po
v1 ReplicationController replicationcontrollers rc
v1 ResourceQuota resourcequotas quota
v1 Secret secrets
v1 Service services svc
v1 ServiceAccount serviceaccounts sa
apps/v1 ControllerRevision controllerrevisions
apps/v1 DaemonSet daemonsets ds
apps/v1 Deployment deployments deploy
apps/v1 ReplicaSet replicasets rs
apps/v1 StatefulSet statefulsets sts
batch/v1 CronJob cronjobs cj
batch/v1 Job jobs
autoscaling/v2 HorizontalPodAutoscaler horizontalpodautoscalers hpa
policy/v1 PodDisruptionBudget poddisruptionbudgets pdb pdbs
coordination.k8s.io/v1 Lease leases
discovery.k8s.io/v1 EndpointSlice endpointslices
networking.k8s.io/v1 Ingress ingresses ing
networking.k8s.io/v1 NetworkPolicy networkpolicies netpol
storage.k8s.io/v1 StorageClass storageclasses sc
storage.k8s.io/v1 VolumeAttachment volumeattachments
scheduling.k8s.io/v1 PriorityClass priorityclasses pc
certificates.k8s.io/v1 CertificateSigningRequest certificatesigningrequests csr
rbac.authorization.k8s.io/v1 ClusterRole clusterroles
rbac.authorization.k8s.io/v1 ClusterRoleBinding clusterrolebindings
rbac.authorization.k8s.io/v1 Role roles
rbac.authorization.k8s.io/v1 RoleBinding rolebindings
apiextensions.k8s.io/v1 CustomResourceDefinition customresourcedefinitions crd crds
apiregistration.k8s.io/v1 APIService apiservices
admissionregistration.k8s.io/v1 MutatingWebhookConfiguration mutatingwebhookconfigurations
admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration validatingwebhookconfigurations
config.openshift.io/v1 APIServer apiservers
config.openshift.io/v1 Authentication authentications
config.openshift.io/v1 ClusterOperator clusteroperators co
config.openshift.io/v1 ClusterVersion clusterversions
config.openshift.io/v1 FeatureGate featuregates
config.openshift.io/v1 Image images
config.openshift.io/v1 ImageDigestMirrorSet imagedigestmirrorsets idms
config.openshift.io/v1 ImageTagMirrorSet imagetagmirrorsets itms
config.openshift.io/v1 Infrastructure infrastructures
config.openshift.io/v1 Ingress ingresses
config.openshift.io/v1 Network networks
config.openshift.io/v1 OAuth oauths
config.openshift.io/v1 Proxy proxies
config.openshift.io/v1 Scheduler schedulers
operator.openshift.io/v1alpha1 ImageContentSourcePolicy imagecontentsourcepolicies icsp
imageregistry.operator.openshift.io/v1 Config configs
imageregistry.operator.openshift.io/v1 ImagePruner imagepruners
machineconfiguration.openshift.io/v1 ContainerRuntimeConfig containerruntimeconfigs ctrcfg
machineconfiguration.openshift.io/v1 KubeletConfig kubeletconfigs
machineconfiguration.openshift.io/v1 MachineConfig machineconfigs mc
machineconfiguration.openshift.io/v1 MachineConfigPool machineconfigpools mcp
machine.openshift.io/v1beta1 Machine machines
machine.openshift.io/v1beta1 MachineHealthCheck machinehealthchecks mhc
machine.openshift.io/v1beta1 MachineSet machinesets
apps.openshift.io/v1 DeploymentConfig deploymentconfigs dc
build.openshift.io/v1 BuildConfig buildconfigs bc
image.openshift.io/v1 ImageStream imagestreams is
route.openshift.io/v1 Route routes
security.openshift.io/v1 SecurityContextConstraints securitycontextconstraints scc securitycontextconstraint
hypershift.openshift.io/v1beta1 ControlPlaneComponent controlplanecomponents cpc cpcs
hypershift.openshift.io/v1beta1 HostedCluster hostedclusters hc hcs
hypershift.openshift.io/v1beta1 HostedControlPlane hostedcontrolplanes hcp hcps
hypershift.openshift.io/v1beta1 NodePool nodepools np nps
operators.coreos.com/v1alpha1 CatalogSource catalogsources catsrc
operators.coreos.com/v1alpha1 ClusterServiceVersion clusterserviceversions csv csvs
operators.coreos.com/v1alpha1 InstallPlan installplans ip
operators.coreos.com/v2 OperatorCondition operatorconditions condition
operators.coreos.com/v1 OperatorGroup operatorgroups og
operators.coreos.com/v1alpha1 Subscription subscriptions sub subs";

impl Kind {
    /// Whether this is a kind of Kubernetes or OpenShift whose objects have no namespace.
    /// It is `false` for every kind of any other API, since a recording has no discovery data that would tell.
    pub fn is_known_to_be_cluster_scoped(&self) -> bool {
        // Scope is stated by group, which also covers kinds that the table above does not name.
        let name = self.name.as_str();
        match self.group.as_str() {
            "" => matches!(name, "Namespace" | "Node" | "PersistentVolume"),
            "admissionregistration.k8s.io"
            | "apiextensions.k8s.io"
            | "apiregistration.k8s.io"
            | "flowcontrol.apiserver.k8s.io"
            | "imageregistry.operator.openshift.io"
            | "machineconfiguration.openshift.io" => true,
            "certificates.k8s.io" => name == "CertificateSigningRequest",
            "config.openshift.io" => name != "ImagePolicy",
            "networking.k8s.io" => name == "IngressClass",
            "node.k8s.io" => name == "RuntimeClass",
            "operator.openshift.io" => name == "ImageContentSourcePolicy",
            "rbac.authorization.k8s.io" => matches!(name, "ClusterRole" | "ClusterRoleBinding"),
            "scheduling.k8s.io" => name == "PriorityClass",
            "security.openshift.io" => name == "SecurityContextConstraints",
            "storage.k8s.io" => name != "CSIStorageCapacity",
            _ => false,
        }
    }
}
