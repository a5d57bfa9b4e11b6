//! Without a valid token, or without the cluster's answer, every route refuses.

use driftlog_tests::fixtures::widget;
use driftlog_tests::{ControlPlane, TlsPort, free_address, get, wait_for};
use serde_json::{Value, json};

use super::{RULE, approver, serving, verbs_on_rules, viewer};
use crate::live::{assert_says, text};

/// The statuses of one request to each sort of route.
fn statuses(port: &TlsPort, token: &str, order: &Value) -> [u16; 5] {
    [
        port.get(token, "/api/problems").0,
        port.get(token, "/kubernetes/apis/example.com/v1/widgets").0,
        port.post(token, "/v1/state", &Value::Null).0,
        port.post(token, "/v1/commands", &json!({"arguments": ["findings"]})).0,
        port.post(token, "/v1/orders", order).0,
    ]
}

#[test]
fn an_expired_token_and_a_failing_review_are_refused() {
    let Some(mut plane) = ControlPlane::start() else { return };
    let metrics = free_address();
    let (driftlog, port) = serving(&plane, "watch: []", &format!("--listen={metrics}"));
    let _daemon = driftlog.run("observe");
    plane.apply(&widget("shop/a", 1));
    let id = text(&driftlog.wait_for_hold(RULE, "approval")["id"]).to_owned();
    let order = json!({"actions": [{"approve": {"remedy": id}}]});
    let [ada, bob] = ["ada", "bob"].map(|name| approver(&plane, name, "shop"));

    // The two tokens differ only in their times.
    assert_eq!(port.get(&plane.token_ending_in(&ada, 600), "/api/problems").0, 200);
    for token in [&plane.token_ending_in(&ada, -600), "", "not-a-token"] {
        assert_eq!(statuses(&port, token, &order), [401; 5], "{token:?}");
    }
    assert_eq!(port.get("", "/").0, 200, "the page must load in order to ask for a token");
    assert_eq!(port.send("GET", "/api/problems", &[("x-forwarded-access-token", &ada.token)], "").0, 200);
    assert_eq!(port.send("GET", "/api/problems", &[("x-forwarded-user", &ada.user)], "").0, 401);

    let reads = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch", "patch"]});
    let token_reviews = json!({"apiGroups": ["*"], "resources": ["tokenreviews"], "verbs": ["create"]});
    plane.grant(json!([reads, token_reviews]));
    assert_eq!(statuses(&port, &bob.token, &order), [503; 5]);
    assert_says(&port.ask(&driftlog, &bob, "findings").stderr, &["cannot ask the cluster", "subjectaccessreviews"]);
    let in_pod = driftlog.try_output(&["approve", &id, "--token-file", ada.token_file.to_str().unwrap()]);
    assert_says(&in_pod.stderr, &["cannot ask the cluster"]);

    // What is remembered of a user's rights does not stand in for the review of their token.
    plane.grant(json!([reads]));
    assert_eq!(statuses(&port, &ada.token, &order), [503; 5]);
    plane.grant_everything();
    assert_eq!(port.get(&bob.token, "/api/problems").0, 200);
    plane.stop_api_server();
    assert_eq!(statuses(&port, &bob.token, &order), [503; 5]);

    assert_eq!(driftlog.commands(RULE)[0]["review"], Value::Null);
    assert_says(&driftlog.output(&["audit"]), &["the review could not be made"]);
    let (_, counted) = get(&format!("http://{metrics}/metrics"), &[]);
    assert_says(&counted, &[r#"driftlog_refused_requests_total{reason="unauthenticated"} 16"#]);
}

#[test]
fn a_caller_can_neither_name_a_file_nor_keep_others_from_pausing() {
    let Some(plane) = ControlPlane::start() else { return };
    let (driftlog, port) = serving(&plane, "watch: []", "");
    let _daemon = driftlog.run("observe");
    let owner = viewer(&plane, "owner", None);

    for line in ["findings --config config.yaml", "report --out made", "why --live", "pause", "--store=. status"] {
        let arguments = Vec::from_iter(line.split(' '));
        let (_, reply) = port.post(&owner.token, "/v1/commands", &json!({"arguments": arguments}));
        assert!(reply.contains("daemon") && reply.ends_with("{\"exit\":2}\n"), "{line}: {reply}");
    }
    assert!(!driftlog.file("made").exists());
    assert_eq!(port.post(&owner.token, "/v1/commands", &json!({"arguments": 7})).0, 400);
    let wordy = json!({"actions": [{"pause": {}}], "reason": "x".repeat(3000)});
    assert_says(&port.post(&owner.token, "/v1/orders", &wordy).1, &["a reason may have 2000 bytes"]);

    let _stalled = port.begin_requests(300, "POST /v1/orders HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n");
    let watch =
        format!("GET /kubernetes/api/v1/pods?watch=1 HTTP/1.1\r\nhost: x\r\nx-driftlog-token: {}\r\n\r\n", owner.token);
    let _watches = port.begin_requests(6, &watch);
    let one_more = || port.get(&owner.token, "/kubernetes/api/v1/pods?watch=1&timeoutSeconds=1").0;
    wait_for("the limit of watches", one_more, |status| *status == 429);
    plane.allow(&owner, None, verbs_on_rules(&["pause"], &[]));
    assert_eq!(port.ask(&driftlog, &owner, "pause").code, Some(0));
}
