//! The client of the Kubernetes API.
//!
//! [`kubeconfig`] finds the server and the credentials, [`connection`] sends requests, and [`discovery`] finds the URL
//! of a kind. Each of the other modules adds the requests for one job, mostly as methods of `Connection`.

mod cluster;
pub(crate) mod connection;
pub(crate) mod discovery;
pub(crate) mod error;
mod events;
pub(crate) mod kubeconfig;
pub(crate) mod lease;
mod list;
pub(crate) mod observation;
mod panics;
pub(crate) mod plan;
mod resource;
pub(crate) mod reviews;
pub(crate) mod watch;
mod write;
