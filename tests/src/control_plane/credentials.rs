//! The keys, tokens and kubeconfigs of one control plane.

use std::path::Path;

use serde_json::json;

pub(crate) const ADMIN: &str = "admin";
pub(crate) const ALICE: &str = "alice";
/// The user that the program under test acts as.
pub(crate) const DRIFTLOG: &str = "driftlog";

pub(super) fn write_all(folder: &Path, server: &str) {
    let write = |name: &str, content: String| std::fs::write(folder.join(name), content).expect("the folder is ours");
    let serving = rcgen::generate_simple_self_signed(["127.0.0.1".to_string()]).expect("a certificate can be made");
    write("serving.crt", serving.cert.pem());
    write("serving.key", serving.signing_key.serialize_pem());
    let accounts = rcgen::KeyPair::generate().expect("a key can be made");
    write("accounts.key", accounts.serialize_pem());
    write("accounts.pub", accounts.public_key_pem());

    let (clients, key) = super::certificates::authority();
    write("clients.crt", clients);
    write("clients.key", key);

    let mut tokens = String::new();
    for (user, group) in [(ADMIN, "system:masters"), (ALICE, "system:masters"), (DRIFTLOG, "recorders")] {
        let token = random_token();
        tokens += &format!("{token},{user},{user},{group}\n");
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority": folder.join("serving.crt")}}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        });
        write(&format!("{user}.kubeconfig"), kubeconfig.to_string());
        write(&format!("{user}.token"), token);
    }
    write("tokens.csv", tokens);

    let bodies = json!({
        "level": "RequestResponse", "users": [ADMIN],
        "verbs": ["create", "update", "patch", "delete", "deletecollection"],
        "resources": [{"group": "apps"}, {"group": "", "resources": ["pods", "pods/*", "nodes", "nodes/*"]}],
    });
    let rules = json!([{"level": "Metadata", "users": [DRIFTLOG, ALICE]}, bodies, {"level": "None"}]);
    write("audit-policy.json", json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string());
}

fn random_token() -> String {
    let random = || getrandom::u64().expect("the system has random numbers");
    format!("{:016x}{:016x}", random(), random())
}
