//! Gives each record of a watch stream or an audit log its time, and passes it on to the source's reader.

use driftlog_engine::{Span, Time};

use super::reader::SourceReader;
use crate::capture::files::path::SourcePath;
use crate::capture::formats::timestamps;
use crate::capture::record::CaptureRecord;
use crate::capture::summary::AUDIT_LOG;
use crate::{Part, Result};

/// A watch's time may go back by this much without a warning, because the clocks of several writers differ.
const TOLERATED_CLOCK_SKEW: Span = Span::seconds(5);
/// The assumed size of a record that contains no object.
const SMALL_RECORD_BYTES: usize = 256;

const FROM_EVENTS: &str = "the events";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StreamType {
    /// The records are in order, so a record's time is never set before that of the one above it.
    Watch,
    /// The records keep their own times and are sorted afterwards.
    AuditLog,
}

pub(super) struct Timestamper {
    file: SourcePath,
    stream_type: StreamType,
    /// The records above the first one that has a time. They will get that time.
    untimed: Vec<CaptureRecord>,
    /// The stream's entry for the summary.
    part: Option<Part>,
    last: Option<Time>,
    has_warned_of_order: bool,
}

impl Timestamper {
    pub fn new(file: &SourcePath, stream_type: StreamType) -> Timestamper {
        Timestamper {
            file: file.clone(),
            stream_type,
            untimed: Vec::new(),
            part: None,
            last: None,
            has_warned_of_order: false,
        }
    }

    pub fn has_records(&self) -> bool {
        self.part.is_some() || !self.untimed.is_empty()
    }

    /// Adds a record at the time that its line states or, without one, at the latest timestamp in its object.
    pub fn push(
        &mut self,
        source: &mut SourceReader,
        stated: Option<Time>,
        record: CaptureRecord,
        line: u64,
    ) -> Result<()> {
        let Some(time) = stated else {
            let inferred = record.object().and_then(timestamps::latest_in);
            return self.push_inferred(source, inferred, record);
        };
        if self.stream_type == StreamType::AuditLog {
            return self.emit(source, time, record, "the audit events");
        }

        if let Some(last) = self.last
            && last - time > TOLERATED_CLOCK_SKEW
            && !self.has_warned_of_order
        {
            self.has_warned_of_order = true;
            let message =
                format!("time goes back from {last} to {time}; events that are out of order get the later time");
            source.add_problem(self.file.problem(Some(line), message))?;
        }
        self.emit(source, time, record, FROM_EVENTS)
    }

    pub fn push_inferred(
        &mut self,
        source: &mut SourceReader,
        inferred: Option<Time>,
        record: CaptureRecord,
    ) -> Result<()> {
        match inferred.max(self.last) {
            Some(time) => self.emit(source, time, record, "timestamps in the objects"),
            None => {
                self.untimed.push(record);
                Ok(())
            }
        }
    }

    fn emit(
        &mut self,
        source: &mut SourceReader,
        time: Time,
        record: CaptureRecord,
        time_from: &'static str,
    ) -> Result<()> {
        let is_audit = self.stream_type == StreamType::AuditLog;
        let time = if is_audit { time } else { time.max(self.last.unwrap_or(time)) };
        self.last = Some(time);

        let part = self.part.get_or_insert_with(|| Part {
            path: self.file.path.clone(),
            format: if is_audit { AUDIT_LOG } else { "watch stream" },
            files: 1,
            records: 0,
            is_snapshot: false,
            first: time,
            last: time,
            time_from,
        });
        if time_from == FROM_EVENTS {
            part.time_from = time_from;
        }
        part.first = part.first.min(time);
        part.last = part.last.max(time);

        for record in self.untimed.drain(..).chain([record]) {
            let (count, bytes) = count_and_size(&record);
            part.records += count as u64;
            if is_audit {
                source.add_audit_record(&self.file, (time, record), bytes)?;
            } else {
                source.add_watch_record(&self.file, (time, record), bytes)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self, source: &mut SourceReader) -> Result<()> {
        if let Some(record) = self.untimed.pop() {
            let (time, time_from) = source.options.fallback_time(self.file.modified);
            self.emit(source, time, record, time_from)?;
        }
        source.parsed.summary.read.extend(self.part);
        Ok(())
    }
}

/// How much the record adds to [`Part::records`], and roughly how many bytes it takes.
fn count_and_size(record: &CaptureRecord) -> (usize, usize) {
    match record {
        CaptureRecord::Notice(_) | CaptureRecord::Tick => (0, SMALL_RECORD_BYTES),
        CaptureRecord::Snapshot(list) => (list.objects.len(), list.objects.values().map(|object| object.size()).sum()),
        other => (1, other.object().map_or(SMALL_RECORD_BYTES, |object| object.size())),
    }
}
