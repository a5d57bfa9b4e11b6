//! Reads an audit log only for who wrote which version, so that it can stand beside a recording of the objects.

use driftlog_engine::{AuditedWrite, Redactor, Time};

use super::formats::audit_event::{self, ParsedAuditEvent};
use super::formats::top_level::{TopLevelFields, describe_error};
use super::record::{CaptureRecord, ParsedWrite};
use super::{Captures, Summary};
use crate::Result;

/// A write, and when the API server finished it.
pub type TimedWrite = (Time, AuditedWrite);

/// The successful writes in one audit event, or in an `EventList` such as an API server posts to its audit webhook.
/// It also gives the first problem, if some of the JSON cannot be read.
pub fn audited_writes(json: &[u8], redactor: &Redactor) -> (Vec<TimedWrite>, Option<String>) {
    let events = events_in(json);
    let mut problem = events.as_ref().err().cloned();
    let mut found = Vec::new();
    for event in events.unwrap_or_default() {
        match audit_event::parse(event, redactor) {
            Ok(ParsedAuditEvent::Writes { time: Some(time), writes }) => {
                found.extend(writes.iter().filter_map(|write| worth_keeping(time, write)));
            }
            Ok(ParsedAuditEvent::Writes { time: None, .. }) => _ = problem.get_or_insert("an event has no time".into()),
            Ok(ParsedAuditEvent::Ignored(_)) => {}
            Err(error) => _ = problem.get_or_insert(error),
        }
    }
    (found, problem.map(|problem| redactor.text(&problem).into()))
}

fn events_in(json: &[u8]) -> std::result::Result<Vec<&[u8]>, String> {
    let fields = TopLevelFields::parse(json).map_err(|error| format!("not JSON: {}", describe_error(&error)))?;
    Ok(if fields.is_list() { fields.items()?.iter().map(|item| item.get().as_bytes()).collect() } else { vec![json] })
}

/// Events and Leases are most of an audit log's writes, and nobody asks who wrote them.
fn worth_keeping(time: Time, write: &ParsedWrite) -> Option<TimedWrite> {
    let request = &write.request;
    let names_object = !request.name.is_empty() || request.verb == "deletecollection";
    let is_wanted = names_object && !request.actor.is_empty() && !["events", "leases"].contains(&&*request.resource);
    is_wanted.then(|| (time, write.to_audited()))
}

impl Captures {
    /// The writes in the audit logs among these captures, in any form that a capture may have. Objects are ignored.
    pub fn audited_writes(&self) -> Result<(Vec<TimedWrite>, Summary)> {
        let (streams, summary) = self.open()?;
        let mut writes = Vec::new();
        for record in streams.into_iter().flat_map(|stream| stream.records) {
            if let (time, CaptureRecord::Write(write)) = record? {
                writes.extend(worth_keeping(time, &write));
            }
        }
        Ok((writes, self.finish(summary, true)?))
    }
}
