//! Lets only one daemon write to a cluster, by electing it with a Kubernetes Lease.
//!
//! [`LeaseElector`] makes every choice and does no I/O. This file sends its requests to the API server.

mod deadline;
mod elector;
mod name;
mod replica;

pub use deadline::LeaseDeadline;
use driftlog_engine::Lease;
pub use elector::{LeaseElector, LeaseFailure, LeaseRequest, LeaseStep};
use http::Method;
pub use name::LeaseName;
pub use replica::Replica;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::{ClockReading, Connection};

impl Connection {
    /// Makes one attempt to take or renew the Lease, and returns whether this daemon holds it.
    pub async fn try_lease(&self, elector: &mut LeaseElector) -> Lease {
        let give_up_at = Instant::now() + elector.timeout().into();
        let mut request = elector.begin();
        loop {
            let reply = timeout_at(give_up_at, self.send_lease_request(elector.name(), request)).await;
            match elector.on_reply(ClockReading::local(), reply.unwrap_or(Err(LeaseFailure::Other))) {
                LeaseStep::Send(next) => request = next,
                LeaseStep::Done(lease) => return lease,
            }
        }
    }

    async fn send_lease_request(&self, name: &LeaseName, request: LeaseRequest) -> Result<Value, LeaseFailure> {
        let collection = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", name.namespace);
        let object = format!("{collection}/{}", name.name);
        let reply = match request {
            LeaseRequest::Get => self.send_json(Method::GET, &object, &Value::Null).await,
            LeaseRequest::Create(lease) => self.send_json(Method::POST, &collection, &lease).await,
            LeaseRequest::Update(lease) => self.send_json(Method::PUT, &object, &lease).await,
        };
        reply.map_err(|error| match error.code() {
            Some(403) => LeaseFailure::Forbidden,
            Some(404) => LeaseFailure::NotFound,
            _ => LeaseFailure::Other,
        })
    }
}
