//! Receives the audit events that an API server posts to its audit webhook.

use std::sync::Arc;
use std::time::Duration;

use driftlog_adapters::server::{Access, Reply, Request, Server, Site};

use super::{Intake, MAX_BYTES, MAX_CHUNK_WRITES};
use crate::Error;
use crate::shell::Daemon;
use crate::shell::flag_file::{FlagFile, read_certificate};
use crate::shell::options::AuditWebhook;

/// Whoever has the token can put any name on any change, so it must not be one that can be guessed.
const MIN_TOKEN_LENGTH: usize = 16;
/// After this long without room, the API server is told to send the batch again.
const PATIENCE: Duration = Duration::from_secs(2);

struct WebhookSite(Arc<Intake>);

pub(super) fn start(daemon: &Daemon, webhook: &AuditWebhook, intake: Arc<Intake>) -> Result<(), Error> {
    let AuditWebhook { address, token_file, certificate_file, key_file } = webhook;
    let token_file = FlagFile { flag: "audit-webhook-token-file", path: token_file };
    let token = token_file.read()?;
    if token.trim().len() < MIN_TOKEN_LENGTH {
        return Err(token_file.invalid(format!("the token must have at least {MIN_TOKEN_LENGTH} characters")));
    }
    let certificate = read_certificate(
        FlagFile { flag: "audit-webhook-cert", path: certificate_file },
        FlagFile { flag: "audit-webhook-key", path: key_file },
    )?;

    let server = Server::bind(*address).map_err(Error::cannot(format!("listen on {address}")))?.with_tls(certificate);
    tracing::info!("the audit webhook is at https://{}", server.address());
    daemon.spawn("the audit webhook", server.run(Access::with_token(token.trim()), Arc::new(WebhookSite(intake))));
    Ok(())
}

impl Site for WebhookSite {
    fn answer(&self, request: &Request) -> Reply {
        if request.is_read() {
            return self.refusal(405, "post an EventList of audit.k8s.io/v1");
        }
        let Some(reading) = self.0.reading() else { return self.refusal(503, "the daemon is starting") };
        let (writes, problem) = self.0.writes_in(request.body(), &reading);
        if writes.chunks(MAX_CHUNK_WRITES).any(|chunk| self.0.sender.send_timeout(chunk.into(), PATIENCE).is_err()) {
            return self.refusal(503, "the daemon is behind");
        }
        // The API server logs this answer and does not send the batch again. Its readable events are kept.
        problem.map_or_else(|| self.refusal(200, "ok"), |problem| self.refusal(400, &problem))
    }

    fn max_body_bytes(&self) -> usize {
        MAX_BYTES
    }
}
