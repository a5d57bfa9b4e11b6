//! Installing the daemon: the roles that `rbac` prints, `doctor`, the Helm chart and the image.

mod chart_roles;
mod chart_values;
pub mod helm;
mod image;
mod install;
mod monitoring;
mod printed_roles;
mod sign_in;
mod upgrade;

use std::process::{Child, Stdio};

use driftlog_tests::fixtures::object;
use driftlog_tests::{ControlPlane, Driftlog, tool, wait_for};
use serde_json::{Value, json};

/// Returns `driftlog` with a kubeconfig that authenticates as the ServiceAccount `driftlog/driftlog`.
pub fn as_service_account(plane: &ControlPlane, driftlog: Driftlog) -> Driftlog {
    plane.apply(&object("v1", "ServiceAccount", "driftlog/driftlog", json!({})));
    let token = plane.kubectl(&["create", "token", "driftlog", "-n", "driftlog"]);
    let mut config: Value =
        serde_json::from_str(&plane.kubectl(&["config", "view", "--raw", "--flatten", "-o", "json"])).unwrap();
    config["users"][0]["user"] = json!({"token": token.trim()});
    let path = driftlog.file("account.kubeconfig");
    std::fs::write(&path, config.to_string()).unwrap();
    driftlog.with_kubeconfig(path)
}

fn wait_until_doctor_passes(driftlog: &Driftlog, mode: &str) {
    let doctor = || driftlog.try_output(&["doctor", "--config", "config.yaml", "--mode", mode]);
    wait_for("doctor to be content", doctor, |finished| finished.code == Some(0));
}

/// Applies what `rbac` prints, and nothing else.
pub fn apply_printed_roles(plane: &ControlPlane, driftlog: &Driftlog, mode: &str) -> Value {
    let roles = driftlog.json(&["rbac", "--offline", "--config", "config.yaml", "--mode", mode]);
    for role in roles["items"].as_array().unwrap() {
        plane.apply(role);
    }
    wait_until_doctor_passes(driftlog, mode);
    roles
}

/// A program that is killed on drop.
struct Background(Child);

impl Drop for Background {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Starts the named controllers of Kubernetes, such as `statefulset`.
fn start_controllers(plane: &ControlPlane, names: &str) -> Background {
    let mut command = tool("kube-controller-manager").expect("it comes with the API server");
    command.arg("--kubeconfig").arg(plane.admin_kubeconfig());
    command.args(["--secure-port=0", "--leader-elect=false", "--controllers", names]);
    Background(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

/// Creates the namespace `driftlog`, which admits only pods that meet the `restricted` Pod Security level.
fn prepare_for_chart(plane: &ControlPlane) {
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    plane.apply(&object("v1", "Namespace", "driftlog", labels));
    // The harness's own role has the name that the chart uses.
    plane.kubectl(&["delete", "clusterrole,clusterrolebinding", "driftlog"]);
}

/// Names an object in the namespace `driftlog`.
fn installed(api_version: &str, kind: &str, name: &str) -> Value {
    object(api_version, kind, &format!("driftlog/{name}"), json!({}))
}
