//! `check` inspects a live cluster once and writes nothing.

use driftlog_tests::ControlPlane;
use driftlog_tests::fixtures::{deployment, registry, status_of};
use serde_json::json;

use super::{assert_no_writes, assert_says, driftlog};

#[test]
fn check_reports_a_broken_deployment_and_a_fault_and_writes_nothing() {
    let Some(mut plane) = ControlPlane::start_with(&["kube-controller-manager"]) else { return };
    let driftlog = driftlog(&plane, "{mode: enforce, rules: {storage-endpoint: {mode: enforce, grace: 0s}}}");
    driftlog.output(&["check", "--fail-on-unhealthy", "--fail-on", "info"]);

    plane.start_controllers();
    let mut web = deployment("shop/web", json!([]));
    web["spec"]["template"]["spec"]["priorityClassName"] = json!("misspelt");
    plane.wait_for("its pod to be refused", &plane.apply(&web), |web| status_of(web, "ReplicaFailure").is_some());
    plane.install_crd(registry::CONFIGS);
    registry::change_swift_url(&plane);

    let printed = driftlog.output(&["check", "--config", "config.yaml"]);
    assert_says(&printed, &["shop/web", "no PriorityClass with name misspelt", "StatusStale", "nothing was sent"]);
    for gate in ["--fail-on-unhealthy", "--fail-on=warning"] {
        assert_eq!(driftlog.try_output(&["check", gate]).code, Some(1), "{gate}");
    }
    assert_no_writes(&plane);
    assert!(!driftlog.store().exists());

    // A kind that `check` may not list is never reported as healthy.
    plane.grant(json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]));
    assert_says(&driftlog.try_output(&["check"]).stderr, &["Deployment.apps is left out", "forbidden"]);
    plane.grant(json!([]));
    let forbidden = driftlog.try_output(&["check"]);
    assert_eq!(forbidden.code, Some(3), "{forbidden:?}");
}
