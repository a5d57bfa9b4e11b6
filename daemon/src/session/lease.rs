//! Decides whether the daemon needs the Lease, and records whether it holds it.
//!
//! The [`LeaseElector`] that takes and renews the Lease runs outside the session, so that a long batch cannot delay it.

use driftlog_adapters::{LeaseDeadline, LeaseElector, LeaseName};
use driftlog_engine::{Input, Lease, Notice, Settings, Span};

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
    pub fn new(name: Option<LeaseName>, duration: Span, holder: String) -> LeaseTracker {
        LeaseTracker { name, duration, holder, deadline: LeaseDeadline::default(), state: LeaseState::NotNeeded }
    }

    /// Starts an elector if the settings newly let a rule write, and stops it if they let none.
    pub fn apply_settings(&mut self, settings: &Settings, now: Span) -> Option<Effect> {
        let name = self.name.clone()?;
        match (&self.state, settings.may_write()) {
            (LeaseState::NotNeeded, true) => {
                self.state = LeaseState::AwaitingFirstAttempt { until: after(now, FIRST_ATTEMPT_TIMEOUT) };
                let elector = LeaseElector::new(name, self.holder.clone(), self.duration, self.deadline.clone());
                Some(Effect::KeepLease(elector))
            }
            (LeaseState::AwaitingFirstAttempt { .. } | LeaseState::Known(_), false) => {
                self.state = LeaseState::NotNeeded;
                self.deadline = LeaseDeadline::default();
                Some(Effect::DropLease)
            }
            _ => None,
        }
    }

    /// Takes the result of an attempt. Returns the input to record if the status has changed.
    pub fn take_status(&mut self, status: Lease) -> Option<Input> {
        match &self.state {
            LeaseState::NotNeeded => return None,
            LeaseState::Known(known) if *known == status => return None,
            _ => {}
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
