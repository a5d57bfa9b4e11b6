//! The API server's one Lease.
//!
//! It is kept apart from the other objects and has versions of its own. Nothing watches it, and its renewals would
//! outnumber all other changes.

use driftlog_adapters::{ClockReading, LeaseElector, LeaseFailure, LeaseRequest, LeaseStep};
use driftlog_engine::{Lease, Time};
use serde_json::{Value, json};

use super::ApiServer;

pub(crate) struct StoredLease {
    pub object: Value,
    /// When the server accepted this version.
    pub written_at: Time,
    version: u64,
}

impl ApiServer {
    pub(crate) fn lease(&self) -> Option<&StoredLease> {
        self.lease.as_ref()
    }

    /// An update succeeds only if it carries the current resource version.
    pub(crate) fn serve_lease(&mut self, request: LeaseRequest) -> Result<Value, LeaseFailure> {
        match (request, &self.lease) {
            (LeaseRequest::Get, Some(stored)) => Ok(stored.object.clone()),
            (LeaseRequest::Create(object), None) => Ok(self.store_lease(object, 1)),
            (LeaseRequest::Update(object), Some(stored))
                if object["metadata"]["resourceVersion"] == stored.object["metadata"]["resourceVersion"] =>
            {
                Ok(self.store_lease(object, stored.version + 1))
            }
            (_, None) => Err(LeaseFailure::NotFound),
            (_, Some(_)) => Err(LeaseFailure::Other),
        }
    }

    /// Serves all the requests of one attempt to take or renew the Lease, with no delay and no loss.
    pub(crate) fn run_lease_attempt(&mut self, elector: &mut LeaseElector, now: ClockReading) -> Lease {
        let mut request = elector.begin();
        loop {
            match elector.on_reply(now, self.serve_lease(request)) {
                LeaseStep::Send(next) => request = next,
                LeaseStep::Done(lease) => return lease,
                other => unreachable!("the simulation does not know {other:?}"),
            }
        }
    }

    fn store_lease(&mut self, mut object: Value, version: u64) -> Value {
        object["metadata"]["resourceVersion"] = json!(version.to_string());
        self.lease = Some(StoredLease { object: object.clone(), written_at: self.now, version });
        object
    }
}
