//! All state other than objects. Its serde form is what a checkpoint stores: records, and nothing derived.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{
    Action, CarriedState, CaseId, Coverage, Decision, Finding, FindingState, Impact, Memory, Name, Notice, ObjectKey,
    Order, Person, Remedy, Scope, Settings, Span, Started, Time,
};

/// How long a write is remembered. The breaker looks back this far, and the budget one minute.
pub(crate) const RECENT_WRITES: Span = Span::minutes(10);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub(crate) time: Time,
    pub(crate) started: Option<Started>,
    pub(crate) settings: Settings,
    #[serde(with = "pairs")]
    pub(super) coverage: BTreeMap<Scope, Coverage>,
    #[serde(with = "pairs")]
    pub(crate) cases: BTreeMap<CaseId, Case>,
    pauses: Vec<Pause>,
    pub(crate) writes: VecDeque<Written>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expired: Option<crate::Expiry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lease: Option<crate::Lease>,
    /// The takeover of the Lease that a person has accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trusted: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    predecessor: Option<crate::Predecessor>,
    /// Why records were lost, until a person accepts that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lost: Option<String>,
    /// In microseconds, if recorded time is not the time of day.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clock_offset: Option<i64>,
}

/// All that is unfinished or remembered for one rule on one subject.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Case {
    pub finding: Option<Finding>,
    pub remedies: Vec<Remedy>,
    pub memory: Memory,
}

impl Case {
    pub fn is_empty(&self) -> bool {
        self.finding.is_none() && self.remedies.is_empty() && self.memory.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Written {
    pub at: Time,
    pub case: CaseId,
    pub impact: Impact,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pause {
    pub rule: Option<Name>,
    pub since: Time,
    pub until: Option<Time>,
    pub by: Person,
    pub reason: String,
}

impl Ledger {
    /// A copy that has only the time and the coverage.
    pub(crate) fn coverage_only(&self) -> Ledger {
        Ledger { time: self.time, coverage: self.coverage.clone(), ..Ledger::default() }
    }

    pub fn lease(&self) -> Option<&crate::Lease> {
        self.lease.as_ref()
    }

    /// A takeover of the Lease that no person has accepted. This store knows nothing of the other's pauses and attempts.
    pub fn untrusted_takeover(&self) -> Option<&str> {
        self.lease.as_ref()?.takeover.as_deref().filter(|takeover| Some(*takeover) != self.trusted.as_deref())
    }

    /// A loss of records that no person has accepted. This store may have forgotten pauses and attempts.
    pub fn untrusted_loss(&self) -> Option<&str> {
        self.lost.as_deref()
    }

    /// The time of day at a recorded time. They differ while recorded time is catching up with the clock.
    pub fn time_of_day(&self, recorded: Time) -> Time {
        Time::from_micros(recorded.micros().saturating_add(self.clock_offset.unwrap_or(0)))
    }

    /// The inverse of [`Ledger::time_of_day`].
    pub(crate) fn recorded_time(&self, time_of_day: Time) -> Time {
        Time::from_micros(time_of_day.micros().saturating_sub(self.clock_offset.unwrap_or(0)))
    }

    pub fn predecessor(&self) -> Option<&crate::Predecessor> {
        self.predecessor.as_ref()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn expired(&self) -> Option<&crate::Expiry> {
        self.expired.as_ref()
    }

    /// The versions of the program that last started.
    pub fn started(&self) -> Option<&Started> {
        self.started.as_ref()
    }

    /// The findings that are pending or open.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.cases.values().filter_map(|case| case.finding.as_ref())
    }

    /// The remedies that can still change.
    pub fn remedies(&self) -> impl Iterator<Item = &Remedy> {
        self.cases.values().flat_map(|case| &case.remedies)
    }

    /// The findings and notes on some subjects, for a recording that starts here.
    pub fn carried(&self, subjects: impl Fn(&ObjectKey) -> bool) -> CarriedState {
        let cases = || self.cases.iter().filter(|(id, _)| subjects(&id.subject));
        let notes = cases().filter(|(_, case)| !case.memory.notes.is_empty());
        CarriedState {
            findings: cases().filter_map(|(_, case)| case.finding.clone()).collect(),
            memories: notes.map(|(id, case)| (id.clone(), Memory { applied: None, ..case.memory.clone() })).collect(),
        }
    }

    /// The pauses in force at this time of day.
    pub fn pauses(&self, now: Time) -> impl Iterator<Item = &Pause> {
        self.pauses.iter().filter(move |pause| pause.until.is_none_or(|until| now < until))
    }

    pub(super) fn apply_notice(&mut self, notice: &Notice) {
        match notice {
            Notice::Started(started) => {
                self.started = Some(started.clone());
                self.lose_all_watches("the daemon is starting");
            }
            Notice::Stopped => self.lose_all_watches("the daemon stopped"),
            Notice::Settings(settings) => self.settings = settings.clone(),
            Notice::Sight { scope, sight } => self.apply_sight(scope, sight),
            Notice::Bookmark(bookmark) => self.apply_bookmark(bookmark),
            Notice::Order(Order { action: Action::Pause { rule, until }, by, reason }) => {
                self.pauses.retain(|pause| pause.rule != *rule);
                let (rule, by, reason) = (rule.clone(), by.clone(), reason.clone());
                self.pauses.push(Pause { rule, since: self.time, until: *until, by, reason });
            }
            Notice::Order(Order { action: Action::Resume { rule }, .. }) => {
                self.pauses.retain(|pause| rule.is_some() && pause.rule != *rule);
            }
            Notice::Carried(CarriedState { findings, memories }) => {
                for finding in findings {
                    self.apply_decision(&Decision::Finding(Box::new(finding.clone())));
                }
                for (case, memory) in memories {
                    self.edit(case, |case| case.memory = memory.clone());
                }
            }
            Notice::Expired(expiry) => self.expired = Some(expiry.clone()),
            Notice::Lease(lease) => self.lease = Some(lease.clone()),
            Notice::Order(Order { action: Action::Trust { takeover }, .. }) => {
                if self.lost.take_if(|cause| cause == takeover).is_none() {
                    self.trusted = Some(takeover.clone());
                }
            }
            Notice::RecordsLost { cause } => self.lost = Some(cause.clone()),
            Notice::ClockOffset { micros } => self.clock_offset = Some(*micros).filter(|micros| *micros != 0),
            Notice::Continues(predecessor) => self.predecessor = Some(predecessor.clone()),
            Notice::Wrote(_) => {}
            // These reach the ledger through the decisions that they cause.
            Notice::Order(_) | Notice::Answer { .. } | Notice::Reading(_) | Notice::Gap { .. } => {}
        }
    }

    pub(crate) fn apply_decision(&mut self, decision: &Decision) {
        match decision {
            Decision::Finding(finding) => self.edit(&CaseId::new(&finding.rule, &finding.subject.key), |case| {
                case.finding = (finding.state != FindingState::Resolved).then(|| Finding::clone(finding));
            }),
            Decision::Dropped { case, .. } => self.edit(case, |case| case.finding = None),
            Decision::Remedy(remedy) => self.edit(&CaseId::new(&remedy.rule, &remedy.subject.key), |case| {
                match case.remedies.iter_mut().find(|known| known.id == remedy.id) {
                    Some(known) => known.clone_from(remedy),
                    None => case.remedies.push(Remedy::clone(remedy)),
                }
            }),
            Decision::Retired { case, remedy } => self.edit(case, |case| case.remedies.retain(|r| r.id != *remedy)),
            Decision::Memory { case, memory } => self.edit(case, |case| case.memory = memory.clone()),
            Decision::Write(write) => {
                while self.writes.pop_front_if(|written| self.time - written.at >= RECENT_WRITES).is_some() {}
                self.writes.push_back(Written { at: self.time, case: write.case.clone(), impact: write.impact });
            }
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

/// JSON has only strings as keys, so these maps are stored as lists of pairs.
mod pairs {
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
