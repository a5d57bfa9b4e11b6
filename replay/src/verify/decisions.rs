//! Derives every decision again from the recorded inputs, and compares.

use driftlog_engine::{Decision, Driver, Entry, Input, Notice, Started, State};
use driftlog_store::Checkpoint;
use serde_json::Value;

use super::{Failure, Verified, failure};
use crate::{Noise, differences};

#[derive(Default)]
pub(super) struct Check {
    pub verified: Verified,
    /// `None` while another version's decisions have led where today's rules would not.
    driver: Option<Driver>,
    /// The state by the record alone, kept only while another version is deciding.
    recorded: Option<State>,
}

impl Check {
    fn state(&self) -> Option<&State> {
        self.recorded.as_ref().or(self.driver.as_ref().map(Driver::state))
    }

    pub fn checkpoint(&mut self, checkpoint: Checkpoint) -> Result<(), Failure> {
        let is_as_derived = match self.state() {
            Some(state) => *state == *checkpoint.state,
            None => checkpoint.seq > 1 || *checkpoint.state == State::default(),
        };
        if !is_as_derived {
            return Err(failure(
                checkpoint.seq,
                "the checkpoint before it is not the state that the log leads to".into(),
            ));
        }
        if self.state().is_none() {
            self.verified.continues = checkpoint.state.ledger().predecessor().cloned();
            self.recorded = checkpoint
                .state
                .ledger()
                .started()
                .filter(|started| !is_current(started))
                .map(|_| (*checkpoint.state).clone());
            self.driver = Some(Driver::new(*checkpoint.state, checkpoint.seq));
        }
        Ok(())
    }

    pub fn entry(&mut self, entry: Entry) -> Result<(), Failure> {
        let time = entry.batch.time;
        self.verified.records += entry.end() - entry.batch.seq;
        (self.verified.first, self.verified.last) = (self.verified.first.or(Some(time)), Some(time));
        for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
            if let Notice::Continues(predecessor) = notice {
                self.verified.continues = Some(predecessor.clone());
            }
        }
        let restart = entry.batch.inputs.iter().filter_map(Input::as_notice).find_map(|notice| match notice {
            Notice::Started(started) => Some(started),
            _ => None,
        });
        let started = restart
            .or(self.state().and_then(|state| state.ledger().started()))
            .filter(|started| !is_current(started))
            .cloned();
        let other_version =
            |decision: &Decision| started.as_ref().and_then(|started| other_version(started, decision.rule()));
        if started.is_some() && self.recorded.is_none() {
            self.recorded = self.state().cloned();
        }
        if self.driver.is_none()
            && (started.is_none() || entry.decisions.iter().any(|decision| other_version(decision).is_none()))
        {
            self.driver = self.recorded.clone().map(|state| Driver::new(state, entry.batch.seq));
        }
        if let Some(driver) = &mut self.driver {
            let mut derived = Vec::new();
            while let Some(timer) = driver.timer_before(time, &entry.batch.inputs) {
                if let Some(missing) = timer.decisions.iter().find(|decision| other_version(decision).is_none()) {
                    let message = format!("{} at {} is missing before it", describe(missing), timer.batch.time);
                    return Err(failure(entry.batch.seq, message));
                }
                derived.extend(timer.decisions);
            }
            derived.extend(driver.step(entry.batch.clone()).decisions);
            compare(&entry, &derived, |decision| other_version(decision).is_none())?;
            self.driver.take_if(|_| derived != entry.decisions);
        }
        for decision in &entry.decisions {
            match other_version(decision) {
                Some(version) => *self.verified.other_versions.entry(version).or_default() += 1,
                None => self.verified.decisions += 1,
            }
        }
        self.recorded.take_if(|_| started.is_none());
        self.recorded.iter_mut().for_each(|state| state.apply(&entry));
        Ok(())
    }
}

fn is_current(started: &Started) -> bool {
    let current = Started::current();
    started.engine == current.engine && started.rules == current.rules
}

fn other_version(started: &Started, rule: &str) -> Option<String> {
    let version = started.rules.get(rule).copied();
    // A user's rule has no version on either side: its text is in the log.
    let is_same = started.engine == Started::current().engine
        && version == driftlog_engine::rule_named(rule).map(|rule| rule.version);
    (!is_same).then(|| format!("{rule} version {} in driftlog {}", version.unwrap_or_default(), started.program))
}

fn compare(entry: &Entry, derived: &[Decision], counts: impl Fn(&Decision) -> bool) -> Result<(), Failure> {
    let mut derived = derived.iter().filter(|decision| counts(decision));
    for (seq, recorded) in (entry.batch.end()..).zip(&entry.decisions).filter(|(_, decision)| counts(decision)) {
        let message = match derived.next() {
            Some(derived) if derived == recorded => continue,
            Some(derived) if describe(derived) == describe(recorded) => {
                let [derived_json, recorded_json] =
                    [derived, recorded].map(|side| serde_json::to_value(side).unwrap_or_default());
                let show = |value: &Option<Value>| {
                    value.as_ref().map_or("nothing".into(), |value| format!("{:.120}", value.to_string()))
                };
                let first = differences(&derived_json, &recorded_json, Noise::Shown).into_iter().next();
                let detail = first.map(|field| {
                    format!("has {} at {}, but the inputs give {}", show(&field.to), field.path, show(&field.from))
                });
                format!(
                    "{} {}",
                    describe(recorded),
                    detail.unwrap_or("is in another order than the inputs give".into())
                )
            }
            Some(derived) => format!("the log has {}, but the inputs give {}", describe(recorded), describe(derived)),
            None => format!("{} does not follow from the inputs", describe(recorded)),
        };
        return Err(failure(seq, message));
    }
    derived
        .next()
        .map_or(Ok(()), |missing| Err(failure(entry.end(), format!("{} is missing before it", describe(missing)))))
}

fn describe(decision: &Decision) -> String {
    let what = match decision {
        Decision::Finding(finding) => format!("finding {} on {}", finding.id, finding.subject.key),
        Decision::Dropped { finding, .. } => format!("the end of pending finding {finding}"),
        Decision::Remedy(remedy) => format!("remedy {} for {}", remedy.id, remedy.subject.key),
        Decision::Retired { remedy, .. } => format!("the end of remedy {remedy}"),
        Decision::Memory { case, .. } => format!("a note on {}", case.subject),
        Decision::Read(read) => format!("a fresh read for remedy {}", read.remedy),
        Decision::Write(write) => format!("a {} of {}", write.verb, write.target.key),
        _ => "a decision".into(),
    };
    format!("{what} by {}", decision.rule())
}
