//! The site on the daemon's TLS port. This file checks each caller with the cluster, and routes the request.
//!
//! Every route that shows history reads a store that is restricted to the caller, so none of them filters by itself.

mod holder;
mod jobs;
pub mod protocol;
mod quota;
mod viewers;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_adapters::{DAEMON_HEADER, TOKEN_HEADER};
use driftlog_daemon::{Gateway, Refusal};
use driftlog_engine::Span;
use holder::Holder;
use jobs::Jobs;
use protocol::{Job, PendingWork};
use quota::Quota;
use serde::Serialize;
use serde::de::DeserializeOwned;
use viewers::Viewers;

use super::{TimeParser, api, web};

/// The first segment of the paths of the API of the past.
pub const API_PREFIX: &str = "kubernetes";
/// This is enough for several thousand approvals in one request.
pub const MAX_BODY_BYTES: usize = 256 << 10;
/// Each watch keeps the objects of its kind in the daemon's memory.
const MAX_WATCHES: usize = 16;
const MAX_WATCHES_OF_ONE_USER: usize = 4;
/// A holder that works confirms a pause sooner than this, even if it cannot renew its Lease.
const RELAY_PAUSE_TIMEOUT: Duration = Duration::from_secs(8);
/// This outlasts a takeover of the default Lease.
const TRY_PAUSE_FOR: Duration = Duration::from_secs(50);
const TRY_PAUSE_EVERY: Duration = Duration::from_millis(500);

pub struct DaemonPort {
    gateway: Gateway,
    store_dir: PathBuf,
    viewers: Arc<Viewers>,
    jobs: Jobs,
    watches: Quota,
    holder: Holder,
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
        let outcome = if request.path() == ["v1", "orders"] { self.give_orders(request) } else { self.read(request) };
        match outcome {
            Ok(reply) => reply,
            Err(Failure { status, message }) if request.path().first() == Some(&API_PREFIX) => {
                signed(api::refusal(status, &message))
            }
            Err(Failure { status, message }) => self.refusal(status, &message),
        }
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        signed(Reply::line(status, message))
    }

    fn max_body_bytes(&self) -> usize {
        MAX_BODY_BYTES
    }
}

impl DaemonPort {
    /// The timeline shows the last `history` of the store.
    pub fn new(gateway: Gateway, store_dir: PathBuf, history: Span, parse_time: TimeParser) -> DaemonPort {
        let viewers = Viewers::new(store_dir.clone(), history, parse_time);
        let watches = Quota::new("watches", MAX_WATCHES_OF_ONE_USER, MAX_WATCHES);
        DaemonPort { gateway, store_dir, viewers, jobs: Jobs::default(), watches, holder: Holder::default() }
    }

    /// A pause must not be lost, so it is tried until the holder is back or this replica has taken over.
    fn give_orders(&self, request: &Request) -> Result<Reply, Failure> {
        let began = Instant::now();
        let pause = self.gateway.hold_for_pause(token_of(request), &posted(request)?);
        let limit = if pause.is_some() { RELAY_PAUSE_TIMEOUT } else { Duration::MAX };
        loop {
            if let Some(reply) = self.holder.relay(&self.gateway, request, limit) {
                return Ok(reply);
            }
            // Someone may give an order without being allowed to see anything.
            let user = self.gateway.authenticate(token_of(request))?;
            match self.gateway.take_orders(&user, posted(request)?) {
                Err(Refusal::NoHolder) if pause.is_some() && began.elapsed() < TRY_PAUSE_FOR => sleep(TRY_PAUSE_EVERY),
                outcome => return json(&outcome?).map(signed),
            }
        }
    }

    fn read(&self, request: &Request) -> Result<Reply, Failure> {
        if let Some(reply) = self.holder.relay(&self.gateway, request, Duration::MAX) {
            return Ok(reply);
        }
        let user = self.gateway.authenticate(token_of(request))?;
        let visibility = self.gateway.visibility(&user)?;
        let ticket = api::is_watch(request).then(|| self.watches.take(&user)).transpose()?;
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

        // A watch can outlast its token, or the rights with which it began.
        let gateway = self.gateway.clone();
        let token = token_of(request).map(String::from);
        Ok(signed(reply).as_long_as(move || {
            let _held_while_it_streams = &ticket;
            gateway.authenticate(token.as_deref()).is_ok() && gateway.visibility(&user).is_ok_and(|it| it == visibility)
        }))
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
