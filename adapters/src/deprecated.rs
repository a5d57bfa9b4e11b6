//! Released names that have a replacement. They keep working, and are hidden from the documentation.

#![allow(deprecated)]

use std::time::Duration;

use driftlog_engine::{Finding, Lease, Span};

use crate::{Connection, Error, LeaseDeadline, LeaseElector, LeaseName, Permission, VersionInventory};

#[deprecated(note = "use `VersionInventory`")]
#[doc(hidden)]
pub type Census = VersionInventory;

impl Connection {
    #[deprecated(note = "use `Connection::is_allowed`")]
    #[doc(hidden)]
    pub async fn may(&self, permission: &Permission) -> Result<bool, Error> {
        self.is_allowed(permission).await
    }

    #[deprecated(note = "use `Connection::create_event`")]
    #[doc(hidden)]
    pub async fn announce(&self, finding: &Finding) -> Result<(), Error> {
        self.create_event(finding).await
    }
}

#[deprecated(note = "use `LeaseDeadline`")]
#[doc(hidden)]
pub type Tenure = LeaseDeadline;

#[deprecated(note = "use `LeaseElector` and `Connection::try_lease`")]
#[doc(hidden)]
pub struct LeaseKeeper {
    connection: Connection,
    elector: LeaseElector,
}

impl LeaseKeeper {
    pub fn new(
        connection: Connection,
        name: LeaseName,
        holder: String,
        duration: Duration,
        tenure: Tenure,
    ) -> LeaseKeeper {
        let duration = Span::from_micros(duration.as_micros().try_into().unwrap_or(i64::MAX));
        LeaseKeeper { connection, elector: LeaseElector::new(name, holder, duration, tenure) }
    }

    pub fn period(&self) -> Duration {
        self.elector.period().into()
    }

    pub async fn keep(&mut self) -> Lease {
        self.connection.try_lease(&mut self.elector).await
    }
}
