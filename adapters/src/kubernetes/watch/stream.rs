//! One watch request, read line by line.

use std::time::{Duration, SystemTime};

use driftlog_engine::{Change, Event, MAX_OBJECT_BYTES, Name, Scope};
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Shared;
use crate::Error;
use crate::kubernetes::connection::JSON;
use crate::kubernetes::list::metadata::PartialObject;
use crate::kubernetes::resource::Resource;

/// The largest object, plus the watch event around it.
const MAX_LINE_BYTES: usize = MAX_OBJECT_BYTES + 1024;
/// A watch that is silent for this many request timeouts is dead, since the server was asked to end it sooner.
const IDLE_TIMEOUTS: u32 = 3;
/// A long watch lasts from this many request timeouts to twice as many: by default 5 to 10 minutes, as in client-go.
const LONG_TIMEOUTS: f64 = 10.0;

pub(super) enum Item {
    Event(Event),
    Bookmark(Name),
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    change: Name,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
    message: String,
    details: Option<Details>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    retry_after_seconds: Option<u64>,
}

pub(super) struct Stream<'a> {
    shared: &'a Shared,
    resource: &'a Resource,
    /// When the server is due to end it.
    pub ends_at: SystemTime,
    is_long: bool,
    has_had_event: bool,
    body: Incoming,
    buffer: Vec<u8>,
    /// Where the next line starts in `buffer`.
    start: usize,
    /// How far `buffer` has been searched for the end of that line.
    searched: usize,
}

impl<'a> Stream<'a> {
    /// A long watch costs fewer requests, but it takes longer to find out that it is dead.
    pub async fn open(
        shared: &'a Shared,
        resource: &'a Resource,
        scope: &Scope,
        from: &str,
        is_long: bool,
    ) -> Result<Self, Error> {
        // The jitter keeps the watches from all ending at once.
        let timeouts = if is_long { LONG_TIMEOUTS * (1.0 + fastrand::f64()) } else { 2.0 + fastrand::f64() / 2.0 };
        let lifetime = shared.connection.timeout.mul_f64(timeouts).as_secs().max(1);
        let ends_at = SystemTime::now() + Duration::from_secs(lifetime);
        let parameters = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", from),
            ("timeoutSeconds", &lifetime.to_string()),
        ];
        let body = shared.connection.stream(&resource.url(&scope.into(), &parameters), JSON).await?;
        Ok(Stream {
            shared,
            resource,
            ends_at,
            is_long,
            has_had_event: false,
            body,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
        })
    }

    /// Returns `None` when the server ends the watch. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<Option<Item>, Error> {
        let connection = &self.shared.connection;
        loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
                let line = self.start..self.searched + offset;
                self.start = line.end + 1;
                self.searched = self.start;
                match self.buffer[line].trim_ascii() {
                    [] => continue,
                    line => {
                        let item = self.decode(line)?;
                        self.has_had_event |= matches!(item, Item::Event(_));
                        return Ok(Some(item));
                    }
                }
            }

            self.buffer.drain(..self.start);
            self.start = 0;
            self.searched = self.buffer.len();
            if self.buffer.len() > MAX_LINE_BYTES {
                return Err(connection.too_large(MAX_LINE_BYTES));
            }

            match self.read_more().await? {
                Ok(true) => {}
                // The partial event is not lost: the cursor has not passed it, so the next watch sends it again.
                _ if !self.buffer.trim_ascii().is_empty() => {
                    return Err(connection.broken("was cut in mid-line".into()));
                }
                ended => return ended.map(|_| None),
            }
        }
    }

    /// The outer error says that nothing came in time, and the inner one that the connection failed.
    async fn read_more(&mut self) -> Result<Result<bool, Error>, Error> {
        let Shared { connection, silence, .. } = self.shared;
        let mut idle = (connection.timeout * IDLE_TIMEOUTS).max(Duration::from_secs(2));
        let is_quiet = !self.has_had_event && self.buffer.is_empty();
        if self.is_long && is_quiet {
            idle += self.ends_at.duration_since(SystemTime::now()).unwrap_or_default();
        }

        // Silence does not prove a long watch dead, so it is opened again without being reported lost.
        tokio::select! {
            biased;
            more = connection.read_more(&mut self.body, &mut self.buffer) => Ok(more),
            () = silence.notified(), if self.is_long => Err(connection.interrupted("another watch fell silent")),
            () = tokio::time::sleep(idle) => {
                if self.is_long && !is_quiet {
                    return Err(connection.interrupted("the watch fell silent"));
                }
                silence.notify_waiters();
                Err(connection.broken(format!("was silent for {idle:?}")))
            }
        }
    }

    /// The fast path, for a valid event in exactly the form that an API server writes. Nearly every line is one.
    fn decode_in_one_pass(&self, line: &[u8]) -> Option<Event> {
        let (object, rest) = self.shared.redactor().watch_event(line)?;
        let change = match rest.as_slice() {
            br#"{"type":"ADDED","object":{}}"# => Change::Added,
            br#"{"type":"MODIFIED","object":{}}"# => Change::Modified,
            br#"{"type":"DELETED","object":{}}"# => Change::Deleted,
            _ => return None,
        };
        Some(Event::new(change, object))
    }

    fn decode(&self, line: &[u8]) -> Result<Item, Error> {
        let connection = &self.shared.connection;
        if let Some(event) = self.decode_in_one_pass(line) {
            return Ok(Item::Event(event));
        }

        let Line { change, object } = connection.parse("a watch event", line)?;
        let json = object.get().as_bytes();
        let change = match change.as_str() {
            "ADDED" => Change::Added,
            "MODIFIED" => Change::Modified,
            "DELETED" => Change::Deleted,
            "BOOKMARK" => {
                return Ok(Item::Bookmark(
                    connection.parse::<PartialObject>("a bookmark", json)?.metadata.resource_version,
                ));
            }
            "ERROR" => {
                let Status { code, message, details } = connection.parse("a watch's error", json)?;
                let retry_after = details.and_then(|details| details.retry_after_seconds);
                return Err(connection.status_error(code, &message, retry_after));
            }
            other => return Err(connection.malformed(format!("a watch event has the type {other:.20}"))),
        };
        Ok(Item::Event(Event::new(change, connection.redact_object(json, self.resource, &self.shared.redactor())?)))
    }
}
