//! Reads each source on its own thread, and turns what it holds into streams of records in order of time.

mod alert_file;
mod file;
mod insights_masks;
mod reader;
mod side_files;
mod snapshot_builder;
mod snapshot_groups;
mod sorter;
mod timestamper;
mod yaml_workers;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use crossbeam_channel::Receiver;
use reader::{Message, ParsedSource};

use super::alerts::{self, AlertFile};
use super::files::path::source_name;
use super::record::{RecordStream, Records, TimedRecord};
use super::{Captures, Options, Problem, Summary};
use crate::{Error, Result};

/// The summary of all sources while they are being read. A watch stream adds its part when it ends.
#[derive(Clone, Default)]
pub(crate) struct PendingSummary(Rc<RefCell<Totals>>);

#[derive(Default)]
struct Totals {
    summary: Summary,
    /// Why the first file that was skipped as unrecognised could not be parsed.
    first_skip_cause: Option<Problem>,
    /// A warning for each source that held no objects.
    empty_sources: Vec<Problem>,
    alert_files: Vec<AlertFile>,
}

impl Captures {
    /// Starts reading. Once the streams have ended, pass the pending summary to [`Captures::finish`].
    pub(crate) fn open(&self) -> Result<(Vec<RecordStream>, PendingSummary)> {
        let options = Arc::new(self.options.clone());
        let summary = PendingSummary::default();
        let mut streams = Vec::new();
        let mut parsed_sources = Vec::new();

        // A source that is named twice is read once. Two readers of standard input would wait for each other.
        let mut named = BTreeSet::new();
        for path in self.sources.iter().filter(|path| named.insert(*path)) {
            let messages = reader::spawn(path, options.clone())?;
            let label = path.display().to_string();
            match receive(&messages, &label)? {
                Message::End(parsed) => {
                    let parsed = (*parsed)?;
                    summary.0.borrow_mut().empty_sources.extend(parsed.warning_if_empty(path));
                    parsed_sources.push(parsed);
                }
                Message::Records(first) => {
                    let records = StreamingSource {
                        label: label.clone(),
                        messages: Some(messages),
                        chunk: first.into_iter(),
                        rest: None,
                        options: options.clone(),
                        summary: summary.clone(),
                    };
                    streams.push(RecordStream { label, records: Box::new(records) });
                }
            }
        }
        streams.extend(summary.add_sources(parsed_sources, &options));
        Ok((streams, summary))
    }

    /// Returns the summary. If no objects were found, fails with the likely reason.
    pub(crate) fn finish(&self, pending: PendingSummary, has_objects: bool) -> Result<Summary> {
        let Totals { mut summary, first_skip_cause, empty_sources, alert_files } = pending.0.take();
        let redactor = &self.options.redactor;
        if has_objects {
            summary.missing.extend(empty_sources);
            summary.read.sort_by_key(|part| part.first);
            summary.alerts = alerts::assemble(alert_files, &summary.read);
            return Ok(summary.redacted(redactor));
        }

        let skip_cause = first_skip_cause.map(|cause| cause.redacted(redactor));
        let why = summary.redacted(redactor).why_no_objects(skip_cause.as_ref());
        let names: Vec<_> = self.sources.iter().map(|path| source_name(path)).collect();
        Err(Error::Nothing { sources: names.join(", "), several: names.len() > 1, why })
    }
}

fn receive(messages: &Receiver<Message>, label: &str) -> Result<Message> {
    messages.recv().map_err(|_| Error::Unreadable {
        path: label.into(),
        source: std::io::Error::other("the thread that was reading it failed"),
    })
}

impl PendingSummary {
    pub fn has_records(&self) -> bool {
        self.0.borrow().summary.read.iter().any(|part| part.records > 0)
    }

    /// Counts sources that have been read to their end, and returns their streams. Files of different sources can make
    /// up one snapshot.
    fn add_sources(&self, sources: Vec<ParsedSource>, options: &Options) -> Vec<RecordStream> {
        let Totals { summary, first_skip_cause, alert_files, .. } = &mut *self.0.borrow_mut();
        let mut streams = Vec::new();
        let mut files = Vec::new();
        let mut folder_times = BTreeMap::new();
        for mut source in sources {
            summary.merge(source.summary);
            *first_skip_cause = first_skip_cause.take().or(source.first_skip_cause);
            streams.extend(source.sorters.into_iter().map(|(label, sorter)| sorter.into_stream(label)));
            source.files.sort_by(|a, b| a.file.path.cmp(&b.file.path));
            files.append(&mut source.files);
            alert_files.append(&mut source.alert_files);
            folder_times.append(&mut source.folder_times);
        }

        for (part, snapshot) in snapshot_groups::assemble(files, &folder_times, options) {
            streams.push(RecordStream { label: part.path.clone(), records: Box::new([Ok(snapshot)].into_iter()) });
            summary.read.push(part);
        }
        streams
    }
}

/// Yields the records of a watch stream while its thread is still reading, and then whatever else the file held.
struct StreamingSource {
    label: String,
    /// `None` once the thread has ended.
    messages: Option<Receiver<Message>>,
    chunk: std::vec::IntoIter<TimedRecord>,
    rest: Option<Records>,
    options: Arc<Options>,
    summary: PendingSummary,
}

impl StreamingSource {
    fn handle_next(&mut self, messages: Receiver<Message>) -> Result<()> {
        match receive(&messages, &self.label)? {
            Message::Records(chunk) => {
                self.chunk = chunk.into_iter();
                self.messages = Some(messages);
            }
            Message::End(parsed) => {
                let streams = self.summary.add_sources(vec![(*parsed)?], &self.options);
                self.rest = Some(Box::new(streams.into_iter().flat_map(|stream| stream.records)));
            }
        }
        Ok(())
    }
}

impl Iterator for StreamingSource {
    type Item = Result<TimedRecord>;

    fn next(&mut self) -> Option<Result<TimedRecord>> {
        loop {
            if let Some(record) = self.chunk.next() {
                return Some(Ok(record));
            }
            let Some(messages) = self.messages.take() else { return self.rest.as_mut()?.next() };
            if let Err(error) = self.handle_next(messages) {
                return Some(Err(error));
            }
        }
    }
}
