//! Gives each event of one file its time.

use driftlog_engine::{Span, Time};

use super::container::{Place, Visitor};
use super::piece::{Effect, Held, Piece};
use super::source::Source;
use super::{Part, stamps};
use crate::Result;

/// Clocks of several writers differ by this much without anything being wrong.
const TOLERATED_STEP_BACK: Span = Span::seconds(5);

const STATED: &str = "the events";

pub(super) struct Stream {
    place: Place,
    /// An audit log is sorted afterwards. A watch is in order, so its time never goes back.
    is_audit: bool,
    /// Pieces from before the first one that tells a time.
    untimed: Vec<Piece>,
    part: Option<Part>,
    last: Option<Time>,
    went_back: bool,
}

impl Stream {
    pub fn watch(place: &Place) -> Stream {
        Stream { place: place.clone(), is_audit: false, untimed: Vec::new(), part: None, last: None, went_back: false }
    }

    pub fn audit(place: &Place) -> Stream {
        Stream { is_audit: true, ..Stream::watch(place) }
    }

    pub fn has_begun(&self) -> bool {
        self.part.is_some() || !self.untimed.is_empty()
    }

    pub fn push(&mut self, source: &mut Source, stated: Option<Time>, piece: Piece, line: u64) -> Result<()> {
        let Some(time) = stated else {
            let inferred = object_of(&piece).and_then(|Held(object)| stamps::latest(object));
            return self.push_inferred(source, inferred, piece);
        };
        if let Some(last) =
            self.last.filter(|last| !self.is_audit && !self.went_back && *last - time > TOLERATED_STEP_BACK)
        {
            self.went_back = true;
            let message = format!("time goes back from {last} to {time}; earlier events count as of the later time");
            source.problem(self.place.problem(Some(line), message))?;
        }
        self.emit(source, time, piece, if self.is_audit { "the audit events" } else { STATED })
    }

    pub fn push_inferred(&mut self, source: &mut Source, inferred: Option<Time>, piece: Piece) -> Result<()> {
        match inferred.max(self.last) {
            Some(time) => self.emit(source, time, piece, "timestamps in the objects"),
            None => {
                self.untimed.push(piece);
                Ok(())
            }
        }
    }

    fn emit(&mut self, source: &mut Source, time: Time, piece: Piece, time_from: &'static str) -> Result<()> {
        let time = if self.is_audit { time } else { time.max(self.last.unwrap_or(time)) };
        self.last = Some(time);
        let part = self.part.get_or_insert_with(|| Part {
            path: self.place.path.clone(),
            format: if self.is_audit { "audit log" } else { "watch stream" },
            files: 1,
            records: 0,
            is_snapshot: false,
            first: time,
            last: time,
            time_from,
        });
        if time_from == STATED {
            part.time_from = time_from;
        }
        (part.first, part.last) = (part.first.min(time), part.last.max(time));
        for piece in self.untimed.drain(..).chain([piece]) {
            let (records, bytes) = match &piece {
                Piece::Notice(_) | Piece::Tick => (0, 256),
                Piece::Snapshot(list) => (list.objects.len(), list.objects.values().map(|o| o.json().len()).sum()),
                other => (1, object_of(other).map_or(256, |Held(object)| object.json().len())),
            };
            part.records += records as u64;
            source.emit(&self.place, self.is_audit, (time, piece), bytes)?;
        }
        Ok(())
    }

    pub fn finish(mut self, source: &mut Source) -> Result<()> {
        if let Some(piece) = self.untimed.pop() {
            let (time, time_from) = source.options.fallback_time(self.place.modified);
            self.emit(source, time, piece, time_from)?;
        }
        source.summary.read.extend(self.part);
        Ok(())
    }
}

fn object_of(piece: &Piece) -> Option<&Held> {
    match piece {
        Piece::Event { object, .. } => Some(object),
        Piece::Write(write) => match &write.1 {
            Effect::Left(object) | Effect::Removed(object) => Some(object),
            _ => None,
        },
        _ => None,
    }
}
