//! Runs helm on the chart, as the release `driftlog` in the namespace `driftlog`.

use std::path::PathBuf;

use driftlog_tests::{ControlPlane, Finished, tool};
use serde_json::Value;
use tempfile::TempDir;

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/chart");
/// The folder of these tests. Helm runs in it, so a command can name the files there.
pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/live/deployment");
/// What `helm package deploy/chart` made of the commit e90baeb. Like the stores in `tests/stores`, it never changes.
pub const RELEASED_CHART: &str = "driftlog-0.1.1.tgz";
pub const ON_OPENSHIFT: &str = "--api-versions security.openshift.io/v1";

pub struct Helm {
    home: TempDir,
    kubeconfig: PathBuf,
}

impl Helm {
    /// A helm with no cluster. It is `None` if helm cannot be installed.
    pub fn offline() -> Option<Helm> {
        tool("helm")?;
        let home = tempfile::tempdir().unwrap();
        Some(Helm { kubeconfig: home.path().join("absent"), home })
    }

    /// A helm that is the administrator of a new control plane.
    pub fn with_cluster() -> Option<(Helm, ControlPlane)> {
        let helm = Helm::offline()?;
        let plane = ControlPlane::start_with(&["kubectl", "kube-controller-manager"])?;
        Some((Helm { kubeconfig: plane.admin_kubeconfig(), ..helm }, plane))
    }

    /// Runs the words of `line`, in which `CHART` stands for the chart's folder. `values` is a values file.
    pub fn try_run(&self, line: &str, values: &str) -> Finished {
        let file = self.home.path().join("values.yaml");
        std::fs::write(&file, values).unwrap();
        let mut command = tool("helm").unwrap();
        command.args(line.split_whitespace().map(|word| if word == "CHART" { CHART } else { word }));
        command.args(["--namespace", "driftlog", "--values"]).arg(file).current_dir(FIXTURES);
        Finished::of(command.env("KUBECONFIG", &self.kubeconfig).env("HOME", self.home.path()))
    }

    #[track_caller]
    pub fn run(&self, line: &str, values: &str) -> String {
        let Finished { code, stdout, stderr } = self.try_run(line, values);
        assert_eq!(code, Some(0), "helm {line} with {values}: {stdout}{stderr}");
        stdout
    }

    #[track_caller]
    pub fn render(&self, flags: &str, values: &str) -> Rendered {
        Rendered(serde_saphyr::from_multiple(&self.run(&format!("template driftlog CHART {flags}"), values)).unwrap())
    }
}

/// The objects that `helm template` printed.
pub struct Rendered(pub Vec<Value>);

impl Rendered {
    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> &Value {
        let found = self.0.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
        found.unwrap_or_else(|| panic!("the chart has no {kind} {name}"))
    }

    pub fn pod_spec(&self) -> &Value {
        &self.get("StatefulSet", "driftlog")["spec"]["template"]["spec"]
    }

    pub fn config(&self) -> &str {
        self.get("ConfigMap", "driftlog")["data"]["driftlog.conf"].as_str().unwrap()
    }
}

/// The arguments of one container of a pod.
pub fn arguments(container: &Value) -> Vec<&str> {
    container["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()).collect()
}

/// Runs a command of driftlog that needs no cluster, with this text as `config.yaml`.
pub fn driftlog_offline(line: &str, config: &str) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("config.yaml"), config).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_driftlog"));
    command.args(line.split_whitespace()).env_clear().env("HOME", folder.path());
    Finished::of(command.current_dir(&folder))
}
