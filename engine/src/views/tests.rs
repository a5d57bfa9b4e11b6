//! Checks that rows which are kept current equal rows which are computed afresh, and that few rows are computed.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{RowChange, View, ViewRows, ViewTracker, health};
use crate::record::lesson::{Moment, Observed, Precedent, Topic};
use crate::{
    Batch, Change, CoverageChange, Decision, Entry, Event, Input, Kind, Lesson, Notice, ObjectKey, Redactor, Scope,
    Span, State, Time,
};

/// A state with all its views.
struct Cluster {
    state: State,
    tracker: ViewTracker,
    rows: BTreeMap<View, ViewRows>,
    now: Time,
}

impl Cluster {
    fn new() -> Cluster {
        let state = State::default();
        Cluster {
            tracker: ViewTracker::new(View::ALL, &state),
            rows: View::ALL.iter().map(|view| (*view, ViewRows::new(*view, []))).collect(),
            now: "2026-03-01T09:00:00Z".parse().unwrap(),
            state,
        }
    }

    fn apply(&mut self, inputs: Vec<Input>) {
        self.apply_with(inputs, Vec::new());
    }

    fn apply_with(&mut self, inputs: Vec<Input>, decisions: Vec<Decision>) {
        let entry = Entry { batch: Batch { seq: 1, time: self.now, inputs }, decisions };
        self.state.apply(&entry);
        self.tracker.apply(&entry);
    }

    fn changes(&mut self) -> Vec<RowChange> {
        let changes: Vec<_> = self.tracker.changes(&self.state, self.now).collect();
        for change in &changes {
            self.rows.get_mut(&change.view).unwrap().apply(change.clone());
        }
        changes
    }

    fn put(&mut self, objects: impl IntoIterator<Item = Value>) {
        self.apply(objects.into_iter().map(|object| event(Change::Modified, &object)).collect());
    }
}

fn event(change: Change, object: &Value) -> Input {
    let object = Redactor::new([0; 32]).object(object.to_string().as_bytes()).unwrap();
    Event::new(change, Arc::new(object)).into()
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, rest: Value) -> Value {
    let mut object =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}});
    json_patch::merge(&mut object, &rest);
    object
}

fn condition(name: &str, status: &str) -> Value {
    json!({"status": {"conditions": [{"type": name, "status": status}]}})
}

fn node(name: &str, zone: &str) -> Value {
    let mut node = object("v1", "Node", "", name, condition("Ready", "True"));
    node["metadata"]["labels"] = json!({"topology.kubernetes.io/zone": zone});
    node
}

fn controlled_by(kind: &str, name: &str) -> Value {
    json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true}])
}

fn hypershift(kind: &str, namespace: &str, name: &str, available: &str) -> Value {
    object("hypershift.openshift.io/v1beta1", kind, namespace, name, condition("Available", available))
}

fn starting_pod(name: &str, hash: &str, since: Time) -> Value {
    let rest = json!({
        "metadata": {"labels": {"pod-template-hash": hash}, "ownerReferences": controlled_by("ReplicaSet", &format!("web-{hash}"))},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": since}]},
    });
    object("v1", "Pod", "shop", name, rest)
}

fn replica_set(deployment: &str, hash: &str, revision: u32, ready: u32) -> Value {
    let rest = json!({
        "metadata": {
            "annotations": {"deployment.kubernetes.io/revision": revision.to_string()},
            "ownerReferences": controlled_by("Deployment", deployment),
        },
        "spec": {"replicas": 1, "template": {"spec": {"containers": [{"name": "app", "image": format!("app:{revision}")}]}}},
        "status": {"readyReplicas": ready},
    });
    object("apps/v1", "ReplicaSet", "shop", &format!("web-{hash}"), rest)
}

#[test]
fn one_changed_node_among_5000_computes_and_changes_one_row() {
    let mut cluster = Cluster::new();
    cluster.put((0..5000).map(|number| node(&format!("node-{number}"), "a")));
    assert_eq!(cluster.changes().len(), 5000);

    cluster.put([node("node-7", "b")]);
    // The Node is the subject of one row in each of `nodes`, `health` and `relations`.
    assert_eq!(cluster.tracker.dirty_rows(), 3);
    let changed: Vec<_> = cluster.changes().into_iter().map(|change| (change.view, change.key.name)).collect();
    assert_eq!(changed, [(View::Nodes, "node-7".into())]);

    cluster.put([node("node-7", "b")]);
    assert_eq!(cluster.changes(), []);
}

#[test]
fn a_hosted_cluster_recomputes_only_its_own_components() {
    let mut cluster = Cluster::new();
    for name in (0..100).map(|number| format!("c-{number}")) {
        let namespace = format!("clusters-{name}");
        cluster.put([hypershift("HostedCluster", "clusters", &name, "True")]);
        cluster.put(["etcd", "kas"].map(|part| hypershift("ControlPlaneComponent", &namespace, part, "True")));
    }
    cluster.changes();

    cluster.put([hypershift("HostedCluster", "clusters", "c-7", "False")]);
    // Its two components, and its own rows in `mirrors`, `health` and `relations`.
    assert_eq!(cluster.tracker.dirty_rows(), 5);
    let changed = cluster.changes().into_iter().filter(|change| change.view == View::Components);
    assert_eq!(changed.map(|change| change.key.path()).collect::<Vec<_>>(), ["clusters-c-7/etcd", "clusters-c-7/kas"]);
}

#[test]
fn a_component_finds_a_cluster_with_dots_in_its_name() {
    let mut cluster = Cluster::new();
    cluster.put([
        hypershift("HostedCluster", "my-clusters", "shop.eu", "True"),
        hypershift("ControlPlaneComponent", "my-clusters-shop-eu", "etcd", "True"),
    ]);
    assert_eq!(View::Components.rows(&cluster.state).0[0]["hostedCluster"], "my-clusters/shop.eu");
}

#[test]
fn a_pod_that_stays_unready_fails_with_no_further_event() {
    let mut cluster = Cluster::new();
    cluster.put([
        starting_pod("web-b-1", "b", cluster.now),
        replica_set("web", "a", 1, 1),
        replica_set("web", "b", 2, 1),
    ]);
    cluster.now = cluster.now + Span::minutes(5);
    cluster.changes();
    assert_eq!(cluster.rows[&View::Health].table().0.len(), 0);

    cluster.now = cluster.now + Span::from_micros(1);
    cluster.changes();
    let (table, _) = cluster.rows[&View::Health].table();
    assert_eq!(table.len(), 1);
    assert_eq!([&table[0]["name"], &table[0]["state"], &table[0]["owner"]["name"]], ["web-b-1", "Ready=False", "web"]);
    let rollout = health(&cluster.state, cluster.now).ailments.remove(0).rollout.unwrap();
    assert_eq!(rollout.changes[0].path, "spec.containers[name=app].image");
}

#[test]
fn relations_lists_owners() {
    let mut cluster = Cluster::new();
    cluster.put([replica_set("web", "a", 1, 1), node("worker", "a")]);
    let owner = json!({"group": "apps", "kind": "Deployment", "name": "web", "uid": "web", "controller": true});
    let row = json!({
        "group": "apps", "kind": "ReplicaSet", "namespace": "shop", "name": "web-a",
        "owners": [owner], "references": [], "selector": null,
    });
    assert_eq!(View::Relations.rows(&cluster.state).0, [row]);
}

/// There are few names, so that the objects often refer to each other.
fn random_object(rng: &mut Rng, now: Time) -> Value {
    let mut pick = |words: &[&'static str]| words[rng.usize(..words.len())];
    let name = pick(&["a", "b", "a.b"]);
    let other = pick(&["a", "b", "a-b"]);
    let status = pick(&["True", "False"]);
    let deployment = pick(&["web", "we"]);
    let olm = |kind, rest| object("operators.coreos.com/v1alpha1", kind, "ops", name, rest);
    let overrides = json!([{"name": "OPENSHIFT_IMG_OVERRIDES", "value": format!("quay.io={name}")}]);
    let operator =
        json!({"spec": {"template": {"spec": {"containers": [{"name": "control-plane-operator", "env": overrides}]}}}});
    let mirrors = json!({"spec": {"imageDigestMirrors": [{"source": "quay.io", "mirrors": [other]}]}});

    match rng.usize(..13) {
        0 => node(name, other),
        1 => hypershift("HostedCluster", "clusters", name, status),
        2 => hypershift("ControlPlaneComponent", &format!("clusters-{other}"), name, status),
        3 => object("apps/v1", "Deployment", &format!("clusters-{other}"), "control-plane-operator", operator),
        4 => object("config.openshift.io/v1", "ImageDigestMirrorSet", "", name, mirrors),
        5 => olm(
            "ClusterServiceVersion",
            json!({"status": {"phase": status, "reason": if rng.bool() { "Copied" } else { "" }}}),
        ),
        6 => olm("Subscription", json!({"status": {"currentCSV": other}})),
        7 => olm("InstallPlan", json!({"spec": {"clusterServiceVersionNames": [other]}, "status": {"phase": status}})),
        8 => starting_pod(name, other, now),
        9 => replica_set(deployment, other, rng.u32(1..9), rng.u32(..2)),
        10 => object("apps/v1", "Deployment", "shop", deployment, condition("Available", status)),
        11 => object(
            "imageregistry.operator.openshift.io/v1",
            "Config",
            "",
            "cluster",
            condition("StorageExists", status),
        ),
        _ => object("hypershift.openshift.io/v1beta1", "HostedCluster", "clusters", name, json!({"status": 7})),
    }
}

/// An object whose health depends on other objects, or one of those others.
fn random_health_object(rng: &mut Rng, now: Time) -> Value {
    let name = ["a", "b"][rng.usize(..2)];
    let other = ["a", "b"][rng.usize(..2)];
    let flag = rng.bool();
    let service = json!({"service": {"namespace": "shop", "name": other}});
    let history =
        json!([{"version": "2", "state": "Partial", "startedTime": now}, {"version": "1", "state": "Completed"}]);
    let (api_version, kind, rest) = match rng.usize(..11) {
        0 => ("v1", "Service", json!({"spec": {"selector": {"app": other}}})),
        1 => ("v1", "Endpoints", json!({"subsets": [{if flag { "addresses" } else { "notReadyAddresses" }: [{}]}]})),
        2 => {
            let metadata = json!({"labels": {"kubernetes.io/service-name": other}});
            (
                "discovery.k8s.io/v1",
                "EndpointSlice",
                json!({"metadata": metadata, "endpoints": [{"conditions": {"ready": flag}}]}),
            )
        }
        3 => (
            "apps/v1",
            "StatefulSet",
            json!({"spec": {"replicas": u8::from(flag), "template": {"metadata": {"labels": {"app": other}}}}}),
        ),
        4 => (
            "admissionregistration.k8s.io/v1",
            "MutatingWebhookConfiguration",
            json!({"webhooks": [{"clientConfig": service}]}),
        ),
        5 => ("networking.k8s.io/v1", "Ingress", json!({"spec": {"defaultBackend": service}})),
        6 => ("config.openshift.io/v1", "ClusterVersion", json!({"status": {"history": history}})),
        7 => ("v1", "Node", json!({"spec": {"unschedulable": flag}})),
        8 => (
            "policy/v1",
            "PodDisruptionBudget",
            json!({"status": {"expectedPods": 1, "disruptionsAllowed": u8::from(flag)}}),
        ),
        9 => ("cert-manager.io/v1", "Certificate", json!({"status": {"notAfter": now + Span::minutes(3)}})),
        _ => ("v1", "Event", json!({"type": "Warning", "lastTimestamp": now - Span::minutes(170)})),
    };
    object(api_version, kind, "shop", name, rest)
}

fn random_input(rng: &mut Rng, now: Time) -> Input {
    match rng.usize(..18) {
        10 => {
            let checks =
                json!({"Service": [{"when": "true", "status": if rng.bool() { "failing" } else { "healthy" }}]});
            let settings = if rng.usize(..4) == 0 { json!({"health": checks}) } else { json!({}) };
            Notice::Settings(serde_json::from_value(settings).unwrap()).into()
        }
        11 => event(Change::Deleted, &random_health_object(rng, now)),
        12.. => event(Change::Modified, &random_health_object(rng, now)),
        0 => {
            let kinds = [
                Kind::fixed("config.openshift.io", "ImageDigestMirrorSet"),
                Kind::fixed("operator.openshift.io", "ImageContentSourcePolicy"),
                Kind::fixed("", "Service"),
                Kind::fixed("", "Pod"),
            ];
            let sight = if rng.usize(..4) == 0 { CoverageChange::Unwatched } else { CoverageChange::Streamed };
            Notice::Sight { scope: Scope::new(kinds[rng.usize(..4)].clone(), None), sight }.into()
        }
        1..3 => event(Change::Deleted, &random_object(rng, now)),
        _ => event(Change::Modified, &random_object(rng, now)),
    }
}

fn random_lesson(rng: &mut Rng, now: Time) -> Decision {
    let kind = Kind::fixed("example.com", "Widget");
    let moment = Moment { seq: 1, time: now, object: ObjectKey::new(kind.clone(), "shop", "a") };
    let met = Observed::Met(Box::new(Precedent { cause: moment.clone(), effect: moment }));
    let topic = Topic { rule: "ignored-change".into(), kind, about: format!("spec.field{}", rng.usize(..5)).into() };
    Decision::Learned(Box::new(Lesson { topic, observed: if rng.usize(..8) == 0 { Observed::Unmet } else { met } }))
}

#[test]
fn rows_that_are_kept_current_equal_rows_that_are_computed_afresh() {
    let mut changes_by_view = BTreeMap::<View, usize>::new();
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let mut cluster = Cluster::new();
        for step in 0..250 {
            cluster.now = cluster.now + Span::seconds(rng.i64(0..120));
            let inputs = (0..rng.usize(..3)).map(|_| random_input(&mut rng, cluster.now)).collect();
            let lesson = (rng.usize(..10) == 0).then(|| random_lesson(&mut rng, cluster.now));
            cluster.apply_with(inputs, Vec::from_iter(lesson));
            if rng.usize(..4) == 0 {
                continue;
            }
            for change in cluster.changes() {
                *changes_by_view.entry(change.view).or_default() += 1;
            }
            for (view, rows) in &cluster.rows {
                assert_eq!(*rows, ViewRows::compute(*view, &cluster.state, cluster.now), "seed {seed}, step {step}");
                assert_eq!(rows.checksum(), cluster.tracker.checksum(*view));
            }
        }
    }
    assert!(View::ALL.iter().all(|view| changes_by_view[view] > 50), "{changes_by_view:?}");
}
