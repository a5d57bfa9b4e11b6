//! Kubeconfigs and environments, each tried with the real kubectl and with driftlog.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use driftlog_tests::fixtures::{WIDGETS, widget};
use driftlog_tests::{ControlPlane, Driftlog, Finished, Proxy, tool};
use serde_json::{Value, json};

use super::lease::CONFIG;
use super::{assert_says, driftlog, text};

struct Fixture {
    driftlog: Driftlog,
    base_kubeconfig: Value,
}

impl Fixture {
    fn new(plane: &ControlPlane) -> Fixture {
        let base_kubeconfig = serde_json::from_slice(&std::fs::read(plane.kubeconfig()).unwrap()).unwrap();
        Fixture { driftlog: driftlog(plane, "watch: []"), base_kubeconfig }
    }

    fn write(&self, name: &str, content: impl ToString) {
        std::fs::write(self.driftlog.file(name), content.to_string()).unwrap();
    }

    /// Writes the base kubeconfig to the file `config`, with a merge patch applied to its cluster and optionally with
    /// another user.
    fn configure(&self, cluster: Value, user: Option<Value>) {
        let mut config = self.base_kubeconfig.clone();
        json_patch::merge(&mut config["clusters"][0]["cluster"], &cluster);
        if let Some(user) = user {
            config["users"][0]["user"] = user;
        }
        self.write("config", config);
    }

    fn token(&self) -> &str {
        text(&self.base_kubeconfig["users"][0]["user"]["token"])
    }

    fn authority(&self) -> &str {
        text(&self.base_kubeconfig["clusters"][0]["cluster"]["certificate-authority"])
    }

    fn run(&self, mut command: Command, environment: &[(&str, &str)]) -> Finished {
        for name in ["NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR", "KUBERNETES_SERVICE_HOST"] {
            command.env_remove(name);
        }
        command.current_dir(self.driftlog.file("")).env("HOME", self.driftlog.file("")).env("KUBECONFIG", "./config");
        Finished::of(command.envs(environment.iter().copied()))
    }

    fn kubectl_connects(&self, environment: &[(&str, &str)]) -> bool {
        let mut kubectl = tool("kubectl").unwrap();
        kubectl.args(["get", "--raw", "/api/v1/namespaces/kube-system"]);
        self.run(kubectl, environment).code == Some(0)
    }

    /// Runs `rbac`, which makes one request. If that fails, the error holds what `rbac` printed.
    fn driftlog_connects(&self, environment: &[(&str, &str)]) -> Result<(), String> {
        let stderr = self.run(self.driftlog.command(&["rbac", "--config", "config.yaml"]), environment).stderr;
        if stderr.contains("which this cluster lacks") { Ok(()) } else { Err(stderr) }
    }

    #[track_caller]
    fn assert_both_connect(&self, case: &str, environment: &[(&str, &str)]) {
        assert!(self.kubectl_connects(environment), "kubectl refuses {case}");
        assert_eq!(self.driftlog_connects(environment), Ok(()), "{case}");
    }

    #[track_caller]
    fn assert_both_refuse(&self, environment: &[(&str, &str)], words: &str) {
        assert!(!self.kubectl_connects(environment), "kubectl accepts what should fail with: {words}");
        let stderr = self.driftlog_connects(environment).unwrap_err();
        assert_says(&stderr, &[words]);
        assert!(!stderr.contains(self.token()) && !stderr.contains("panicked"), "{stderr}");
    }
}

#[test]
fn files_are_merged_as_kubectl_merges_them() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let fixture = Fixture::new(&plane);
    fixture.configure(json!({}), None);
    fixture.write("empty", "");
    fixture.write("blank", "apiVersion: v1\nkind: Config\nclusters: null\ncurrent-context: \"\"\npreferences: {}\n");
    fixture.write("broken", "users: [");

    for list in ["absent:config", "config:absent/too", ":config:", "empty:config", "blank:config", "config:config"] {
        fixture.assert_both_connect(list, &[("KUBECONFIG", list)]);
    }
    fixture.assert_both_refuse(&[("KUBECONFIG", "config:broken")], "broken: failed to parse");
}

#[test]
fn credentials_are_read_as_kubectl_reads_them() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let fixture = Fixture::new(&plane);
    let token = fixture.token();
    fixture.write("unix", format!("{token}\n"));
    fixture.write("windows", format!(" {token}\r\n\r\n"));
    let (old, old_key) = plane.client_certificate(1);
    let (new, new_key) = plane.client_certificate(3);
    fixture.write(
        "both.pem",
        format!(
            "a comment\n-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n{new_key}{new}"
        ),
    );

    let pair = |certificate: &str, key: &str| {
        let wrapped = |text| STANDARD.encode(text).replace('Q', "Q\n");
        json!({"client-certificate-data": wrapped(certificate), "client-key-data": wrapped(key)})
    };
    let version = "client.authentication.k8s.io/v1";
    let plugin = |script: &str| {
        let answer = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}});
        json!({
            "apiVersion": version, "command": "sh", "args": ["-c", script], "interactiveMode": "IfAvailable",
            "env": [{"name": "ANSWER", "value": answer.to_string()}], "provideClusterInfo": true,
        })
    };
    let checks_its_request = r#"echo "$KUBERNETES_EXEC_INFO" | grep '"interactive":false' | grep -q certificate-authority-data && echo "$ANSWER""#;

    let accepted = [
        json!({"tokenFile": "unix"}),
        json!({"tokenFile": "windows"}),
        json!({"tokenFile": "unix", "token": "stale"}),
        json!({"tokenFile": "absent", "token": token}),
        json!({"tokenFile": "unix", "token": ""}),
        json!({"token": token, "tokenFile": "", "client-certificate": "", "client-key-data": "", "username": "", "password": ""}),
        json!({"token": token, "exec": plugin("exit 1")}),
        json!({"exec": plugin(checks_its_request)}),
        pair(&old, &old_key),
        pair(&new, &new_key),
        json!({"client-certificate": "both.pem", "client-key": "both.pem"}),
    ];
    for user in accepted {
        fixture.configure(json!({}), Some(user.clone()));
        fixture.assert_both_connect(&user.to_string(), &[]);
    }

    let refused = [
        (json!({"tokenFile": "absent"}), "cannot read the tokenFile"),
        (json!({"token": format!("{token}\nmore")}), "a line break"),
        (json!({"exec": plugin("echo \"$ANSWER\"; exit 7")}), "failed (exit status: 7)"),
        (json!({"exec": plugin("echo \"[$ANSWER\"")}), "printed no ExecCredential"),
        (pair(&new, &old_key), "is not the key of its client-certificate"),
    ];
    for (user, words) in refused {
        fixture.configure(json!({}), Some(user));
        fixture.assert_both_refuse(&[], words);
    }
}

#[test]
fn a_proxy_is_used_exactly_when_kubectl_uses_it() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let fixture = Fixture::new(&plane);
    let proxy = Proxy::start(&plane);
    let bare = proxy.address.as_str();
    let url = &format!("http://{bare}");
    let check = |is_proxied: bool, environment: &[(&str, &str)]| {
        assert!(fixture.kubectl_connects(environment), "{environment:?}");
        assert_eq!(!proxy.take_requests().is_empty(), is_proxied, "kubectl with {environment:?}");
        assert_eq!(fixture.driftlog_connects(environment), Ok(()), "{environment:?}");
        let requests = proxy.take_requests();
        assert_eq!(!requests.is_empty(), is_proxied, "driftlog with {environment:?}");
        requests
    };
    let serve_as = |host, proxy_url: &str| {
        let server = plane.server().replace("127.0.0.1", host);
        fixture.configure(json!({"server": server, "tls-server-name": "127.0.0.1", "proxy-url": proxy_url}), None);
    };

    for host in ["127.0.0.1", "localhost"] {
        serve_as(host, "");
        check(false, &[("HTTPS_PROXY", url)]);
    }
    serve_as("127.0.0.1", url);
    check(true, &[("NO_PROXY", "*")]);

    // This address leads to this machine without being exempt as loopback is.
    serve_as("0.0.0.0", "");
    check(true, &[("HTTPS_PROXY", url)]);
    check(true, &[("HTTPS_PROXY", bare)]);
    check(true, &[("HTTPS_PROXY", ""), ("https_proxy", bare)]);
    check(false, &[("HTTP_PROXY", url), ("ALL_PROXY", url)]);
    check(false, &[("HTTPS_PROXY", url), ("no_proxy", "*")]);
    let requests = check(true, &[("HTTPS_PROXY", &format!("me:p%40ss@{bare}"))]);
    assert!(requests[0].contains(&STANDARD.encode("me:p@ss")), "{requests:?}");

    let with_port = plane.server().replace("https://127.0.0.1", "0.0.0.0");
    for exempt in ["0.0.0.0", "0.0.0.1/8", &with_port, " .example.com , <local>,, 0.0.0.0,"] {
        check(false, &[("HTTPS_PROXY", url), ("NO_PROXY", exempt)]);
    }
    for other in [",", "0.0.0.0:1", "0.0.0.*", "0.0.0.0/99", "example.com 0.0.0.0"] {
        check(true, &[("HTTPS_PROXY", url), ("NO_PROXY", other)]);
    }
}

#[test]
fn ssl_cert_file_adds_an_authority_for_the_cluster_the_archive_and_a_webhook() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let fixture = Fixture::new(&plane);
    fixture.configure(json!({"certificate-authority": null, "certificate-authority-data": ""}), None);
    fixture.assert_both_connect("SSL_CERT_FILE", &[("SSL_CERT_FILE", fixture.authority())]);
    fixture.assert_both_refuse(&[], "invalid peer certificate");
    // The system's authorities are still there to refuse the server, although this file has none.
    fixture.write("empty", "");
    fixture.assert_both_refuse(&[("SSL_CERT_FILE", "empty")], "invalid peer certificate");

    // The API server stands in for both: an answer of any kind shows that it was trusted.
    plane.install_crd(WIDGETS);
    plane.apply(&widget("shop/small", 1));
    let environment = vec![
        ("SSL_CERT_FILE", fixture.authority().into()),
        ("AWS_ENDPOINT", plane.server()),
        ("AWS_ACCESS_KEY_ID", "test".into()),
        ("AWS_SECRET_ACCESS_KEY", "test-only".into()),
    ];
    let flags = format!("--webhook {} --archive s3://archive", plane.server());
    let driftlog = driftlog(&plane, CONFIG).with_environment(environment).with_flags(&flags);
    let mut daemon = driftlog.run("observe");
    daemon.wait_for_log("is tried again: it answered 403");
    daemon.wait_for_log("403 Forbidden: {");
}
