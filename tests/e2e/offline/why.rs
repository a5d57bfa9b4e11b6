//! `why`, `changes` and `logs`, on outages that were staged on a real API server and on real captures.

use std::path::Path;

use serde_json::{Value, json};

use super::{Sandbox, items};

/// A sandbox with the staged outages as `outages.zst`, and their causes.
pub(super) fn staged() -> (Sandbox, Value) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/incidents");
    let sandbox = Sandbox::new();
    std::fs::copy(folder.join("outages.jsonl.zst"), sandbox.path("outages.zst")).unwrap();
    (sandbox, serde_json::from_slice(&std::fs::read(folder.join("causes.json")).unwrap()).unwrap())
}

fn shared_capture(name: &str) -> Option<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/captures").join(name);
    if !path.exists() {
        eprintln!("skipped: there is no {}", path.display());
    }
    Some(path.canonicalize().ok()?.to_str()?.into())
}

fn identity(object: &Value) -> [Value; 3] {
    ["kind", "namespace", "name"].map(|field| object[field].clone())
}

#[test]
fn why_health_and_replay_agree_on_each_staged_cause() {
    let (sandbox, outages) = staged();
    sandbox.output("import outages.zst --store store");
    let reports = [
        sandbox.json("view health --store store"),
        sandbox.json("view health -f outages.zst"),
        sandbox.json("replay store")["health"].clone(),
        sandbox.json("replay outages.zst")["health"].clone(),
    ];
    assert_eq!(items(&outages).len(), 8);
    for outage in items(&outages) {
        let [kind, namespace, name] = identity(&outage["subject"]).map(|part| part.as_str().unwrap().to_owned());
        let answer = sandbox.json(&format!("why {kind} {name} -n {namespace} --store store"));
        assert_eq!(identity(&answer["causes"][0]["object"]), identity(&outage["cause"]), "{answer:#}");
        for report in &reports {
            let failure = items(&report["failing"]).iter().find(|it| it["owner"] == answer["subject"]).unwrap();
            assert_eq!(failure["likelyCause"]["seq"], answer["causes"][0]["seq"]);
        }
    }
    assert_eq!(sandbox.json("why pods -n shop --store store")["failures"][0]["subject"]["name"], "web");
    let line = "Likely cause: ConfigMap shop/web-settings was modified at 2026-12-25T19:14:28Z by kubectl-edit";
    for command in ["view health --store store", "replay outages.zst", "report --store store -o markdown"] {
        assert!(sandbox.output(command).contains(line), "{command}");
    }
}

#[test]
fn what_why_and_changes_print() {
    let (sandbox, _) = staged();
    sandbox.output("import outages.zst --store store");
    let lines = [
        "why deploy/web -n shop",
        "why deploy sessions",
        "why deploy web -n docs",
        "why deploy web -n billing --at 2026-12-25T19:14:35Z",
        "why secret database",
        "why -n kube-system",
        "why -n shpo",
        "why deploy web",
        "why deploy wbe -n shop",
        "why statefulset web",
        "changes --since 2026-12-25T19:14:00Z --until 2026-12-25T19:14:30Z",
        "changes -n cache --since 2026-12-25T19:14:00Z --kind deploy,cache --all --by operator",
        "changes --kind ingress",
        "changes --until 2026-01-01T00:00:00Z",
        "diff configmap web-settings --from 2026-12-25T19:14:00Z",
        "logs web -n shop",
    ];
    let lines = lines.map(|line| format!("{line} --store store"));
    insta::assert_snapshot!(sandbox.transcript(&lines.each_ref().map(String::as_str)));
}

#[test]
fn a_change_that_was_put_back_is_in_changes_though_not_in_diff() {
    let sandbox = Sandbox::new();
    let event = |second: u32, value: &str| {
        let metadata = json!({"namespace": "shop", "name": "settings"});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"pool": value}});
        json!({"time": format!("2026-03-01T10:00:{second:02}Z"), "type": "MODIFIED", "object": object}).to_string()
    };
    sandbox.write("watch.jsonl", [event(0, "10"), event(10, "0"), event(18, "10")].join("\n"));
    let changes = sandbox.json("changes -f watch.jsonl");
    assert_eq!(Vec::from_iter(items(&changes["changes"]).iter().map(|it| &it["changes"][0]["to"])), ["0", "10"]);
    assert_eq!(sandbox.json("diff --from 2026-03-01T10:00:01Z -f watch.jsonl")["objects"], json!([]));
}

#[test]
fn a_snapshot_of_pods_alone_neither_deletes_their_workload_nor_adds_them() {
    let sandbox = Sandbox::new();
    let owner = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "controller": true});
    let waiting = json!({"name": "main", "state": {"waiting": {"reason": "ImagePullBackOff"}}});
    let pod = |namespace: &str| {
        let metadata = json!({"namespace": namespace, "name": "agent-x", "ownerReferences": [owner],
            "creationTimestamp": "2024-05-01T12:00:30Z"});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": {"containerStatuses": [waiting]}})
    };
    let folder = "insights-2024-05-01-120000";
    sandbox.write(&format!("{folder}/config/pod/a/agent-x.json"), pod("a").to_string());
    sandbox.write(&format!("{folder}/config/pod/b/agent-x.json"), pod("b").to_string());
    sandbox.write(&format!("{folder}/config/pod/a/logs/other/main_current.log"), "last words\n");

    let answer = sandbox.json(&format!("why ds agent -n a -f {folder}"));
    assert_eq!([&answer["state"], &answer["chain"][0]["to"]["name"]], ["failing", "agent-x"]);
    assert!(items(&answer["notRecorded"]).contains(&json!("DaemonSet.apps")), "{answer:#}");
    assert_eq!(sandbox.json(&format!("why -f {folder}"))["groups"][0]["shared"], "symptoms");
    assert_eq!(sandbox.json(&format!("changes --all -f {folder}"))["changes"], json!([]));
    assert!(sandbox.output(&format!("logs other -n a -c main -f {folder}")).contains("last words"));
}

#[test]
fn a_support_bundle_gives_the_changed_argument_and_the_log() {
    let Some(bundle) = shared_capture("support-bundle.tar.gz") else { return };
    let sandbox = Sandbox::new();
    let answer = sandbox.json(&format!("why deployment velero -n velero -f {bundle}"));
    assert_eq!(answer["causes"][0]["changes"][0]["to"][0], "server-junk");
    assert!(answer["crashes"][0]["log"][0].as_str().unwrap().contains("unknown command"), "{answer:#}");
    assert!(sandbox.output(&format!("logs deploy/velero --tail 1 -f {bundle}")).contains("unknown command"));
}

#[test]
fn operators_that_name_one_missing_master_are_one_group() {
    let Some(snapshots) = shared_capture("upgrade-snapshots.tar.gz") else { return };
    let answer = Sandbox::new().json(&format!("why -f {snapshots} --include 4.14.1-*"));
    let group = &answer["groups"][0];
    assert_eq!([&group["shared"], &group["object"]["name"]], ["missing", "ip-10-0-12-74.ec2.internal"]);
    let names = Vec::from_iter(items(&group["subjects"]).iter().map(|subject| &subject["name"]));
    assert_eq!(names, ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "version"]);
}
