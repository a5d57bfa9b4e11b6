//! The cluster changes in ways that no watch event reports: etcd is restored, or a CRD changes.

use driftlog_tests::fixtures::{WIDGETS, condition, config_map, hypershift, object, widget};
use driftlog_tests::{ControlPlane, Relay, wait_until};
use serde_json::{Value, json};

use super::{assert_says, changes_of, driftlog, lines_with, text, wait_until_recorded, wait_until_synced};

fn version(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"]).parse().unwrap()
}

#[test]
fn a_restore_of_etcd_is_noticed_even_after_the_server_has_passed_the_cursor() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crd(WIDGETS);
    let kept = plane.apply(&widget("shop/kept", 1));
    let counter = plane.apply(&config_map("shop/pulse", ""));
    plane.back_up();
    let relay = Relay::start(&plane);
    let driftlog = driftlog(&plane, "watch: [widgets.example.com]").with_kubeconfig(relay.kubeconfig());
    let mut daemon = driftlog.run("observe");
    let advance_version = |plane: &ControlPlane, until: u64| {
        let mut value = 0;
        while version(&plane.patch(&counter, json!({"data": {"value": value.to_string()}}))) < until {
            value += 1;
        }
    };

    // Advance the resource version further than the server's own writes will after a restart.
    advance_version(&plane, version(&counter) + 100);
    let node = plane.apply(&hypershift::spare_node("undone", "a"));
    let changed = plane.patch(&kept, json!({"spec": {"size": 2}}));
    let deployment = plane.apply(&hypershift::operator());
    for object in [&node, &changed, &deployment] {
        wait_until_recorded(&driftlog, object);
    }

    relay.set_down(true);
    plane.restore();
    plane.list("example.com/v1", "Widget");
    // Bookmarks may have taken the cursors a little past the last event.
    advance_version(&plane, version(&deployment) + 50);
    plane.apply(&hypershift::spare_node("later", "a"));
    plane.apply(&widget("shop/later", 1));
    plane.apply(&hypershift::control_plane_operator("later", "="));

    relay.set_down(false);
    let kinds = [("v1", "Node"), ("example.com/v1", "Widget"), ("apps/v1", "Deployment")];
    for (api_version, kind) in &kinds {
        wait_until_synced(&driftlog, &plane, api_version, kind);
    }
    assert_says(&daemon.log(), &["are not the recorded ones, as after a restore", "was never deleted"]);

    plane.restore();
    daemon.wait_for_log("before the recorded");
    for (api_version, kind) in &kinds {
        wait_until_synced(&driftlog, &plane, api_version, kind);
    }
}

fn crd(plural: &str, group: &str, kind: &str, scope: &str, served: [bool; 2]) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name, served| json!({"name": name, "served": served, "storage": name == "v1", "schema": schema, "subresources": {"status": {}}});
    let versions = [version("v1", served[0]), version("v2", served[1])];
    let spec = json!({"group": group, "names": {"kind": kind, "plural": plural}, "scope": scope, "versions": versions});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"), json!({"spec": spec}))
}

#[test]
fn the_daemon_follows_a_crd_that_is_added_changed_or_removed() {
    let Some(plane) = ControlPlane::start() else { return };
    let widgets = |served| crd("widgets", "example.com", "Widget", "Namespaced", served);
    plane.apply(&widgets([true, false]));
    wait_until("widgets to be served", || plane.answers("/apis/example.com/v1/widgets"));
    let first = plane.apply(&widget("shop/a", 1));
    let driftlog = driftlog(&plane, "watch: [widgets.example.com]");
    let mut daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &first);
    daemon.wait_for_log("not installed");

    let group = "config.openshift.io";
    plane.apply(&crd("clusteroperators", group, "ClusterOperator", "Cluster", [true, false]));
    wait_until("operators to be served", || plane.answers("/apis/config.openshift.io/v1/clusteroperators"));
    let status = json!({"status": {"conditions": [condition("Degraded", "True", "NoRouters", "")]}});
    let operator = plane.apply(&object("config.openshift.io/v1", "ClusterOperator", "ingress", status));

    plane.apply(&widgets([false, true]));
    wait_until("the new version to be served", || plane.answers("/apis/example.com/v2/widgets"));
    plane.apply(&object("example.com/v2", "Widget", "shop/b", json!({})));
    wait_until_synced(&driftlog, &plane, "example.com/v2", "Widget");
    assert!(!changes_of(&driftlog, &first).contains(&"DELETED".into()));

    plane.uninstall_crd(WIDGETS);
    daemon.wait_for_log("appear: Widget.example.com");
    wait_until("the widget to be gone", || changes_of(&driftlog, &first).contains(&"DELETED".into()));

    wait_until_recorded(&driftlog, &operator);
    assert_says(&driftlog.output(&["view", "health"]), &["ingress", "NoRouters"]);
    assert_eq!(lines_with(&daemon.stop().to_lowercase(), "machineconfigpool"), [""; 0]);
}
