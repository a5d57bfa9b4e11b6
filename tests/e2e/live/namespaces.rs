//! `run`, `check`, `doctor` and `rbac` with the rights of single namespaces.

use driftlog_tests::fixtures::{WIDGETS, config_map, deployment, object, widget};
use driftlog_tests::{ControlPlane, wait_for, wait_until};
use serde_json::{Value, json};

use super::deployment::as_service_account;
use super::every_kind::kinds_that_are;
use super::{assert_says, changes_of, driftlog, lines_with, wait_until_recorded};

const CONFIG: &str = r#"
retention: {maxSize: 8Mi}
rules: {small: {mode: enforce, grace: 0s}, lonely: {mode: enforce, grace: 0s}}
customRules:
- name: small
  subject: {apiVersion: example.com/v1, kind: Widget}
  when: object.spec.size == 1
  message: it is too small
  fix: {summary: grow it, patch: "{'spec': {'size': 2}}"}
- name: lonely
  subject: {apiVersion: example.com/v1, kind: Widget}
  related:
    partner: {apiVersion: v1, kind: ConfigMap, namespace: "'other'", name: "'partner'"}
  when: partner == null
  message: it has no partner
  fix: {summary: mark it, patch: "{'metadata': {'labels': {'lonely': 'yes'}}}"}
"#;

#[test]
fn the_rights_of_two_namespaces_are_enough_and_nothing_outside_them_counts_as_absent() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crd(WIDGETS);
    let [_, _, partner] = ["shop/a", "bank/a", "other/partner"].map(|path| plane.apply(&config_map(path, "1")));
    let outside = plane.apply(&widget("other/a", 1));
    let flags = ["--config", "config.yaml", "--namespaces", "shop,bank", "--lease", "shop/driftlog"];
    let administrator = driftlog(&plane, CONFIG).with_kubeconfig(plane.admin_kubeconfig());
    for role in administrator.json(&[&["rbac"], &flags[..]].concat())["items"].as_array().unwrap() {
        assert!(["shop", "bank"].iter().any(|name| role["metadata"]["namespace"] == *name), "{role}");
        plane.apply(role);
    }
    assert_says(&administrator.try_output(&["check", "-n", "shpo"]).stderr, &["the cluster has no namespace shpo"]);

    let account = as_service_account(&plane, driftlog(&plane, CONFIG));
    let doctor = || account.try_output(&[&["doctor"], &flags[..]].concat());
    wait_for("doctor to be content", doctor, |finished| finished.code == Some(0));
    let mut unaware = account.run("observe");
    unaware.wait_for_log("pass --namespaces NAME");
    unaware.stop();
    assert_says(&account.try_output(&["check"]).stderr, &["pass -n NAME"]);
    let checked = account.json(&["check", "-n", "shop"]);
    assert_eq!(checked["warnings"], json!([]));

    let account = account.with_flags("--namespaces shop,bank --lease shop/driftlog");
    let mut daemon = account.run("observe");
    daemon.wait_for_log("ready:");
    assert_eq!(lines_with(&daemon.log(), "WARN"), [""; 0]);
    wait_until_recorded(&account, &plane.apply(&config_map("bank/a", "2")));
    let inside = plane.apply(&widget("shop/a", 1));
    let skipped = &account.json(&["check", "-n", "shop", "--config", "config.yaml"])["skipped"];
    assert!(skipped.as_array().unwrap().contains(&json!({"rule": "lonely", "needs": ["ConfigMap"]})), "{skipped}");
    plane.wait_for("the Widget to be corrected", &inside, |widget| widget["spec"]["size"] == 2);
    assert_eq!(account.findings("lonely"), Vec::<Value>::new());
    assert_eq!(account.commands("lonely"), Vec::<Value>::new());
    assert_eq!(plane.get(&outside), outside);
    assert_eq!(changes_of(&account, &partner), [""; 0]);
    assert!(kinds_that_are("forbidden", &account).is_empty());
}

#[test]
fn a_reload_that_names_namespaces_forgets_everything_outside_them() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.apply(&object("v1", "Node", "a", json!({})));
    for path in ["shop/web", "bank/web"] {
        plane.apply(&deployment(path, json!([])));
    }
    let driftlog = driftlog(&plane, "watch: []");
    let _daemon = driftlog.run("observe");
    let recorded = |kind| driftlog.try_output(&["get", kind, "-A", "-o", "name"]).stdout.lines().count();
    for (namespaces, expected) in
        [("", [1, 2]), ("shop", [0, 1]), ("shop, bank", [0, 2]), ("bank", [0, 1]), ("", [1, 2])]
    {
        driftlog.configure(&format!("{{watch: [], namespaces: [{namespaces}]}}"));
        wait_for(&format!("the objects of [{namespaces}]"), || ["nodes", "deploy"].map(recorded), |it| *it == expected);
        wait_until("no watch to be left behind", || kinds_that_are("down", &driftlog).is_empty());
    }
}
