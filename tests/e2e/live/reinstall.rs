//! Reinstalling an operator takes several steps. It needs approval, and then finishes even if the daemon dies at any
//! step.

use driftlog_tests::fixtures::olm;
use driftlog_tests::{ControlPlane, Relay, WriteLoss, wait_for};
use serde_json::{Value, json};

use super::{SHORT_GRACES, assert_no_writes, assert_says, driftlog, lines_with, text};

const RULE: &str = "operator-upgrade";
const STEPS: [&str; 4] = [
    "delete subscriptions/numa",
    "delete clusterserviceversions/numa.v2",
    "delete clusterserviceversions/numa.v1",
    "create subscriptions",
];

#[test]
fn a_reinstall_runs_only_after_approval_and_survives_a_kill_before_and_after_each_step() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crds();
    let objects = olm::stall_upgrade(&plane);
    let old = plane.patch(&objects[0], json!({"metadata": {"annotations": {"driftlog/reinstall": "now"}}}));

    let relay = Relay::start(&plane);
    let config = format!("{SHORT_GRACES}guardrails: {{backoff: 10ms}}");
    let driftlog = driftlog(&plane, &config).with_kubeconfig(relay.kubeconfig());
    let daemon = driftlog.run("enforce");
    let first = driftlog.wait_for_hold(RULE, "approval");
    daemon.kill();

    let mut daemon = driftlog.run("enforce");
    driftlog.wait_for_watches();
    assert_no_writes(&plane);
    relay.drop_writes(WriteLoss::Request);
    let shown = driftlog.output(&["approve", text(&first["id"])]);
    assert_says(&shown, &["Step 1", text(&old["metadata"]["uid"]), "Step 4", "Approved 1 command"]);

    for done in 0..STEPS.len() {
        relay.wait_for_dropped_write();
        daemon.kill();
        assert_eq!(plane.writes(), STEPS[..done]);

        relay.drop_writes(WriteLoss::Response);
        daemon = driftlog.run("enforce");
        relay.wait_for_dropped_write();
        daemon.kill();
        assert_eq!(plane.writes(), STEPS[..=done]);

        relay.drop_writes(WriteLoss::Request);
        daemon = driftlog.run("enforce");
    }

    let is_done = |steps: &Vec<Value>| steps.iter().map(|step| &step["state"]).eq(["applied"; 4].iter());
    for step in wait_for("every step to be applied", || driftlog.commands(RULE), is_done) {
        let outcomes = step["attempts"].as_array().unwrap().iter().map(|attempt| text(&attempt["outcome"]));
        assert_eq!(Vec::from_iter(outcomes), ["failed", "applied"], "{step}");
    }
    let log = daemon.stop();
    assert_eq!(lines_with(&log, "applied: ").len(), 1, "the steps of earlier runs are told again:\n{log}");

    assert_eq!(plane.writes(), STEPS);
    assert_eq!(plane.list("operators.coreos.com/v1alpha1", "ClusterServiceVersion"), Vec::<Value>::new());
    let new = plane.get(&old);
    let mut spec = old["spec"].clone();
    spec.as_object_mut().unwrap().remove("startingCSV");
    assert_eq!(new["spec"], spec);
    assert_ne!(new["metadata"]["uid"], old["metadata"]["uid"]);
}
