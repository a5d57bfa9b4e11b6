//! All of driftlog that talks to a Kubernetes API server. It decides nothing, and redacts all that it hands on.
//!
//! ```text
//! Target ─▶ Connection ─┬─ Watches: list, watch and resume each scope of a Plan ─▶ Delivery
//!                       ├─ snapshot: list each scope once                       ─▶ Observation
//!                       ├─ read: which versions the evidence has now            ─▶ Reading
//!                       └─ write: one conditional command, sent once            ─▶ Answer
//! ```
//!
//! [`server`] is the other direction: what answers those who ask driftlog over HTTP.

mod census;
mod client;
mod connection;
mod discovery;
mod error;
mod identity;
mod list;
mod observation;
mod plan;
mod read;
mod resource;
pub mod server;
mod server_clock;
mod snapshot;
mod target;
mod watch;
mod write;

pub use census::Census;
pub use connection::Connection;
pub use error::Error;
pub use observation::{Delivery, MAX_DELIVERIES, Observation};
pub use plan::Plan;
pub use target::{Target, token_for};
pub use watch::Watches;
