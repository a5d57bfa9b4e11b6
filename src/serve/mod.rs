//! The sites that driftlog serves.
//!
//! `api` is a read-only Kubernetes API of the past, and `web` is the timeline for a browser. `driftlog serve` runs each
//! on a port of its own. `port` puts both, with orders, on the daemon's TLS port, and `forwarder` brings that to a
//! laptop.

mod api;
pub mod browser;
pub mod forwarder;
pub mod kubeconfig;
pub mod port;
mod served_store;
mod web;

pub use api::{KubernetesApi, TimeParser};
pub use served_store::{ServedStore, moment_of};
pub use web::Timeline;
