//! `serve` on captures, and the requests that it must refuse.

use std::os::unix::fs::PermissionsExt;

use driftlog_tests::{Served, get};
use serde_json::{Value, json};

use super::Sandbox;

const LOGS: &str = "gather/namespaces/shop/pods/web/main/main/logs";

fn sandbox_with_must_gather() -> Sandbox {
    let sandbox = Sandbox::new();
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "main"}, {"name": "side"}]},
        "metadata": {"name": "web", "namespace": "shop", "uid": "1", "resourceVersion": "5", "creationTimestamp": "2026-03-02T09:00:00Z"}});
    std::fs::create_dir_all(sandbox.path(LOGS)).unwrap();
    sandbox.write("gather/namespaces/shop/pods/web/web.yaml", pod.to_string());
    let current = "2026-03-02T09:10:00.5Z started\n2026-03-02T09:20:00Z to postgres://app:hunter2@db \x1b[2Jfailed\n";
    sandbox.write(&format!("{LOGS}/current.log"), current);
    sandbox.write(&format!("{LOGS}/previous.log"), "2026-03-02T09:05:00Z panic\n");
    sandbox
}

#[test]
fn kubectl_reads_a_captures_logs_and_cannot_write() {
    if !Served::has_kubectl() {
        return;
    }
    let sandbox = sandbox_with_must_gather();
    let served = Served::start(sandbox.command("serve -f gather --captured-at 2026-03-02T10:00:00Z"));
    let output = |line: &str| served.ask(&format!("kubectl -n shop {line}")).stdout;
    assert!(output("get pods").lines().nth(1).is_some_and(|row| row.starts_with("web") && row.ends_with("60m")));
    let log = output("logs web");
    assert!(log.starts_with("started\nto postgres://") && !log.contains("hunter2") && !log.contains('\x1b'), "{log}");
    assert_eq!(output("logs web --previous --timestamps"), "2026-03-02T09:05:00Z panic\n");
    assert_eq!(output("logs web --since=45m"), output("logs web --tail=1"));
    assert_eq!(output("logs web --tail=1").lines().count(), 1);

    let read_only = "(MethodNotAllowed): this is driftlog's recording of the past, which is read-only";
    for (line, words) in [
        ("logs web -c side", "the capture holds no log of container \"side\""),
        ("delete pod web", read_only),
        ("label pod web a=b", read_only),
        ("create configmap new", "read-only"),
        ("get pods --as=teatime", "names a moment"),
        ("get pods --token=wrong", "must be logged in"),
        ("get --raw /api/v1/namespaces/shop/secrets/key", "secrets in namespace shop are not in the recording"),
        ("get --raw /api/v1/pods?continue=x", "continue key is not valid"),
    ] {
        let refused = served.ask(&format!("kubectl -n shop {line}"));
        assert!(refused.code == Some(1) && refused.stderr.contains(words), "{line}: {}", refused.stderr);
    }
    assert_eq!(served.stop(), [""; 0], "the imported store and the kubeconfig are removed");
}

#[test]
fn the_timeline_answers_only_its_own_host_with_its_own_token() {
    let sandbox = sandbox_with_must_gather();
    let served = Served::start(sandbox.command("serve -f gather --allow-host box.example --kubeconfig-out config"));
    let (base, token) = served.timeline().split_once("#token=").unwrap();
    assert!(base.starts_with("http://127.0.0.1:"), "{base}");
    let bearer = format!("Bearer {token}");
    let status = |path: &str, headers: &[(&str, &str)]| get(&format!("{base}{path}"), headers).0;
    assert_eq!(status("", &[]), 200);
    let policy = driftlog_tests::response_header(base, "content-security-policy").unwrap();
    for directive in ["default-src", "base-uri", "form-action", "frame-ancestors"] {
        assert!(policy.contains(&format!("{directive} 'none';")), "{policy}");
    }
    assert_eq!(status("", &[("host", "rebound.example")]), 403);
    for path in ["api/overview", "/api/overview", "%61pi/overview", "api/report?from=1&to=2"] {
        assert_eq!(status(path, &[]), 401, "{path}");
        assert_eq!(status(path, &[("authorization", "Bearer ")]), 401, "{path}");
        assert_eq!(status(path, &[("authorization", &bearer), ("host", "rebound.example")]), 403, "{path}");
        assert_eq!(status(path, &[("authorization", &bearer), ("host", "box.example:80")]), 200, "{path}");
    }
    for path in ["lanes?from=2&to=1&width=1&limit=1", "view?name=nodes&at=9223372036854775807", "object?id=x&at=1"] {
        assert_eq!(status(&format!("api/{path}"), &[("authorization", &bearer)]), 400, "{path}");
    }
    for (path, fields) in [
        ("overview", &["edition", "whole", "opening", "at", "isSnapshot", "canGrow", "stories", "gaps", "legend"][..]),
        ("lanes?from=1&to=2&width=1&limit=1&pin=/Pod/shop/web", &["lanes", "total"]),
        ("object?id=/Pod/shop/web&at=1", &["page", "earlier", "later"]),
        ("view?name=nodes&at=1", &["page"]),
    ] {
        let (_, answer) = get(&format!("{base}api/{path}"), &[("authorization", &bearer)]);
        let answer: Value = serde_json::from_str(&answer).unwrap();
        assert!(fields.iter().all(|field| answer.get(field).is_some()), "{path} lacks a released field: {answer}");
    }
    assert_eq!(sandbox.path("config").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_kubeconfig_of_someone_else_is_not_overwritten() {
    let sandbox = sandbox_with_must_gather();
    sandbox.write("config", "apiVersion: v1\n");
    let refused = sandbox.run("serve -f gather --kubeconfig-out config");
    assert!(refused.stderr.contains("config exists and driftlog did not write it"), "{}", refused.stderr);
    assert_eq!(std::fs::read_to_string(sandbox.path("config")).unwrap(), "apiVersion: v1\n");
}
