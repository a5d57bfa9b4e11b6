//! The catalog of kinds, from a current API server and from one without aggregated discovery.

use driftlog_adapters::Connection;
use driftlog_engine::Kind;
use driftlog_tests::fixtures::WIDGETS;
use driftlog_tests::{ControlPlane, MockServer, wait_until};
use serde_json::json;

use crate::support::{connect, run, target};

#[test]
fn one_request_reads_every_group_of_a_current_server() {
    let Some(plane) = ControlPlane::start() else { return };
    let connection = connect(&plane);
    let has = |kind: &Kind| run(connection.catalog()).unwrap().kinds.contains_key(kind);
    let widget = Kind::of("example.com/v1", "Widget");
    // The second answer is "not modified".
    assert!(!has(&widget) && has(&Kind::of("apps/v1", "Deployment")));
    plane.install_crd(WIDGETS);
    wait_until("the new kind to be in the catalog", || has(&widget));
    assert!(plane.audit_events().iter().all(|event| ["/apis", "/api/v1"].contains(&event.uri.as_str())));
}

#[test]
fn an_older_server_is_asked_for_each_group_and_one_may_be_down() {
    let server = MockServer::start(|request| {
        let group = |name| json!({"name": name, "versions": [{"version": "v1"}]});
        let templates = |name, verbs: &[&str]| json!({"name": name, "kind": "Template", "verbs": verbs});
        let document = match request.split(' ').nth(1).unwrap() {
            "/apis" => json!({"groups": [group("down.example.com"), group("template.openshift.io")]}),
            "/api/v1" => json!({"resources": [{"name": "pods/log", "kind": "Pod"}]}),
            "/apis/template.openshift.io/v1" => json!({"resources": [
                templates("processedtemplates", &["create"]),
                templates("templates", &["list", "watch"]),
            ]}),
            _ => return (503, "service unavailable".into()),
        };
        (200, document.to_string())
    });
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let config = json!({
        "current-context": "old",
        "clusters": [{"name": "old", "cluster": {"server": server.url}}],
        "contexts": [{"name": "old", "context": {"cluster": "old"}}],
    });
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let connection = run(Connection::open(&target(kubeconfig.path().into()))).unwrap();

    let catalog = run(connection.catalog()).unwrap();
    let template = Kind::of("template.openshift.io/v1", "Template");
    assert_eq!(Vec::from_iter(catalog.kinds.keys()), [&template]);
    assert!(catalog.kinds[&template].can_be_watched);
    assert_eq!(run(connection.plural_of(&template)).unwrap().unwrap(), "templates");
    assert_eq!(Vec::from_iter(catalog.unread_groups), ["down.example.com"]);
}
