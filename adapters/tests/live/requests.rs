//! Writes, and the reads that check a remedy's evidence.

use driftlog_adapters::Connection;
use driftlog_engine::{Answer, Kind, Listing, ObjectKey, Outcome, Query};
use driftlog_tests::fixtures::{WIDGETS, config_map, object, widget};
use driftlog_tests::{ControlPlane, wait_for, wait_until};
use serde_json::{Value, json};

use crate::support::{connect, connect_with_short_timeout, redactor, run};

/// A rule's case, which these requests carry and the adapters do not read.
fn case() -> Value {
    json!({"rule": "test", "subject": ObjectKey::new(Kind::of("v1", "Node"), "", "subject")})
}

fn write(connection: &Connection, verb: &str, target: &Value, subresource: Option<&str>, body: Value) -> Answer {
    let target = redactor().object(target.to_string().as_bytes()).unwrap().reference();
    let request = json!({
        "case": case(), "remedy": "id", "command": 0, "impact": "normal",
        "verb": verb, "target": target, "subresource": subresource, "body": body,
    });
    run(connection.write(&serde_json::from_value(request).unwrap(), &redactor()))
}

fn preconditions(object: &Value) -> Value {
    json!({"uid": object["metadata"]["uid"], "resourceVersion": object["metadata"]["resourceVersion"]})
}

fn patch(connection: &Connection, target: &Value, spec: Value) -> Answer {
    write(connection, "patch", target, None, json!({"metadata": preconditions(target), "spec": spec}))
}

fn read(connection: &Connection, queries: Value) -> Result<Vec<Listing>, String> {
    let request = json!({"case": case(), "remedy": "id", "at": "2026-01-01T00:00:00Z", "queries": queries});
    run(connection.read(&serde_json::from_value(request).unwrap(), &redactor())).listings
}

#[track_caller]
fn assert_answer(answer: &Answer, outcome: Outcome, code: Option<u16>) {
    assert_eq!((answer.outcome, answer.code), (outcome, code), "{}", answer.message);
}

#[test]
fn a_patch_is_conditional_and_checked_against_the_reply() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let connection = connect(&plane);
    let first = plane.apply(&widget("shop/a", 1));

    for version in ["", "0"] {
        let mut unconditional = first.clone();
        unconditional["metadata"]["resourceVersion"] = json!(version);
        assert_answer(&patch(&connection, &unconditional, json!({"size": 9})), Outcome::Refused, None);
    }
    assert_eq!(plane.writes(), [""; 0]);

    let applied = patch(&connection, &first, json!({"size": 2}));
    let second = plane.get(&first);
    assert_answer(&applied, Outcome::Applied, Some(200));
    assert_eq!(applied.resource_version.as_deref(), second["metadata"]["resourceVersion"].as_str());
    assert!(second["metadata"]["managedFields"].as_array().unwrap().iter().any(|entry| entry["manager"] == "driftlog"));
    let audited = plane.audit_events().into_iter().find(|event| event.is_write()).unwrap();
    assert_eq!((Some(audited.id), audited.user_agent.as_str()), (applied.audit_id, "driftlog"));

    assert_answer(&patch(&connection, &first, json!({"size": 3})), Outcome::Conflict, Some(409));
    assert_answer(&patch(&connection, &second, json!({"size": "large"})), Outcome::Refused, Some(422));
    let pruned = patch(&connection, &second, json!({"colour": "red"}));
    assert_answer(&pruned, Outcome::Refused, Some(200));
    assert!(pruned.message.contains("spec.colour"), "{}", pruned.message);

    let status = json!({"metadata": preconditions(&plane.get(&first)), "status": {"ready": true}});
    assert_answer(&write(&connection, "patch", &first, Some("status"), status), Outcome::Applied, Some(200));
    assert_eq!(plane.get(&first)["status"]["ready"], true);
}

#[test]
fn deletes_and_creates_say_why_they_did_not_apply() {
    let Some(mut plane) = ControlPlane::start() else { return };
    let connection = connect(&plane);
    let delete = |target: &Value| {
        let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions(target)});
        write(&connection, "delete", target, None, options)
    };
    let create = |object: &Value| write(&connection, "create", object, None, object.clone());
    let old = plane.apply(&config_map("shop/a", "1"));
    let new = config_map("shop/a", "2");

    assert_answer(&create(&new), Outcome::Conflict, Some(409));
    assert_answer(&delete(&old), Outcome::Applied, Some(200));
    assert_answer(&delete(&old), Outcome::Conflict, Some(404));
    assert_answer(&create(&new), Outcome::Applied, Some(201));
    assert_answer(&delete(&old), Outcome::Conflict, Some(409));
    assert_eq!(plane.get(&new)["data"]["value"], "2");
    assert_answer(&create(&config_map("nowhere/a", "1")), Outcome::Refused, Some(404));

    let mut invalid = config_map("shop/b", "1");
    invalid["metadata"]["labels"] = json!({"url": "https://me:planted-value@example.com"});
    let echoed = create(&invalid);
    assert_answer(&echoed, Outcome::Refused, Some(422));
    assert!(echoed.message.contains("[redacted:") && !echoed.message.contains("planted-value"), "{}", echoed.message);

    plane.grant(json!([]));
    assert_answer(&delete(&old), Outcome::Refused, Some(403));
    plane.stop_api_server();
    assert_answer(&write(&connect(&plane), "create", &new, None, new.clone()), Outcome::Failed, None);
}

#[test]
fn a_write_that_gets_no_answer_is_unknown() {
    let Some(plane) = ControlPlane::start() else { return };
    let connection = connect_with_short_timeout(&plane);
    // An admission webhook that takes the connection and says nothing holds the write inside the server.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let webhook = json!({
        "name": "silent.example.com", "clientConfig": {"url": format!("https://{}", silent.local_addr().unwrap())},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["UPDATE"]}],
        "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore", "timeoutSeconds": 6,
    });
    let target = plane.apply(&config_map("shop/a", "1"));
    let kind = "ValidatingWebhookConfiguration";
    let fields = json!({"webhooks": [webhook]});
    plane.apply(&object("admissionregistration.k8s.io/v1", kind, "silent", fields));

    let touch = || {
        let metadata = preconditions(&plane.get(&target));
        let body = json!({"data": {"value": metadata["resourceVersion"]}, "metadata": metadata});
        write(&connection, "patch", &target, None, body)
    };
    let answer = wait_for("the webhook to hold a write", touch, |a| a.outcome != Outcome::Applied);
    assert_answer(&answer, Outcome::Unknown, None);
}

#[test]
fn a_read_returns_the_versions_that_match_across_pages() {
    let Some(plane) = ControlPlane::start() else { return };
    let connection = connect(&plane);
    let mut labelled = config_map("shop/labelled", "1");
    labelled["metadata"]["labels"] = json!({"tier": "front"});
    let labelled = plane.apply(&labelled);
    for number in 0..520 {
        plane.create(&config_map(&format!("shop/map-{number}"), "1"));
    }
    let maps = Kind::of("v1", "ConfigMap");
    let widgets = Kind::of("example.com/v1", "Widget");
    let queries = json!([
        Query::all(maps.clone(), Some("shop")),
        {"kind": maps, "label": ["tier", "front"]},
        Query::one(&ObjectKey::new(maps.clone(), "shop", "absent")),
        Query::one(&ObjectKey::new(Kind::of("v1", "Namespace"), "", "shop")),
        Query::all(widgets.clone(), None),
    ]);
    let listings = read(&connection, queries.clone()).unwrap();
    let summary: Vec<_> = listings.iter().map(|listing| (listing.items.len(), listing.version.is_empty())).collect();
    assert_eq!(summary, [(521, false), (1, false), (0, false), (1, false), (0, true)]);
    assert_eq!(listings[1].items[0].resource_version.as_str(), labelled["metadata"]["resourceVersion"]);

    plane.install_crd(WIDGETS);
    let is_missing =
        || read(&connection, json!([Query::all(widgets.clone(), None)])).map(|all| all[0].version.is_empty());
    wait_until("the kind to be found", || is_missing() == Ok(false));
    plane.uninstall_crd(WIDGETS);
    wait_until("the kind to be missed", || is_missing() == Ok(true));

    plane.grant(json!([]));
    assert!(read(&connection, queries).unwrap_err().contains("forbidden"));
}
