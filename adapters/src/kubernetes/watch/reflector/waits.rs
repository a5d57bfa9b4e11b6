//! What a reflector waits for between two attempts: its turn, a kind that is missing, or rights that it lacks.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{NextAttempt, Reflector, Reported};
use crate::Error;
use crate::kubernetes::watch::Shared;
use crate::kubernetes::watch::pacing::Turn;
use crate::kubernetes::watch::rights::REVIEW_EVERY;

/// A forbidden scope is tried this often in any case, since an authorizer other than RBAC may not list its rules.
pub(super) const MAX_FORBIDDEN_PAUSE: Duration = Duration::from_secs(3600);

impl Reflector {
    pub(super) async fn wait_for_turn<'a>(&self, shared: &'a Shared) -> Result<Turn<'a>, Error> {
        if self.interest().is_urgent || self.next_attempt == NextAttempt::Reopen && !self.has_ended_early {
            return Ok(Turn::new());
        }
        match self.reported {
            Reported::Nothing | Reported::Watching => shared.pacer.turn_unless_down().await,
            Reported::Lost if self.scope.kind.group.contains('.') && !shared.pacer.is_in_outage() => {
                shared.pacer.turn_to_retry().await
            }
            Reported::Lost => shared.pacer.turn_to_recover().await,
            // These stay as they are reported during an outage.
            Reported::NotInstalled | Reported::Forbidden => Ok(shared.pacer.turn().await),
        }
    }

    /// A kind that only a pattern asks for is not polled: the catalog says when it is back.
    pub(super) async fn wait_until_served(&self) {
        let mut interests = self.shared.interests.subscribe();
        _ = interests.wait_for(|all| all.get(&self.scope).is_some_and(|it| !(it.is_only_matched && it.is_gone))).await;
    }

    /// A kind that only a pattern asks for is tried again once this client's roles have changed.
    pub(super) async fn wait_for_new_rights(&mut self) {
        if !self.interest().is_only_matched {
            return;
        }
        let shared = self.shared.clone();
        let rules = || shared.rights.rules(&shared.connection, self.scope.namespace.as_deref());
        let before = rules().await;
        let give_up_at = Instant::now() + self.forbidden_pause.mul_f64(1.0 - fastrand::f64() / 4.0);
        while Instant::now() < give_up_at && self.interest().is_only_matched && rules().await == before {
            sleep(REVIEW_EVERY / 4).await;
        }
        self.forbidden_pause = (self.forbidden_pause * 8).min(MAX_FORBIDDEN_PAUSE);
    }
}
