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

mod access;
mod bucket;
mod census;
mod client;
mod clock_reading;
mod connection;
mod credentials;
mod deprecated;
mod discovery;
mod error;
mod events;
mod identity;
mod kubeconfig;
mod lease;
mod list;
mod metadata;
mod observation;
mod panics;
mod plan;
mod plugin;
mod post;
mod proxy;
mod read;
mod resource;
pub mod server;
mod server_clock;
mod snapshot;
mod target;
mod tls;
mod transport;
mod watch;
mod write;

pub use access::Permission;
pub use bucket::Bucket;
pub use census::Census;
pub use clock_reading::ClockReading;
pub use connection::Connection;
#[allow(deprecated)]
pub use deprecated::{LeaseKeeper, Tenure};
pub use error::Error;
pub use lease::{LeaseDeadline, LeaseElector, LeaseFailure, LeaseName, LeaseRequest, LeaseStep};
pub use observation::{Delivery, MAX_DELIVERIES, Observation};
pub use plan::Plan;
pub use post::{Endpoint, PostError};
pub use target::{Target, token_for};
pub use watch::Watches;
