//! Runs the commands of the README and the walk-throughs, and compares what they print with what the pages show.
//!
//! `docs/testing.md` tells the author of a page how its code blocks are read.

mod links;
mod output;
mod page;
mod terminal;

use std::path::Path;

use driftlog_tests::{ControlPlane, tool};
use serde_json::json;
use terminal::Terminal;

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Runs each command of a page in order. `cluster` is the one that the reader's kubeconfig points at.
fn follow(path: &str, cluster: Option<&ControlPlane>) {
    let Some(kubectl) = tool("kubectl") else { return };
    let text = std::fs::read_to_string(repository().join(path)).unwrap();
    let steps = page::steps(&text);
    assert!(steps.iter().any(|step| step.shown.is_some()), "{path} shows no output");

    let mut terminal = Terminal::new(Path::new(kubectl.get_program()), cluster);
    for step in &steps {
        terminal.run(step);
    }
}

/// Does for each new Pod what a kubelet would: the Pod runs, unless its image does not exist.
fn play_kubelet(plane: &ControlPlane) {
    for pod in plane.list("v1", "Pod").iter().filter(|pod| pod["status"]["containerStatuses"].is_null()) {
        let container = &pod["spec"]["containers"][0];
        let runs = container["image"] == "nginx";
        let state = if runs { json!({"running": {}}) } else { json!({"waiting": {"reason": "ErrImagePull"}}) };
        let status = json!({
            "phase": if runs { "Running" } else { "Pending" },
            "conditions": [{"type": "Ready", "status": if runs { "True" } else { "False" }}],
            "containerStatuses": [{"name": container["name"], "image": container["image"], "ready": runs, "state": state}],
        });
        plane.patch_status(pod, status);
    }
}

#[test]
fn the_readme_works_as_shown() {
    let Some(plane) = ControlPlane::start() else { return };
    follow("README.md", Some(&plane));
}

#[test]
fn running_beside_a_cluster_works_as_shown() {
    let Some(mut plane) = ControlPlane::start_with(&["kube-controller-manager"]) else { return };
    plane.start_controllers();
    follow("docs/walkthrough-cluster.md", Some(&plane));
}

#[test]
fn diagnosing_a_must_gather_works_as_shown() {
    follow("docs/walkthrough-must-gather.md", None);
}

#[test]
fn answering_an_auditor_works_as_shown() {
    follow("docs/walkthrough-audit.md", None);
}
