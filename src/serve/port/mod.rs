//! The site on the daemon's TLS port. This file checks each caller with the cluster, and routes the request.
//!
//! Every route that shows history reads a store that is restricted to the caller, so none of them filters by itself.

mod jobs;
pub mod protocol;
mod viewers;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_adapters::{DAEMON_HEADER, Peer, RELAYED_HEADER, RemoteDaemon, TOKEN_HEADER, User};
use driftlog_daemon::{Gateway, Refusal};
use driftlog_engine::{Span, Visibility};
use jobs::Jobs;
use protocol::{Job, PendingWork};
use serde::Serialize;
use serde::de::DeserializeOwned;
use viewers::Viewers;

use super::{TimeParser, api, web};

/// The first segment of the paths of the API of the past.
pub const API_PREFIX: &str = "kubernetes";
/// This is enough for several thousand approvals in one request.
pub const MAX_BODY_BYTES: usize = 256 << 10;

pub struct DaemonPort {
    gateway: Gateway,
    store_dir: PathBuf,
    viewers: Arc<Viewers>,
    jobs: Jobs,
    /// The client for the replica that was last seen to hold the Lease.
    holder: Mutex<Option<(Peer, RemoteDaemon)>>,
}

/// Why a request gets no answer.
struct Failure {
    status: u16,
    message: String,
}

impl Failure {
    fn new(status: u16, message: impl ToString) -> Failure {
        Failure { status, message: message.to_string() }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Failure {
        Failure::new(refusal.status(), refusal)
    }
}

impl Site for DaemonPort {
    fn answer(&self, request: &Request) -> Reply {
        // The page's own files hold nothing of the cluster, and a browser needs them to ask for a token.
        if let Some(file) = web::file(request) {
            return signed(file);
        }
        if let Some(reply) = self.pass_to_holder(request) {
            return reply;
        }
        match self.route(request) {
            Ok(reply) => signed(reply),
            Err(Failure { status, message }) if request.path().first() == Some(&API_PREFIX) => {
                signed(api::refusal(status, &message))
            }
            Err(Failure { status, message }) => self.refusal(status, &message),
        }
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        signed(Reply::new(status, "text/plain; charset=utf-8", format!("{message}\n")))
    }

    fn max_body_bytes(&self) -> usize {
        MAX_BODY_BYTES
    }
}

impl DaemonPort {
    /// The timeline shows the last `history` of the store.
    pub fn new(gateway: Gateway, store_dir: PathBuf, history: Span, parse_time: TimeParser) -> DaemonPort {
        let viewers = Viewers::new(store_dir.clone(), history, parse_time);
        DaemonPort { gateway, store_dir, viewers, jobs: Jobs::default(), holder: Mutex::default() }
    }

    /// Only the replica that holds the Lease has the commands that can be approved, so it answers whenever it can.
    fn pass_to_holder(&self, request: &Request) -> Option<Reply> {
        let peer = self.gateway.holder().filter(|_| request.header(RELAYED_HEADER).is_none())?;
        let relayed = self
            .client_for(peer)
            .and_then(|holder| self.gateway.block_on(holder.relay(request, request.target(), token_of(request))));
        relayed.inspect_err(|error| tracing::debug!("answering in place of the Lease's holder: {error}")).ok()
    }

    fn client_for(&self, peer: Peer) -> Result<RemoteDaemon, String> {
        let mut kept = self.holder.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, client)) = kept.as_ref().filter(|(known, _)| *known == peer) {
            return Ok(client.clone());
        }
        let client = RemoteDaemon::replica(&peer)?;
        *kept = Some((peer, client.clone()));
        Ok(client)
    }

    fn route(&self, request: &Request) -> Result<Reply, Failure> {
        let user = self.gateway.authenticate(token_of(request))?;
        // Someone may pause without being allowed to see anything.
        if request.path() == ["v1", "orders"] {
            return json(&self.gateway.take_orders(&user, posted(request)?)?);
        }

        let visibility = self.gateway.visibility(&user)?;
        let reply = match &request.path()[..] {
            ["api", ..] => self.viewers.get(&visibility)?.timeline.answer(request),
            [API_PREFIX, path @ ..] => self.viewers.get(&visibility)?.api.answer_path(request, path),
            ["v1", "state"] => json(&PendingWork::from(self.gateway.pending_work(visibility.clone())?))?,
            ["v1", "commands"] => {
                let job =
                    Job { invocation: posted(request)?, store: self.store_dir.clone(), visibility: visibility.clone() };
                self.jobs.start(&user, job)?
            }
            _ => return Err(Failure::new(404, "no such page")),
        };
        Ok(reply.as_long_as(self.rights_are_unchanged(request, user, visibility)))
    }

    /// A watch can outlast its token, or the rights with which it began.
    fn rights_are_unchanged(
        &self,
        request: &Request,
        user: User,
        visibility: Option<Arc<Visibility>>,
    ) -> impl Fn() -> bool + use<> {
        let gateway = self.gateway.clone();
        let token = token_of(request).map(String::from);
        move || {
            gateway.authenticate(token.as_deref()).is_ok() && gateway.visibility(&user).is_ok_and(|it| it == visibility)
        }
    }
}

/// The API server's proxy removes `Authorization`, and a proxy that signs people in has a header of its own.
fn token_of(request: &Request) -> Option<&str> {
    let bearer = || request.header("authorization")?.strip_prefix("Bearer ");
    request.header(TOKEN_HEADER).or_else(bearer).or_else(|| request.header("x-forwarded-access-token"))
}

/// Another site can make a browser post a form with the cookie of a sign-in proxy, but not with this content type.
fn posted<T: DeserializeOwned>(request: &Request) -> Result<T, Failure> {
    if request.is_read() {
        return Err(Failure::new(405, "this takes a POST"));
    }
    if request.header("content-type").and_then(|it| it.split(';').next()) != Some("application/json") {
        return Err(Failure::new(415, "the content type must be application/json"));
    }
    serde_json::from_slice(request.body()).map_err(|error| Failure::new(400, format!("the body is not valid: {error}")))
}

fn json(value: &impl Serialize) -> Result<Reply, Failure> {
    let body = serde_json::to_vec(value).map_err(|error| Failure::new(500, error))?;
    Ok(Reply::new(200, "application/json", body))
}

/// Marks a reply as the daemon's own.
fn signed(reply: Reply) -> Reply {
    reply.header(DAEMON_HEADER, env!("CARGO_PKG_VERSION"))
}
