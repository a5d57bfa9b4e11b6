//! A browser signs in through the real oauth2-proxy, which runs with the chart's arguments.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;

use driftlog_tests::fixtures::{config_map, object};
use driftlog_tests::{ControlPlane, MockServer, free_address, tool, wait_for};
use regex::Regex;
use serde_json::json;

use super::Background;
use super::helm::{Helm, arguments};
use crate::live::{assert_says, driftlog, text};

/// The audience of the test API server's own tokens.
const CLIENT_ID: &str = "https://localhost";
const SETTINGS: &str = "/kubernetes/api/v1/namespaces/shop/configmaps/settings";

/// Starts an OpenID Connect issuer that signs each visitor in as the next of these ServiceAccounts. Their tokens are ID
/// tokens that the API server trusts already.
fn start_issuer(plane: &ControlPlane, accounts: [&str; 2]) -> MockServer {
    let keys = plane.kubectl(&["get", "--raw", "/openid/v1/jwks"]);
    let tokens = accounts.map(|name| {
        plane.apply(&object("v1", "ServiceAccount", &format!("shop/{name}"), json!({})));
        plane.kubectl(&["create", "token", name, "-n", "shop"]).trim().to_owned()
    });
    let tokens = RefCell::new(tokens.into_iter());
    MockServer::start(move |request| {
        let url = format!("http://{}", capture(request, r"Host: (\S+)"));
        let body = match request.split(' ').nth(1).unwrap() {
            "/keys" => return (200, keys.clone()),
            "/token" => json!({"access_token": "opaque", "id_token": tokens.borrow_mut().next()}),
            _ => json!({
                "issuer": url, "jwks_uri": format!("{url}/keys"), "id_token_signing_alg_values_supported": ["ES384"],
                "authorization_endpoint": format!("{url}/login"), "token_endpoint": format!("{url}/token"),
            }),
        };
        (200, body.to_string())
    })
}

#[track_caller]
fn capture(text: &str, pattern: &str) -> String {
    let found = Regex::new(pattern).unwrap().captures(text);
    found.unwrap_or_else(|| panic!("{pattern} is not in {text}"))[1].to_owned()
}

/// Keeps its cookies, and follows no redirect.
struct Visitor<'a> {
    proxy: &'a str,
    cookies: String,
}

impl Visitor<'_> {
    fn signed_in(proxy: &str) -> Visitor<'_> {
        let mut visitor = Visitor { proxy, cookies: String::new() };
        let state = capture(&visitor.get(SETTINGS), r"Location: \S+/login\?\S*state=([^&\s]+)");
        let reply = visitor.get(&format!("/oauth/callback?code=any&state={state}"));
        assert_says(&reply, &[&format!("Location: {SETTINGS}")]);
        visitor
    }

    /// Returns the whole response, with its head.
    fn get(&mut self, path: &str) -> String {
        let mut stream = TcpStream::connect(self.proxy).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\nHost: driftlog.example.com\r\nCookie: {}\r\n\r\n", self.cookies)
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        for cookie in reply.lines().filter_map(|line| line.strip_prefix("Set-Cookie: ")?.split_inclusive(';').next()) {
            self.cookies.push_str(cookie);
        }
        reply
    }
}

#[test]
fn oauth2_proxy_hands_the_daemon_a_token_and_the_cluster_decides() {
    let Some((helm, mut command)) = Helm::offline().zip(tool("oauth2-proxy")) else { return };
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.apply(&config_map("shop/settings", "seen-through-the-proxy"));
    let [serve, proxy] = [(); 2].map(|()| free_address());
    let driftlog = driftlog(&plane, "watch: [configmaps]").with_flags(&format!("--serve {serve}"));
    let _daemon = driftlog.run("observe");

    let issuer = start_issuer(&plane, ["reader", "stranger"]);
    let values = json!({
        "listenAddress": "127.0.0.1", "web": {"externalUrl": "https://driftlog.example.com"},
        "signIn": {
            "proxy": "oauth2-proxy", "image": "proxy", "secret": "client", "clientId": CLIENT_ID, "issuerUrl": issuer.url,
            "args": ["--insecure-oidc-skip-issuer-verification", "--oidc-email-claim=sub", "--show-debug-on-error"],
        },
    });
    let rendered = helm.render("", &values.to_string());
    let sidecar = &rendered.pod_spec()["containers"][1];
    let moved = |it: &str| it.replace("127.0.0.1:4180", &proxy).replace("127.0.0.1:8443", &serve);
    command.args(arguments(sidecar).into_iter().map(|it| moved(it).replace("/etc/sign-in/", "")));
    command.env(text(&sidecar["env"][0]["name"]), "c".repeat(32)).current_dir(driftlog.file(""));
    fs::write(driftlog.file("client-secret"), "test-only").unwrap();
    let log = File::create(driftlog.file("proxy.log")).unwrap();
    let _proxy = Background(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    let log = || fs::read_to_string(driftlog.file("proxy.log")).unwrap();
    wait_for("the proxy", || (TcpStream::connect(&proxy).is_ok(), log()), |(is_open, _)| *is_open);

    plane.kubectl(&[
        "create",
        "rolebinding",
        "reader",
        "-n=shop",
        "--clusterrole=cluster-admin",
        "--serviceaccount=shop:reader",
    ]);
    let mut reader = Visitor::signed_in(&proxy);
    wait_for("the recorded object", || reader.get(SETTINGS), |reply| reply.contains("seen-through-the-proxy"));
    assert_says(&Visitor::signed_in(&proxy).get(SETTINGS), &["403 Forbidden", "X-Driftlog-Version"]);
}
