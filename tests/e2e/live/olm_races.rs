//! The reinstall remedy runs against a fake OLM that has the real OLM's races.

use driftlog_tests::fixtures::{self, olm::stall_upgrade};
use driftlog_tests::{ControlPlane, Driftlog, Olm, wait_for};
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{SHORT_GRACES, assert_says, driftlog, text};

const RULE: &str = "operator-upgrade";
const USUAL_LAG: SignedDuration = SignedDuration::from_secs(8);
const NO_LAG: SignedDuration = SignedDuration::from_secs(-1);

/// Stages a stuck upgrade, annotates its Subscription to request a reinstall, and returns the objects.
fn request_reinstall(plane: &ControlPlane) -> Vec<Value> {
    plane.install_crds();
    let objects = stall_upgrade(plane);
    let annotations = json!({"driftlog/reinstall": "now", "example.com/ticket": "T-1"});
    plane.patch(&objects[0], json!({"metadata": {"annotations": annotations}}));
    objects
}

fn approve(driftlog: &Driftlog) -> String {
    driftlog.output(&["approve", text(&driftlog.wait_for_hold(RULE, "approval")["id"])])
}

/// Calls `olm` repeatedly until `is_wanted` accepts a finding, and returns that finding.
#[track_caller]
fn run_olm_until_finding(driftlog: &Driftlog, mut olm: impl FnMut(), is_wanted: impl Fn(&Value) -> bool) -> Value {
    let poll = || {
        olm();
        driftlog.findings(RULE)
    };
    wait_for("a finding", poll, |found| found.iter().any(&is_wanted)).into_iter().find(is_wanted).unwrap()
}

fn run_both_controllers(olm: &mut Olm) {
    olm.run_olm_operator();
    olm.run_catalog_operator();
}

fn says_installed(finding: &Value) -> bool {
    finding["resolution"].as_str().is_some_and(|how| how.contains("numa.v2 has succeeded"))
}

#[test]
fn four_steps_sent_at_once_lose_either_race_and_that_is_found() {
    for (status_lag, reason) in [(USUAL_LAG, "InstallPlanMissing"), (NO_LAG, "CSVMissing")] {
        let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
        plane.install_crds();
        let [subscription, _, _, old, new] = &stall_upgrade(&plane)[..] else { panic!("the fixture has changed") };
        let mut olm = Olm::new(&plane, status_lag);

        for object in [subscription, new, old] {
            plane.delete(object);
        }
        plane.create(&fixtures::olm::olm("Subscription", "numa", json!({"spec": subscription["spec"]})));
        olm.run_catalog_operator();

        let driftlog = driftlog(&plane, SHORT_GRACES);
        let _daemon = driftlog.run("observe");
        let is_expected = |finding: &Value| finding["reason"] == reason && finding["severity"] == "critical";
        let finding = run_olm_until_finding(
            &driftlog,
            || run_both_controllers(&mut olm),
            |found| is_expected(found) && found["state"] == "open",
        );
        assert_says(text(&finding["message"]), &["the operator is not running"]);
        assert_eq!(olm.phases(), Vec::<String>::new());
    }
}

#[test]
fn a_reinstall_waits_for_a_frozen_olm_says_so_and_ends_with_the_operator_installed() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let objects = request_reinstall(&plane);
    plane.install_crd(fixtures::WIDGETS);
    let widget = plane.apply(&fixtures::widget("numa/kept", 5));
    let mut olm = Olm::new(&plane, USUAL_LAG);
    let driftlog = driftlog(&plane, &format!("{SHORT_GRACES}guardrails: {{stepTimeout: 2s}}"));
    let _daemon = driftlog.run("enforce");
    assert_says(&approve(&driftlog), &["Warning", "The operator is down", "at least 10s"]);

    let is_waiting = |finding: &Value| finding["advice"].to_string().contains("csv-cleanup");
    let stalled = run_olm_until_finding(&driftlog, || olm.run_catalog_operator(), is_waiting);
    assert_eq!((&stalled["reason"], &stalled["severity"]), (&json!("RemedyUnfinished"), &json!("critical")));
    assert_eq!(plane.writes(), ["delete subscriptions/numa", "delete clusterserviceversions/numa.v2"]);

    let resolved = run_olm_until_finding(&driftlog, || run_both_controllers(&mut olm), says_installed);
    assert_eq!(resolved["id"], stalled["id"]);
    assert_eq!(olm.phases(), ["numa.v2 Succeeded"]);
    assert_eq!(plane.get(&objects[0])["metadata"]["annotations"], json!({"example.com/ticket": "T-1"}));
    assert_eq!(plane.get(&widget), widget);
    assert_says(&driftlog.output(&["explain", text(&resolved["id"])]), &["took effect by", "Goal reached at"]);
}

#[test]
fn a_status_that_comes_later_than_any_wait_is_reported_and_recovered_from() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    request_reinstall(&plane);
    let mut olm = Olm::new(&plane, SignedDuration::from_hours(1));
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let _daemon = driftlog.run("enforce");
    approve(&driftlog);

    let stranded = run_olm_until_finding(
        &driftlog,
        || run_both_controllers(&mut olm),
        |found| found["reason"] == "RemedyUnfinished",
    );
    assert_says(text(&stranded["message"]), &["the new Subscription has no CSV", "create Subscription numa/numa"]);

    olm.set_status_lag(USUAL_LAG);
    assert_says(&approve(&driftlog), &["recreate Subscription numa"]);
    run_olm_until_finding(&driftlog, || run_both_controllers(&mut olm), says_installed);
    assert_eq!(olm.phases(), ["numa.v2 Succeeded"]);
}
