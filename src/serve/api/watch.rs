//! Answers a watch. It first sends all that was recorded after its moment, and then what a running daemon appends.

use std::collections::HashSet;
use std::sync::Arc;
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

pub struct Watch {
    pub store: Arc<ServedStore>,
    pub filter: Filter,
    pub format: ResponseFormat,
    /// Whether to send each existing object as `ADDED` first, as for a watch without a resourceVersion.
    pub begins_with_state: bool,
    pub timeout: Option<Duration>,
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

        // The objects that the client believes to exist.
        let mut known_to_client = HashSet::new();
        let query = Query::all(self.filter.kind.clone(), self.filter.namespace.as_deref());
        let versions = first.state.select(&query).into_iter();
        for version in versions.filter(|version| self.filter.matches(&version.object)) {
            known_to_client.insert(version.object.key().clone());
            if self.begins_with_state {
                self.send(sink, "ADDED", &version.object, start);
            }
        }
        drop(first);

        let mut tail = Tail::after(start);
        let mut size_read = None;
        while !sink.is_closed() && self.timeout.is_none_or(|timeout| began.elapsed() < timeout) {
            let size = self.store.log_size();
            if size_read == Some(size) {
                sleep(POLL_INTERVAL);
                continue;
            }
            size_read = Some(size);

            let kind = self.filter.kind.clone();
            tail.read(&self.store.source.recording, Scan::default().kinds(move |other| *other == kind), |step| {
                let ReplayStep::Entry(entry, _) = step else { return Ok(()) };
                for event in entry.batch.inputs.iter().filter_map(|input| input.as_event()) {
                    if let Some(event_type) =
                        self.event_type_for(event, &mut known_to_client).filter(|_| !sink.is_closed())
                    {
                        self.send(sink, event_type, &event.object, entry.batch.time);
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Returns the type of the event to send, if any. An object that starts or stops matching the selectors is sent as
    /// added or deleted.
    fn event_type_for(&self, event: &Event, known_to_client: &mut HashSet<ObjectKey>) -> Option<&'static str> {
        // `Forgotten` means that driftlog stopped watching the object, not that anything happened to it.
        if !self.filter.covers(&event.object) || event.change == Change::Forgotten {
            return None;
        }
        if event.change.removes() || !self.filter.matches(&event.object) {
            return known_to_client.remove(event.object.key()).then_some("DELETED");
        }
        Some(if known_to_client.insert(event.object.key().clone()) { "ADDED" } else { "MODIFIED" })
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
