//! Made-up captures for the tests of the web page and of reports. Each function returns the flags that read its capture.

use driftlog_tests::fixtures::object;
use serde_json::{Value, json};

use super::Sandbox;

pub const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const CAPTURED_AT: &str = "--captured-at 2026-03-02T10:00:00Z";

fn at(time: &str) -> String {
    format!("2026-03-02T{time}:00Z")
}

fn created(time: &str, api_version: &str, kind: &str, path: &str, fields: Value) -> Value {
    let mut created = object(api_version, kind, path, fields);
    created["metadata"]["creationTimestamp"] = json!(at(time));
    created["metadata"]["uid"] = json!(format!("{kind}-{path}"));
    created["metadata"]["resourceVersion"] = json!("1");
    created
}

fn owned_by(owner: &Value, mut object: Value) -> Value {
    let [name, uid] = ["name", "uid"].map(|field| &owner["metadata"][field]);
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": owner["kind"], "name": name, "uid": uid, "controller": true}]);
    object
}

fn condition(kind: &str, status: &str, since: &str, message: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status, "message": message, "lastTransitionTime": at(since)}]})
}

fn written_by(manager: &str, time: &str, fields: Value) -> Value {
    json!({"manager": manager, "operation": "Update", "time": time, "fieldsType": "FieldsV1", "fieldsV1": fields})
}

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// An OpenShift cluster without OLM's kinds. A Deployment has failed since 09:35 and a node since 09:50, and some
/// messages and names are HTML markup.
pub fn snapshot(sandbox: &Sandbox) -> String {
    let web = json!({"status": condition("Available", "False", "09:35", MARKUP)});
    let web = created("08:00", "apps/v1", "Deployment", "shop/web", web);
    let revision = json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "2"}}});
    let involved = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"});
    let event = json!({"type": "Warning", "reason": "Failed", "message": MARKUP, "lastTimestamp": at("09:10"), "involvedObject": involved});
    let items = [
        owned_by(&web, created("09:30", "apps/v1", "ReplicaSet", "shop/web-2", revision)),
        web,
        created("08:00", "v1", "ConfigMap", "shop/<b onclick=x>\"", json!({})),
        created("09:10", "v1", "Event", "shop/web.1", event),
        created("08:00", "v1", "Node", "early", json!({"status": condition("Ready", "True", "08:01", "")})),
        created("09:45", "v1", "Node", "late", json!({"status": condition("Ready", "False", "09:50", "no network")})),
        created("08:00", "config.openshift.io/v1", "ClusterVersion", "version", json!({"spec": {"clusterID": "c-1"}})),
    ];
    sandbox.write("all.json", list(&items));
    format!("-f all.json {CAPTURED_AT}")
}

/// A must-gather in which a Deployment went back at 09:50 to a ReplicaSet from 08:10, whose pod crashes. The Deployment
/// itself reports no failure, since a pod of the revision before still runs.
pub fn crash_after_rollback(sandbox: &Sandbox) -> String {
    let template = |verb: &str| json!({"spec": {"containers": [{"name": "main", "image": "app:1", "args": [verb]}]}});
    let args =
        json!({"f:spec": {"f:template": {"f:spec": {"f:containers": {r#"k:{"name":"main"}"#: {"f:args": {}}}}}}});
    let backup = json!({
        "metadata": {"managedFields": [written_by("kubectl-edit", &at("09:50"), args)]},
        "spec": {"template": template("serve-junk")},
        "status": condition("Available", "True", "08:20", ""),
    });
    let backup = created("08:00", "apps/v1", "Deployment", "ops/backup", backup);

    let replica_set = |name: &str, time: &str, revision: &str, earlier: &str, verb: &str| {
        let annotations = json!({"deployment.kubernetes.io/revision": revision, "deployment.kubernetes.io/revision-history": earlier});
        let fields =
            json!({"metadata": {"annotations": annotations}, "spec": {"replicas": 1, "template": template(verb)}});
        owned_by(&backup, created(time, "apps/v1", "ReplicaSet", name, fields))
    };
    let good = replica_set("ops/backup-5d8f7c9b6", "08:00", "3", "1", "serve");
    let bad = replica_set("ops/backup-7b6c5d4f8", "08:10", "4", "2", "serve-junk");

    let pod = |set: &Value, time: &str, is_ready: bool, container: Value| {
        let mut status = condition("Ready", if is_ready { "True" } else { "False" }, time, "");
        status["phase"] = json!("Running");
        status["containerStatuses"] = json!([container]);
        let name = format!("ops/{}-x2k4p", set["metadata"]["name"].as_str().unwrap());
        let fields = json!({"spec": set["spec"]["template"]["spec"], "status": status});
        owned_by(set, created(time, "v1", "Pod", &name, fields))
    };
    let running = json!({"name": "main", "ready": true, "restartCount": 0, "state": {"running": {}}});
    let crashing = json!({"name": "main", "ready": false, "restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "reason": "Error", "finishedAt": at("09:52")}}});
    let items = [pod(&good, "08:20", true, running), pod(&bad, "09:50", false, crashing), good, bad, backup];
    sandbox.write("gather/namespaces/ops/all.yaml", list(&items));
    let log = "gather/namespaces/ops/pods/backup-7b6c5d4f8-x2k4p/main/main/logs/previous.log";
    sandbox.write(log, "starting\nError: unknown command \"serve-junk\"\n");
    format!("-f gather {CAPTURED_AT}")
}

/// A watch stream with 1,200 ConfigMaps, and a Deployment that `helm` rolls out between two writes of its status. The
/// three are so close that they lie a few pixels apart.
pub fn crowded_rollout(sandbox: &Sandbox) -> String {
    let mut lines = Vec::new();
    let mut add = |time: &str, change: &str, object: &Value| {
        let mut object = object.clone();
        object["metadata"]["resourceVersion"] = json!((lines.len() + 1).to_string());
        lines.push(json!({"time": format!("2026-03-02T{time}Z"), "type": change, "object": object}).to_string());
    };
    let version = |image: &str, edited: &str, replicas: u32, reported: &str| {
        let spec =
            json!({"f:spec": {"f:template": {"f:spec": {"f:containers": {r#"k:{"name":"api"}"#: {"f:image": {}}}}}}});
        let mut status = written_by(
            "kube-controller-manager",
            &format!("2026-03-02T{reported}Z"),
            json!({"f:status": {"f:replicas": {}}}),
        );
        status["subresource"] = json!("status");
        let fields = json!({
            "metadata": {"managedFields": [written_by("helm", &at(edited), spec), status]},
            "spec": {"template": {"spec": {"containers": [{"name": "api", "image": image}]}}},
            "status": {"replicas": replicas},
        });
        created("08:00", "apps/v1", "Deployment", "app/api", fields)
    };

    add("09:00:00", "ADDED", &version("api:1", "08:00", 1, "08:00:00"));
    for number in 0..1200 {
        add("09:00:00", "ADDED", &created("08:00", "v1", "ConfigMap", &format!("bulk/c{number:04}"), json!({})));
    }
    add("09:29:45", "MODIFIED", &version("api:1", "08:00", 2, "09:29:45"));
    let edited = version("api:2", "09:30", 2, "09:29:45");
    add("09:30:00", "MODIFIED", &edited);
    let revision = json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "2"}}});
    add("09:30:01", "ADDED", &owned_by(&edited, created("09:30", "apps/v1", "ReplicaSet", "app/api-2", revision)));
    add("09:30:20", "MODIFIED", &version("api:2", "09:30", 3, "09:30:20"));
    add("10:00:00", "MODIFIED", &version("api:2", "09:30", 2, "10:00:00"));
    sandbox.write("stream.jsonl", lines.join("\n"));
    "-f stream.jsonl".into()
}

/// A Subscription that OLM cannot resolve, and nothing else.
pub fn lone_subscription(sandbox: &Sandbox) -> String {
    let spec = json!({"name": "operator", "channel": "stable", "source": "catalog", "sourceNamespace": "market"});
    let fields = json!({"spec": spec, "status": condition("ResolutionFailed", "True", "09:00", "no operators found")});
    let subscription = created("08:00", "operators.coreos.com/v1alpha1", "Subscription", "ops/operator", fields);
    sandbox.write("subscription.json", subscription.to_string());
    format!("-f subscription.json {CAPTURED_AT}")
}

/// A name of 200 characters at which no line may break.
pub fn long_name() -> String {
    format!("{}end", "w".repeat(197))
}

/// A failing Deployment with [`long_name`] that its controller has not looked at for an hour, which is a finding.
pub fn long_names(sandbox: &Sandbox) -> String {
    let mut status = condition("Available", "False", "09:00", "no pods");
    status["observedGeneration"] = json!(1);
    let managers = [written_by("kubectl-edit", &at("09:00"), json!({"f:spec": {"f:replicas": {}}}))];
    let metadata = json!({"generation": 2, "managedFields": managers, "labels": {"proof": "in-the-evidence"}});
    let fields = json!({"metadata": metadata, "spec": {"replicas": 1}, "status": status});
    sandbox.write(
        "long.json",
        list(&[created("08:00", "apps/v1", "Deployment", &format!("shop/{}", long_name()), fields)]),
    );
    format!("-f long.json {CAPTURED_AT}")
}
