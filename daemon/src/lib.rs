//! driftlog's daemon: the loop that records a cluster, runs the rules and sends their commands.
//!
//! The loop is a [`Session`], a state machine with no network, clock or thread of its own. [`Daemon`] runs it on
//! tokio against a real cluster, and takes orders on the [`control`] socket. The demo and the simulation drive the same
//! session against a fake cluster.
//!
//! ```text
//! watches, answers, orders,              ┌─────────┐              reads and writes, the Lease,
//! reloads, the Lease, a stop ── Event ──▶│ Session │── Effect ──▶ what to watch, replies, notifications
//!                                        └────┬────┘
//!                                             ▼
//!                                   the engine and the log
//! ```
//!
//! This session starts, is told to stop, and closes its store, all on a clock that stands still:
//!
//! ```
//! use driftlog_adapters::ClockReading;
//! use driftlog_daemon::{Effect, Event, Session, SessionOptions};
//! use driftlog_engine::{Settings, Span};
//! use driftlog_store::{Origin, Tuning, Writer};
//!
//! let dir = tempfile::tempdir()?;
//! let (writer, recovery) = Writer::open(dir.path(), Origin::Demo, None, Tuning::default())?;
//! let now = ClockReading::new(Span::ZERO, "2026-03-02T09:00:00Z".parse()?, None);
//! let (mut session, _) = Session::new(writer, recovery, SessionOptions::new(Settings::default()), now);
//!
//! let effects = session.step(now, |_entry| {})?;
//! assert!(effects.iter().any(|effect| matches!(effect, Effect::StartWatches { .. })));
//!
//! session.push(Event::Stop);
//! while !session.is_stopped() {
//!     session.step(now, |_entry| {})?;
//! }
//! println!("the log ends at {}", session.close()?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(missing_docs)]

pub mod control;
mod error;
mod session;
mod shell;
mod text;

pub use error::Error;
pub use session::{
    DecisionLine, Effect, Event, Orders, PauseGuard, PendingPauses, PendingWrite, RecordedClock, Session, SessionError,
    SessionOptions, Tone, snapshot_inputs, watch_plan,
};
pub use shell::{
    AuditOptions, AuditParser, AuditWebhook, ConfigLoader, ConfigRead, Daemon, DaemonOptions, Gateway, Refusal,
    ServeOptions,
};
pub use text::describe_modes;
