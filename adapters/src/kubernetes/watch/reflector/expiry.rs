//! Renews a cursor that has expired although nothing was missed, so that no gap is recorded.
//!
//! A kind without a watch cache, such as Event, gets no bookmarks. While nothing of that kind changes, its cursor
//! stands still and etcd compacts past it. The server then refuses the next watch with 410.

use std::time::{Duration, SystemTime};

use super::{OpenWatch, Reflector, Reported, StopReason};
use crate::Error;

/// A list cannot show an object that was created and deleted after the last watch ended. So a longer pause than this
/// between the two counts as a gap.
const MAX_PAUSE: Duration = Duration::from_secs(5);

impl Reflector {
    /// The time until which a watch that has stopped is known to have brought every change. This uses the wall clock,
    /// since the monotonic one stands still while a machine sleeps.
    pub(super) fn watched_until(&self, watch: &OpenWatch, reason: &StopReason) -> Option<SystemTime> {
        let is_complete = match reason {
            StopReason::Ended => true,
            // A load balancer cuts a silent watch, which may have been dead for a while. An Event is kept for far
            // longer than that, so the list shows any that was missed.
            StopReason::Failed(Error::Interrupted { .. }) => self.scope.kind.name == "Event",
            _ => false,
        };
        // A process that was frozen sees the end long after it happened, hence the planned end as a limit.
        is_complete.then(|| watch.ends_at.min(SystemTime::now()))
    }

    /// Moves an expired cursor to the present, if the scope was watched a moment ago and a list shows no change.
    pub(super) async fn renew_cursor(&mut self, watched_until: Option<SystemTime>) -> bool {
        let is_recent = || watched_until.is_some_and(|end| end.elapsed().is_ok_and(|pause| pause <= MAX_PAUSE));
        if self.reported != Reported::Watching || !is_recent() {
            return false;
        }

        let (Some(resource), Some(cursor)) = (&self.resource, &mut self.cursor) else { return false };
        let Ok((version, listed)) = self.shared.connection.list_metadata(resource, &(&self.scope).into()).await else {
            return false;
        };
        if !is_recent() || !cursor.inventory.as_ref().is_some_and(|inventory| inventory.equals(&listed)) {
            return false;
        }

        tracing::debug!("the version of {} has expired with nothing missed", self.scope);
        cursor.version = version;
        self.send_bookmark().await;
        true
    }
}
