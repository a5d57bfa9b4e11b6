//! A credential plugin that waits for a person to log in.

use std::path::Path;

use driftlog_tests::fixtures::{WIDGETS, widget};
use driftlog_tests::{ControlPlane, Driftlog, free_address, get, wait_for, wait_until};
use serde_json::{Value, json};

use super::lease::{CONFIG, RULE};
use super::{assert_says, driftlog, wait_until_recorded};

const WAITING: &str = "waiting for the credential plugin `sh`";
const REFUSED: &str = "did not accept the credentials";
/// The plugin appends its PID to the file `runs`, waits for the file `credential` to exist, and prints it.
const PLUGIN: &str = "echo $$ >> runs; until cat credential 2>/dev/null; do [ -e runs ] || exit 1; sleep 0.1; done";

struct Fixture {
    driftlog: Driftlog,
    listen: String,
    token: Value,
}

impl Fixture {
    fn new(plane: &ControlPlane) -> Fixture {
        plane.install_crd(WIDGETS);
        let listen = free_address();
        let driftlog = driftlog(plane, &format!("{CONFIG}watch: []")).with_request_timeout("3s");
        let mut config: Value = serde_json::from_slice(&std::fs::read(plane.kubeconfig()).unwrap()).unwrap();
        let token = config["users"][0]["user"]["token"].clone();
        let plugin =
            json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "sh", "args": ["-c", PLUGIN]});
        config["users"][0]["user"] = json!({"exec": plugin});
        let path = driftlog.file("kubeconfig");
        std::fs::write(&path, config.to_string()).unwrap();
        let flags = format!("--listen {listen} --lease-duration 12s");
        Fixture { driftlog: driftlog.with_kubeconfig(path).with_flags(&flags), listen, token }
    }

    fn log_in(&self, status: Value) {
        let credential =
            json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": status});
        std::fs::write(self.driftlog.file("new"), credential.to_string()).unwrap();
        std::fs::rename(self.driftlog.file("new"), self.driftlog.file("credential")).unwrap();
    }

    fn log_out(&self) {
        std::fs::remove_file(self.driftlog.file("credential")).unwrap();
    }

    /// The process id of each run of the plugin.
    fn runs(&self) -> Vec<String> {
        std::fs::read_to_string(self.driftlog.file("runs")).unwrap_or_default().lines().map(String::from).collect()
    }

    fn assert_answers_probes_and_pauses(&self, plane: &ControlPlane) {
        assert_eq!(get(&format!("http://{}/healthz", self.listen), &[]).0, 200);
        // In the first pause, the caller's own plugin waits for a login. In the second, the caller has a token, but the
        // daemon cannot send a TokenReview for it.
        let paused = self.driftlog.try_output(&["pause", "--as", "ana"]);
        assert_says(&paused.stdout, &["Paused every rule", "ana"]);
        assert_says(&paused.stderr, &["does not wait for your credential plugin"]);
        let paused = self.driftlog.try_output(&["pause", "--kubeconfig", plane.admin_kubeconfig().to_str().unwrap()]);
        assert_says(&paused.stdout, &["Paused every rule"]);
        assert_says(&paused.stderr, &["could not check your token", WAITING]);
    }

    fn assert_no_plugin_is_left(&self) {
        assert!(self.runs().iter().all(|id| !Path::new("/proc").join(id).exists()));
    }
}

#[test]
fn a_plugin_that_waits_at_startup_blocks_no_probe_signal_or_pause() {
    let Some(plane) = ControlPlane::start() else { return };
    let fixture = Fixture::new(&plane);
    let mut daemon = fixture.driftlog.start("observe");
    daemon.wait_for_log(WAITING);
    let probe = |path| get(&format!("http://{}/{path}", fixture.listen), &[]).0;
    assert_eq!([probe("healthz"), probe("readyz")], [200, 503]);
    fixture.log_in(json!({"token": fixture.token}));
    daemon.wait_for_log("ready:");
    daemon.stop();
    assert_eq!(fixture.runs().len(), 1, "one login is enough");

    fixture.log_out();
    let mut daemon = fixture.driftlog.start("observe");
    daemon.wait_for_log(WAITING);
    daemon.stop();
    fixture.assert_no_plugin_is_left();

    plane.apply(&widget("shop/small", 1));
    let daemon = fixture.driftlog.run("observe");
    fixture.assert_answers_probes_and_pauses(&plane);
    fixture.log_in(json!({"token": fixture.token}));
    fixture.driftlog.wait_for_hold(RULE, "pause");
    daemon.stop();
    assert_eq!(plane.writes(), Vec::<String>::new());
}

#[test]
fn a_plugin_that_waits_after_credentials_expire_or_are_rejected_blocks_nothing() {
    let Some(plane) = ControlPlane::start() else { return };
    let fixture = Fixture::new(&plane);
    let soon = || (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3)).to_string();
    fixture.log_in(json!({"token": fixture.token, "expirationTimestamp": soon()}));
    let mut daemon = fixture.driftlog.run("observe");
    fixture.log_out();
    daemon.wait_for_log(&format!("still {WAITING}"));
    fixture.assert_answers_probes_and_pauses(&plane);

    let is_explained = |watch: &Value| watch["message"].as_str().is_some_and(|message| message.contains(WAITING));
    wait_for(
        "status to say why",
        || fixture.driftlog.json(&["status"]),
        |it| it["watches"].as_array().unwrap().iter().any(is_explained),
    );

    let missed = plane.apply(&widget("shop/large", 9));
    let runs = fixture.runs().len();
    fixture.log_in(json!({"token": "revoked"}));
    wait_until("a 401 to run the plugin again", || fixture.runs().len() > runs);
    let (certificate, key) = plane.client_certificate(1);
    fixture.log_in(json!({"clientCertificateData": certificate, "clientKeyData": key, "expirationTimestamp": soon()}));
    wait_until_recorded(&fixture.driftlog, &missed);

    let refusals = daemon.log().matches(REFUSED).count();
    fixture.log_in(json!({"token": "revoked"}));
    daemon.wait_for_logs(REFUSED, refusals + 1);

    let waits = daemon.log().matches(&format!("WARN {WAITING}")).count();
    fixture.log_out();
    daemon.wait_for_logs(&format!("WARN {WAITING}"), waits + 1);
    fixture.assert_answers_probes_and_pauses(&plane);
    daemon.stop();
    fixture.assert_no_plugin_is_left();
}
