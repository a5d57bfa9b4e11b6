//! The rule language beside a real API server.

use driftlog_tests::fixtures::{config_map, deployment, object};
use driftlog_tests::{ControlPlane, Finished, wait_for};
use serde_json::json;

use super::deployment::as_service_account;
use super::{driftlog, text, wait_until_recorded};

/// The engine's own tests run the same lines.
const EXPRESSIONS: &str = include_str!("../../../engine/src/rules/custom/library/admission_policy.txt");

#[test]
fn the_api_server_agrees_on_the_expressions_of_admission_policies() {
    let Some(plane) = ControlPlane::start() else { return };
    let lines = Vec::from_iter(EXPRESSIONS.lines().filter(|line| !line.is_empty() && !line.starts_with('#')));
    let validations = lines.iter().map(|line| json!({"expression": line.trim_start_matches("fails: ")}));
    let resources =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let policy =
        json!({"matchConstraints": {"resourceRules": [resources]}, "validations": Vec::from_iter(validations)});
    let binding = json!({"policyName": "lines", "validationActions": ["Warn"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        plane.apply(&object("admissionregistration.k8s.io/v1", kind, "lines", json!({"spec": spec})));
    }

    // The server warns of each expression that is false or fails.
    let create = "create configmap c --dry-run=server --from-literal=a=1 --from-literal=b=2 --from-literal=bad=(";
    let warnings = || Finished::of(&mut plane.kubectl_command(&Vec::from_iter(create.split(' ')))).stderr;
    let warnings = wait_for("the policy to be in force", warnings, |warnings| !warnings.is_empty());
    let failing = Vec::from_iter(lines.iter().filter_map(|line| line.strip_prefix("fails: ")));
    assert_eq!(warnings.lines().count(), failing.len(), "{warnings}");
    for expression in failing {
        assert!(warnings.contains(&format!("'{expression}' resulted in error")), "{expression} is not in {warnings}");
    }
}

const RULE: &str = r#"
name: restart-on-change
subject: {apiVersion: v1, kind: ConfigMap, namespace: shop}
related:
  web: {apiVersion: apps/v1, kind: Deployment, name: "'web'"}
when: >
  web != null && lastChange(object.data).observed
  && web.spec.template.metadata.?annotations.?config.orValue('') != hash(object.data.value)
grace: 0s
message: "{{ lastChange(object.data).by }} changed it"
fix:
  summary: restart it
  target: web
  patch: "{'spec': {'template': {'metadata': {'annotations': {'config': hash(object.data.value)}}}}}"
"#;

#[test]
fn a_related_object_is_patched_with_the_rights_that_rbac_prints_for_a_change_made_while_the_daemon_was_down() {
    const CONFIG: &str = "{watch: [], ruleFiles: [rule.yaml], rules: {restart-on-change: {mode: enforce}}}";
    let Some(plane) = ControlPlane::start() else { return };
    let web = plane.apply(&deployment("shop/web", json!([])));
    let prices = plane.apply(&config_map("shop/prices", "low"));
    plane.apply(&object("v1", "Namespace", "driftlog", json!({})));

    let administrator = driftlog(&plane, CONFIG).with_kubeconfig(plane.admin_kubeconfig());
    std::fs::write(administrator.file("rule.yaml"), RULE).unwrap();
    for role in administrator.json(&["rbac", "--config", "config.yaml"])["items"].as_array().unwrap() {
        plane.apply(role);
    }
    let driftlog = as_service_account(&plane, driftlog(&plane, CONFIG));
    std::fs::write(driftlog.file("rule.yaml"), RULE).unwrap();
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &prices);
    wait_until_recorded(&driftlog, &web);
    daemon.stop();

    plane.patch_as("pricing", &prices, json!({"data": {"value": "high"}}));
    let daemon = driftlog.run("observe");
    assert_eq!(driftlog.wait_for_command("restart-on-change", "applied")["target"]["name"], "web");
    let finding = driftlog.wait_for_finding("restart-on-change", "resolved");
    assert_eq!(finding["message"], "pricing changed it");
    daemon.stop();

    driftlog.output(&["verify"]);
    let folder = driftlog.file("drafts").display().to_string();
    driftlog.output(&["rules", "new", text(&finding["id"]), "--out", &folder]);
    driftlog.output(&["rules", "test", &folder]);
}
