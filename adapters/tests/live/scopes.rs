//! Which scopes are watched, as kinds, permissions and plans come and go.

use std::collections::BTreeSet;

use driftlog_adapters::Plan;
use driftlog_tests::fixtures::{WIDGETS, config_map, object, registry, status_of, widget};
use driftlog_tests::{ControlPlane, wait_until};
use serde_json::json;

use crate::support::{Watcher, connect, describe, plan, redactor, run, stored};

const PLACEHOLDERS: &str = "hypershift-request-serving-node-placeholders";

fn scope_of(description: String) -> String {
    description.split(" [").next().unwrap().into()
}

#[test]
fn a_kind_is_watched_from_when_it_is_installed_until_it_is_removed() {
    let Some(plane) = ControlPlane::start() else { return };
    let watcher = Watcher::start(&connect(&plane), plan(&["Config"], &[WIDGETS]));
    watcher.expect(&["NotInstalled Config.imageregistry.operator.openshift.io"]);
    plane.install_crd(WIDGETS);
    watcher.expect(&["Listed Widget.example.com []"]);
    plane.install_crd(registry::CONFIGS);
    watcher.expect(&["Listed Config.imageregistry.operator.openshift.io []"]);

    plane.apply(&widget("shop/a", 1));
    plane.uninstall_crd(WIDGETS);
    watcher.expect(&["Added a", "Deleted a"]);
    // The definition leaves discovery a moment after its watches end.
    let mut report = describe(&watcher.next());
    if report.starts_with("Lost") {
        report = describe(&watcher.next());
    }
    assert_eq!(report, "NotInstalled Widget.example.com");
}

#[test]
fn names_resolve_as_in_kubectl_although_a_group_is_down() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    // No such Service exists, so the server answers 503 for this group.
    let spec = json!({
        "group": "down.example.com", "version": "v1", "groupPriorityMinimum": 20000, "versionPriority": 1,
        "service": {"namespace": "default", "name": "absent"},
    });
    let service = object("apiregistration.k8s.io/v1", "APIService", "v1.down.example.com", json!({"spec": spec}));
    plane.wait_for("the group to be down", &plane.apply(&service), |service| {
        status_of(service, "Available") == Some("False")
    });

    let names = ["pods", "Pod", "deploy", "events", "job", "cronjobs.v1.batch", "wd", "nothing"];
    let observations = run(connect(&plane).snapshot(&plan(&["HostedCluster"], &names), &redactor())).unwrap();
    let expected = [
        "Listed Event",
        "Listed Pod",
        "Listed Deployment.apps",
        "Listed CronJob.batch",
        "Listed Job.batch",
        "Listed Widget.example.com",
        "NotInstalled HostedCluster.hypershift.openshift.io",
    ];
    assert_eq!(Vec::from_iter(observations.iter().map(describe).map(scope_of)), expected);
    assert!(plane.audit_events().iter().any(|event| event.uri == "/apis/down.example.com/v1"));
}

#[test]
fn one_namespace_is_watched_while_all_of_them_are_forbidden() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.grant(json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}]));
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "driftlog"}],
    });
    plane.apply(&object("rbac.authorization.k8s.io/v1", "RoleBinding", &format!("{PLACEHOLDERS}/driftlog"), binding));
    plane.apply(&config_map(&format!("{PLACEHOLDERS}/pair"), "1"));
    let connection = connect(&plane);
    let both = plan(&["ConfigMap"], &["configmaps"]);
    let expected = ["Forbidden ConfigMap", &format!("Listed ConfigMap in {PLACEHOLDERS} [pair]")];
    assert_eq!(Vec::from_iter(run(connection.snapshot(&both, &redactor())).unwrap().iter().map(describe)), expected);
    let watcher = Watcher::start(&connection, both);
    watcher.expect(&expected);

    plane.grant_everything();
    watcher.expect(&[&format!("Unwatched ConfigMap in {PLACEHOLDERS}")]);
    assert_eq!(scope_of(describe(&watcher.next())), "Listed ConfigMap");
    plane.apply(&config_map(&format!("{PLACEHOLDERS}/pair"), "2"));
    plane.apply(&config_map("shop/other", "1"));
    watcher.expect(&["Modified pair", "Added other"]);

    watcher.watches.follow(plan(&["ConfigMap"], &[]));
    watcher.expect(&["Unwatched ConfigMap", expected[1]]);
}

#[test]
fn a_role_without_watch_is_reported_once() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.grant(json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]));
    let watcher = Watcher::start(&connect(&plane), plan(&["Node"], &[]));
    watcher.expect(&["Listed Node []", "Forbidden Node"]);
    plane.apply(&object("v1", "Node", "a", json!({})));
    wait_until("two more tries", || plane.audit_events().iter().filter(|event| event.verb == "watch").count() > 3);
    plane.grant_everything();
    watcher.expect(&["Listed Node [a]"]);
}

#[test]
fn a_new_plan_changes_only_the_scopes_that_differ() {
    let Some(plane) = ControlPlane::start() else { return };
    let cursors = [stored("v1", "Secret", "5"), stored("v1", "Pod", "")].into();
    let watcher = Watcher::start(&connect(&plane), Plan { cursors, ..plan(&["Node"], &["pods"]) });
    let first = BTreeSet::from([(); 3].map(|()| describe(&watcher.next())));
    assert_eq!(Vec::from_iter(first), ["Listed Node []", "Listed Pod []", "Unwatched Secret"]);

    watcher.watches.follow(plan(&[], &["no", "jobs"]));
    watcher.expect(&["Unwatched Pod", "Listed Job.batch []"]);
    plane.apply(&object("v1", "Node", "a", json!({})));
    watcher.expect(&["Added a"]);
}
