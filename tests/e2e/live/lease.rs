//! Two daemons, each with a store of its own, on one cluster.

use driftlog_tests::fixtures::widget;
use driftlog_tests::{ControlPlane, Driftlog, wait_for};
use serde_json::{Value, json};

use super::{assert_says, driftlog, text};

pub const RULE: &str = "too-small";
pub const CONFIG: &str = "
customRules:
  - name: too-small
    subject: {apiVersion: example.com/v1, kind: Widget}
    when: object.spec.size < 4
    grace: 0s
    message: it is too small
    fix: {summary: grow it, patch: \"{'spec': {'size': 4}}\"}
rules: {too-small: {mode: enforce}}
";

fn start() -> Option<(ControlPlane, [Driftlog; 2])> {
    let plane = ControlPlane::start()?;
    plane.install_crd("widgets.example.com");
    let both = [(); 2].map(|()| driftlog(&plane, CONFIG).with_flags("--lease-duration 6s"));
    Some((plane, both))
}

fn wait_until_fixed(plane: &ControlPlane, widget: &Value) {
    plane.wait_for("the remedy", widget, |now| now["spec"]["size"] == 4);
}

fn attempt_count(driftlog: &Driftlog) -> usize {
    driftlog.commands(RULE).iter().map(|command| command["attempts"].as_array().unwrap().len()).sum()
}

#[test]
fn when_the_holder_is_killed_the_other_takes_over_and_needs_approval_until_resumed() {
    let Some((plane, [first, second])) = start() else { return };
    first.run("observe").kill();
    let holder = first.run("observe");
    assert_says(&holder.log(), &["this daemon holds the Lease"]);
    assert!(!holder.log().contains("without the Lease") && !holder.log().contains("taken over"), "{}", holder.log());

    let other = second.run("observe");
    wait_until_fixed(&plane, &plane.apply(&widget("shop/a", 1)));
    assert_says(&second.output(&["status"]), &["not held: kube-system/driftlog is held by"]);

    holder.kill();
    let small = plane.apply(&widget("shop/b", 1));
    assert_says(text(&second.wait_for_hold(RULE, "approval")["hold"]["message"]), &["taken over from another store"]);

    other.kill();
    let _other = second.run("observe");
    second.wait_for_watches();
    assert_says(&second.output(&["status"]), &["driftlog resume --enforce"]);
    assert_eq!((attempt_count(&second), &plane.get(&small)["spec"]["size"]), (0, &json!(1)));

    second.output(&["resume", "--enforce"]);
    wait_until_fixed(&plane, &small);
    assert_eq!(plane.writes(), ["patch widgets/a", "patch widgets/b"]);
}

#[test]
fn a_holder_that_was_frozen_past_its_lease_sends_nothing_when_it_wakes() {
    let Some((plane, [first, second])) = start() else { return };
    let mut holder = first.run("observe");
    first.wait_for_watches();
    let _other = second.run("observe");

    holder.frozen_during(|| {
        plane.apply(&widget("shop/a", 1));
        second.wait_for_hold(RULE, "approval");
    });
    first.wait_for_hold(RULE, "lease");
    wait_for("it to see who holds it", || first.output(&["status"]), |status| status.contains("is held by"));
    assert_eq!(plane.writes(), [""; 0]);
}
