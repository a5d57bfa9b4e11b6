//! What a session's driver tells it.

use driftlog_adapters::Observation;
use driftlog_engine::{
    Action, Answer, AuditedWrite, Authorization, Id, Lease, Person, Predecessor, ReadResponse, Settings, Time,
};

/// Something that happened outside the session.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A watch saw something. The objects in it are redacted already.
    Observed(Observation),
    /// The result of an [`Effect::Read`](crate::Effect::Read).
    Reading(ReadResponse),
    /// The result of an [`Effect::Write`](crate::Effect::Write). Every write needs one, even if it was not sent.
    Answer {
        /// The `remedy` of the write's request.
        remedy: Id,
        /// The `command` of the write's request.
        command: usize,
        /// What is known of the write's outcome.
        answer: Answer,
    },
    /// A person gave orders. The session answers with an [`Effect::Reply`](crate::Effect::Reply).
    Orders(Orders),
    /// The configuration was read again.
    Reload(Box<Settings>),
    /// An attempt to take or renew the Lease ended like this. A result that equals the one before is ignored.
    Lease(Lease),
    /// The archive holds an earlier store of this cluster, which this store continues.
    Predecessor(Predecessor),
    /// An audit log names the users behind these writes, each of which comes with its time.
    Audited(Vec<(Time, AuditedWrite)>),
    /// The daemon should stop, as after SIGTERM.
    Stop,
}

/// The orders of one request, such as approvals or a pause. The session takes all of them or none.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Orders {
    /// A number that the driver chooses, and that the reply repeats.
    pub id: u64,
    /// What to do. If it is empty, the session only commits what it has recorded and replies.
    pub actions: Vec<Action>,
    /// Who gave the orders.
    pub by: Person,
    /// Why, in the person's words. The session redacts it.
    pub reason: String,
    /// The cluster's verdict on each action, if it was asked. Without actions, these are refusals to record.
    pub authorizations: Vec<Authorization>,
}

impl Orders {
    /// Puts the fields together.
    pub fn new(id: u64, actions: Vec<Action>, by: Person, reason: String) -> Orders {
        Orders { id, actions, by, reason, authorizations: Vec::new() }
    }
}
