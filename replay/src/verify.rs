//! Checks a store's hash chain, and derives every decision again from the recorded inputs.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use driftlog_engine::{Decision, Driver, Entry, Input, Notice, Started, State, Time};
use driftlog_store::{Checkpoint, Damage, Head, Item, Selection, Store};
use serde::Serialize;
use serde_json::Value;

use crate::{Noise, Result, differences};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verified {
    pub head: Option<Head>,
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub records: u64,
    /// Decisions that today's rules make too.
    pub decisions: u64,
    /// Decisions that cannot be derived again, by the rule and version that made them.
    pub other_versions: BTreeMap<String, u64>,
    /// The first thing that is wrong.
    pub failure: Option<Failure>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    pub record: Option<u64>,
    pub message: String,
}

fn failure(record: u64, message: String) -> Failure {
    Failure { record: Some(record), message: format!("record {record}: {message}") }
}

/// `expected` is a head that was noted earlier, which the log must still pass through.
pub fn verify(store: &Store, expected: Option<Head>) -> Result<Verified> {
    let mut cursor = store.read(Selection::default())?;
    let mut check = Check { verified: Verified::default(), driver: None, recorded: None };
    let mut awaited = expected;
    while let Some(item) = cursor.next() {
        let checked = match item? {
            Item::Checkpoint(checkpoint) => check.checkpoint(checkpoint),
            Item::Entry(entry) => check.entry(entry),
            Item::Damage(damage) => judge(&damage),
            _ => Ok(()),
        };
        if let Err(failure) = checked {
            return Ok(Verified { failure: Some(failure), ..check.verified });
        }
        check.verified.head = cursor.head().or(check.verified.head);
        awaited.take_if(|head| Some(*head) == check.verified.head);
    }
    let mut verified = check.verified;
    verified.head = cursor.head().or(verified.head);
    verified.failure = match (verified.head, awaited.filter(|head| Some(*head) != verified.head)) {
        (None, _) => Some(Failure { record: None, message: "the store has no log: its segments are gone".into() }),
        (Some(head), Some(awaited)) if head.seq() < awaited.seq() => {
            Some(failure(awaited.seq(), format!("the log ends before it, at record {}: it was cut", head.seq())))
        }
        (_, Some(awaited)) => Some(failure(
            awaited.seq(),
            "the log does not have the expected hash here: it was rewritten, or it is another store".into(),
        )),
        (Some(head), None) => cursor.successor().filter(|next| !is_being_started(next)).map(|next| {
            let hint = "a crash can cause that too, and the daemon's next start mends it";
            failure(head.seq() + 1, format!("{} is missing after a sealed segment ({hint})", next.display()))
        }),
    };
    Ok(verified)
}

/// Gives a running daemon the time for one write.
fn happens_soon(has_happened: impl Fn() -> bool) -> bool {
    (0..10).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        has_happened()
    })
}

fn is_being_started(segment: &Path) -> bool {
    happens_soon(|| segment.with_extension("tmp").exists() || segment.exists())
}

/// An unfinished end is fine only while a daemon is writing it.
fn judge(damage: &Damage) -> std::result::Result<(), Failure> {
    let has_grown = || std::fs::metadata(&damage.path).is_ok_and(|file| file.len() > damage.bytes.end);
    if damage.is_torn_tail && happens_soon(has_grown) {
        return Ok(());
    }
    let hint = if damage.is_torn_tail {
        " (a crash leaves such an end too, and the daemon's next start sets it aside)"
    } else {
        ""
    };
    Err(Failure { record: Some(damage.after_seq + 1), message: format!("{damage}{hint}") })
}

struct Check {
    verified: Verified,
    /// `None` while another version's decisions have led where today's rules would not.
    driver: Option<Driver>,
    /// The state by the record alone, kept only while another version is deciding.
    recorded: Option<State>,
}

impl Check {
    fn state(&self) -> Option<&State> {
        self.recorded.as_ref().or(self.driver.as_ref().map(Driver::state))
    }

    fn checkpoint(&mut self, checkpoint: Checkpoint) -> std::result::Result<(), Failure> {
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

    fn entry(&mut self, entry: Entry) -> std::result::Result<(), Failure> {
        let time = entry.batch.time;
        self.verified.records += entry.end() - entry.batch.seq;
        (self.verified.first, self.verified.last) = (self.verified.first.or(Some(time)), Some(time));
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
    let is_same = started.engine == Started::current().engine
        && version == driftlog_engine::rule_named(rule).map(|rule| rule.version);
    (!is_same).then(|| format!("{rule} version {} in driftlog {}", version.unwrap_or_default(), started.program))
}

fn compare(
    entry: &Entry,
    derived: &[Decision],
    counts: impl Fn(&Decision) -> bool,
) -> std::result::Result<(), Failure> {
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
