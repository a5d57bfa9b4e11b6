//! What a session asks its driver to do.

use driftlog_adapters::{LeaseElector, Plan};
use driftlog_engine::{Finding, ReadRequest};
use driftlog_store::Head;

use super::{DecisionLine, PendingWrite};

/// Something for the driver to do. It carries the effects out in order, and makes no choice of its own.
#[non_exhaustive]
pub enum Effect {
    /// The first batch is on disk. Start the watches, and push what they see as [`Event::Observed`](crate::Event).
    StartWatches {
        /// What to watch, and where the last run left off.
        plan: Plan,
        /// The head of the log after the first batch.
        head: Head,
    },
    /// The configuration has changed. Start and stop watches to fit it, and give them the new
    /// [`redactor`](crate::Session::redactor).
    UpdateWatches {
        /// What to watch. It has no cursors, since the running watches know where they are.
        plan: Plan,
    },
    /// Every watch has reported for the first time, and all those reports are recorded.
    Ready,
    /// Ask the API server which versions these objects have now, and push an [`Event::Reading`](crate::Event).
    Read(ReadRequest),
    /// Send this write once unless [`PendingWrite::refusal`] forbids it, and push an [`Event::Answer`](crate::Event).
    /// The decision to send it is on disk already.
    Write(PendingWrite),
    /// Run this elector until the session ends, and push the result of each attempt as [`Event::Lease`](crate::Event).
    /// It must keep running during a step, since one batch can take longer than the Lease lasts.
    KeepLease(LeaseElector),
    /// No rule may write any more. Stop the elector, so that the Lease expires.
    DropLease,
    /// The log is durable up to this head.
    Committed(Head),
    /// Answer the person who gave these [`Orders`](crate::Orders).
    Reply {
        /// The `id` of the orders.
        id: u64,
        /// `Ok` once the orders are on disk, or else why they were refused.
        result: Result<(), String>,
    },
    /// This finding has changed, or is left from the last run. Pass it on to those who are notified of findings.
    Notify(Box<Finding>),
    /// Show this line to whoever is following the daemon.
    Log(DecisionLine),
}
