//! Released names that have a replacement. They keep working, and are hidden from the documentation.

#![allow(deprecated)]

use std::time::Duration;

use driftlog_engine::{Lease, Span};

use crate::{Connection, LeaseDeadline, LeaseElector, LeaseName};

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
