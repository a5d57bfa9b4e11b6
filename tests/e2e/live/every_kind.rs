//! What is recorded by default and under patterns, as kinds and roles come and go.

use std::collections::BTreeSet;

use driftlog_tests::fixtures::{WIDGETS, condition, config_map, object, registry, status_of, widget};
use driftlog_tests::{ControlPlane, Driftlog, wait_for, wait_until};
use serde_json::{Value, json};

use super::deployment::as_service_account;
use super::{SHORT_GRACES, assert_says, changes_of, driftlog, lines_with, text, wait_until_recorded};

/// The kinds whose watch has this status.
pub fn kinds_that_are(status: &str, driftlog: &Driftlog) -> BTreeSet<String> {
    let report = driftlog.json(&["status"]);
    let watches = report["watches"].as_array().unwrap().iter().filter(|watch| watch["status"] == status);
    watches.map(|watch| text(&watch["kind"]).into()).collect()
}

fn secret(value: &str) -> Value {
    object("v1", "Secret", "shop/login", json!({"stringData": {"user": "anna", "password": value}}))
}

#[test]
fn with_no_configuration_a_new_custom_resource_and_a_config_map_are_recorded() {
    let Some(plane) = ControlPlane::start() else { return };
    let login = plane.apply(&secret("first-value"));
    let driftlog = driftlog(&plane, "{}");
    let mut daemon = driftlog.run("observe");
    daemon.wait_for_log("ready:");

    plane.install_crd(WIDGETS);
    let a = plane.apply(&widget("shop/a", 1));
    wait_until_recorded(&driftlog, &a);
    let not_ready = json!({"conditions": [condition("Ready", "False", "NoLicence", "the licence has expired")]});
    wait_until_recorded(&driftlog, &plane.patch_status(&a, not_ready));
    plane.apply(&config_map("shop/settings", "blue"));
    wait_until_recorded(&driftlog, &plane.apply(&config_map("shop/settings", "green")));
    assert_says(&driftlog.output(&["history", "widget/a", "-n", "shop"]), &["Ready", "False", "NoLicence"]);
    assert_says(&driftlog.output(&["history", "cm/settings", "-n", "shop"]), &["blue", "green"]);
    assert_says(&driftlog.output(&["history", "crd", WIDGETS]), &[WIDGETS]);
    let health = || driftlog.output(&["view", "health"]);
    let shown = wait_for("health to follow", health, |shown| shown.contains("ConfigMap"));
    assert_says(&shown, &["1 failing", "Widget shop/a", "Ready=False (NoLicence): the licence has expired"]);
    assert_says(&driftlog.output(&["check"]), &["but health has 1 failing", "Widget shop/a"]);

    let watched = kinds_that_are("watching", &driftlog);
    for kind in ["Role", "ResourceQuota", "PodDisruptionBudget", "NetworkPolicy", "EndpointSlice", "Lease", "Event"] {
        assert!(watched.contains(kind), "{kind} is not among {watched:?}");
    }
    let is_left_out =
        |uri: &str| ["/secrets", "/events.k8s.io/", "/componentstatuses"].iter().any(|it| uri.contains(it));
    assert!(!plane.audit_events().iter().any(|event| is_left_out(&event.uri)));
    assert_eq!(changes_of(&driftlog, &login), [""; 0]);
    assert_says(&driftlog.try_output(&["doctor"]).stdout, &["secrets: the right to list them", "events.events.k8s.io"]);

    // The only served version changes, and then the kind is removed and installed again.
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", WIDGETS, json!({}));
    let mut versions = [(); 2].map(|()| plane.get(&crd)["spec"]["versions"][0].clone());
    versions[0]["served"] = json!(false);
    versions[1]["name"] = json!("v2");
    versions[1]["storage"] = json!(false);
    plane.patch(&crd, json!({"spec": {"versions": versions}}));
    wait_until("the Widget to be recorded at v2", || {
        driftlog.export().iter().any(|event| event["object"]["apiVersion"] == "example.com/v2")
    });
    plane.uninstall_crd(WIDGETS);
    wait_until("the kind to be gone", || kinds_that_are("not-installed", &driftlog).contains("Widget"));
    assert_eq!(changes_of(&driftlog, &a).last().unwrap(), "DELETED");
    plane.install_crd(WIDGETS);
    wait_until_recorded(&driftlog, &plane.apply(&widget("shop/b", 1)));
    assert_eq!(lines_with(&daemon.stop(), "WARN"), [""; 0]);
}

#[test]
fn patterns_and_exclusions_choose_kinds_and_only_a_name_adds_secrets() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    plane.install_many_crds(7);
    let config = "watch: ['*.example.com', '!*.g0.example.com', '!thing6s', thing0s, '!nodes']";
    let driftlog = driftlog(&plane, config);
    let mut daemon = driftlog.run("observe");
    daemon.wait_for_log("ready:");
    let expected = ["ConfigMap", "Deployment", "Node", "Thing0", "Thing5", "Widget"].map(String::from);
    wait_for("the chosen kinds", || kinds_that_are("watching", &driftlog), |kinds| kinds.iter().eq(&expected));
    assert_says(&daemon.log(), &["`!nodes` in `watch` does not apply to what the rules read"]);

    let a = plane.apply(&widget("shop/a", 1));
    wait_until_recorded(&driftlog, &a);
    driftlog.configure("watch: ['*', '!widgets.example.com', secrets]");
    wait_until_recorded(&driftlog, &plane.apply(&secret("first-value")));
    wait_until_recorded(&driftlog, &plane.apply(&secret("second-value")));
    let history = driftlog.output(&["history", "secret/login", "-n", "shop"]);
    assert_says(&history, &["data.password", "[redacted:"]);
    assert!(!history.contains("-value") && !history.contains("Zmlyc3Q"), "{history}");
    let has_changed = |kinds: &BTreeSet<String>| kinds.contains("Thing6") && !kinds.contains("Widget");
    wait_for("the new kinds", || kinds_that_are("watching", &driftlog), has_changed);
}

#[test]
fn with_the_roles_of_an_earlier_release_the_rules_act_and_one_line_names_the_rest() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_small_crds();
    plane.install_many_crds(20);
    let earlier = "watch: [namespaces, pods, events, services, rs, sts, ds, jobs]\nretention: {maxSize: 8Mi}";
    let driftlog = driftlog(&plane, earlier);
    let roles = driftlog.json(&["rbac", "--config", "config.yaml", "--mode", "enforce"]);
    plane.grant(roles["items"][0]["rules"].clone());

    driftlog.configure(&format!("{SHORT_GRACES}retention: {{maxSize: 8Mi}}"));
    let mut daemon = driftlog.run("enforce");
    daemon.wait_for_log("ready:");
    let log = daemon.log();
    assert_says(&lines_with(&log, "WARN").join("\n"), &["could also record", "kinds, such as ConfigMap"]);
    assert_eq!(lines_with(&log, "WARN").len(), 1, "{log}");
    registry::change_swift_url(&plane);
    driftlog.wait_for_command("storage-endpoint", "applied");
    assert!(kinds_that_are("forbidden", &driftlog).contains("Thing7"));

    // It asks whether its roles have changed, and does not try the forbidden kinds again.
    let reviews = || plane.audit_events().iter().filter(|event| event.target == "selfsubjectrulesreviews").count();
    let tries = || plane.forbidden_requests().iter().filter(|event| event.target.starts_with("thing")).count();
    let (reviews_before, tries_before) = (reviews(), tries());
    wait_until("another review of the roles", || reviews() > reviews_before);
    assert_eq!(tries(), tries_before);
    assert_says(&driftlog.try_output(&["doctor"]).stdout, &["more: they are forbidden"]);

    plane.grant_everything();
    wait_until_recorded(&driftlog, &plane.apply(&object("g1.example.com/v1", "Thing7", "shop/a", json!({}))));
    wait_until("nothing to be forbidden", || kinds_that_are("forbidden", &driftlog).is_empty());
}

#[test]
fn a_namespace_that_stands_in_for_a_forbidden_kind_resumes_without_repeating_events() {
    const PATH: &str = "hypershift-request-serving-node-placeholders/pair";
    let Some(plane) = ControlPlane::start() else { return };
    let pair = plane.apply(&config_map(PATH, "0"));
    let administrator = driftlog(&plane, "watch: []").with_kubeconfig(plane.admin_kubeconfig());
    for role in administrator.json(&["rbac", "--config", "config.yaml"])["items"].as_array().unwrap() {
        plane.apply(role);
    }
    let account = as_service_account(&plane, driftlog(&plane, "watch: [configmaps]"));
    for values in [["1", "2"], ["3", "4"]] {
        let daemon = account.run("observe");
        wait_until_recorded(&account, &plane.get(&pair));
        for value in values {
            wait_until_recorded(&account, &plane.apply(&config_map(PATH, value)));
        }
        daemon.stop();
    }
    assert_eq!(changes_of(&account, &pair), ["ADDED", "MODIFIED", "MODIFIED", "MODIFIED", "MODIFIED"]);
}

#[test]
fn the_printed_roles_cover_every_kind_but_those_with_credentials() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crd(WIDGETS);
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    for (kind, plural) in [("Token", "tokens"), ("Cluster", "clusters")] {
        let spec = json!({
            "group": "management.cattle.io", "scope": "Cluster", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v3", "served": true, "storage": true, "schema": schema}],
        });
        let name = format!("{plural}.management.cattle.io");
        plane.apply(&object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name, json!({"spec": spec})));
    }
    let administrator = driftlog(&plane, "{}").with_kubeconfig(plane.admin_kubeconfig());
    let roles = wait_for("the roles", || administrator.output(&["rbac"]), |roles| roles.contains("- clusters\n"));
    std::fs::write(administrator.file("roles.yaml"), roles).unwrap();
    plane.kubectl(&["apply", "-f", administrator.file("roles.yaml").to_str().unwrap()]);

    let may_list = |resource| {
        let arguments = ["auth", "can-i", "list", resource, "-A", "--as=system:serviceaccount:driftlog:driftlog"];
        plane.kubectl_command(&arguments).output().unwrap().status.success()
    };
    wait_until("the roles to be in force", || may_list("clusters.management.cattle.io"));
    assert!(!may_list("secrets") && !may_list("tokens.management.cattle.io"));

    let account = as_service_account(&plane, driftlog(&plane, "{}"));
    let mut daemon = account.run("observe");
    daemon.wait_for_log("ready:");
    wait_until_recorded(&account, &plane.apply(&widget("shop/a", 1)));
    assert_eq!(kinds_that_are("forbidden", &account), BTreeSet::new());
    assert_eq!(lines_with(&daemon.stop(), "WARN"), [""; 0]);
}

#[test]
fn a_group_that_is_down_and_an_outage_each_cost_one_warning() {
    let Some(mut plane) = ControlPlane::start() else { return };
    plane.install_many_crds(20);
    // No such Service exists, so the server answers 503 for this group.
    let spec = json!({
        "group": "down.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1,
        "service": {"namespace": "default", "name": "absent"},
    });
    let service = object("apiregistration.k8s.io/v1", "APIService", "v1.down.example.com", json!({"spec": spec}));
    plane.wait_for("the group to be down", &plane.apply(&service), |it| status_of(it, "Available") == Some("False"));
    let thing = plane.apply(&object("g3.example.com/v1", "Thing19", "shop/a", json!({})));
    let driftlog = driftlog(&plane, "{}");
    let mut daemon = driftlog.run("observe");
    daemon.wait_for_log("do not answer, and are recorded once they do: down.example.com");
    wait_until_recorded(&driftlog, &thing);
    assert_says(&driftlog.try_output(&["check"]).stderr, &["down.example.com is left out"]);

    plane.stop_api_server();
    wait_until("every watch to be reported down", || kinds_that_are("watching", &driftlog).is_empty());
    plane.start_api_server();
    wait_until_recorded(&driftlog, &plane.patch(&thing, json!({"spec": {"size": 2}})));
    driftlog.wait_for_watches();
    assert_eq!(changes_of(&driftlog, &thing), ["ADDED", "MODIFIED"]);
    let log = daemon.stop();
    assert_eq!(lines_with(&log, "cannot watch the cluster").len(), 1, "{log}");
    assert!(log.lines().count() < 25, "{log}");
}
