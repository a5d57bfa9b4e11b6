//! Everything in driftlog that uses the network: the Kubernetes API, an HTTP server, S3 and notifications.
//!
//! The adapters decide nothing about a cluster. They report what they see, with secrets already redacted, and send the
//! requests that the engine asks for.
//!
//! ```text
//! Target ─▶ Connection ─┬─ Watches:   list, watch and resume each scope of a Plan ─▶ Delivery
//!                       ├─ snapshot:  list each scope once                        ─▶ Observation
//!                       ├─ read:      which versions a remedy's evidence has now  ─▶ ReadResponse
//!                       ├─ write:     one conditional write, sent once            ─▶ Answer
//!                       └─ try_lease: one attempt of a LeaseElector               ─▶ Lease
//! ```
//!
//! [`server`] answers HTTP requests, a [`RemoteDaemon`] sends them to a daemon, a [`Bucket`] holds the archive, and
//! an [`Endpoint`] receives notifications.
//!
//! # Example
//!
//! Find out which cluster and namespace a kubeconfig selects. This sends no request.
//!
//! ```
//! use driftlog_adapters::Target;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let kubeconfig = tempfile::NamedTempFile::new()?;
//! std::fs::write(&kubeconfig, "
//! clusters: [{name: east, cluster: {server: 'https://east.example.com:6443'}}]
//! contexts: [{name: east, context: {cluster: east, namespace: shop}}]
//! ")?;
//! let mut target = Target::default();
//! target.kubeconfig = Some(kubeconfig.path().into());
//! target.context = Some("east".into());
//!
//! let (server, namespace) = target.server_and_namespace().await?;
//! assert_eq!(server, "https://east.example.com:6443");
//! assert_eq!(namespace, "shop");
//! # Ok(())
//! # }
//! ```
//!
//! Then connect, and list the cluster's Pods:
//!
//! ```no_run
//! use driftlog_adapters::{Connection, Error, Observation, Plan, Target};
//! use driftlog_engine::Redactor;
//!
//! async fn count_pods(target: &Target, redactor: &Redactor) -> Result<(), Error> {
//!     let connection = Connection::open(target).await?;
//!     let plan = Plan { names: vec!["pods".into()], ..Plan::default() };
//!     for observation in connection.snapshot(&plan, redactor).await? {
//!         if let Observation::Listed { scope, objects, .. } = observation {
//!             println!("{scope}: {}", objects.len());
//!         }
//!     }
//!     Ok(())
//! }
//! ```

#![deny(missing_docs)]

mod deprecated;
mod http;
mod kubernetes;
mod notifications;
mod remote;
mod s3;

#[allow(deprecated)]
pub use deprecated::{Census, LeaseKeeper, Tenure};
pub use kubernetes::connection::{ClockReading, Connection};
pub use kubernetes::discovery::{Catalog, ServedKind};
pub use kubernetes::error::Error;
pub use kubernetes::kubeconfig::{Target, token_for};
pub use kubernetes::lease::{LeaseDeadline, LeaseElector, LeaseFailure, LeaseName, LeaseRequest, LeaseStep, Replica};
pub use kubernetes::observation::{Delivery, MAX_DELIVERIES, Observation};
pub use kubernetes::plan::Plan;
pub use kubernetes::reviews::{AccessVerdict, Permission, User};
pub use kubernetes::watch::{VersionInventory, Watches};
pub use notifications::{Endpoint, PostError};
pub use remote::{DAEMON_HEADER, MOMENT_HEADER, Peer, RELAYED_HEADER, RemoteDaemon, RemoteReply, TOKEN_HEADER};
pub use s3::Bucket;

pub use self::http::server;
