//! The two sites that `driftlog serve` runs: a read-only Kubernetes API, and the timeline for a browser.

mod api;
pub mod kubeconfig;
mod served_store;
mod web;

pub use api::KubernetesApi;
pub use served_store::{ServedStore, moment_of};
pub use web::Timeline;
