//! Planted secrets reach neither the store nor the log.

use std::path::Path;

use driftlog_tests::ControlPlane;
use driftlog_tests::fixtures::{config_map, deployment, object, registry};
use serde_json::json;

use super::{SHORT_GRACES, driftlog, wait_until_recorded};

const PLANTED: &str = "plantedSecret123";
/// [`PLANTED`] in base64, as a Secret holds it, without the padded end.
const ENCODED: &str = "cGxhbnRlZFNlY3JldDEy";

/// The bytes of every file. The store compresses most of them, so the export is searched as well.
fn contents(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into(),
    }
}

#[test]
fn secrets_in_lists_events_and_error_messages_are_redacted() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(registry::CONFIGS);
    let url = format!("https://me:{PLANTED}@db.example.com");
    let plant = |namespace: &str| {
        let path = format!("{namespace}/planted");
        let mut secret = object("v1", "Secret", &path, json!({"stringData": {"key": PLANTED}}));
        let last_applied = secret.to_string();
        secret["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/last-applied-configuration": last_applied});
        let app = deployment(&path, json!([{"name": "REGISTRY_HTTP_SECRET", "value": PLANTED}]));
        [secret, app, config_map(&path, &url)].map(|object| plane.apply(&object))
    };
    let listed = plant("listed");
    assert!(listed[0].to_string().contains(ENCODED));

    // An admission policy denies driftlog's patch with a message that contains the secret.
    let rule = json!({
        "apiGroups": ["imageregistry.operator.openshift.io"], "apiVersions": ["*"],
        "resources": ["configs/status"], "operations": ["UPDATE"],
    });
    let validation = json!({"expression": "request.userInfo.username != 'driftlog'", "message": format!("ask {url}")});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]});
    let binding = json!({"policyName": "refuse", "validationActions": ["Deny"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        plane.apply(&object("admissionregistration.k8s.io/v1", kind, "refuse", json!({"spec": spec})));
    }

    let driftlog = driftlog(&plane, &format!("{SHORT_GRACES}watch: [secrets, configmaps]"));
    let daemon = driftlog.run("enforce");
    for object in &listed {
        wait_until_recorded(&driftlog, object);
    }
    for object in &plant("watched") {
        wait_until_recorded(&driftlog, object);
    }

    let config = plane.patch(&registry::change_swift_url(&plane), json!({"spec": {"httpSecret": PLANTED}}));
    plane.patch_status(&config, json!({"observedGeneration": config["metadata"]["generation"]}));
    let refused = driftlog.wait_for_command("storage-endpoint", "failed")["attempts"].to_string();
    assert!(refused.contains("ask https://me:[redacted:"), "{refused}");
    let log = daemon.stop();

    let export = driftlog.output(&["export"]);
    assert!(export.lines().filter(|line| line.contains("[redacted:")).count() >= 7, "{export}");
    let decisions = json!([driftlog.json(&["audit"]), driftlog.json(&["findings", "--all"])]).to_string();
    for (location, text) in
        [("log", log), ("export", export), ("decisions", decisions), ("files", contents(&driftlog.store()))]
    {
        assert!(!text.contains(PLANTED) && !text.contains(ENCODED), "a secret is in the {location}");
    }
}
