//! A watch from a past moment: what happened next, at once, and then what a running daemon adds.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use driftlog_adapters::server::Sink;
use driftlog_engine::{Change, Event, Object, ObjectKey, Query, Time};
use driftlog_replay::{Moment, Reached, Scan, Tail};

use super::filter::Filter;
use super::form::Form;
use super::status::Answer;
use crate::serve::archive::{Archive, moment_of};

const LOOK_EVERY: Duration = Duration::from_millis(200);

pub struct Watch {
    pub archive: Arc<Archive>,
    pub start: Arc<Reached>,
    pub filter: Filter,
    pub form: Form,
    pub begins_with_state: bool,
    pub timeout: Option<Duration>,
}

impl Watch {
    pub fn run(self, sink: Sink) {
        if let Err(status) = self.follow(&sink) {
            sink.send(line("ERROR", status.body().to_string().as_bytes()));
        }
    }

    fn follow(&self, sink: &Sink) -> Answer<()> {
        let (began, start) = (Instant::now(), moment_of(&self.start));
        let mut in_view = HashSet::new();
        let query = Query::all(self.filter.kind.clone(), self.filter.namespace.as_deref());
        for version in
            self.start.state.select(&query).into_iter().filter(|version| self.filter.matches(&version.object))
        {
            in_view.insert(version.object.key().clone());
            if self.begins_with_state {
                self.send(sink, "ADDED", &version.object, start);
            }
        }
        let (mut tail, mut size_read) = (Tail::after(start), None);
        while !sink.is_closed() && self.timeout.is_none_or(|timeout| began.elapsed() < timeout) {
            let size = self.archive.size();
            if size_read.replace(size) == Some(size) {
                sleep(LOOK_EVERY);
                continue;
            }
            let kind = self.filter.kind.clone();
            tail.read(&self.archive.recording, Scan::default().kinds(move |other| *other == kind), |moment| {
                let Moment::Entry(entry, _) = moment else { return Ok(()) };
                for event in entry.batch.inputs.iter().filter_map(|input| input.as_event()) {
                    if let Some(word) = self.word_for(event, &mut in_view).filter(|_| !sink.is_closed()) {
                        self.send(sink, word, &event.object, entry.batch.time);
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// An object that enters or leaves the selection is added or deleted, as far as the client knows.
    fn word_for(&self, event: &Event, in_view: &mut HashSet<ObjectKey>) -> Option<&'static str> {
        // driftlog stopped watching it, which says nothing about the object.
        if !self.filter.covers(&event.object) || event.change == Change::Forgotten {
            return None;
        }
        if event.change.removes() || !self.filter.matches(&event.object) {
            return in_view.remove(event.object.key()).then_some("DELETED");
        }
        Some(if in_view.insert(event.object.key().clone()) { "ADDED" } else { "MODIFIED" })
    }

    fn send(&self, sink: &Sink, word: &str, object: &Arc<Object>, time: Time) {
        sink.send(match self.form.one(object, time) {
            Ok(json) => line(word, &json),
            Err(status) => line("ERROR", status.body().to_string().as_bytes()),
        });
    }
}

fn line(word: &str, object: &[u8]) -> Vec<u8> {
    [br#"{"type":""#, word.as_bytes(), br#"","object":"#, object, b"}\n"].concat()
}
