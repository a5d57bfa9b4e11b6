//! Runs driftlog against a real etcd and kube-apiserver, started on loopback for each test.
//!
//! ```no_run
//! # use driftlog_tests::{ControlPlane, Driftlog, fixtures};
//! let Some(plane) = ControlPlane::start() else { return };
//! plane.install_crds();
//! let driftlog = Driftlog::new("target/debug/driftlog", &plane, "rules: {storage-endpoint: {grace: 1s}}");
//! let _daemon = driftlog.run("observe");
//! fixtures::registry::change_swift_url(&plane);
//! driftlog.wait_for_finding("storage-endpoint", "open");
//! // Dropping the daemon stops it and verifies its store.
//! ```
//!
//! Whatever goes wrong here is a failed test, so these functions panic.

mod api;
mod audit;
mod browser;
mod crds;
mod daemon;
mod driftlog;
pub mod fixtures;
mod olm;
mod plane;
mod ports;
mod process;
mod proxy;
mod receiver;
mod relay;
mod served;
mod services;
mod tools;
mod wait;

pub use api::Api;
pub use audit::AuditEvent;
pub use browser::Browser;
pub use daemon::Daemon;
pub use driftlog::{Driftlog, Finished};
pub use fastrand::Rng;
pub use olm::Olm;
pub use plane::ControlPlane;
pub use ports::free_address;
pub use proxy::Proxy;
pub use receiver::Receiver;
pub use relay::{Break, Loss, Refusal, Relay};
pub use served::{Served, get};
pub use services::{Alertmanager, SeaweedFs, Webhook, tool};
pub use wait::{DEADLINE, wait_for, wait_until};
