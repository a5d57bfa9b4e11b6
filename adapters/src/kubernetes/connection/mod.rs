//! Sends requests to one API server. Each has a timeout, and a limit on the size of its reply.

mod authenticator;
mod clock_reading;
mod errors;
mod server_clock;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use driftlog_engine::{Redactor, Time};
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::Value;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

use self::authenticator::Authenticator;
pub use self::clock_reading::ClockReading;
pub(crate) use self::errors::failure_text;
use self::server_clock::ServerClock;
use super::discovery::Discovery;
use crate::http::errors::root_cause;
use crate::{Error, Target};

/// The user agent and the field manager.
pub(crate) const PROGRAM: &str = "driftlog";
pub(crate) const JSON: &str = "application/json";
/// If a page of a list is larger than this, it is requested again with fewer items.
const MAX_REPLY_BYTES: usize = 128 << 20;
/// The first requests for a new custom resource are answered 429 while its cache fills.
const MAX_THROTTLE_RETRIES: usize = 3;
/// A longer `Retry-After` is returned as an error, because the caller must report the gap while it waits.
const MAX_THROTTLE_PAUSE: Duration = Duration::from_secs(2);
/// How long a request waits for a credential plugin. This is enough for a plugin that needs no person, and less than
/// the time that the Lease leaves for a write that has begun.
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(5);

/// A client of one API server. Clones share their credentials, their open connections and the discovery cache.
#[derive(Clone)]
pub struct Connection {
    authenticator: Arc<Authenticator>,
    clock: Arc<ServerClock>,
    /// Redacts the text of an [`Error`], which may be printed before there is a store and its key.
    error_redactor: Arc<Redactor>,
    pub(super) timeout: Duration,
    pub(super) discovery: Arc<Discovery>,
}

impl Connection {
    /// Reads the kubeconfig, and waits for its credential plugin if it has one. No request is sent yet.
    pub async fn open(target: &Target) -> Result<Connection, Error> {
        let connection = Connection::begin(target).await?;
        connection.wait_for_credentials().await?;
        Ok(connection)
    }

    /// Like [`Connection::open`], but a credential plugin runs in the background. Requests fail until it has answered.
    pub async fn begin(target: &Target) -> Result<Connection, Error> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| Error::Randomness(error.to_string()))?;
        let error_redactor = Arc::new(Redactor::new(key));
        let authenticator = Authenticator::start(target, error_redactor.clone())?;
        Ok(Connection {
            authenticator,
            clock: Arc::default(),
            error_redactor,
            timeout: target.timeout(),
            discovery: Arc::default(),
        })
    }

    /// Waits for as long as a credential plugin takes, which may be until a person has logged in.
    pub async fn wait_for_credentials(&self) -> Result<(), Error> {
        self.authenticator.login(Duration::MAX).await.map(drop)
    }

    /// Whether requests are held up by a credential plugin that has not answered.
    pub fn is_waiting_for_plugin(&self) -> bool {
        self.authenticator.awaited_plugin().is_some()
    }

    /// The time by the API server's clock, to about a second. `None` until a reply has carried it.
    pub fn server_time(&self) -> Option<Time> {
        self.clock.now()
    }

    /// The API server's address.
    pub fn server(&self) -> &str {
        &self.authenticator.server
    }

    /// Sends a request once, and returns when the reply's headers have arrived.
    pub(crate) async fn send(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<Response<Incoming>, Error> {
        self.send_with_plugin_timeout(PLUGIN_TIMEOUT, request, body).await
    }

    /// Like [`Connection::send`]. Nothing is sent once a credential plugin has been running for `plugin_timeout`.
    pub(crate) async fn send_with_plugin_timeout(
        &self,
        plugin_timeout: Duration,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<Response<Incoming>, Error> {
        let request = request.body(body.into()).map_err(|error| self.unreachable(&error))?;
        let login = self.authenticator.login(plugin_timeout).await?;
        let reply = self
            .with_timeout(async {
                without_logging(login.send(request)).await.map_err(|error| self.transport_error(&*error))
            })
            .await;
        match &reply {
            Ok(reply) if reply.status() != StatusCode::UNAUTHORIZED => self.clock.update(reply.headers()),
            Ok(_) | Err(Error::Credentials { .. }) => self.authenticator.on_rejected(&login),
            Err(_) => {}
        }
        reply
    }

    /// Sends a GET, and returns the body of a successful reply before it is read.
    pub(crate) async fn stream(&self, path: &str, accept: &'static str) -> Result<Incoming, Error> {
        let mut retries = 0;
        loop {
            let reply = self.send(Request::get(path).header(ACCEPT, accept), Vec::new()).await?;
            match self.successful(reply).await {
                Err(Error::Status { code: 429, retry_after: Some(pause), .. })
                    if retries < MAX_THROTTLE_RETRIES && pause <= MAX_THROTTLE_PAUSE =>
                {
                    retries += 1;
                    tokio::time::sleep(pause).await;
                }
                outcome => return outcome,
            }
        }
    }

    /// Sends a GET, and reads the whole body of a successful reply.
    pub(crate) async fn get(&self, path: &str, accept: &'static str) -> Result<Vec<u8>, Error> {
        self.collect(self.stream(path, accept).await?).await
    }

    /// Sends JSON, or no body if `body` is null, and parses the JSON of a successful reply.
    pub(crate) async fn send_json(&self, method: Method, path: &str, body: &Value) -> Result<Value, Error> {
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, JSON);
        let bytes = if body.is_null() { Vec::new() } else { body.to_string().into() };
        let reply = self.send(request, bytes).await?;
        let json = self.collect(self.successful(reply).await?).await?;
        self.parse("an answer", &json)
    }

    /// Returns the body of a successful reply, and turns any other reply into an error.
    pub(crate) async fn successful(&self, reply: Response<Incoming>) -> Result<Incoming, Error> {
        let (head, body) = reply.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let message = failure_text(&self.collect(body).await.unwrap_or_default());
        Err(self.status_error(head.status.as_u16(), &message, seconds))
    }

    pub(crate) async fn collect(&self, mut body: Incoming) -> Result<Vec<u8>, Error> {
        self.with_timeout(async {
            let mut bytes = Vec::new();
            while self.read_more(&mut body, &mut bytes).await? {
                if bytes.len() > MAX_REPLY_BYTES {
                    return Err(self.too_large(MAX_REPLY_BYTES));
                }
            }
            Ok(bytes)
        })
        .await
    }

    /// Appends the next chunk of a body to `bytes`. Returns false at its end. Nothing is lost if this is cancelled.
    pub(crate) async fn read_more(&self, body: &mut Incoming, bytes: &mut Vec<u8>) -> Result<bool, Error> {
        let Some(frame) = without_logging(body.frame()).await else { return Ok(false) };
        if let Some(data) = frame.map_err(|error| self.interrupted(&root_cause(&error)))?.data_ref() {
            bytes.extend_from_slice(data);
        }
        Ok(true)
    }

    pub(crate) fn parse<'a, T: Deserialize<'a>>(&self, what: &str, json: &'a [u8]) -> Result<T, Error> {
        // serde's own message quotes the value, which may be a secret.
        serde_json::from_slice(json).map_err(|error| {
            self.malformed(format!(
                "{what} is not the expected JSON at line {} column {}",
                error.line(),
                error.column()
            ))
        })
    }

    async fn with_timeout<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let outcome = tokio::time::timeout(self.timeout, work).await;
        outcome.unwrap_or_else(|_| Err(self.interrupted(&format!("timed out after {:?}", self.timeout))))
    }
}

/// The HTTP crates log each failed attempt, unredacted. This silences them, and the callers report a failure once.
fn without_logging<F: Future>(work: F) -> impl Future<Output = F::Output> {
    work.with_subscriber(Dispatch::none())
}
