//! What one object says about others, by name or by selector. It depends on that object alone, so it can be worked out
//! for any version, including that of a deleted object.

use serde_json::Value;

use super::{by_convention, pod_spec};
use crate::object::untyped::items;
use crate::text::string_enum;
use crate::{Kind, Name, Object, ObjectKey};

pub(super) const SECRET: Kind = Kind::fixed("", "Secret");
pub(super) const CONFIG_MAP: Kind = Kind::fixed("", "ConfigMap");
pub(super) const SERVICE: Kind = Kind::fixed("", "Service");
pub(super) const STORAGE_CLASS: Kind = Kind::fixed("storage.k8s.io", "StorageClass");

string_enum! {
    /// What an object uses another one for.
    pub enum Relation {
        /// A container takes environment variables from it, each time that it starts.
        Environment = "environment",
        /// A pod mounts it.
        Volume = "volume",
        /// Images are pulled with it.
        PullSecret = "pull-secret",
        /// A pod cannot be created without it: a ServiceAccount, a PriorityClass or a RuntimeClass.
        Admission = "admission",
        /// Requests are sent to this Service.
        Backend = "backend",
        /// A binding grants this role, or grants its role to this ServiceAccount.
        Grant = "grant",
        /// Any other reference by name.
        Named = "named",
    }
}

/// A field of one object that names another, which need not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// What the other object is used for.
    pub relation: Relation,
    /// The other object. If the field does not state a kind, the kind is guessed from the field's name and its group
    /// is empty.
    pub target: ObjectKey,
    /// Whether the target's kind is such a guess.
    pub is_guess: bool,
    /// The keys of a ConfigMap or a Secret that are used. If it is empty, all are.
    pub keys: Vec<Name>,
    /// Whether the object works without the target.
    pub is_optional: bool,
    /// The container that takes the environment variables.
    pub container: Option<Name>,
}

/// Collects the references of an object in one namespace.
pub(super) struct References<'a> {
    pub namespace: &'a str,
    pub found: Vec<Reference>,
}

impl References<'_> {
    /// Returns the new reference so that the caller can refine it, or `None` if `name` is not a name.
    pub fn add(&mut self, relation: Relation, kind: Kind, name: &Value) -> Option<&mut Reference> {
        let name = name.as_str().filter(|name| !name.is_empty())?;
        let namespace = if kind.is_known_to_be_cluster_scoped() { "" } else { self.namespace };
        self.found.push(Reference {
            relation,
            target: ObjectKey::new(kind, namespace, name),
            is_guess: false,
            keys: Vec::new(),
            is_optional: false,
            container: None,
        });
        self.found.last_mut()
    }

    /// Adds a reference of the form `{name: …, namespace: …}`, where the namespace may be left out.
    pub fn add_qualified(&mut self, relation: Relation, kind: Kind, target: &Value) -> Option<&mut Reference> {
        let is_namespaced = !kind.is_known_to_be_cluster_scoped();
        let reference = self.add(relation, kind, &target["name"])?;
        if let Some(namespace) = target["namespace"].as_str().filter(|name| is_namespaced && !name.is_empty()) {
            reference.target.namespace = namespace.into();
        }
        Some(reference)
    }
}

/// The JSON pointer of the pod template in objects of this kind. A Pod is its own template.
pub fn pod_template_pointer(kind: &Kind) -> Option<&'static str> {
    match (kind.group.as_str(), kind.name.as_str()) {
        ("", "Pod") => Some(""),
        ("batch", "CronJob") => Some("/spec/jobTemplate/spec/template"),
        ("apps", "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet")
        | ("batch", "Job")
        | ("", "ReplicationController")
        | ("apps.openshift.io", "DeploymentConfig") => Some("/spec/template"),
        _ => None,
    }
}

/// The objects that this one names, other than its owners.
pub fn references_of(object: &Object) -> Vec<Reference> {
    let key = object.key();
    let mut references = References { namespace: &key.namespace, found: Vec::new() };
    if let Some(pointer) = pod_template_pointer(&key.kind) {
        pod_spec::add(&mut references, &object.intent().pointer(pointer).unwrap_or(&Value::Null)["spec"]);
    } else if let Some(add) = reader_of(&key.kind) {
        add(&mut references, &object.intent());
    }

    let mut found = references.found;
    found.retain(|reference| reference.target != *key);
    found.dedup();
    found
}

type Reader = fn(&mut References, &Value);

fn reader_of(kind: &Kind) -> Option<Reader> {
    Some(match (kind.group.as_str(), kind.name.as_str()) {
        ("", "ServiceAccount") => pod_spec::add_pull_secrets,
        ("", "PersistentVolumeClaim") => claim,
        ("networking.k8s.io", "Ingress") => ingress,
        ("route.openshift.io", "Route") => route,
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => binding,
        ("admissionregistration.k8s.io", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => webhooks,
        ("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding") => policy_binding,
        ("apiregistration.k8s.io", "APIService") => api_service,
        ("autoscaling", _) | ("gateway.networking.k8s.io", _) => by_convention::add,
        _ if !kind.is_built_in() => by_convention::add,
        _ => return None,
    })
}

fn claim(references: &mut References, claim: &Value) {
    let spec = &claim["spec"];
    // A claim that is bound no longer needs its class.
    if references.add(Relation::Named, Kind::fixed("", "PersistentVolume"), &spec["volumeName"]).is_none() {
        references.add(Relation::Named, STORAGE_CLASS, &spec["storageClassName"]);
    }
}

fn ingress(references: &mut References, ingress: &Value) {
    let spec = &ingress["spec"];
    let paths = items(&spec["rules"]).flat_map(|rule| items(&rule["http"]["paths"]));
    for backend in paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]) {
        // AWS's load balancer controller takes such a backend from an annotation, and needs no Service.
        if backend["service"]["port"]["name"] != "use-annotation" {
            references.add(Relation::Backend, SERVICE, &backend["service"]["name"]);
        }
    }
    for tls in items(&spec["tls"]) {
        references.add(Relation::Named, SECRET, &tls["secretName"]);
    }
    // Some controllers take a class by its name alone.
    let class = Kind::fixed("networking.k8s.io", "IngressClass");
    if let Some(reference) = references.add(Relation::Named, class, &spec["ingressClassName"]) {
        reference.is_optional = true;
    }
}

fn route(references: &mut References, route: &Value) {
    for backend in [&route["spec"]["to"]].into_iter().chain(items(&route["spec"]["alternateBackends"])) {
        references.add(Relation::Backend, SERVICE, &backend["name"]);
    }
}

fn binding(references: &mut References, binding: &Value) {
    let role = Kind::of("rbac.authorization.k8s.io/v1", binding["roleRef"]["kind"].as_str().unwrap_or("Role"));
    references.add(Relation::Grant, role, &binding["roleRef"]["name"]);
    for subject in items(&binding["subjects"]).filter(|subject| subject["kind"] == "ServiceAccount") {
        references.add_qualified(Relation::Grant, Kind::fixed("", "ServiceAccount"), subject);
    }
}

fn webhooks(references: &mut References, configuration: &Value) {
    for webhook in items(&configuration["webhooks"]) {
        references.add_qualified(Relation::Backend, SERVICE, &webhook["clientConfig"]["service"]);
    }
}

fn policy_binding(references: &mut References, binding: &Value) {
    let policy = Kind::fixed("admissionregistration.k8s.io", "ValidatingAdmissionPolicy");
    references.add(Relation::Named, policy, &binding["spec"]["policyName"]);
    // Only the policy states the kind of its parameters.
    if let Some(reference) = references.add_qualified(Relation::Named, CONFIG_MAP, &binding["spec"]["paramRef"]) {
        reference.is_guess = true;
        reference.is_optional = true;
    }
}

fn api_service(references: &mut References, service: &Value) {
    references.add_qualified(Relation::Backend, SERVICE, &service["spec"]["service"]);
}
