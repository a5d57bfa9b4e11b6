//! A real control plane's audit log and dumps replay to the state that the control plane had.

use driftlog_tests::fixtures::{deployment, hypershift};
use driftlog_tests::{ControlPlane, wait_for, wait_until};
use serde_json::{Value, json};

use super::{driftlog, objects, sorted};

const KINDS: [(&str, &str); 4] = [("v1", "Node"), ("v1", "Pod"), ("apps/v1", "Deployment"), ("apps/v1", "ReplicaSet")];

/// Creates, patches and deletes objects, both directly and through the controllers.
fn make_history(plane: &ControlPlane) {
    let wait_for_pods = |count| wait_until("the pods", || plane.list("v1", "Pod").len() == count);
    let [kept, removed] = ["kept", "removed"].map(|name| plane.apply(&hypershift::spare_node(name, "zone-a")));
    plane.patch(&kept, json!({"spec": {"unschedulable": true}}));
    plane.delete(&removed);

    let [web, old] = ["shop/web", "attic/old"].map(|path| plane.apply(&deployment(path, json!([]))));
    plane.patch(&web, json!({"spec": {"replicas": 4}}));
    wait_for_pods(5);
    plane.delete(&old);
    plane.kubectl(&["scale", "-n", "shop", "deployment/web", "--replicas=2"]);
    wait_for_pods(2);
    plane.wait_for("the controllers to rest", &web, |web| {
        web["status"]["replicas"] == 2 && web["status"]["observedGeneration"] == web["metadata"]["generation"]
    });
}

/// Removes `managedFields`, which kubectl leaves out, and null fields, since some versions add a null
/// `creationTimestamp`.
fn normalize(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(name, value)| name != "managedFields" && !value.is_null());
            kept.map(|(name, value)| (name, normalize(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(normalize).collect(),
        plain => plain,
    }
}

#[test]
fn an_audit_log_and_both_forms_of_a_dump_equal_what_the_server_lists() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl", "kube-controller-manager"]) else { return };
    plane.start_controllers();
    make_history(&plane);
    let driftlog = driftlog(&plane, "");
    let listed = || KINDS.map(|(api_version, kind)| sorted(plane.list(api_version, kind)));
    let replayed = |capture: &str| KINDS.map(|(_, kind)| objects(&driftlog, kind, &["-f", capture]).unwrap());

    // A request is logged just after it is answered.
    let audit_log = plane.audit_log();
    let both = || (replayed(audit_log.to_str().unwrap()), listed());
    let (state, _) = wait_for("the audit log to replay to the lists", both, |(replayed, listed)| replayed == listed);
    assert_eq!(state.each_ref().map(Vec::len), [1, 2, 1, 1]);
    let versions = driftlog.json(&["history", "node", "kept", "-f", audit_log.to_str().unwrap()])["versions"].clone();
    assert_eq!(versions.as_array().unwrap().last().unwrap()["user"], "admin");

    let dump = ["cluster-info", "dump", "--all-namespaces"];
    std::fs::write(driftlog.file("stream"), plane.kubectl(&dump)).unwrap();
    plane.kubectl(&[&dump[..], &["--output-directory", driftlog.file("folder").to_str().unwrap()]].concat());
    for capture in ["stream", "folder"] {
        assert_eq!(normalize(json!(replayed(capture))), normalize(json!(listed())), "{capture}");
        // With no scheduler, the new pods stay pending.
        let progressing = &driftlog.json(&["replay", capture, "--strict"])["health"]["progressing"];
        assert_eq!(progressing[0]["owner"]["name"], "web", "{capture}");
    }
}
