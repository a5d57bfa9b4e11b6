//! Health: what counts as failing, which owner a failing object is listed under, and what a broken rollout changed.

use driftlog_engine::{UnhealthyResource, health};

use crate::support::template::at;
use crate::support::{Folder, Replayed};

fn unhealthy(objects: &[String]) -> Vec<UnhealthyResource> {
    let folder = Folder::new();
    health(&Replayed::of(folder.capture("in", &objects.join("\n"))).unwrap().result.state, at("09:00")).ailments
}

fn condition(name: &str, status: &str, since: &str) -> String {
    format!(
        r#"status.conditions=[{{"type":"{name}","status":"{status}","reason":"Why","lastTransitionTime":"{}"}}]"#,
        at(since)
    )
}

fn waiting(reason: &str) -> String {
    format!(r#"status.containerStatuses=[{{"name":"app","state":{{"waiting":{{"reason":"{reason}"}}}}}}]"#)
}

fn owner(kind: &str, name: &str) -> String {
    format!(
        r#"metadata.ownerReferences=[{{"apiVersion":"apps/v1","kind":"{kind}","name":"{name}","controller":true}}]"#
    )
}

#[test]
fn each_kind_has_its_own_symptoms() {
    let cases = [
        ("ClusterVersion", condition("Failing", "True", "08:00"), "Failing=True Why"),
        ("ClusterVersion", condition("Progressing", "True", "08:00"), ""),
        ("ClusterOperator", condition("Available", "False", "08:00"), "Available=False Why"),
        ("MachineConfigPool", condition("Degraded", "True", "08:00"), "Degraded=True Why"),
        ("HostedCluster", condition("Available", "False", "08:00"), "Available=False Why"),
        ("Node", condition("Ready", "Unknown", "08:00"), "Ready=Unknown Why"),
        ("Node", format!("apiVersion=longhorn.io/v1 {}", condition("Ready", "False", "08:00")), "Ready=False Why"),
        ("Job", condition("Failed", "True", "08:00"), "Failed=True Why"),
        ("StatefulSet", "spec.replicas=2 status.readyReplicas=1".into(), "NotReady"),
        ("StatefulSet", "spec.replicas=0 status.replicas=0".into(), ""),
        ("StatefulSet", "spec.replicas=2".into(), ""),
        ("DaemonSet", "status.desiredNumberScheduled=2".into(), "NotReady"),
        ("Pod", waiting("ImagePullBackOff"), "container app ImagePullBackOff"),
        ("Pod", format!("at=08:59 status.phase=Pending {}", waiting("ContainerCreating")), ""),
        ("Pod", condition("Ready", "False", "08:50"), "Ready=False Why"),
        ("Pod", condition("Ready", "False", "08:59"), ""),
        ("Pod", format!("status.phase=Succeeded {}", condition("Ready", "False", "08:00")), ""),
        ("Pod", "status.phase=Failed status.reason=Evicted".into(), "Failed Evicted"),
        ("Pod", format!("metadata.deletionTimestamp={}", at("08:30")), "Terminating"),
    ];
    for (kind, fields, expected) in cases {
        let symptoms =
            unhealthy(&[format!("<{kind} a 1 {fields}>")]).into_iter().flat_map(|resource| resource.symptoms);
        let described: String = symptoms.map(|(_, symptom)| format!("{} {}", symptom.state, symptom.reason)).collect();
        assert_eq!(described.trim(), expected, "{kind} {fields}");
    }
}

#[test]
fn pods_group_under_their_owner_with_what_the_rollout_changed_and_the_oldest_comes_first() {
    let revision = |hash: &str, number: u32, ready: u32| {
        format!(
            r#"<ReplicaSet shop/web-{hash} 1 {} metadata.annotations={{"deployment.kubernetes.io/revision":"{number}"}} spec.replicas=1 status.readyReplicas={ready} spec.template.metadata.labels.pod-template-hash={hash} spec.template.spec.containers=[{{"name":"app","image":"v{number}"}}]>"#,
            owner("Deployment", "web")
        )
    };
    let pod = |name: &str, hash: &str| {
        let owner = owner("ReplicaSet", &format!("web-{hash}"));
        format!("<Pod shop/{name} 1 {owner} metadata.labels.pod-template-hash={hash} {}>", waiting("CrashLoopBackOff"))
    };
    let node = format!("<Node n1 1 {}>", condition("Ready", "False", "08:30"));
    let found = unhealthy(&[
        node,
        revision("aa", 9, 1),
        revision("bb", 10, 0),
        revision("cc", 2, 0),
        pod("x", "bb"),
        pod("y", "bb"),
    ]);
    let owners: Vec<_> =
        found.iter().map(|resource| format!("{} {}", resource.owner, resource.symptoms.len())).collect();
    assert_eq!(owners, ["Deployment shop/web 2", "Node n1 1"]);
    let expected =
        r#"{"revision":10,"previous":9,"changes":[{"path":"spec.containers[name=app].image","from":"v9","to":"v10"}]}"#;
    assert_eq!(serde_json::to_string(&found[0].rollout).unwrap(), expected);

    let old_pod_fails = unhealthy(&[revision("aa", 9, 0), revision("bb", 10, 1), pod("x", "aa")]);
    assert!(old_pod_fails[0].rollout.is_none());
}
