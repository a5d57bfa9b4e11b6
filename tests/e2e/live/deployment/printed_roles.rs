//! The roles that `rbac` prints, and `doctor`.

use driftlog_tests::ControlPlane;
use driftlog_tests::fixtures::{hypershift, object};
use serde_json::json;

use super::{apply_printed_roles, as_service_account, wait_until_doctor_passes};
use crate::live::{assert_says, driftlog};

#[test]
fn doctor_names_what_an_account_lacks_and_the_printed_roles_are_enough() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crds();
    let rules = "rules: {request-serving-nodes: {grace: 100ms}, premature-available: {grace: 100ms}}\nretention: {maxSize: 8Mi}";
    let driftlog =
        as_service_account(&plane, driftlog(&plane, &format!("{rules}\nwatch: [deploy, gizmos.example.com]")));
    let refused = driftlog.try_output(&["doctor", "--config", "config.yaml"]);
    assert_eq!(refused.code, Some(1));
    assert_says(
        &refused.stdout,
        &["apply what `driftlog rbac` prints", "list nodes", "`watch` names gizmos.example.com"],
    );

    driftlog.configure(rules);
    let roles = apply_printed_roles(&plane, &driftlog, "observe");
    let rules = roles["items"].as_array().unwrap().iter().filter_map(|role| role["rules"].as_array()).flatten();
    assert!(
        rules
            .flat_map(|rule| rule["verbs"].as_array().unwrap())
            .all(|verb| ["get", "list", "watch"].iter().any(|it| verb == it))
    );

    hypershift::leave_short_of_a_node(&plane, "east");
    let daemon = driftlog.run("observe");
    driftlog.wait_for_command("request-serving-nodes", "proposed");
    let log = daemon.stop();
    assert!(!log.to_lowercase().contains("forbidden"), "{log}");
    assert_says(&driftlog.try_output(&["doctor", "--mode", "enforce"]).stdout, &["patch nodes"]);

    apply_printed_roles(&plane, &driftlog, "enforce");
    let daemon = driftlog.run("enforce");
    hypershift::report_available_early(&plane, "west");
    driftlog.wait_for_finding("request-serving-nodes", "resolved");
    driftlog.wait_for_command("premature-available", "applied");
    let log = daemon.stop();
    assert!(!log.to_lowercase().contains("forbidden"), "{log}");
}

#[test]
fn kubectl_applies_the_printed_roles_with_and_without_hypershifts_namespaces() {
    const PLACEHOLDERS: &str = "hypershift-request-serving-node-placeholders";
    const CONFIG: &str = "{watch: [namespaces], retention: {maxSize: 8Mi}}";
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let administrator = driftlog(&plane, CONFIG).with_kubeconfig(plane.admin_kubeconfig());
    let apply = |mode| {
        let printed = administrator.try_output(&["rbac", "--config", "config.yaml", "--mode", mode]);
        std::fs::write(administrator.file("roles.yaml"), &printed.stdout).unwrap();
        plane.kubectl(&["apply", "-f", administrator.file("roles.yaml").to_str().unwrap()]);
        printed.stderr
    };
    assert_says(&apply("observe"), &["No Role is printed for", PLACEHOLDERS]);
    apply("enforce");
    assert!(!plane.kubectl(&["get", "namespaces"]).contains("hypershift"));

    let account = as_service_account(&plane, driftlog(&plane, CONFIG));
    wait_until_doctor_passes(&account, "enforce");
    let mut daemon = account.run("enforce");
    daemon.wait_for_log("ready:");
    assert!(!daemon.log().contains("WARN"), "{}", daemon.log());

    plane.apply(&object("v1", "Namespace", PLACEHOLDERS, json!({})));
    daemon.wait_for_log("is forbidden");
    assert!(!apply("enforce").contains(PLACEHOLDERS));
    daemon.wait_for_log("now watching ConfigMap");
}
