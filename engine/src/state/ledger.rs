//! All state other than objects. Checkpoints store its serde form, so it holds only recorded facts and nothing derived.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::expectations::{Dismissal, Expectations};
use super::handover::Inheritance;
use crate::record::silence::OrderedSilence;
use crate::{
    Action, CarriedState, CaseId, Coverage, Decision, Expiry, Finding, FindingState, Id, Impact, Kind, Lease, Memory,
    Name, Notice, ObjectKey, Order, Person, Predecessor, Remedy, Scope, Settings, Span, StandingSilence, Started, Time,
};

/// How long the ledger remembers a write. The circuit breaker looks back this far, and the budget looks back one
/// minute.
pub(crate) const RECENT_WRITES: Span = Span::minutes(10);

/// All state other than objects: settings, coverage, unfinished findings and remedies, pauses and recent writes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub(crate) time: Time,
    pub(crate) started: Option<Started>,
    pub(crate) settings: Settings,
    #[serde(with = "pairs")]
    pub(crate) coverage: BTreeMap<Scope, Coverage>,
    #[serde(with = "pairs")]
    pub(crate) cases: BTreeMap<CaseId, Case>,
    pub(super) pauses: Vec<Pause>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) silences: Vec<OrderedSilence>,
    pub(crate) writes: VecDeque<RecentWrite>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expired: Option<Expiry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lease: Option<Lease>,
    /// The takeover of the Lease that a person has accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) trusted: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    predecessor: Option<Predecessor>,
    /// Why records were lost. It is cleared when a person accepts the loss.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lost: Option<String>,
    /// How many microseconds the wall clock is ahead of recorded time, if they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clock_offset: Option<i64>,
    /// The Leases that have lapsed, and when each ran out.
    #[serde(default, with = "pairs", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) lapsed: BTreeMap<ObjectKey, Time>,
    /// The kinds that have passed their share of the store, and when.
    #[serde(default, with = "pairs", skip_serializing_if = "BTreeMap::is_empty")]
    over_budget: BTreeMap<Kind, Time>,
    #[serde(default, skip_serializing_if = "Expectations::is_empty")]
    pub(crate) expectations: Expectations,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) inheritance: Option<Inheritance>,
}

/// The unfinished finding and remedies, and the memory, of one rule on one subject.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Case {
    /// It is boxed because most cases have only notes.
    pub finding: Option<Box<Finding>>,
    pub remedies: Vec<Remedy>,
    pub memory: Memory,
}

impl Case {
    pub fn is_empty(&self) -> bool {
        self.finding.is_none() && self.remedies.is_empty() && self.memory.is_empty()
    }
}

/// A write that was sent within [`RECENT_WRITES`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RecentWrite {
    pub at: Time,
    pub case: CaseId,
    pub impact: Impact,
}

/// A person's order to hold back writes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pause {
    /// The paused rule, or `None` for all rules.
    pub rule: Option<Name>,
    /// When the pause began.
    pub since: Time,
    /// When the pause ends, or `None` if it lasts until it is resumed.
    pub until: Option<Time>,
    /// Who ordered it.
    pub by: Person,
    /// The reason that the person gave.
    pub reason: String,
    /// Whether the other replicas have been told of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) shared: bool,
}

impl Ledger {
    /// A copy that has only what names no object and no namespace.
    pub(crate) fn without_names(&self) -> Ledger {
        Ledger {
            time: self.time,
            started: self.started.clone(),
            pauses: self.pauses.clone(),
            expired: self.expired.clone(),
            clock_offset: self.clock_offset,
            ..Ledger::default()
        }
    }

    /// A copy that has only the time and the coverage.
    pub(crate) fn coverage_only(&self) -> Ledger {
        Ledger { time: self.time, coverage: self.coverage.clone(), ..Ledger::default() }
    }

    /// The last recorded state of the Lease.
    pub fn lease(&self) -> Option<&Lease> {
        self.lease.as_ref()
    }

    /// The state of the Lease if it matters, which is only to a replica, and while some rule may write.
    pub fn relevant_lease(&self) -> Option<&Lease> {
        self.lease().filter(|lease| lease.is_replica || self.settings().may_write())
    }

    /// A takeover of the Lease that came without a complete handover, and that no person has accepted yet. This store
    /// may know nothing of the pauses and attempts in the store that held the Lease before.
    pub fn untrusted_takeover(&self) -> Option<&str> {
        self.lease.as_ref()?.takeover.as_deref().filter(|takeover| Some(*takeover) != self.trusted.as_deref())
    }

    /// A loss of records that no person has accepted yet. The store may have forgotten pauses and attempts.
    pub fn untrusted_loss(&self) -> Option<&str> {
        self.lost.as_deref()
    }

    /// Converts recorded time to wall-clock time. They differ after the wall clock jumps, because recorded time does
    /// not.
    pub fn time_of_day(&self, recorded: Time) -> Time {
        Time::from_micros(recorded.micros().saturating_add(self.clock_offset.unwrap_or(0)))
    }

    /// The inverse of [`Ledger::time_of_day`].
    pub(crate) fn recorded_time(&self, time_of_day: Time) -> Time {
        Time::from_micros(time_of_day.micros().saturating_sub(self.clock_offset.unwrap_or(0)))
    }

    /// The earlier store that this one continues.
    pub fn predecessor(&self) -> Option<&Predecessor> {
        self.predecessor.as_ref()
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// How much of the history retention has removed.
    pub fn expired(&self) -> Option<&Expiry> {
        self.expired.as_ref()
    }

    /// The kinds whose busiest objects are being coalesced, each with the time at which that began.
    pub fn kinds_over_budget(&self) -> impl Iterator<Item = (&Kind, Time)> {
        self.over_budget.iter().map(|(kind, since)| (kind, *since))
    }

    /// The versions of the program that last started.
    pub fn started(&self) -> Option<&Started> {
        self.started.as_ref()
    }

    /// The findings that are pending or open.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.cases.values().filter_map(|case| case.finding.as_deref())
    }

    /// The remedies that can still change.
    pub fn remedies(&self) -> impl Iterator<Item = &Remedy> {
        self.cases.values().flat_map(|case| &case.remedies)
    }

    /// The ids of the expectations that the general rules hold, with the dismissed ones.
    pub fn expectation_ids(&self) -> impl Iterator<Item = Id> {
        self.expectations.iter().map(|(topic, _)| topic.id())
    }

    /// The findings and notes of the subjects that `subjects` accepts, for an export that starts at this moment.
    pub fn carried(&self, subjects: impl Fn(&ObjectKey) -> bool) -> CarriedState {
        let cases = || self.cases.iter().filter(|(id, _)| subjects(&id.subject));
        let notes = cases().filter(|(_, case)| !case.memory.notes.is_empty());
        CarriedState {
            findings: cases().filter_map(|(_, case)| case.finding.as_deref().cloned()).collect(),
            memories: notes.map(|(id, case)| (id.clone(), Memory { applied: None, ..case.memory.clone() })).collect(),
            expectations: self.expectations.only(&subjects),
        }
    }

    /// The pauses that are in force at the wall-clock time `now`.
    pub fn pauses(&self, now: Time) -> impl Iterator<Item = &Pause> {
        self.pauses.iter().filter(move |pause| pause.until.is_none_or(|until| now < until))
    }

    pub(super) fn apply_notice(&mut self, notice: &Notice) {
        match notice {
            Notice::Started(started) => {
                self.started = Some(started.clone());
                self.mark_all_watches_down("the daemon is starting");
            }
            Notice::Stopped => self.mark_all_watches_down("the daemon stopped"),
            Notice::Settings(settings) => self.settings = settings.clone(),
            Notice::Sight { scope, sight } => self.apply_coverage_change(scope, sight),
            Notice::Bookmark(bookmark) => self.apply_bookmark(bookmark),
            Notice::Order(Order { action: Action::Pause { rule, until }, by, reason }) => {
                self.pauses.retain(|pause| pause.rule != *rule);
                self.pauses.push(Pause {
                    rule: rule.clone(),
                    since: self.time,
                    until: *until,
                    by: by.clone(),
                    reason: reason.clone(),
                    shared: self.shares_orders(),
                });
            }
            Notice::Order(Order { action: Action::SilenceAll { silence }, by, reason }) => {
                let silence = StandingSilence { reason: reason.clone(), ..(**silence).clone() };
                self.add_silence(OrderedSilence { silence, by: by.clone(), shared: self.shares_orders() });
            }
            Notice::Order(Order { action: Action::Unsilence { id }, .. }) => {
                self.silences.retain(|ordered| ordered.silence.id() != *id);
            }
            Notice::Handover { handover, takeover } => self.apply_handover(handover, takeover.as_ref()),
            Notice::Order(Order { action: Action::Resume { rule }, .. }) => {
                self.pauses.retain(|pause| rule.is_some() && pause.rule != *rule);
            }
            Notice::Carried(CarriedState { findings, memories, expectations }) => {
                self.expectations.extend(expectations);
                for finding in findings {
                    self.apply_decision(&Decision::Finding(Box::new(finding.clone())));
                }
                for (case, memory) in memories {
                    self.edit(case, |case| case.memory = memory.clone());
                }
            }
            Notice::Order(Order { action: Action::Dismiss { expectation }, by, reason }) => {
                let dismissal = Dismissal { at: self.time, by: by.clone(), reason: reason.clone() };
                self.expectations.set_dismissal(expectation, Some(dismissal));
            }
            Notice::Order(Order { action: Action::Reinstate { expectation }, .. }) => {
                self.expectations.set_dismissal(expectation, None);
            }
            Notice::Expired(expiry) => self.expired = Some(expiry.clone()),
            Notice::Lease(lease) => {
                self.lease = Some(lease.clone());
                if self.shares_orders() {
                    self.mark_orders_shared();
                }
            }
            Notice::Order(Order { action: Action::Trust { takeover }, .. }) => {
                if self.lost.as_ref() == Some(takeover) {
                    self.lost = None;
                } else {
                    self.trusted = Some(takeover.clone());
                }
            }
            Notice::RecordsLost { cause } => self.lost = Some(cause.clone()),
            Notice::ClockOffset { micros } => self.clock_offset = Some(*micros).filter(|micros| *micros != 0),
            Notice::Continues(predecessor) => self.predecessor = Some(predecessor.clone()),
            Notice::Lapsed { lease, since } => _ = self.lapsed.insert(lease.clone(), *since),
            Notice::KindBudget { kind, is_exceeded: true } => _ = self.over_budget.insert(kind.clone(), self.time),
            Notice::KindBudget { kind, is_exceeded: false } => _ = self.over_budget.remove(kind),
            Notice::Wrote(_) | Notice::Audited { .. } | Notice::Coalesced { .. } | Notice::Authorization(_) => {}
            // These reach the ledger through the decisions that they cause.
            Notice::Order(_) | Notice::Answer { .. } | Notice::Reading(_) | Notice::Gap { .. } => {}
        }
    }

    pub(crate) fn apply_decision(&mut self, decision: &Decision) {
        match decision {
            Decision::Finding(finding) => self.edit(&CaseId::new(&finding.rule, &finding.subject.key), |case| {
                case.finding = (finding.state != FindingState::Resolved).then(|| finding.clone());
            }),
            Decision::Dropped { case, .. } => self.edit(case, |case| case.finding = None),
            Decision::Remedy(remedy) => self.edit(&CaseId::new(&remedy.rule, &remedy.subject.key), |case| {
                match case.remedies.iter_mut().find(|known| known.id == remedy.id) {
                    Some(known) => known.clone_from(remedy),
                    None => {
                        case.remedies.reserve_exact(1);
                        case.remedies.push(Remedy::clone(remedy));
                    }
                }
            }),
            Decision::Retired { case, remedy } => self.edit(case, |case| case.remedies.retain(|r| r.id != *remedy)),
            Decision::Memory { case, memory } => self.edit(case, |case| case.memory = memory.clone()),
            Decision::Write(write) => {
                while self.writes.pop_front_if(|written| self.time - written.at >= RECENT_WRITES).is_some() {}
                self.writes.push_back(RecentWrite { at: self.time, case: write.case.clone(), impact: write.impact });
            }
            Decision::Learned(lesson) => self.expectations.learn(lesson, self.time),
            Decision::Read(_) => {}
        }
    }

    fn edit(&mut self, id: &CaseId, change: impl FnOnce(&mut Case)) {
        let case = self.cases.entry(id.clone()).or_default();
        change(case);
        if case.is_empty() {
            self.cases.remove(id);
        }
    }
}

/// Stores a map as a list of pairs, because a JSON key can only be a string.
pub(super) mod pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<K: Serialize, V: Serialize, S: Serializer>(
        map: &BTreeMap<K, V>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'de, K, V, D>(from: D) -> Result<BTreeMap<K, V>, D::Error>
    where
        K: Deserialize<'de> + Ord,
        V: Deserialize<'de>,
        D: Deserializer<'de>,
    {
        Ok(Vec::<(K, V)>::deserialize(from)?.into_iter().collect())
    }
}
