//! Which changes are reported, which are taken for a controller's answer, and whose user an audit log gives.

use driftlog_engine::{AuditedWrite, Span, Time};
use driftlog_replay::{Edit, EditFeed, Recording, Scan};

use crate::support::outage::{Cluster, Step};
use crate::support::{Folder, captures};

fn edits(script: &str, writes: &[(i64, &str, &str, &str)]) -> Vec<Edit> {
    let steps: Vec<Step> = serde_saphyr::from_str(script).unwrap();
    let folder = Folder::new();
    let capture = captures([folder.write("watch.jsonl", Cluster::play(&steps[0], &steps[1..], Span::ZERO).stream)]);
    let start: Time = "2026-03-02T09:00:00Z".parse().unwrap();
    let writes = writes.iter().map(|(millis, verb, resource, actor)| {
        let (resource, name) = resource.split_once(' ').unwrap_or((resource, "settings"));
        let write = AuditedWrite {
            group: "".into(),
            resource: resource.into(),
            namespace: "shop".into(),
            name: if *verb == "deletecollection" { "" } else { name }.into(),
            verb: (*verb).into(),
            actor: (*actor).into(),
            resource_version: "".into(),
        };
        (start + Span::millis(*millis), write)
    });

    let mut found = Vec::new();
    let mut feed = EditFeed::new(None, |_| true).with_routine(true);
    let recording = Recording::WithAuditLog(Box::new(capture.into()), writes.collect());
    let visit = |step: driftlog_replay::ReplayStep| {
        feed.apply(step, &mut |edit| found.push(edit));
        Ok(())
    };
    recording.read(Scan::default(), visit).unwrap();
    feed.settle(Time::MAX, &mut |edit| found.push(edit));
    found.sort_by_key(|edit| edit.seq);
    found
}

#[test]
fn intent_is_reported_and_answers_are_told_apart() {
    let script = r#"
- set: {Site main: {spec: {tag: a}}, ConfigMap made: {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: main}]}}}
- set: {Site main: {spec: {tag: b}}}
- {after: 1s, by: site-operator, set: {ConfigMap made: {data: {tag: b}}}}
- {after: 7s, set: {Site main: {spec: {tag: a}}}}
- set: {Site main: {status: {conditions: [{type: Ready, status: "True"}]}}}
- {by: site-operator, set: {Site main: {metadata: {finalizers: [a/b]}}}}
- {after: 1h, by: site-operator, set: {ConfigMap made: {data: {certificate: renewed}}}}
- {by: kube-controller-manager, set: {Deployment web: {spec: {replicas: 5}}}}
- {by: kube-controller-manager, set: {Node a: {spec: {podCIDR: 10.0.0.0/24}}}}
- pod: ready
- set: {Site main: {metadata: {deletionTimestamp: "2026-03-02T10:05:00Z"}}}
- {after: 1s, delete: ConfigMap made}
- delete: Site main
"#;
    let lines = edits(script, &[]).into_iter().map(|edit| {
        let answer = if edit.is_answer { ", in answer" } else { "" };
        format!("{:?} {} by {}{answer}", edit.change, edit.object.kind.name, edit.writer().unwrap_or("nobody".into()))
    });
    let expected = [
        "Modified Site by kubectl-edit",
        "Modified ConfigMap by site-operator, in answer",
        "Modified Site by kubectl-edit",
        "Modified ConfigMap by site-operator",
        "Modified Deployment by kube-controller-manager",
        "Modified Node by kube-controller-manager, in answer",
        "Deleted Pod by nobody",
        "Added Pod by nobody, in answer",
        "Deleted Site by nobody",
        "Deleted ConfigMap by nobody, in answer",
    ];
    assert_eq!(Vec::from_iter(lines), expected);
}

#[test]
fn users_are_matched_by_order_where_the_clocks_differ_and_never_guessed() {
    let script = r#"
- set: {ConfigMap settings: {data: {a: "0"}}}
- {after: 10s, set: {ConfigMap settings: {data: {a: "1"}}}}
- {after: 10ms, set: {ConfigMap settings: {data: {a: "2"}}}}
- {after: 20s, set: {ConfigMap settings: {data: {a: "3"}}}}
- {after: 20s, delete: ConfigMap settings}
"#;
    let writes = [
        (10_500, "patch", "configmaps", "ann"),
        (10_505, "update", "configmaps/status", "operator"),
        (10_510, "patch", "configmaps", "bob"),
        // Only one of these two changed anything.
        (30_000, "patch", "configmaps", "ann"),
        (30_020, "patch", "configmaps", "bob"),
        (50_000, "deletecollection", "configmaps", "cat"),
        (50_000, "delete", "secrets", "dan"),
    ];
    let users = Vec::from_iter(edits(script, &writes).into_iter().map(|edit| edit.user.unwrap_or_default()));
    assert_eq!(users, ["ann", "bob", "", "cat"]);

    // These two changed nothing, and the log lacks the requests that did.
    let earlier = [(20_000, "patch", "configmaps/status", "ann"), (40_000, "deletecollection", "configmaps", "cat")];
    assert!(edits(script, &earlier).iter().all(|edit| edit.user.is_none()));
}

#[test]
fn the_user_tells_a_controllers_deletion_of_a_pod_from_anyone_elses() {
    let script = r#"
- set: {ConfigMap settings: {}}
- {after: 10s, by: kube-controller-manager, set: {ConfigMap settings: {data: {a: "1"}}}}
- {after: 10s, set: {ReplicaSet web-5d: {spec: {replicas: 0}}}}
- {after: 1s, delete: Pod web-5d-3}
"#;
    let users = [
        ("system:serviceaccount:kube-system:replicaset-controller", true),
        ("admin", true),
        ("system:serviceaccount:kube-system:descheduler", false),
        ("system:serviceaccount:ci:deployer", false),
        ("ann", false),
    ];
    for (user, is_answer) in users {
        let found =
            edits(script, &[(10_000, "update", "configmaps", "admin"), (21_000, "delete", "pods web-5d-3", user)]);
        let deletion = found.last().unwrap();
        assert_eq!((deletion.user.as_deref(), deletion.is_answer), (Some(user), is_answer));
        assert!(found[0].is_answer);
    }
}
