//! Decides whether the daemon needs the Lease, and records whether it holds it.
//!
//! The [`LeaseElector`] that takes and renews the Lease runs outside the session, so that a long batch cannot delay it.

use driftlog_adapters::{LeaseDeadline, LeaseElector, LeaseName, Replica};
use driftlog_engine::{Handover, Input, Lease, Ledger, Notice, Settings, Span};

use super::Effect;
use super::clock::after;

/// Settings that allow writes are recorded together with the result of the first attempt to take the Lease, so that
/// commands are not held for a moment without need. Nothing is recorded while the session waits for that result.
const FIRST_ATTEMPT_TIMEOUT: Span = Span::seconds(1);

pub(super) struct LeaseTracker {
    /// `None` if this daemon writes without a Lease.
    name: Option<LeaseName>,
    duration: Span,
    /// The id of the store, which is this daemon's identity in the Lease.
    holder: String,
    /// Shared with the current elector.
    deadline: LeaseDeadline,
    state: LeaseState,
    replica: Option<Replica>,
    /// The last handover that was recorded while another daemon held the Lease.
    followed: Option<Box<Handover>>,
}

enum LeaseState {
    /// No rule may write, and no elector runs.
    NotNeeded,
    /// The session waits for the elector's first result, at most until this steady time.
    AwaitingFirstAttempt { until: Span },
    /// The elector runs, and this is the last status that was recorded.
    Known(Lease),
}

impl LeaseTracker {
    pub fn new(name: Option<LeaseName>, duration: Span, holder: String, replica: Option<Replica>) -> LeaseTracker {
        LeaseTracker {
            name,
            duration,
            holder,
            deadline: LeaseDeadline::default(),
            state: LeaseState::NotNeeded,
            replica,
            followed: None,
        }
    }

    pub fn replica(&self) -> Option<&Replica> {
        self.replica.as_ref()
    }

    pub fn holder(&self) -> &str {
        &self.holder
    }

    /// Starts an elector if the settings newly let a rule write, and stops it if they let none. A replica
    /// always runs one.
    pub fn apply_settings(&mut self, settings: &Settings, now: Span) -> Option<Effect> {
        let name = self.name.clone()?;
        match (&self.state, settings.may_write() || self.replica.is_some()) {
            (LeaseState::NotNeeded, true) => {
                self.state = LeaseState::AwaitingFirstAttempt { until: after(now, FIRST_ATTEMPT_TIMEOUT) };
                let elector = LeaseElector::new(name, self.holder.clone(), self.duration, self.deadline.clone());
                Some(Effect::KeepLease(self.replica.iter().cloned().fold(elector, LeaseElector::for_replica)))
            }
            (LeaseState::AwaitingFirstAttempt { .. } | LeaseState::Known(_), false) => {
                self.state = LeaseState::NotNeeded;
                self.deadline = LeaseDeadline::default();
                Some(Effect::DropLease)
            }
            _ => None,
        }
    }

    /// Takes the result of an attempt, and returns the inputs to record for what has changed.
    pub fn take_status(&mut self, mut status: Lease, ledger: &Ledger) -> Vec<Input> {
        if matches!(self.state, LeaseState::NotNeeded) {
            return Vec::new();
        }
        let handover = status.handover.take().and_then(|handover| self.take_handover(handover, &status, ledger));
        handover.into_iter().chain(self.take_changed_status(status)).collect()
    }

    /// A standby follows the holder's orders. The rest of a handover counts once, when this daemon has taken over.
    fn take_handover(&mut self, handover: Box<Handover>, status: &Lease, ledger: &Ledger) -> Option<Input> {
        if status.obstacle.is_some() {
            let is_new = self.followed.replace(handover.clone()).is_none_or(|last| last != handover);
            return is_new.then(|| Notice::Handover { handover, takeover: None }.into());
        }
        self.followed = None;
        let is_recorded = ledger.lease().is_some_and(|lease| lease.takeover == status.takeover);
        let takeover = Some(status.takeover.clone().filter(|_| !is_recorded)?);
        match handover.doubt() {
            Some(doubt) => tracing::warn!("each command needs approval until `driftlog resume --enforce`: {doubt}"),
            None => tracing::info!("store {} has handed over its pauses, silences and attempts", handover.store()),
        }
        Some(Notice::Handover { handover, takeover }.into())
    }

    fn take_changed_status(&mut self, status: Lease) -> Option<Input> {
        if matches!(&self.state, LeaseState::Known(known) if *known == status) {
            return None;
        }
        match (&status.obstacle, &status.takeover) {
            (Some(obstacle), _) => tracing::warn!("nothing is sent without the Lease: {obstacle}"),
            (None, Some(takeover)) => tracing::info!("this daemon holds the Lease, which was taken over {takeover}"),
            (None, None) => tracing::info!("this daemon holds the Lease"),
        }
        Some(self.set_status(status))
    }

    /// The steady time until which the session waits for the first attempt, if it is waiting.
    pub fn awaited_until(&self) -> Option<Span> {
        match self.state {
            LeaseState::AwaitingFirstAttempt { until } => Some(until),
            _ => None,
        }
    }

    /// Ends the wait for a first attempt that takes too long. Returns the input that says that the Lease is not held.
    pub fn stop_waiting_if_due(&mut self, now: Span) -> Option<Input> {
        if now < self.awaited_until()? {
            return None;
        }
        let mut status = Lease::default();
        status.is_replica = self.replica.is_some();
        status.obstacle = Some(format!("{} has not been taken yet", self.name.as_ref()?));
        Some(self.set_status(status))
    }

    /// The deadline that a write must be checked against, unless this daemon writes without a Lease.
    pub fn deadline(&self) -> Option<LeaseDeadline> {
        self.name.is_some().then(|| self.deadline.clone())
    }

    fn set_status(&mut self, status: Lease) -> Input {
        self.state = LeaseState::Known(status.clone());
        Notice::Lease(status).into()
    }
}
