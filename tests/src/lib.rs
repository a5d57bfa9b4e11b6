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
//! Any error in the harness should fail the test, so its functions panic instead of returning errors.

mod api;
mod audit;
mod browser;
pub mod cache_operator;
mod control_loop;
mod control_plane;
mod crds;
mod daemon;
mod driftlog;
pub mod fixtures;
mod http_client;
mod kubelet;
mod mock_server;
mod olm;
mod ports;
mod process;
mod proxy;
mod relay;
mod serve;
mod services;
mod tls_port;
mod tools;
mod wait;

pub use api::Api;
pub use audit::AuditEvent;
pub use browser::{Browser, BrowserKind};
pub use control_loop::ControlLoop;
pub use control_plane::{Account, ControlPlane};
pub use daemon::Daemon;
pub use driftlog::{Driftlog, Finished};
pub use fastrand::Rng;
pub use http_client::{get, response_header};
pub use kubelet::UNREADY_IMAGE;
pub use mock_server::MockServer;
pub use olm::Olm;
pub use ports::free_address;
pub use proxy::Proxy;
pub use relay::{InjectedError, Interruption, Relay, WriteLoss};
pub use serve::Served;
pub use services::{Alertmanager, SeaweedFs, Webhook, tool};
pub use tls_port::TlsPort;
pub use wait::{DEADLINE, wait_for, wait_until};
