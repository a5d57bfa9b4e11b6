//! Points the API server's audit webhook at a daemon.

use serde_json::json;

use super::ControlPlane;

impl ControlPlane {
    /// Restarts the API server so that it posts its audit events to this address. Returns the flags with which
    /// `driftlog run` receives them there. The daemon borrows the API server's own certificate.
    pub fn send_audit_events_to(&mut self, address: &str, token: &str) -> String {
        let [config, token_file, certificate, key] =
            ["webhook.kubeconfig", "webhook.token", "serving.crt", "serving.key"].map(|name| self.file(name));
        let cluster = json!({"server": format!("https://{address}"), "certificate-authority": certificate});
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "driftlog",
            "clusters": [{"name": "driftlog", "cluster": cluster}],
            "users": [{"name": "api-server", "user": {"token": token}}],
            "contexts": [{"name": "driftlog", "context": {"cluster": "driftlog", "user": "api-server"}}],
        });
        std::fs::write(config, kubeconfig.to_string()).expect("the folder is ours");
        std::fs::write(&token_file, format!("{token}\n")).expect("the folder is ours");

        self.more_flags = "--audit-webhook-config-file=webhook.kubeconfig --audit-webhook-batch-max-wait=1s \
                           --audit-webhook-initial-backoff=1s";
        self.start_api_server();
        let [token_file, certificate, key] = [token_file, certificate, key].map(|path| path.display().to_string());
        format!(
            "--audit-webhook={address} --audit-webhook-token-file={token_file} --audit-webhook-cert={certificate} --audit-webhook-key={key}"
        )
    }
}
