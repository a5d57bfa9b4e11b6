//! The cluster at one moment: its objects, its health and the causes of its failures. Each is worked out once.
//!
//! A moment before the recording is inferred from the first state that was recorded, as when someone goes back in a
//! must-gather. That state proves that an object existed since its creation, and that a symptom held since it began.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::{Context, Result};
use driftlog_engine::{Health, ObjectKey, Skipped, Span, State, Time, health};
use driftlog_replay::{Alert, AlertSnapshot, Cause, Investigator, LikelyCauses, Past, ReplayResult, Scan, Tail, Why};

use super::{CrashLogs, Source, blind_rules};

/// A daemon has listed every kind this long after it first started.
const FIRST_LISTING: Span = Span::minutes(1);

pub struct Moment {
    pub time: Time,
    /// For a moment before the recording, this is the time of the state that it is inferred from.
    pub inferred_from: Option<Time>,
    pub result: ReplayResult,
    source: Arc<Source>,
    /// Changes before this time are not looked at for a cause.
    history_since: Option<Time>,
    health: OnceCell<Health>,
    blind_rules: OnceCell<Vec<Skipped>>,
    /// The history, and how far it has been read.
    past: OnceCell<(Past, Tail)>,
    causes: OnceCell<LikelyCauses>,
}

impl Moment {
    pub fn read(source: &Arc<Source>, time: Time, history_since: Option<Time>) -> Result<Moment> {
        let mut result = source.recording.state(Scan::state_at(Some(time)))?;
        let mut inferred_from = None;
        if result.last.is_none() {
            let first = result.first.context("nothing has been recorded yet")?;
            let listed = if source.is_live() { first + FIRST_LISTING } else { first };
            result = source.recording.state(Scan::state_at(Some(listed)))?;
            inferred_from = result.last;
        }
        Ok(Moment { inferred_from, history_since, ..Moment::new(source, time, result) })
    }

    /// The moment before anything is recorded, from which [`Moment::move_to_end`] follows a recording.
    pub fn at_start(source: &Arc<Source>, history_since: Option<Time>) -> Moment {
        Moment { history_since, ..Moment::new(source, Time::MIN, ReplayResult::at_end(State::default())) }
    }

    fn new(source: &Arc<Source>, time: Time, mut result: ReplayResult) -> Moment {
        result.summary.clone_from(&source.summary);
        Moment {
            time,
            inferred_from: None,
            result,
            source: source.clone(),
            history_since: None,
            health: OnceCell::new(),
            blind_rules: OnceCell::new(),
            past: OnceCell::new(),
            causes: OnceCell::new(),
        }
    }

    /// Moves on to the end of a later replay. If the history has been read, only what is new of it is read again.
    pub fn move_to_end(&mut self, result: ReplayResult) -> Result<()> {
        let past = self.past.take();
        let time = result.last.unwrap_or(self.time);
        *self = Moment { history_since: self.history_since, ..Moment::new(&self.source, time, result) };
        if let Some((past, tail)) = past {
            self.past = self.read_past(past, tail)?.into();
        }
        Ok(())
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn state(&self) -> &State {
        &self.result.state
    }

    /// The time of [`Moment::state`].
    pub fn state_time(&self) -> Time {
        self.inferred_from.unwrap_or(self.time)
    }

    /// The alerts that a capture shows as firing, without those that began after this moment.
    pub fn alerts(&self) -> Option<AlertSnapshot> {
        let mut alerts = self.result.alerts()?.clone();
        if self.inferred_from.is_some() {
            alerts.firing.retain(|alert| self.had_begun(alert.since));
            alerts.is_complete = false;
        }
        Some(alerts)
    }

    /// Whether something that the state dates to `since` was so at this moment.
    pub fn had_begun(&self, since: Option<Time>) -> bool {
        self.inferred_from.is_none() || since.is_some_and(|since| since <= self.time)
    }

    pub fn health(&self) -> &Health {
        self.health.get_or_init(|| {
            let mut health = health(self.state(), self.time);
            health.basis.filters.extend(self.source.included_files.clone());
            if self.inferred_from.is_some() {
                self.remove_later_trouble(&mut health);
            }
            health
        })
    }

    fn remove_later_trouble(&self, health: &mut Health) {
        for resources in [&mut health.ailments, &mut health.progressing, &mut health.suspended] {
            resources.retain(|resource| self.had_begun(resource.since));
            for resource in resources {
                resource.symptoms.retain(|(_, symptom)| self.had_begun(symptom.since));
                resource.events.retain(|event| self.had_begun(event.last_seen));
                resource.rollout = None;
            }
        }
        // What had not been upgraded by the snapshot had not been earlier either. All else may have come later.
        health.upgrades.retain(|upgrade| self.had_begun(Some(upgrade.since)));
        for upgrade in &mut health.upgrades {
            upgrade.control_plane_done_at.take_if(|done| *done > self.time);
            upgrade.lagging_pools.clear();
            upgrade.cordoned_nodes.clear();
            upgrade.blocking_budgets.clear();
        }
    }

    /// The rules that lacked data, apart from those for a platform that the cluster does not have.
    pub fn blind_rules(&self) -> &[Skipped] {
        self.blind_rules.get_or_init(|| blind_rules::worth_showing(&self.state().skipped(), self.state()))
    }

    fn past(&self) -> Result<&Past> {
        if let Some((past, _)) = self.past.get() {
            return Ok(past);
        }
        let read = self.read_past(Past::new(&self.source.recording), Tail::default())?;
        Ok(&self.past.get_or_init(|| read).0)
    }

    fn read_past(&self, mut past: Past, mut tail: Tail) -> Result<(Past, Tail)> {
        let since = self.history_since.filter(|since| *since < self.time);
        let scan = since.into_iter().fold(Scan::default().until(Some(self.state_time())), Scan::after);
        tail.read(&self.source.recording, scan, |step| {
            past.apply(step);
            Ok(())
        })?;
        Ok((past, tail))
    }

    /// When the history begins, or `None` if there is only one moment.
    pub fn recorded_since(&self) -> Result<Option<Time>> {
        Ok(self.past()?.recorded_since().filter(|since| Some(*since) < self.result.last))
    }

    pub fn investigator(&self) -> Result<Investigator<'_>> {
        Ok(Investigator::new(self.past()?, self.state(), self.health(), self.state_time()))
    }

    /// The best cause of one failure. [`Moment::causes`] looks into only the oldest of very many failures.
    pub fn cause_of(&self, failing: &ObjectKey) -> Result<Option<Cause>> {
        if let Some(cause) = self.causes()?.get(failing) {
            return Ok(Some(cause.clone()));
        }
        let best = self.investigator()?.why(failing).causes.into_iter().next();
        Ok(best.filter(|cause| self.had_begun(Some(cause.edit.time))))
    }

    /// The best cause of each failure that has one.
    pub fn causes(&self) -> Result<&LikelyCauses> {
        if let Some(causes) = self.causes.get() {
            return Ok(causes);
        }
        let health = self.health();
        let mut causes =
            if health.ailments.is_empty() { LikelyCauses::new() } else { self.investigator()?.likely_causes(health) };
        causes.retain(|_, cause| self.had_begun(Some(cause.edit.time)));
        Ok(self.causes.get_or_init(|| causes))
    }

    /// The answer of `why`, with the logs of crashed containers if a capture has them.
    pub fn why(&self, subject: &ObjectKey) -> Result<Why> {
        let logs = CrashLogs::new(self.source.captures.as_ref().filter(|_| self.inferred_from.is_none()));
        let investigator = self
            .investigator()?
            .with_logs(|pod, container, is_previous| logs.read(pod, container, is_previous).ok()?);
        let mut why = investigator.why(subject);
        why.causes.retain(|cause| self.had_begun(Some(cause.edit.time)));
        why.symptoms.retain(|(_, symptom)| self.had_begun(symptom.since));
        why.events.retain(|event| self.had_begun(event.last_seen));
        why.unrelated.retain(|other| self.had_begun(Some(other.edit.time)));
        why.crashes.retain(|_| self.inferred_from.is_none());
        why.since.take_if(|since| !self.had_begun(Some(*since)));
        Ok(why)
    }

    /// Whether an answer of [`Moment::why`] rests on nothing: a later state has no symptom that dates back to here.
    pub fn cannot_tell(&self, why: &Why) -> bool {
        self.inferred_from.is_some() && why.symptoms.is_empty()
    }

    pub fn has_urgent_alert(&self) -> bool {
        self.alerts().is_some_and(|alerts| alerts.firing.iter().any(Alert::is_urgent))
    }

    /// A sentence that says that this moment is inferred, if it is.
    pub fn inference_notice(&self) -> Option<String> {
        let basis = self.inferred_from?.whole_seconds();
        Some(format!(
            "Nothing was recorded at {}. This is inferred from the state at {basis}: the objects that had been \
             created, and the symptoms that had begun. Values and messages are those of that later state, and what \
             was gone by then does not show.",
            self.time.whole_seconds()
        ))
    }
}
