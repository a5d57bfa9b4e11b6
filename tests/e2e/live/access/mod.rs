//! The daemon's TLS port, on which the cluster decides who may see and order what.

mod laptop;
mod orders;
mod page;
mod refusals;
mod visibility;

use driftlog_tests::fixtures::WIDGETS;
use driftlog_tests::{Account, ControlPlane, Driftlog, TlsPort};
use serde_json::{Value, json};

use super::driftlog;
use super::lease::{CONFIG, RULE};

/// A daemon whose one rule waits for approval.
fn serving(plane: &ControlPlane, more_config: &str, more_flags: &str) -> (Driftlog, TlsPort) {
    plane.install_crd(WIDGETS);
    let port = TlsPort::new(plane);
    let config = CONFIG.replace("enforce", "approve") + more_config;
    let flags = format!("{} --authorize-orders {more_flags}", port.flags());
    (driftlog(plane, &config).with_flags(flags.trim()), port)
}

/// Someone who may see the history of a namespace, or of the whole cluster.
pub fn viewer(plane: &ControlPlane, name: &str, namespace: Option<&str>) -> Account {
    let account = plane.account(name);
    plane.allow(&account, namespace, json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]));
    account
}

pub fn verbs_on_rules(verbs: &[&str], rules: &[&str]) -> Value {
    json!([{"apiGroups": ["driftlog"], "resources": ["rules"], "verbs": verbs, "resourceNames": rules}])
}

fn approver(plane: &ControlPlane, name: &str, namespace: &str) -> Account {
    let account = viewer(plane, name, Some(namespace));
    plane.allow(&account, Some(namespace), verbs_on_rules(&["approve"], &[RULE]));
    account
}
