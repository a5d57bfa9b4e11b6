//! Answers a watch. It first sends all that was recorded after its moment, and then what a running daemon appends.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use driftlog_adapters::server::Sink;
use driftlog_engine::{Change, Event, Object, ObjectKey, Query, Time};
use driftlog_replay::{ReplayResult, ReplayStep, Scan, Tail};

use super::filter::Filter;
use super::format::ResponseFormat;
use super::status::ApiResult;
use crate::serve::served_store::{ServedStore, moment_of};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A watch that has more events than this to send is catching up, and lets the others read meanwhile.
const MAX_HELD_EVENTS: usize = 1024;

/// Reading the log takes far more memory than a watch keeps, so the watches take turns. None sends while it is its turn,
/// because a client may be slow.
static READING: Mutex<()> = Mutex::new(());

/// The objects that the client believes to exist. A hash stands for each, since a key is twelve times as large.
#[derive(Default)]
struct KnownToClient {
    hasher: RandomState,
    hashes: HashSet<u64>,
}

impl KnownToClient {
    fn insert(&mut self, key: &ObjectKey) -> bool {
        self.hashes.insert(self.hasher.hash_one(key))
    }

    fn remove(&mut self, key: &ObjectKey) -> bool {
        self.hashes.remove(&self.hasher.hash_one(key))
    }
}

pub struct Watch {
    pub store: Arc<ServedStore>,
    pub filter: Filter,
    pub format: ResponseFormat,
    /// Whether to send each existing object as `ADDED` first, as for a watch without a resourceVersion.
    pub begins_with_state: bool,
    pub timeout: Option<Duration>,
    /// The size of the log just before the first state was asked for.
    pub log_size: u64,
}

impl Watch {
    pub fn run(self, first: Arc<ReplayResult>, sink: Sink) {
        if let Err(status) = self.follow(first, &sink) {
            sink.send(line("ERROR", status.body().to_string().as_bytes()));
        }
    }

    fn follow(&self, first: Arc<ReplayResult>, sink: &Sink) -> ApiResult<()> {
        let began = Instant::now();
        let start = moment_of(&first);

        let mut known_to_client = KnownToClient::default();
        let query = Query::all(self.filter.kind.clone(), self.filter.namespace.as_deref());
        let versions = first.state.select(&query).into_iter();
        for version in versions.filter(|version| self.filter.matches(&version.object)) {
            known_to_client.insert(version.object.key());
            if self.begins_with_state {
                self.send(sink, "ADDED", &version.object, start);
            }
        }
        // A state that was read to the end of the log leaves nothing to send until that grows.
        let mut size_read = first.until.is_none().then_some(self.log_size);
        drop(first);

        let mut tail = Tail::after(start);
        while !sink.is_closed() && self.timeout.is_none_or(|timeout| began.elapsed() < timeout) {
            let size = self.store.log_size();
            if size_read == Some(size) {
                sleep(POLL_INTERVAL);
                continue;
            }
            size_read = Some(size);

            self.send_new_events(&mut tail, &mut known_to_client, sink)?;
        }
        Ok(())
    }

    fn send_new_events(&self, tail: &mut Tail, known_to_client: &mut KnownToClient, sink: &Sink) -> ApiResult<()> {
        let send = |held: &mut Vec<(&str, Arc<Object>, Time)>| {
            for (event_type, object, time) in held.drain(..).take_while(|_| !sink.is_closed()) {
                self.send(sink, event_type, &object, time);
            }
        };
        let mut turn = Some(READING.lock().unwrap_or_else(PoisonError::into_inner));
        let mut held = Vec::new();
        let kind = self.filter.kind.clone();
        let scan = Scan::default().kinds(move |other| *other == kind);
        let outcome = tail.read(&self.store.source.recording, scan, |step| {
            let ReplayStep::Entry(entry, _) = step else { return Ok(()) };
            for event in entry.batch.inputs.iter().filter_map(|input| input.as_event()) {
                let event_type = self.event_type_for(event, known_to_client);
                held.extend(event_type.map(|event_type| (event_type, event.object.clone(), entry.batch.time)));
            }
            if held.len() > MAX_HELD_EVENTS {
                turn = None;
                send(&mut held);
            }
            Ok(())
        });
        let outcome = outcome.map(drop);
        drop(turn);
        send(&mut held);
        Ok(outcome?)
    }

    /// Returns the type of the event to send, if any. An object that starts or stops matching the selectors is sent as
    /// added or deleted.
    fn event_type_for(&self, event: &Event, known_to_client: &mut KnownToClient) -> Option<&'static str> {
        // `Forgotten` means that driftlog stopped watching the object, not that anything happened to it.
        if !self.filter.covers(&event.object) || event.change == Change::Forgotten {
            return None;
        }
        if event.change.removes() || !self.filter.matches(&event.object) {
            return known_to_client.remove(event.object.key()).then_some("DELETED");
        }
        Some(if known_to_client.insert(event.object.key()) { "ADDED" } else { "MODIFIED" })
    }

    fn send(&self, sink: &Sink, event_type: &str, object: &Arc<Object>, time: Time) {
        sink.send(match self.format.one(object, time) {
            Ok(json) => line(event_type, &json),
            Err(status) => line("ERROR", status.body().to_string().as_bytes()),
        });
    }
}

fn line(event_type: &str, object: &[u8]) -> Vec<u8> {
    [br#"{"type":""#, event_type.as_bytes(), br#"","object":"#, object, b"}\n"].concat()
}
