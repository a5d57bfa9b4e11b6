//! Runs the image as a kubelet would run the chart's pod. release/test-image.sh starts this test.

use std::fs::{self, File, Permissions};
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Command;

use driftlog_tests::fixtures::config_map;
use driftlog_tests::{ControlPlane, Finished, get, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::helm::{Helm, arguments};
use super::{Background, installed, prepare_for_chart};
use crate::live::{assert_says, text};

/// A user such as OpenShift assigns, which the image knows nothing of.
const USER: u32 = 1_000_680_000;
const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A container of the image, with the variables and the volumes that the installed StatefulSet gives it.
struct Container {
    /// It holds buildah's storage and the volumes.
    folder: TempDir,
    spec: Value,
    run_flags: Vec<String>,
}

impl Container {
    fn create(plane: &ControlPlane, address: &str) -> Container {
        let image = std::env::var("DRIFTLOG_TEST_IMAGE").expect("release/test-image.sh names the image");
        let stateful_set = plane.get(&installed("apps/v1", "StatefulSet", "driftlog"));
        let spec = stateful_set["spec"]["template"]["spec"]["containers"][0].to_string();
        let spec = serde_json::from_str(&spec.replace("$(POD_IP)", address)).unwrap();
        let mut container = Container { folder: tempfile::tempdir().unwrap(), spec, run_flags: Vec::new() };
        let created = Finished::of(container.buildah().args(["from", "--name=pod", &format!("oci-archive:{image}")]));
        assert_eq!(created.code, Some(0), "{}", created.stderr);

        container.mount_volumes(plane);
        container.mount_account(plane);
        for variable in container.spec["env"].as_array().unwrap() {
            let is_address = variable["valueFrom"]["fieldRef"]["fieldPath"] == "status.podIP";
            let value = if is_address { address } else { text(&variable["value"]) };
            container.run_flags.push(format!("--env={}={value}", text(&variable["name"])));
        }
        container
    }

    fn mount_volumes(&mut self, plane: &ControlPlane) {
        for mount in self.spec["volumeMounts"].as_array().unwrap().clone() {
            self.mount(text(&mount["name"]), text(&mount["mountPath"]), mount["readOnly"] == true);
        }
        for (name, content) in plane.get(&installed("v1", "ConfigMap", "driftlog"))["data"].as_object().unwrap() {
            fs::write(self.path("config").join(name), text(content)).unwrap();
        }
    }

    /// The container has no kubeconfig, so it must find the cluster as a pod does.
    fn mount_account(&mut self, plane: &ControlPlane) {
        self.mount("account", ACCOUNT_FOLDER, true);
        let path = "jsonpath={.clusters[0].cluster.certificate-authority-data}";
        let authority = plane.kubectl(&["config", "view", "--flatten", "-o", path]);
        let authority = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, authority).unwrap();
        let token = plane.kubectl(&["create", "token", "driftlog", "-n", "driftlog"]);
        for (name, content) in
            [("ca.crt", &authority[..]), ("token", token.trim().as_bytes()), ("namespace", b"driftlog")]
        {
            fs::write(self.path("account").join(name), content).unwrap();
        }

        let server = plane.server();
        let (host, port) = server.trim_start_matches("https://").split_once(':').unwrap();
        self.run_flags.push(format!("--env=KUBERNETES_SERVICE_HOST={host}"));
        self.run_flags.push(format!("--env=KUBERNETES_SERVICE_PORT={port}"));
    }

    fn mount(&mut self, name: &str, target: &str, is_read_only: bool) {
        let source = self.path(name);
        fs::create_dir(&source).unwrap();
        // As with a pod's fsGroup, the user owns no volume and writes to it through its group.
        fs::set_permissions(&source, Permissions::from_mode(0o2775)).unwrap();
        self.run_flags.push(format!(
            "--volume={}:{target}:{}",
            source.display(),
            if is_read_only { "ro" } else { "rw" }
        ));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn buildah(&self) -> Command {
        let mut command = Command::new("buildah");
        command
            .arg("--storage-driver=vfs")
            .arg("--root")
            .arg(self.path("images"))
            .arg("--runroot")
            .arg(self.path("run"));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        command
    }

    /// Runs the image's `driftlog`, as the pod or `kubectl exec` does. It shares this machine's network.
    fn driftlog(&self, arguments: &[&str]) -> Command {
        let mut command = self.buildah();
        command.args(["run", "--isolation=chroot", "--cap-drop=all", &format!("--user={USER}:0")]);
        command.args(&self.run_flags).args(["pod", "--", "driftlog"]).args(arguments);
        command
    }

    /// The daemon's process, which buildah does not stop when it is killed itself. The store's lock names it.
    fn daemon(&self) -> Option<Pid> {
        let id: i32 = fs::read_to_string(self.path("store/store/lock")).ok()?.parse().ok()?;
        let is_ours = fs::metadata(format!("/proc/{id}")).ok()?.uid() == USER;
        Pid::from_raw(id).filter(|_| is_ours)
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if let Some(daemon) = self.daemon() {
            _ = kill_process(daemon, Signal::KILL);
        }
    }
}

#[test]
#[ignore = "it needs root, buildah and a built image: run release/test-image.sh"]
fn the_image_records_and_gets_ready_as_an_arbitrary_user() {
    let Some((helm, plane)) = Helm::with_cluster() else { return };
    prepare_for_chart(&plane);
    // The chart's ports are fixed, so the daemon gets a loopback address of its own.
    let address = format!("127.77.{}.{}", fastrand::u8(..), fastrand::u8(1..255));
    // Only one container runs, but a replica has the most flags and roles.
    let values = json!({"listenAddress": address, "replicas": 2, "config": {"mode": "enforce"}});
    helm.run("install driftlog CHART", &values.to_string());

    let container = Container::create(&plane, &address);
    let log = File::create(container.path("log")).unwrap();
    let mut command = container.driftlog(&arguments(&container.spec));
    let mut buildah = Background(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    let log = || fs::read_to_string(container.path("log")).unwrap();
    let exec = |line: &str| Finished::of(&mut container.driftlog(&Vec::from_iter(line.split(' '))));

    let metrics = format!("{address}:9464");
    wait_for("the probes' port", || (TcpStream::connect(&metrics).is_ok(), log()), |(is_open, _)| *is_open);
    for probe in ["readinessProbe", "livenessProbe"] {
        let url = format!("http://{metrics}{}", text(&container.spec[probe]["httpGet"]["path"]));
        wait_for(probe, || (get(&url, &[]).0, log()), |(status, _)| *status == 200);
    }

    plane.apply(&config_map("shop/settings", "seen-by-the-image"));
    let recorded = || exec("get configmap settings -n shop -o json");
    wait_for("the ConfigMap to be recorded", recorded, |it| it.stdout.contains("seen-by-the-image"));
    assert_says(&exec("status").stdout, &["enforce"]);
    wait_for("the Lease", || get(&format!("http://{metrics}/metrics"), &[]).1, |it| it.contains("lease_held{} 1"));

    // Whoever can run a command in the pod has the pod's token, which must not be enough to give an order.
    let order = exec(&format!("pause --token-file {ACCOUNT_FOLDER}/token"));
    assert_ne!(order.code, Some(0), "{order:?}");
    assert_says(&order.stderr, &["system:serviceaccount:driftlog:driftlog", "may not pause"]);

    check_the_web_port(&plane, &address);
    assert_eq!(fs::metadata(container.path("store/last-good-config.json")).unwrap().uid(), USER);

    kill_process(container.daemon().expect("the daemon runs as the user"), Signal::TERM).unwrap();
    let status = wait_for("the daemon to stop", || buildah.0.try_wait().unwrap(), Option::is_some).unwrap();
    let is_expected = |line: &str| line.contains(" INFO ") || line.contains("may not pause");
    assert!(status.success() && log().lines().all(is_expected), "{}", log());
    let verified = exec("verify");
    assert_eq!(verified.code, Some(0), "{verified:?}");
}

/// curl skips the check of the certificate, which the daemon has made for itself.
fn check_the_web_port(plane: &ControlPlane, address: &str) {
    let token = fs::read_to_string(plane.admin_token_file()).unwrap();
    let curl = |path: &str, flags: &[&str]| {
        let mut command = Command::new("curl");
        command.args(["--silent", "--insecure", "--noproxy", "*", "--oauth2-bearer", token.trim()]);
        Finished::of(command.args(flags).arg(format!("https://{address}:8443{path}"))).stdout
    };
    let past = || curl("/kubernetes/api/v1/namespaces/shop/configmaps/settings", &[]);
    wait_for("the API of the past", past, |reply| reply.contains("seen-by-the-image"));

    // A caller's subcommand runs in a child of the daemon, which has to find its own binary.
    let invocation = json!({"arguments": ["get", "configmap", "settings", "-n", "shop", "-o", "json"]});
    assert_says(&curl("/v1/commands", &["--json", &invocation.to_string()]), &["seen-by-the-image", r#""exit":0"#]);
}
