//! Passes the requests of a local browser or kubectl on to a daemon's TLS port, with the user's token for the cluster.

use std::sync::Arc;

use driftlog_adapters::RemoteDaemon;
use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_engine::Time;
use tokio::runtime::Handle;

use super::api;
use super::port::{API_PREFIX, MAX_BODY_BYTES};

/// Gives the user's present token. It may block.
pub type TokenSource = Arc<dyn Fn() -> Result<String, String> + Send + Sync>;

/// Which of the daemon's sites is brought here.
#[derive(Clone, Copy)]
pub enum Part {
    Timeline,
    /// The API of the past, with the moment for requests that name none.
    Api(Option<Time>),
}

pub struct Forwarder {
    pub daemon: RemoteDaemon,
    pub token: TokenSource,
    pub part: Part,
}

impl Site for Forwarder {
    fn answer(&self, request: &Request) -> Reply {
        // The request goes through the API server with the user's credentials, and must not reach its other paths.
        if request.path().iter().any(|segment| segment.contains(['/', '\\']) || matches!(*segment, "." | "..")) {
            return self.refusal(404, "no such page");
        }
        self.forward(request).unwrap_or_else(|error| self.refusal(502, &error))
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        match self.part {
            Part::Timeline => Reply::line(status, message),
            Part::Api(_) => api::refusal(status, message),
        }
    }

    /// The page's files are fetched without any token, so the daemon gives nothing else under these paths.
    fn is_public(&self, request: &Request) -> bool {
        matches!(self.part, Part::Timeline) && !matches!(request.path()[..], ["api" | "v1" | API_PREFIX, ..])
    }

    fn max_body_bytes(&self) -> usize {
        MAX_BODY_BYTES
    }
}

impl Forwarder {
    fn forward(&self, request: &Request) -> Result<Reply, String> {
        let prefix = match self.part {
            Part::Timeline => String::new(),
            Part::Api(Some(at)) if request.path().first() != Some(&"at") => format!("/{API_PREFIX}/at/{at}"),
            Part::Api(_) => format!("/{API_PREFIX}"),
        };
        let token = (!self.is_public(request)).then(|| (self.token)()).transpose()?;
        let reply =
            Handle::current().block_on(self.daemon.relay(request, &(prefix + request.target()), token.as_deref()))?;
        // Passed on, this status would make the page ask for a token that is not the one at fault.
        if reply.status() == 401 {
            return Err("the cluster does not accept the token of your kubeconfig; log in again".into());
        }
        Ok(reply)
    }
}
