//! Derives every decision again from the recorded inputs, and compares it with the recorded one.

use driftlog_engine::{Decision, Driver, Entry, Input, Noise, Notice, Started, State, differences};
use driftlog_store::Checkpoint;
use serde_json::Value;

use super::Verified;
use super::failure::{Failure, Verdict};

#[derive(Default)]
pub(super) struct DecisionCheck {
    pub verified: Verified,
    /// Runs this version's rules. It is dropped when another version's decisions differ from theirs, and is restarted
    /// from `recorded` at the next entry that can be checked.
    driver: Option<Driver>,
    /// The state that the recorded decisions lead to. It is kept only while the log is from another version.
    recorded: Option<State>,
}

impl DecisionCheck {
    fn state(&self) -> Option<&State> {
        self.recorded.as_ref().or(self.driver.as_ref().map(Driver::state))
    }

    pub fn checkpoint(&mut self, checkpoint: Checkpoint) -> Verdict {
        let is_as_derived = match self.state() {
            Some(state) => *state == *checkpoint.state,
            None => checkpoint.seq > 1 || checkpoint.state.is_initial(),
        };
        if !is_as_derived {
            return Err(Failure::at(
                checkpoint.seq,
                "the checkpoint before it does not match the state that the log leads to",
            ));
        }

        if self.state().is_none() {
            let ledger = checkpoint.state.ledger();
            self.verified.continues = ledger.predecessor().cloned();
            if ledger.started().is_some_and(|started| !is_current(started)) {
                self.recorded = Some((*checkpoint.state).clone());
            }
            self.driver = Some(Driver::new(*checkpoint.state, checkpoint.seq));
        }
        Ok(())
    }

    pub fn entry(&mut self, entry: Entry) -> Verdict {
        self.count_records(&entry);

        let old_versions = self.versions_of(&entry).filter(|started| !is_current(started)).cloned();
        let version_label =
            |decision: &Decision| old_versions.as_ref().and_then(|started| other_version(started, decision.rule()));
        let is_checked = |decision: &Decision| version_label(decision).is_none();

        if old_versions.is_some() && self.recorded.is_none() {
            self.recorded = self.state().cloned();
        }
        if self.driver.is_none() && (old_versions.is_none() || entry.decisions.iter().any(is_checked)) {
            self.driver = self.recorded.clone().map(|state| Driver::new(state, entry.batch.seq));
        }
        if let Some(driver) = &mut self.driver {
            let derived = derive(driver, &entry, is_checked)?;
            compare(&entry, &derived, is_checked)?;
            if derived != entry.decisions {
                self.driver = None;
            }
        }

        for decision in &entry.decisions {
            match version_label(decision) {
                Some(version) => *self.verified.other_versions.entry(version).or_default() += 1,
                None => self.verified.decisions += 1,
            }
        }
        if old_versions.is_none() {
            self.recorded = None;
        } else if let Some(state) = &mut self.recorded {
            state.apply(&entry);
        }
        Ok(())
    }

    fn count_records(&mut self, entry: &Entry) {
        self.verified.records += entry.end() - entry.batch.seq;
        self.verified.first.get_or_insert(entry.batch.time);
        self.verified.last = Some(entry.batch.time);
        for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
            if let Notice::Continues(predecessor) = notice {
                self.verified.continues = Some(predecessor.clone());
            }
        }
    }

    /// The versions of driftlog and of its rules that wrote the entry.
    fn versions_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a Started> {
        let restart = entry.batch.inputs.iter().filter_map(Input::as_notice).find_map(|notice| match notice {
            Notice::Started(started) => Some(started),
            _ => None,
        });
        restart.or(self.state().and_then(|state| state.ledger().started()))
    }
}

/// Runs the rules on the entry's inputs. Fails if a timer should have led to a decision before the entry.
fn derive(
    driver: &mut Driver,
    entry: &Entry,
    is_checked: impl Fn(&Decision) -> bool,
) -> Result<Vec<Decision>, Failure> {
    let mut derived = Vec::new();
    while let Some(timer) = driver.timer_before(entry.batch.time, &entry.batch.inputs) {
        if let Some(missing) = timer.decisions.iter().find(|decision| is_checked(decision)) {
            let message = format!("{} at {} is missing before it", describe(missing), timer.batch.time);
            return Err(Failure::at(entry.batch.seq, message));
        }
        derived.extend(timer.decisions);
    }
    derived.extend(driver.step(entry.batch.clone()).decisions);
    Ok(derived)
}

fn is_current(started: &Started) -> bool {
    let current = Started::current();
    started.engine == current.engine && started.rules == current.rules
}

/// Names the rule's version in `started`, if it is not the one that this program has.
fn other_version(started: &Started, rule: &str) -> Option<String> {
    let version = started.rules.get(rule).copied();
    // A custom rule has no version on either side, because its text is in the log.
    let is_same = started.engine == Started::current().engine
        && version == driftlog_engine::rule_named(rule).map(|rule| rule.version);
    (!is_same).then(|| format!("{rule} version {} in driftlog {}", version.unwrap_or_default(), started.program))
}

fn compare(entry: &Entry, derived: &[Decision], is_checked: impl Fn(&Decision) -> bool) -> Verdict {
    let mut derived = derived.iter().filter(|decision| is_checked(decision));
    for (seq, recorded) in (entry.batch.end()..).zip(&entry.decisions).filter(|(_, decision)| is_checked(decision)) {
        let message = match derived.next() {
            Some(derived) if derived == recorded => continue,
            Some(derived) if describe(derived) == describe(recorded) => {
                format!("{} {}", describe(recorded), first_difference(recorded, derived))
            }
            Some(derived) => format!("the log has {}, but the inputs give {}", describe(recorded), describe(derived)),
            None => format!("{} does not follow from the inputs", describe(recorded)),
        };
        return Err(Failure::at(seq, message));
    }
    match derived.next() {
        Some(missing) => Err(Failure::at(entry.end(), format!("{} is missing before it", describe(missing)))),
        None => Ok(()),
    }
}

fn first_difference(recorded: &Decision, derived: &Decision) -> String {
    let to_json = |decision| serde_json::to_value(decision).unwrap_or_default();
    let show =
        |value: &Option<Value>| value.as_ref().map_or("nothing".into(), |value| format!("{:.120}", value.to_string()));
    match differences(&to_json(derived), &to_json(recorded), Noise::Shown).first() {
        Some(field) => format!("has {} at {}, but the inputs give {}", show(&field.to), field.path, show(&field.from)),
        None => "is in a different order than the inputs give".into(),
    }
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
        Decision::Learned(_) => "a lesson".into(),
        _ => "a decision".into(),
    };
    format!("{what} by {}", decision.rule())
}
