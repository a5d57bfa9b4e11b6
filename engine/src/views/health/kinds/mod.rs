//! What driftlog knows about the kinds of Kubernetes and OpenShift. Any other kind is judged by convention.

mod jobs;
mod network;
mod node;
mod openshift;
mod pod;
mod storage;
mod workloads;

pub(super) use network::service_of_endpoints;
pub(super) use openshift::pool_is_updating;
pub(super) use pod::GRACE as POD_GRACE;
pub(super) use workloads::unready_pods;

use super::convention;
use super::sign::{Assessment, Sign, Symptom};
use super::status::{Subject, items, text, truth};
use crate::{Kind, ObjectKey};

type Judge = fn(&Subject) -> Assessment;

const CONFIG: &str = "config.openshift.io";
const HYPERSHIFT: &str = "hypershift.openshift.io";
const ADMISSION: &str = "admissionregistration.k8s.io";
const OLM_V1: &str = "olm.operatorframework.io";

/// Each kind's group and name, and the function that judges it.
const JUDGES: &[(&str, &str, Judge)] = &[
    ("", "Pod", pod::judge),
    ("", "Node", node::judge),
    ("", "Namespace", namespace),
    ("", "Service", network::service),
    ("", "PersistentVolume", storage::volume),
    ("", "PersistentVolumeClaim", storage::claim),
    ("apps", "Deployment", workloads::deployment),
    ("apps", "StatefulSet", workloads::stateful_set),
    ("apps", "DaemonSet", workloads::daemon_set),
    ("batch", "Job", jobs::job),
    ("batch", "CronJob", jobs::cron_job),
    ("autoscaling", "HorizontalPodAutoscaler", workloads::autoscaler),
    ("policy", "PodDisruptionBudget", workloads::disruption_budget),
    ("networking.k8s.io", "Ingress", network::ingress),
    ("storage.k8s.io", "VolumeAttachment", storage::attachment),
    ("certificates.k8s.io", "CertificateSigningRequest", node::signing_request),
    (ADMISSION, "MutatingWebhookConfiguration", network::webhooks),
    (ADMISSION, "ValidatingWebhookConfiguration", network::webhooks),
    ("apiregistration.k8s.io", "APIService", |it| by_conditions(it, &[], &["Available"])),
    ("apiextensions.k8s.io", "CustomResourceDefinition", |it| {
        by_conditions(it, &[], &["NamesAccepted", "Established"])
    }),
    (CONFIG, "ClusterVersion", |it| by_conditions(it, &["Failing"], &["Available", "ReleaseAccepted"])),
    (CONFIG, "ClusterOperator", openshift::cluster_operator),
    ("machineconfiguration.openshift.io", "MachineConfigPool", openshift::pool),
    ("machine.openshift.io", "Machine", openshift::machine),
    ("route.openshift.io", "Route", network::route),
    (HYPERSHIFT, "HostedCluster", openshift::hosted_cluster),
    (HYPERSHIFT, "HostedControlPlane", openshift::hosted_cluster),
    (HYPERSHIFT, "NodePool", openshift::node_pool),
    (HYPERSHIFT, "ControlPlaneComponent", |it| by_conditions(it, &[], &["Available"])),
    ("operators.coreos.com", "ClusterServiceVersion", openshift::cluster_service_version),
    ("operators.coreos.com", "InstallPlan", openshift::install_plan),
    (OLM_V1, "ClusterExtension", |it| openshift::olm_v1(it, "Installed")),
    (OLM_V1, "ClusterCatalog", |it| openshift::olm_v1(it, "Serving")),
];

/// A kind of Kubernetes' own that `JUDGES` lacks has no health.
pub(super) fn judge_of(kind: &Kind) -> Option<Judge> {
    let known = JUDGES.iter().find(|(group, name, _)| kind.name == *name && kind.group == *group);
    let by_convention: Judge = |subject| Assessment::of(convention::signs(subject), subject.cx);
    known.map(|(_, _, judge)| *judge).or_else(|| kind.is_custom().then_some(by_convention))
}

pub(super) fn known_kinds() -> impl Iterator<Item = Kind> {
    JUDGES.iter().map(|(group, name, _)| Kind::fixed(group, name))
}

/// The signs in the named conditions. The others are ignored.
fn condition_signs(subject: &Subject, bad_if_true: &[&str], bad_unless_true: &[&str]) -> Vec<Sign> {
    let signs = items(&subject.status["conditions"]).filter_map(|condition| {
        let name = text(&condition["type"]);
        let is_true = truth(condition) == Some(true);
        let is_bad = if is_true { bad_if_true } else { bad_unless_true }.contains(&name);
        let is_named = bad_if_true.contains(&name) || bad_unless_true.contains(&name);
        if is_bad { Some(Sign::Failed(Symptom::of_condition(condition))) } else { is_named.then_some(Sign::Good) }
    });
    signs.collect()
}

fn by_conditions(subject: &Subject, bad_if_true: &[&str], bad_unless_true: &[&str]) -> Assessment {
    assess(subject, condition_signs(subject, bad_if_true, bad_unless_true))
}

/// Adds up the signs, together with that of a deletion.
fn assess(subject: &Subject, signs: impl IntoIterator<Item = Sign>) -> Assessment {
    Assessment::of(signs.into_iter().chain(convention::terminating(subject)).collect(), subject.cx)
}

/// An object of another kind in the subject's namespace.
fn neighbour(subject: &Subject, kind: Kind, name: &str) -> ObjectKey {
    ObjectKey::new(kind, subject.namespace(), name)
}

/// A namespace has conditions only while it is being deleted, and the true ones say what is left in it.
fn namespace(subject: &Subject) -> Assessment {
    let obstacles = items(&subject.status["conditions"]).filter(|condition| truth(condition) == Some(true));
    assess(subject, obstacles.map(|condition| Sign::Busy(Symptom::of_condition(condition))).chain([Sign::Good]))
}
