//! kubectl and oc print the same against `serve` for a past moment as they did against the real API server at that
//! moment.

use driftlog_tests::fixtures::{config_map, deployment, object};
use driftlog_tests::{ControlPlane, Driftlog, Finished, Served, wait_for};
use serde_json::{Value, json};

use super::{driftlog, wait_until_recorded, wait_until_synced};

const CONFIG: &str = "watch: [namespaces, nodes, pods, events, services, configmaps, endpoints, persistentvolumeclaims,
  persistentvolumes, deployments.apps, replicasets.apps, statefulsets.apps, daemonsets.apps, jobs.batch, cronjobs.batch,
  poddisruptionbudgets.policy, customresourcedefinitions.apiextensions.k8s.io, gadgets.example.com]";

const KUBECTL_COMMANDS: [&str; 36] = [
    "get pods -A",
    "get pods -A -o wide --show-labels",
    "get po -n shop -o yaml --show-managed-fields",
    "get pod web-1 -n shop -o json",
    "get pods -A --chunk-size=2",
    "get pods -A --chunk-size=1 -l app=web -o name",
    "get pods -A -l app,tier!=front",
    "get pods -A --field-selector spec.nodeName=worker,status.phase!=Running",
    "get pods -A --field-selector spec.priority=1",
    "get pods -A --sort-by=.spec.containers[0].image",
    "get pod absent -n shop",
    "get pods -n empty",
    "get all -n shop",
    "get all -n shop -o wide",
    "get nodes -o wide",
    "get ns",
    "get cm,ep,pdb,pvc -n shop -o wide",
    "get pv -o wide",
    "get crd",
    "get events -n shop",
    "get events -n shop -o wide --field-selector type=Warning,involvedObject.name=web-1",
    "events -n shop",
    "events -n shop --for pod/web-1",
    "get gadgets -n shop",
    "get gd -A -o wide",
    "get toys -n shop --field-selector spec.colour=red",
    "get gadget big -n shop -o yaml",
    "get deploy web -n shop -o jsonpath={.spec.template.spec.containers[*].image}",
    "describe pod web-1 -n shop",
    "describe deployment web -n shop",
    "describe gadget big -n shop",
    "describe cm settings -n shop",
    "describe pvc data -n shop",
    "api-resources --api-group=example.com",
    "api-resources --api-group=batch",
    "rollout history deployment/web -n shop",
];

fn pod(path: &str, labels: Value, image: &str) -> Value {
    let spec = json!({"nodeName": "worker", "containers": [{"name": "main", "image": image}]});
    object("v1", "Pod", path, json!({"metadata": {"labels": labels}, "spec": spec}))
}

fn gadget_crd() -> Value {
    let column =
        |name, kind, path, priority| json!({"name": name, "type": kind, "jsonPath": path, "priority": priority});
    let version = json!({
        "name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {
            "spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"colour": {"type": "string"}}},
        }}},
        "selectableFields": [{"jsonPath": ".spec.colour"}],
        "additionalPrinterColumns": [
            column("Size", "integer", ".spec.size", 0),
            column("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#, 0),
            column("Owned by", "string", r".metadata.labels.example\.com/team", 0),
            column("Parts", "string", ".spec.parts", 1),
            column("Age", "date", ".metadata.creationTimestamp", 0),
        ],
    });
    let names = json!({"plural": "gadgets", "kind": "Gadget", "shortNames": ["gd"], "categories": ["toys"]});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gadgets.example.com", json!({"spec": spec}))
}

/// Creates objects of many kinds, and returns the latest version of one object of each kind.
fn create_objects(plane: &ControlPlane) -> Vec<Value> {
    let node = plane.apply(&object("v1", "Node", "worker", json!({})));
    plane.apply(&pod("shop-b/other", json!({"app": "other"}), "z"));
    plane.apply(&pod("shop/web-2", json!({"app": "web", "tier": "front"}), "b"));
    let failing = plane.apply(&pod("shop/web-1", json!({"app": "web"}), "c"));
    let waiting = json!({"name": "main", "ready": false, "restartCount": 4, "image": "c", "imageID": "",
        "state": {"waiting": {"reason": "CrashLoopBackOff"}}});

    let template =
        json!({"metadata": {"labels": {"app": "db"}}, "spec": {"containers": [{"name": "db", "image": "db"}]}});
    let selector = json!({"matchExpressions": [{"key": "app", "operator": "In", "values": ["db", "cache"]}]});
    let workload = json!({"spec": {"selector": selector, "template": template}});
    let job_spec =
        json!({"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "run", "image": "run"}]}}});
    let storage = json!({"storage": "1Gi"});
    let involved_object = json!({"kind": "Pod", "namespace": "shop", "name": "web-1", "apiVersion": "v1", "uid": failing["metadata"]["uid"]});
    let created_at = &failing["metadata"]["creationTimestamp"];
    let ready = json!({"conditions": [{"type": "Big", "status": "False"}, {"type": "Ready", "status": "True"}]});
    let addresses = Vec::from_iter((1..5).map(|host| json!({"ip": format!("192.0.2.{host}")})));
    plane.apply(&object("example.com/v1", "Gadget", "shop/bare", json!({})));

    let objects = [
        deployment("shop/web", json!([])),
        config_map("shop/settings", "one"),
        object("apps/v1", "StatefulSet", "shop/db", workload.clone()),
        object("apps/v1", "DaemonSet", "shop/db", workload.clone()),
        object("apps/v1", "ReplicaSet", "shop/db", workload),
        object("batch/v1", "Job", "shop/once", json!({"spec": job_spec})),
        object(
            "batch/v1",
            "CronJob",
            "shop/nightly",
            json!({"spec": {"schedule": "0 3 * * *", "jobTemplate": {"spec": job_spec}}}),
        ),
        object(
            "v1",
            "Service",
            "shop/web",
            json!({"spec": {"type": "NodePort", "selector": {"app": "web"}, "ports": [{"port": 80}]}}),
        ),
        object("v1", "Endpoints", "shop/web", json!({"subsets": [{"addresses": addresses, "ports": [{"port": 80}]}]})),
        object(
            "policy/v1",
            "PodDisruptionBudget",
            "shop/db",
            json!({"spec": {"minAvailable": "50%", "selector": selector}}),
        ),
        object(
            "v1",
            "PersistentVolumeClaim",
            "shop/data",
            json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": storage}}}),
        ),
        object(
            "v1",
            "PersistentVolume",
            "disk",
            json!({"spec": {"accessModes": ["ReadWriteMany"], "capacity": storage, "hostPath": {"path": "/d"}}}),
        ),
        object(
            "v1",
            "Event",
            "shop/web-1.1",
            json!({"involvedObject": involved_object, "type": "Warning", "reason": "BackOff", "count": 3,
            "message": "Back-off restarting", "source": {"component": "kubelet", "host": "worker"}, "firstTimestamp": created_at, "lastTimestamp": created_at}),
        ),
        object(
            "example.com/v1",
            "Gadget",
            "shop/big",
            json!({"metadata": {"labels": {"example.com/team": "blue"}},
            "spec": {"size": 9, "colour": "red", "parts": ["a", "b"]}, "status": ready}),
        ),
    ];

    let statuses = [
        plane.patch_status(&node, json!({"conditions": [{"type": "Ready", "status": "True"}]})),
        plane.patch_status(&failing, json!({"phase": "Running", "podIP": "192.0.2.9", "containerStatuses": [waiting]})),
    ];
    objects.iter().map(|object| plane.apply(object)).chain(statuses).collect()
}

/// Returns whether the command succeeded, and its output. The two runs happen at different times, so ages are masked
/// and column padding is removed.
fn without_ages(finished: Finished) -> (bool, Vec<String>) {
    let is_age = |word: &str| {
        let word = word.trim_end_matches(')');
        word.starts_with(|c: char| c.is_ascii_digit())
            && word.ends_with(['s', 'm'])
            && word.chars().all(|c| c.is_ascii_digit() || "ms".contains(c))
    };
    let line = |line: &str| {
        Vec::from_iter(line.split_whitespace().map(|word| if is_age(word) { "AGE" } else { word })).join(" ")
    };
    let errors = finished.stderr.lines().filter(|line| !line.starts_with("Warning: v1 Endpoints is deprecated"));
    (finished.code == Some(0), finished.stdout.lines().chain(errors).map(line).collect())
}

pub fn serve(driftlog: &Driftlog) -> Served {
    let mut command = driftlog.command(&["serve"]);
    command.env("DRIFTLOG_STORE", driftlog.store());
    Served::start(command)
}

#[test]
fn kubectl_and_oc_print_of_the_past_what_they_printed_then() {
    let Some(plane) = ControlPlane::start_with(&["kubectl", "oc"]) else { return };
    let crd = plane.apply(&gadget_crd());
    plane.wait_for("the definition", &crd, |_| plane.answers("/apis/example.com/v1/gadgets"));
    let driftlog = driftlog(&plane, CONFIG);
    let _daemon = driftlog.run("observe");
    for object in &create_objects(&plane) {
        wait_until_recorded(&driftlog, object);
    }
    wait_until_synced(&driftlog, &plane, "v1", "Namespace");

    let served = serve(&driftlog);
    let with_oc = ["get pods -A -o wide", "get gd -n shop", "describe pod web-1 -n shop"].map(|it| format!("oc {it}"));
    let lines =
        Vec::from_iter(KUBECTL_COMMANDS.map(|arguments| format!("kubectl {arguments}")).into_iter().chain(with_oc));
    let real = |line: &String| without_ages(Finished::of(&mut served.client(line, plane.admin_kubeconfig())));
    let then = Vec::from_iter(lines.iter().map(real));
    assert_eq!(then.iter().filter(|(is_success, _)| !is_success).count(), 2, "{then:#?}");
    let moment = jiff::Timestamp::now();

    let moved = plane.patch(&pod("shop/web-1", json!({}), ""), json!({"metadata": {"labels": {"app": "moved"}}}));
    plane.delete(&object("example.com/v1", "Gadget", "shop/big", json!({})));
    wait_until_recorded(&driftlog, &moved);
    wait_until_synced(&driftlog, &plane, "example.com/v1", "Gadget");

    let mut differing = Vec::new();
    for (line, then) in lines.iter().zip(&then) {
        let past = without_ages(served.ask(&format!("{line} --as={moment}")));
        if past != *then {
            differing.push(format!("{line}\n--- real\n{}\n--- serve\n{}", then.1.join("\n"), past.1.join("\n")));
        }
    }
    assert!(differing.is_empty(), "{}", differing.join("\n\n"));

    for line in ["kubectl get pods -A --show-labels", "kubectl get gadgets -A"].map(String::from) {
        assert_eq!(without_ages(served.ask(&line)), real(&line), "the present, without a restart");
    }

    let watch = served.follow(&format!("kubectl get pods -n shop -l app=web -w --output-watch-events --as={moment}"));
    let events =
        || Vec::from_iter(watch().lines().map(|line| Vec::from_iter(line.split_whitespace().take(2)).join(" ")));
    let expected = ["EVENT NAME", "ADDED web-1", "ADDED web-2", "DELETED web-1", "ADDED web-3", "MODIFIED web-3"];
    wait_for("what happened next", events, |seen| *seen == expected[..4]);

    let added = plane.apply(&pod("shop/web-3", json!({"app": "web"}), "d"));
    plane.patch_status(&added, json!({"phase": "Running"}));
    wait_for("what the daemon records now", events, |seen| *seen == expected);
}
