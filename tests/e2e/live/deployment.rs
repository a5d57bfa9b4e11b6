//! The roles that `rbac` prints, `doctor`, and the Helm chart.

use driftlog_engine::LeftOut;
use driftlog_tests::fixtures::{hypershift, object};
use driftlog_tests::{ControlPlane, Driftlog, Finished, tool, wait_for};
use serde_json::{Value, json};

use super::{assert_says, driftlog};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/chart");

/// Returns `driftlog` with a kubeconfig that authenticates as the ServiceAccount `driftlog/driftlog`.
pub fn as_service_account(plane: &ControlPlane, driftlog: Driftlog) -> Driftlog {
    plane.apply(&object("v1", "ServiceAccount", "driftlog/driftlog", json!({})));
    let token = plane.kubectl(&["create", "token", "driftlog", "-n", "driftlog"]);
    let mut config: Value =
        serde_json::from_str(&plane.kubectl(&["config", "view", "--raw", "--flatten", "-o", "json"])).unwrap();
    config["users"][0]["user"] = json!({"token": token.trim()});
    let path = driftlog.file("account.kubeconfig");
    std::fs::write(&path, config.to_string()).unwrap();
    driftlog.with_kubeconfig(path)
}

fn wait_until_doctor_passes(driftlog: &Driftlog, mode: &str) {
    let doctor = || driftlog.try_output(&["doctor", "--config", "config.yaml", "--mode", mode]);
    wait_for("doctor to be content", doctor, |finished| finished.code == Some(0));
}

/// Applies what `rbac` prints, and nothing else.
pub fn apply_printed_roles(plane: &ControlPlane, driftlog: &Driftlog, mode: &str) -> Value {
    let roles = driftlog.json(&["rbac", "--offline", "--config", "config.yaml", "--mode", mode]);
    for role in roles["items"].as_array().unwrap() {
        plane.apply(role);
    }
    wait_until_doctor_passes(driftlog, mode);
    roles
}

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

#[test]
fn the_chart_installs_under_the_restricted_profile_with_the_roles_that_rbac_prints() {
    let Some(plane) = tool("helm").and_then(|_| ControlPlane::start_with(&["kubectl"])) else { return };
    let driftlog = driftlog(&plane, "retention: {maxSize: 8Mi}");
    let helm = |line: &str| {
        let mut command = tool("helm").unwrap();
        command.args(line.split(' ')).arg(CHART).args(["-n", "driftlog"]);
        Finished::of(command.env("KUBECONFIG", plane.admin_kubeconfig()).env("HOME", driftlog.file("")))
    };
    let helm_output = |line: &str| {
        let finished = helm(line);
        assert_eq!(finished.code, Some(0), "{line}: {}{}", finished.stdout, finished.stderr);
        finished.stdout
    };

    for mode in ["observe", "enforce"] {
        let printed = driftlog.output(&[
            "rbac",
            "--offline",
            "--mode",
            mode,
            "--name",
            "RELEASE-NAME",
            "-n",
            "RELEASE-NAMESPACE",
        ]);
        assert_eq!(std::fs::read_to_string(format!("{CHART}/files/{mode}.yaml")).unwrap(), printed, "print it again");
    }

    assert!(!helm_output("template driftlog --set config.mode=enforce").contains("namespace: hypershift"));
    helm_output("lint --strict --set monitoring.enabled=true");
    assert!(!helm_output("template driftlog --api-versions security.openshift.io/v1").contains("runAsUser"));
    assert_says(&helm("template driftlog --set config.watch={secrets}").stderr, &["needs its own roles"]);

    // The chart grants the cluster's own API groups too, but none that `rbac` would not grant by a wildcard.
    let with_credentials = LeftOut::all().iter().filter(|row| row.has_credentials).flat_map(|row| row.resources);
    for (_, group) in with_credentials.filter_map(|resource| resource.split_once('.')) {
        let roles = helm_output(&format!("template driftlog --api-versions {group}/v1,example.com/v1"));
        assert!(roles.contains("- example.com") && !roles.contains(group) && !roles.contains("- secrets"), "{roles}");
    }

    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    plane.apply(&object("v1", "Namespace", "driftlog", labels));
    plane.kubectl(&["delete", "clusterrole,clusterrolebinding", "driftlog"]);
    helm_output("install driftlog --set config.mode=enforce");

    let stateful_set = plane.get(&object("apps/v1", "StatefulSet", "driftlog/driftlog", json!({})));
    let mut spec = stateful_set["spec"]["template"]["spec"].clone();
    spec["volumes"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "store", "persistentVolumeClaim": {"claimName": "store"}}));
    plane.create(&object("v1", "Pod", "driftlog/driftlog-0", json!({"spec": spec})));

    let config = plane.get(&object("v1", "ConfigMap", "driftlog/driftlog", json!({})));
    let driftlog = as_service_account(&plane, driftlog);
    driftlog.configure(&config["data"]["driftlog.conf"].as_str().unwrap().replace("2Gi", "8Mi"));
    wait_until_doctor_passes(&driftlog, "enforce");
}
