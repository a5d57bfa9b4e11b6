//! Kubeconfigs, credentials and identity.

use driftlog_adapters::{Connection, Error, Target, token_for};
use driftlog_tests::{ControlPlane, fixtures};
use serde_json::{Value, json};

use crate::support::{connect, run, target};

fn open_error(target: &Target) -> Error {
    run(Connection::open(target)).err().expect("the kubeconfig is refused")
}

#[test]
fn a_bad_kubeconfig_is_the_users_mistake_and_is_not_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config");
    let mut target = target(path.clone());
    let missing = open_error(&target);
    assert!(!missing.is_environmental() && missing.to_string().contains(path.to_str().unwrap()), "{missing}");

    std::fs::write(&path, "users:\n- name: me\n  user: {token: planted-value\ncontexts: []\n").unwrap();
    let malformed = open_error(&target).to_string();
    assert!(malformed.contains("line") && !malformed.contains("planted-value"), "{malformed}");

    std::fs::write(&path, "contexts: [{name: east, context: {cluster: east}}]").unwrap();
    target.context = Some("west".into());
    let unknown = open_error(&target);
    assert!(!unknown.is_environmental() && unknown.to_string().contains("no context `west`, only [east]"), "{unknown}");
}

#[test]
fn identity_and_tokens_come_from_the_server_and_each_failure_names_it() {
    let Some(mut plane) = ControlPlane::start() else { return };
    let connection = connect(&plane);
    let uid = &plane.get(&fixtures::object("v1", "Namespace", "kube-system", json!({})))["metadata"]["uid"];
    assert_eq!(run(connection.identify()).unwrap().as_deref(), uid.as_str());

    let admin = target(plane.admin_kubeconfig());
    let token = run(token_for(&admin, connection.server())).unwrap();
    assert_eq!(run(connection.review_token(&token)).unwrap().as_deref(), Some("admin"));
    assert_eq!(run(connection.review_token("unknown")).unwrap(), None);
    assert_eq!(run(token_for(&admin, "https://other.example.com")), None);

    plane.grant(json!([]));
    assert_eq!(run(connection.identify()).unwrap(), None);

    let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(plane.kubeconfig()).unwrap()).unwrap();
    kubeconfig["users"][0]["user"]["token"] = json!("expired");
    std::fs::write(plane.kubeconfig(), kubeconfig.to_string()).unwrap();
    let refused = run(connect(&plane).identify()).unwrap_err().to_string();
    assert!(refused.contains(&plane.server()) && refused.contains("credentials"), "{refused}");

    plane.stop_api_server();
    let error = run(connect(&plane).identify()).unwrap_err();
    let message = error.to_string();
    assert!(error.is_environmental() && message.contains(&plane.server()) && message.contains("refused"), "{message}");
}
