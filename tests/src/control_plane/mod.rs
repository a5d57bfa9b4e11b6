//! A throw-away control plane on loopback.

mod accounts;
mod audit_webhook;
mod backup;
mod certificates;
mod compaction;
mod credentials;
mod service_proxy;
mod slot;

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

pub use accounts::Account;
pub(crate) use credentials::DRIFTLOG;
use credentials::{ADMIN, ALICE};
use serde_json::{Value, json};
use slot::Slot;
use tempfile::TempDir;

use crate::ports::free_port;
use crate::process::{Process, local_command};
use crate::{Api, wait_until};

/// Another process can take a port between our choosing it and the server's binding it.
const START_ATTEMPTS: usize = 3;

/// An etcd and a kube-apiserver, which are killed on drop. It dereferences to an administrator's [`Api`].
pub struct ControlPlane {
    api: Api,
    controllers: Option<Process>,
    api_server: Option<Process>,
    etcd: Option<Process>,
    ports: Ports,
    /// Further flags for the API server.
    more_flags: &'static str,
    folder: TempDir,
    _slot: Option<Slot>,
}

#[derive(Clone, Copy)]
struct Ports {
    api: u16,
    etcd: u16,
    peer: u16,
}

impl Ports {
    fn free() -> Ports {
        Ports { api: free_port(), etcd: free_port(), peer: free_port() }
    }
}

impl ControlPlane {
    /// Starts a control plane in which driftlog may do anything. If a program is missing it returns `None`, and the
    /// test skips itself. Under `CI=true` it fails the test instead.
    pub fn start() -> Option<ControlPlane> {
        ControlPlane::start_with(&[])
    }

    /// As [`ControlPlane::start`], for a test that also needs `kubectl` or `kube-controller-manager`.
    pub fn start_with(programs: &[&str]) -> Option<ControlPlane> {
        if !crate::tools::has_control_plane_and(programs) {
            return None;
        }

        let slot = Slot::take();
        let mut failure = String::new();
        for _ in 0..START_ATTEMPTS {
            let mut plane = ControlPlane::prepare();
            plane.start_etcd();
            match plane.try_api_server() {
                Ok(()) => {
                    plane._slot = Some(slot);
                    plane.grant_everything();
                    return Some(plane);
                }
                Err(log) => failure = log,
            }
        }
        panic!("the control plane did not start:\n{failure}");
    }

    fn prepare() -> ControlPlane {
        let folder = tempfile::tempdir().expect("a temporary folder can be made");
        let ports = Ports::free();
        credentials::write_all(folder.path(), &format!("https://127.0.0.1:{}", ports.api));
        let api = Api::connect(&folder.path().join(format!("{ADMIN}.kubeconfig")));
        ControlPlane {
            api,
            controllers: None,
            api_server: None,
            etcd: None,
            ports,
            more_flags: "",
            folder,
            _slot: None,
        }
    }

    pub fn server(&self) -> String {
        format!("https://127.0.0.1:{}", self.ports.api)
    }

    /// The kubeconfig of user `driftlog`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.file(&format!("{DRIFTLOG}.kubeconfig"))
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.file(&format!("{ADMIN}.kubeconfig"))
    }

    /// The kubeconfig of a second administrator, whose requests are in the audit log without their bodies.
    pub fn alice_kubeconfig(&self) -> PathBuf {
        self.file(&format!("{ALICE}.kubeconfig"))
    }

    /// A file with the bearer token of user `admin`.
    pub fn admin_token_file(&self) -> PathBuf {
        self.file(&format!("{ADMIN}.token"))
    }

    /// The path of the audit log. The log has all of driftlog's requests, and the bodies of the administrator's writes
    /// to workloads and nodes.
    pub fn audit_log(&self) -> PathBuf {
        self.file("audit.log")
    }

    pub fn kubectl_command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = self.command("kubectl");
        command.arg("--kubeconfig").arg(self.admin_kubeconfig()).args(arguments);
        command
    }

    /// Runs kubectl as the administrator and returns its output. The command must succeed.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        let output = self.kubectl_command(arguments).output().expect("kubectl runs");
        assert!(output.status.success(), "kubectl {arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn grant_everything(&self) {
        self.grant(json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    }

    /// Replaces the cluster-wide RBAC rules of user `driftlog`, and waits until they are in force.
    pub fn grant(&self, mut rules: Value) {
        // Add a unique marker rule. Once the server allows the marker, it has loaded the new role.
        let marker = format!("/granted/{}", jiff::Timestamp::now().as_nanosecond());
        rules.as_array_mut().expect("rules are a list").push(json!({"nonResourceURLs": [marker], "verbs": ["get"]}));
        let lease = json!({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "update"]});
        rules.as_array_mut().expect("rules are a list").push(lease);

        let rbac = |kind: &str| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"name": DRIFTLOG}});
        let mut role = rbac("ClusterRole");
        let mut binding = rbac("ClusterRoleBinding");
        role["rules"] = rules;
        binding["roleRef"] = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": DRIFTLOG});
        binding["subjects"] = json!([{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": DRIFTLOG}]);
        self.apply(&role);
        self.apply(&binding);

        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
            "spec": {"user": DRIFTLOG, "nonResourceAttributes": {"path": marker, "verb": "get"}},
        });
        wait_until("the new role to be in force", || self.create(&review)["status"]["allowed"] == true);
    }

    /// Kills the API server. etcd keeps its data.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Starts the API server again at the same address. Versions from before it are then too old to watch from.
    pub fn start_api_server(&mut self) {
        self.try_api_server().unwrap_or_else(|log| panic!("the API server did not start:\n{log}"));
    }

    /// Puts a new, empty cluster at the same address, with the same credentials.
    pub fn replace_cluster(&mut self) {
        self.api_server = None;
        self.etcd = None;
        std::fs::remove_dir_all(self.file("etcd")).expect("etcd's folder is ours");
        self.start_etcd();

        // The role is made at another port, or a watch that reconnects early would be refused for the lack of it.
        let (server, port) = (self.server(), self.ports.api);
        self.ports.api = free_port();
        let kubeconfig = std::fs::read_to_string(self.admin_kubeconfig()).expect("the kubeconfig is ours");
        let moved = self.file("moved.kubeconfig");
        std::fs::write(&moved, kubeconfig.replace(&server, &self.server())).expect("the folder is ours");
        let api = std::mem::replace(&mut self.api, Api::connect(&moved));
        self.start_api_server();
        self.grant_everything();

        (self.api, self.ports.api) = (api, port);
        self.start_api_server();
    }

    /// Starts the controllers that turn Deployments into Pods and finish deletions.
    pub fn start_controllers(&mut self) {
        let flags = format!(
            "--kubeconfig={ADMIN}.kubeconfig --secure-port=0 --leader-elect=false \
             --controllers=deployment,replicaset,garbagecollector,namespace"
        );
        self.controllers = Some(self.spawn("kube-controller-manager", &flags));
    }

    fn start_etcd(&mut self) {
        let [client, peer] = [self.ports.etcd, self.ports.peer].map(|port| format!("http://127.0.0.1:{port}"));
        let flags = format!(
            "--data-dir=etcd --logger=zap --unsafe-no-fsync \
             --listen-client-urls={client} --advertise-client-urls={client} \
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        self.etcd = Some(self.spawn("etcd", &flags));
    }

    /// Starts the API server and waits until it is ready. If it or etcd exits, the error holds the end of that log.
    fn try_api_server(&mut self) -> Result<(), String> {
        let Ports { api, etcd, .. } = self.ports;
        let flags = format!(
            "--etcd-servers=http://127.0.0.1:{etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
             --secure-port={api} --cert-dir=. --tls-cert-file=serving.crt --tls-private-key-file=serving.key \
             --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 \
             --client-ca-file=clients.crt \
             --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=https://localhost \
             --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key \
             --disable-admission-plugins=ServiceAccount,TaintNodesByCondition \
             --audit-policy-file=audit-policy.json --audit-log-path=audit.log --audit-log-maxsize=4000 {}",
            self.more_flags
        );

        self.stop_api_server();
        self.api_server = Some(self.spawn("kube-apiserver", &flags));

        let mut failure = None;
        wait_until("the API server to be ready", || {
            let mut servers = self.etcd.iter_mut().chain(&mut self.api_server);
            failure = servers.find_map(|server| server.exit_status().map(|_| server.log_tail()));
            failure.is_some() || self.answers("/readyz") && self.answers("/api/v1/namespaces/kube-system")
        });
        failure.map_or(Ok(()), Err)
    }

    /// Starts a program. Paths in `flags` are relative to the control plane's folder.
    pub(crate) fn spawn(&self, program: &str, flags: &str) -> Process {
        Process::spawn(self.command(program).args(flags.split_whitespace()), self.file(&format!("{program}.log")))
    }

    fn command(&self, program: &str) -> Command {
        let path = crate::tools::require(program).unwrap_or_else(|| panic!("{program} is not installed"));
        let mut command = local_command(std::path::absolute(path).expect("there is a working directory"));
        // kubectl keeps a cache in the home folder.
        command.current_dir(&self.folder).env("HOME", self.folder.path());
        command
    }
}

impl Deref for ControlPlane {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
