//! The well-known kinds whose objects have no namespace. A recording has no discovery that would tell.

use crate::Kind;

impl Kind {
    /// Whether this is a kind of Kubernetes or OpenShift that has no namespace. `false` for any kind of another API.
    pub fn is_known_to_be_cluster_scoped(&self) -> bool {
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
