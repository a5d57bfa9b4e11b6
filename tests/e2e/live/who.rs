//! Who changed what: `why`, `changes` and the other read commands with the real API server's audit events.

use std::io::Write;

use driftlog_tests::fixtures::deployment;
use driftlog_tests::{ControlPlane, Driftlog, free_address, wait_for};
use serde_json::{Value, json};

use super::{assert_says, driftlog, text, wait_until_recorded};

const TOKEN: &str = "0123456789abcdef0123";

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": name}, "data": {"pool": "10"}})
}

/// Runs kubectl as the user `alice`, whose writes are in the audit log at the level `Metadata`.
fn as_alice(plane: &ControlPlane, line: &str) {
    let kubeconfig = format!("--kubeconfig={}", plane.alice_kubeconfig().display());
    plane.kubectl(&Vec::from_iter(line.split(' ').chain([&*kubeconfig, "-n", "shop"])));
}

/// Gives every pod a container status, as a kubelet would.
fn report_pods(plane: &ControlPlane, count: usize, container: impl Fn(&Value) -> Value) {
    for pod in wait_for("the pods", || plane.list("v1", "Pod"), |pods| pods.len() == count) {
        let mut container = container(&pod);
        container["name"] = pod["spec"]["containers"][0]["name"].clone();
        let ready = json!({"type": "Ready", "status": if container["ready"] == true { "True" } else { "False" }});
        plane.patch_status(&pod, json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]}));
    }
}

fn wait_for_cause(driftlog: &Driftlog, flags: &[&str], is_done: impl Fn(&Value) -> bool) -> Value {
    let ask = || driftlog.json(&[&["why", "deployment", "web", "-n", "shop"], flags].concat());
    wait_for("the cause", ask, |answer| is_done(&answer["causes"][0]))["causes"][0].clone()
}

/// Starts a Deployment that needs the ConfigMap, has alice delete that, and lets the pod fail.
fn stage_deletion(plane: &ControlPlane, driftlog: &Driftlog) {
    let from_settings =
        json!([{"name": "POOL", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "pool"}}}]);
    let web = plane.apply(&deployment("shop/web", from_settings));
    wait_until_recorded(driftlog, &plane.apply(&config_map("settings")));
    wait_for(
        "the Deployment",
        || driftlog.try_output(&["get", "deploy", text(&web["metadata"]["name"])]).code,
        |code| *code == Some(0),
    );

    as_alice(plane, r#"patch configmap settings -p {"data":{"pool":"11"}}"#);
    as_alice(plane, "delete configmap settings");
    let waiting = json!({"reason": "CreateContainerConfigError", "message": r#"configmap "settings" not found"#});
    report_pods(plane, 1, |_| json!({"state": {"waiting": waiting}}));
    wait_for("the failure", || driftlog.json(&["why", "deployment/web"]), |answer| answer["state"] == "failing");
}

#[test]
fn an_audit_log_beside_the_store_names_who_deleted_a_config_map() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl", "kube-controller-manager"]) else { return };
    plane.start_controllers();
    let driftlog = driftlog(&plane, "");
    let _daemon = driftlog.run("observe");
    driftlog.wait_for_watches();
    stage_deletion(&plane, &driftlog);

    let anonymous = wait_for_cause(&driftlog, &[], |cause| cause["change"] == "deleted");
    assert_eq!([&anonymous["object"]["name"], &anonymous["writer"]], [&json!("settings"), &Value::Null]);
    let log = format!("--audit-log={}", plane.audit_log().display());
    wait_for_cause(&driftlog, &[&log], |cause| cause["writer"] == "alice");

    assert_says(&driftlog.output(&["why", &log]), &["ConfigMap shop/settings was deleted at", "by user alice"]);
    assert_says(
        &driftlog.output(&["history", "cm", "settings", &log]),
        &["modified by user alice", "deleted by user alice"],
    );
    assert_says(&driftlog.output(&["diff", "cm", "settings", "--from", "1h", &log]), &["by user alice"]);
    let changes = driftlog.json(&["changes", "--by", "alice", &log])["changes"].clone();
    assert_eq!(Vec::from_iter(changes.as_array().unwrap().iter().map(|it| &it["change"])), ["modified", "deleted"]);

    // A live look has no history, and still finds the reference that leads nowhere.
    let live = driftlog.json(&["why", "deployment", "web", "--live"]);
    assert_eq!([&live["missing"][0]["object"]["name"], &live["causes"]], [&json!("settings"), &json!([])]);
}

#[test]
fn the_daemon_records_users_from_the_audit_webhook() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl", "kube-controller-manager"]) else { return };
    let address = free_address();
    let flags = plane.send_audit_events_to(&address, TOKEN);
    plane.start_controllers();
    let driftlog = driftlog(&plane, "").with_flags(&flags);
    let _daemon = driftlog.run("observe");
    driftlog.wait_for_watches();
    stage_deletion(&plane, &driftlog);
    wait_for_cause(&driftlog, &[], |cause| cause["writer"] == "alice");

    // Secrets are not recorded by default, so even their names stay out of the store.
    as_alice(&plane, "create secret generic hidden-name");
    as_alice(&plane, "create configmap last");
    let is_last = |event: &Value| event["notice"]["audited"]["write"]["name"] == "last";
    let exported = wait_for("the last write", || driftlog.export(), |events| events.iter().any(is_last));
    assert!(!json!(exported).to_string().contains("hidden-name"));

    let post = |token: &str, body: &str| {
        let file = driftlog.file("body");
        std::fs::write(&file, body).unwrap();
        let [server, token] = [format!("--server=https://{address}"), format!("--token={token}")];
        let arguments = ["create", "--raw=/", "-v=6", "-f", file.to_str().unwrap(), &server, &token];
        String::from_utf8(plane.kubectl_command(&arguments).output().unwrap().stderr).unwrap()
    };
    let empty = r#"{"kind":"EventList","items":[]}"#;
    // A client that is refused while it still writes may see only a broken pipe.
    wait_for("the refusal", || post("wrong", empty), |output| output.contains("401 Unauthorized"));
    assert_says(&post(TOKEN, empty), &["200 OK"]);
    assert_says(&post(TOKEN, r#"{"kind":"EventList","items":[{}]}"#), &["400 Bad Request"]);
    wait_for("the refusal", || post(TOKEN, &" ".repeat((32 << 20) + 1)), |output| output.contains("413 "));
}

#[test]
fn the_daemon_follows_an_audit_log_across_rotation_and_changes_can_be_watched() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let driftlog = driftlog(&plane, "").with_flags("--audit-log copy.log");
    assert_says(&driftlog.run_to_exit("observe").stderr, &["--audit-log copy.log: No such file"]);
    let path = driftlog.file("copy.log");
    std::fs::write(&path, "not JSON\n").unwrap();
    let mut daemon = driftlog.run("observe");
    daemon.wait_for_log("copy.log, line 1");
    driftlog.wait_for_watches();
    wait_until_recorded(&driftlog, &plane.apply(&config_map("settings")));
    let watched = driftlog.follow(&["changes", "--watch", "--kind", "configmap", "-o", "json"]);
    wait_for("the watch", &watched, |output| output.contains("Watching"));

    // The server's own events go into the copy, each in two pieces, and the second one into a new file.
    for (number, line) in
        [r#"patch configmap settings -p {"data":{"pool":"0"}}"#, "delete configmap settings"].iter().enumerate()
    {
        as_alice(&plane, line);
        let of_alice = || {
            let log = std::fs::read_to_string(plane.audit_log()).unwrap();
            let verb = format!(r#""verb":"{}""#, line.split(' ').next().unwrap());
            let is_wanted = |line: &&str| [&*verb, "alice", "ResponseComplete"].iter().all(|part| line.contains(part));
            log.lines().find(is_wanted).filter(|line| line.ends_with('}')).map(String::from)
        };
        let event = wait_for("the audit event", of_alice, Option::is_some).unwrap();
        let mut file = std::fs::OpenOptions::new().append(true).create(true).open(&path).unwrap();
        file.write_all(&event.as_bytes()[..50]).unwrap();
        writeln!(file, "{}", &event[50..]).unwrap();
        let users = || driftlog.json(&["changes", "--by", "alice"])["changes"].as_array().unwrap().len();
        wait_for("the user", users, |count| *count == number + 1);
        std::fs::rename(&path, driftlog.file("rotated.log")).unwrap();
    }

    let output = wait_for("both changes", &watched, |output| output.contains(r#""deleted""#));
    let changes = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    assert_eq!(Vec::from_iter(changes.map(|change| change["change"].clone())), ["modified", "deleted"]);
}

#[test]
fn the_printed_patch_undoes_a_rollout_and_the_controllers_work_is_folded_away() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl", "kube-controller-manager"]) else { return };
    plane.start_controllers();
    let web = plane.apply(&deployment("shop/web", json!([])));
    let image = text(&web["spec"]["template"]["spec"]["containers"][0]["image"]);
    report_pods(&plane, 1, |_| json!({"state": {"running": {}}, "ready": true}));
    let driftlog = driftlog(&plane, "");
    let _daemon = driftlog.run("observe");
    driftlog.wait_for_watches();

    as_alice(&plane, "set image deployment/web *=example.com/typo");
    report_pods(&plane, 2, |pod| match pod["spec"]["containers"][0]["image"] == image {
        true => json!({"state": {"running": {}}, "ready": true}),
        false => json!({"state": {"waiting": {"reason": "ImagePullBackOff"}}}),
    });
    wait_for_cause(&driftlog, &[], |cause| cause["writer"] == "kubectl-set");
    let changes = driftlog.json(&["changes", "-n", "shop", "--kind", "deploy,rs,pods"])["changes"].clone();
    let mut modified = changes.as_array().unwrap().clone();
    modified.retain(|change| change["change"] != "added" || change["object"]["kind"] != "Deployment");
    assert_eq!(Vec::from_iter(modified.iter().map(|change| &change["writer"])), ["kubectl-set"], "{changes:#}");

    let printed = driftlog.output(&["why", "deployment/web"]);
    let command = printed.lines().last().unwrap().trim().strip_prefix("kubectl ").unwrap();
    let arguments = Vec::from_iter(command.split(' ').map(|word| word.trim_matches('\'')));
    plane.kubectl(&arguments);
    assert_eq!(plane.get(&web)["spec"]["template"], web["spec"]["template"]);
    assert!(!plane.kubectl_command(&arguments).output().unwrap().status.success(), "the patch applied twice");
}

#[test]
fn a_patch_that_puts_a_key_back_overwrites_nothing() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl", "kube-controller-manager"]) else { return };
    plane.start_controllers();
    let from_settings =
        json!([{"name": "POOL", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "pool"}}}]);
    plane.apply(&deployment("shop/web", from_settings));
    let settings = plane.apply(&config_map("settings"));
    as_alice(&plane, "label configmap settings team=a");
    let driftlog = driftlog(&plane, "");
    let _daemon = driftlog.run("observe");
    driftlog.wait_for_watches();

    as_alice(&plane, r#"patch configmap settings -p {"metadata":{"labels":null},"data":{"pool":null,"size":"10"}}"#);
    let waiting = json!({"reason": "CreateContainerConfigError", "message": "couldn't find key pool"});
    report_pods(&plane, 1, |_| json!({"state": {"waiting": waiting}}));
    let cause = wait_for_cause(&driftlog, &[], |cause| cause["undo"]["action"] == "patch");
    let patch = cause["undo"]["jsonPatch"].to_string();
    let arguments = ["patch", "configmap/settings", "-n", "shop", "--type=json", "-p", &patch];

    for [newer, removal] in [
        [r#"{"data":{"pool":"12"}}"#, r#"{"data":{"pool":null}}"#],
        [r#"{"metadata":{"labels":{"tier":"b"}}}"#, r#"{"metadata":{"labels":null}}"#],
    ] {
        as_alice(&plane, &format!("patch configmap settings -p {newer}"));
        assert!(!plane.kubectl_command(&arguments).output().unwrap().status.success(), "{patch} overwrote {newer}");
        as_alice(&plane, &format!("patch configmap settings -p {removal}"));
    }
    plane.kubectl(&arguments);
    let restored = plane.get(&settings);
    assert_eq!([&restored["data"], &restored["metadata"]["labels"]], [&settings["data"], &json!({"team": "a"})]);
}
