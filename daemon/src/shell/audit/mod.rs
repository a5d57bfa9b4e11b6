//! Learns from the API server's audit events who wrote what. Nothing else of an audit event is kept.

mod follower;
mod webhook;

use std::sync::{Arc, Mutex, PoisonError};

use crossbeam_channel::{Receiver, Sender};
use driftlog_engine::{AuditedWrite, Redactor, Span, Time};

use super::options::{AuditOptions, AuditParser};
use super::{Daemon, wall_time};
use crate::Error;

/// The largest audit event in a file, and the largest request to the webhook.
const MAX_BYTES: usize = 32 << 20;
/// These two bound the writes that wait for the session.
const MAX_CHUNK_WRITES: usize = 256;
const MAX_CHUNKS: usize = 64;
/// The last audit events before a stop may not have been recorded, so a restart reads them again.
const OVERLAP: Span = Span::minutes(1);

pub(super) type Writes = Vec<(Time, AuditedWrite)>;

/// The session's end of the audit sources. They outlive a session, so nothing is lost while the store is reopened.
pub(super) struct AuditInbox {
    pub writes: Receiver<Writes>,
    intake: Arc<Intake>,
}

/// What the sources share.
struct Intake {
    parse: Option<AuditParser>,
    sender: Sender<Writes>,
    /// It is `None` until a store is open, since only that has the key to redact with.
    reading: Mutex<Option<Reading>>,
}

#[derive(Clone)]
struct Reading {
    redactor: Redactor,
    /// Earlier writes were either recorded already, or come before the history.
    since: Time,
}

impl AuditInbox {
    /// Opens the files and the port, so that a mistake in the flags ends the daemon at once.
    pub fn start(daemon: &Daemon, options: Option<&AuditOptions>) -> Result<AuditInbox, Error> {
        let (sender, writes) = crossbeam_channel::bounded(MAX_CHUNKS);
        let intake = Arc::new(Intake { parse: options.map(|it| it.parse), sender, reading: Mutex::new(None) });
        if let Some(options) = options {
            options.logs.iter().try_for_each(|path| follower::start(path, Arc::downgrade(&intake)))?;
            options.webhook.iter().try_for_each(|webhook| webhook::start(daemon, webhook, intake.clone()))?;
        }
        Ok(AuditInbox { writes, intake })
    }

    /// Lets the sources begin, or go on with other redaction settings. `last_recorded` is `None` for a new store.
    pub fn read_with(&self, redactor: Redactor, last_recorded: Option<Time>) {
        let mut reading = self.intake.reading.lock().unwrap_or_else(PoisonError::into_inner);
        let since = reading.as_ref().map_or(last_recorded.unwrap_or_else(wall_time) - OVERLAP, |it| it.since);
        *reading = Some(Reading { redactor, since });
    }
}

impl Intake {
    fn reading(&self) -> Option<Reading> {
        self.reading.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The writes worth recording in one audit event or a list of them. Who wrote a status is rarely asked, and those
    /// writes are most of an audit log.
    fn writes_in(&self, json: &[u8], reading: &Reading) -> (Writes, Option<String>) {
        let (mut writes, problem) = self.parse.map(|parse| parse(json, &reading.redactor)).unwrap_or_default();
        writes.retain(|(time, write)| *time >= reading.since && !write.is_to_status());
        (writes, problem)
    }
}
