//! Two replicas, each with a store of its own, hand over to each other through the Lease.

use driftlog_tests::fixtures::{WIDGETS, object, widget};
use driftlog_tests::{ControlPlane, Daemon, Driftlog, TlsPort, wait_for, wait_until};
use serde_json::{Value, json};

use super::access::{verbs_on_rules, viewer};
use super::{assert_says, driftlog, text, wait_until_recorded};

const CONFIG: &str = "
watch: []
guardrails: {backoff: 10ms}
rules: {too-small: {mode: enforce}, too-large: {mode: enforce}}
customRules:
  - name: too-small
    subject: {apiVersion: example.com/v1, kind: Widget}
    when: object.spec.size < 4
    grace: 0s
    message: it is too small
    fix: {summary: grow it, patch: \"{'spec': {'size': 4}}\"}
  - name: too-large
    subject: {apiVersion: example.com/v1, kind: Widget}
    when: object.spec.size > 8
    grace: 0s
    message: it is too large
    fix: {summary: shrink it, patch: \"{'spec': {'size': 8}}\"}
";

fn replica(plane: &ControlPlane) -> (Driftlog, TlsPort) {
    let port = TlsPort::new(plane);
    (driftlog(plane, CONFIG).with_flags(&format!("--replica --lease-duration 6s {}", port.flags())), port)
}

fn run_as_holder(replica: &Driftlog) -> Daemon<'_> {
    let mut holder = replica.run("observe");
    holder.wait_for_log("this daemon holds the Lease");
    holder
}

/// The guardrail that holds the latest command for a Widget, once it is the expected one.
#[track_caller]
fn wait_until_held(driftlog: &Driftlog, name: &str, guard: &str) {
    let latest = || {
        let commands = driftlog.json(&["audit"])["commands"].as_array().unwrap().clone();
        commands.into_iter().rfind(|it| it["subject"]["name"] == name).unwrap_or_default()["hold"].clone()
    };
    wait_for(&format!("{guard} to hold the command for {name}"), latest, |hold| hold["guard"] == guard);
}

fn wait_for_size(plane: &ControlPlane, widget: &Value, size: u32) {
    plane.wait_for("the remedy", widget, |now| now["spec"]["size"] == size);
}

#[test]
fn when_the_holder_is_killed_during_a_pause_and_a_fight_the_other_keeps_both_and_repeats_no_write() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let [(first, _), (second, standby_port)] = [(); 2].map(|()| replica(&plane));
    let holder = run_as_holder(&first);
    let _standby = second.run("observe");
    wait_for("a standby", || second.output(&["status"]), |status| status.contains("is held by"));

    // Orders that reach the standby's port are passed on to the holder.
    let ada = viewer(&plane, "ada", None);
    plane.allow(&ada, None, verbs_on_rules(&["pause", "silence"], &[]));
    for order in ["pause --rule too-large --reason migration", "silence --name quiet --for 1h"] {
        let given = standby_port.ask(&second, &ada, order);
        assert_eq!((given.code, given.stderr.as_str()), (Some(0), ""));
    }
    let paused = plane.apply(&widget("shop/paused", 9));
    plane.apply(&widget("shop/quiet", 1));
    let contested = plane.apply(&widget("shop/contested", 1));
    wait_until("the holder to give up", || {
        if plane.get(&contested)["spec"]["size"] == 4 {
            plane.patch_as("rival", &contested, json!({"spec": {"size": 1}}));
        }
        first.commands("too-small").iter().any(|command| command["hold"]["guard"] == "fight")
    });
    wait_until_held(&first, "paused", "pause");
    assert_eq!(plane.writes(), ["patch widgets/contested"; 2]);

    holder.kill();
    let meanwhile = plane.apply(&widget("shop/meanwhile", 1));
    wait_until_recorded(&second, &meanwhile);
    wait_for_size(&plane, &meanwhile, 4);
    wait_until_held(&second, "paused", "pause");
    wait_until_held(&second, "quiet", "silence");
    wait_until_held(&second, "contested", "fight");
    let status = second.json(&["status"]);
    assert_eq!((&status["gaps"], text(&status["pauses"][0]["reason"])), (&json!([]), "migration"));
    assert_eq!(status["pauses"][0]["by"]["name"], ada.user);

    // The old holder comes back as the standby, and learns that the pause has ended.
    let _returned = first.run("observe");
    second.output(&["resume"]);
    wait_for_size(&plane, &paused, 8);
    wait_for("the pause to end", || first.json(&["status"])["pauses"].clone(), |pauses| *pauses == json!([]));
    let later = ["patch widgets/meanwhile", "patch widgets/paused"];
    assert_eq!(plane.writes(), [["patch widgets/contested"; 2], later].concat());
}

#[test]
fn attempts_go_on_being_counted_and_a_handover_that_cannot_be_read_means_approval() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let rights = |verbs: &[&str]| json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]);
    plane.grant(rights(&["get", "list", "watch", "create"]));
    let [(first, _), (second, _)] = [(); 2].map(|()| replica(&plane));
    let holder = run_as_holder(&first);
    let standby = second.run("observe");

    plane.apply(&widget("shop/forbidden", 1));
    wait_until_held(&first, "forbidden", "attempts");
    plane.grant_everything();
    holder.kill();
    wait_until_held(&second, "forbidden", "attempts");
    assert_eq!(second.commands("too-small")[0]["attempts"], json!([]));

    standby.kill();
    let lease = object("coordination.k8s.io/v1", "Lease", "kube-system/driftlog", json!({}));
    plane.patch(&lease, json!({"metadata": {"annotations": {"driftlog/handover": "{\"fromTheFuture\": 1}"}}}));
    let _returned = first.run("observe");
    let small = plane.apply(&widget("shop/small", 1));
    wait_until_held(&first, "small", "approval");
    assert_says(&first.output(&["status"]), &["driftlog resume --enforce"]);
    assert_eq!(plane.get(&small)["spec"]["size"], 1);
}

#[test]
fn a_pause_that_reaches_the_standby_returns_only_once_the_holder_has_it() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let [(first, _), (second, standby_port)] = [(); 2].map(|()| replica(&plane));
    let mut holder = run_as_holder(&first);
    let _standby = second.run("observe");
    let ada = viewer(&plane, "ada", None);
    plane.allow(&ada, None, verbs_on_rules(&["pause", "silence"], &[]));
    assert_says(&standby_port.ask(&second, &ada, "status").stdout, &["Lease held"]);

    holder.frozen_during(|| {
        plane.apply(&widget("shop/a", 1));
        let paused = standby_port.ask(&second, &ada, "pause");
        assert_eq!(paused.code, Some(0), "{}", paused.stderr);
        assert_says(&second.output(&["status"]), &["Lease held", "Paused every rule"]);
        wait_until_held(&second, "a", "pause");
    });
    assert_eq!(plane.writes(), [""; 0]);
}
