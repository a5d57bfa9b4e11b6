//! A new installation with the values of a platform team, and what it lets each person do.

use driftlog_tests::fixtures::object;
use driftlog_tests::{ControlPlane, Finished, wait_until};
use serde_json::json;

use super::helm::Helm;
use super::{as_service_account, installed, prepare_for_chart, start_controllers};
use crate::live::{assert_says, driftlog};

const INSTALL: &str = "upgrade --install driftlog CHART --values platform-values.yaml";
const DAEMON: &str = "--as system:serviceaccount:driftlog:driftlog";

/// Asks `kubectl auth can-i`.
fn can(plane: &ControlPlane, question: &str) -> bool {
    let words = Vec::from_iter(["auth", "can-i"].into_iter().chain(question.split(' ')));
    let answer = Finished::of(&mut plane.kubectl_command(&words));
    assert!(answer.stdout.starts_with("yes") || answer.stdout.starts_with("no"), "{question}: {answer:?}");
    answer.code == Some(0)
}

/// Asks about the API group `driftlog`. kubectl cannot, because no server lists that group.
fn may(plane: &ControlPlane, who: &str, verb: &str, resource: &str, namespace: &str) -> bool {
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
        "spec": {
            "user": who, "groups": [who, "system:authenticated"],
            "resourceAttributes": {"group": "driftlog", "verb": verb, "resource": resource, "namespace": namespace},
        },
    });
    plane.create(&review)["status"]["allowed"] == true
}

#[test]
fn two_replicas_are_admitted_under_the_restricted_profile_and_each_role_allows_only_its_part() {
    let Some((helm, plane)) = Helm::with_cluster() else { return };
    let _controllers = start_controllers(&plane, "statefulset,clusterrole-aggregation");
    let driftlog = driftlog(&plane, "");
    prepare_for_chart(&plane);
    helm.run(INSTALL, "");

    // No pod ever gets ready here, so the second one shows that it does not wait for the first.
    wait_until("both pods", || {
        (0..2).all(|number| plane.exists(&installed("v1", "Pod", &format!("driftlog-{number}"))))
    });
    assert!(plane.exists(&installed("v1", "PersistentVolumeClaim", "store-driftlog-1")));
    assert!(plane.exists(&installed("policy/v1", "PodDisruptionBudget", "driftlog")));
    let pod = plane.get(&installed("v1", "Pod", "driftlog-1"));
    let account = plane.get(&installed("v1", "ServiceAccount", "driftlog"));
    assert_eq!(account["metadata"]["annotations"]["example.com/role"], "archive");
    assert_eq!(pod["metadata"]["annotations"]["example.com/backup"], "store");
    assert_says(
        &pod.to_string(),
        &["platform", "eu-west-3", "/etc/authority", "system-cluster-critical", "nodeAffinity", "podAntiAffinity"],
    );

    check_the_daemons_rights(&plane);
    check_peoples_rights(&plane);

    let driftlog = as_service_account(&plane, driftlog);
    let config = plane.get(&installed("v1", "ConfigMap", "driftlog"));
    driftlog.configure(config["data"]["driftlog.conf"].as_str().unwrap());
    let doctor =
        "doctor --config config.yaml --lease driftlog/writer --replica --authorize-orders --serve 127.0.0.1:8443";
    driftlog.output(&Vec::from_iter(doctor.split(' ')));

    // Replicas that only observe still need the Lease, but nothing else that writes.
    helm.run(INSTALL, "{config: {mode: observe}, access: {aggregateViewer: false}}");
    wait_until("the writes to be forbidden", || !can(&plane, &format!("patch nodes {DAEMON}")));
    assert!(can(&plane, &format!("update leases/writer -n driftlog {DAEMON}")));
    assert!(can(&plane, &format!("create tokenreviews {DAEMON}")));
    wait_until("view to lose the history", || !may(&plane, "developer", "get", "history", "shop"));

    let notes = helm.run("install second CHART", "");
    assert_says(&notes, &["does not find this release"]);
    // Replicas can be added to it later, when the policy can no longer change.
    assert_eq!(plane.get(&installed("apps/v1", "StatefulSet", "second"))["spec"]["podManagementPolicy"], "Parallel");
    let discovery = plane.kubectl(&["get", "clusterrole", "driftlog-discovery", "-o", "json", "--as", "anyone"]);
    assert_says(&discovery, &[r#""driftlog/service": "driftlog/driftlog-web""#]);
}

fn check_the_daemons_rights(plane: &ControlPlane) {
    for (question, is_allowed) in [
        ("create subjectaccessreviews", true),
        ("patch nodes", true),
        ("update leases/writer -n driftlog", true),
        ("update leases/another -n driftlog", false),
        ("create leases -n kube-system", false),
        ("list secrets -n driftlog", false),
    ] {
        assert_eq!(can(plane, &format!("{question} {DAEMON}")), is_allowed, "{question}");
    }
}

fn check_peoples_rights(plane: &ControlPlane) {
    let binding = json!({
        "roleRef": {"kind": "ClusterRole", "name": "admin"}, "subjects": [{"kind": "User", "name": "developer"}],
    });
    plane.apply(&object("rbac.authorization.k8s.io/v1", "RoleBinding", "shop/developer", binding));
    wait_until("admin to include the history", || may(plane, "developer", "get", "history", "shop"));

    for (who, sees_everything, gives_orders) in
        [("oncall", true, true), ("support", true, false), ("developer", false, false), ("anyone", false, false)]
    {
        assert_eq!(may(plane, who, "get", "history", ""), sees_everything, "{who}");
        for verb in ["approve", "pause", "silence", "enforce"] {
            assert_eq!(may(plane, who, verb, "rules", "shop"), gives_orders, "{who} {verb}");
        }
    }

    for (question, is_allowed) in [
        ("get services/https:driftlog-web:https --subresource proxy -n driftlog", true),
        ("create services/https:driftlog-web:https --subresource proxy -n driftlog", true),
        ("get services/driftlog:metrics --subresource proxy -n driftlog", false),
        ("update clusterroles/driftlog-discovery", false),
        ("get clusterroles/driftlog", false),
    ] {
        assert_eq!(can(plane, &format!("{question} --as anyone")), is_allowed, "{question}");
    }
}
