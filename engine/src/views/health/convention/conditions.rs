//! Reads a list of conditions without knowing the kind. The words of a condition's type tell which status is bad.

use std::collections::BTreeMap;

use serde_json::Value;

use super::words::{Tone, Words};
use crate::Time;
use crate::views::health::sign::{Sign, Symptom};
use crate::views::health::status::{text, time, truth};

/// The types that sum up a whole object.
const SUMMARIES: &str = "ready notready available healthy succeeded";
/// The types that are about the whole object, so that their being false matters whatever the others say.
const ESSENTIALS: &str = "synced reconciled valid accepted admitted established programmed resolvedrefs deployed \
    installed namesaccepted";
/// The types that say that a task has ended.
const ENDINGS: &str = "complete completed finished";

struct Condition<'a> {
    fields: &'a Value,
    name: Words,
    reason: Words,
    /// Whether the type's claim holds. For `NotReady=True` it is false, as for `Ready=False`.
    holds: Option<bool>,
}

/// What the rest of the status says about the whole object.
#[derive(Clone, Copy, PartialEq)]
enum Overall {
    Works,
    DoesNotWork,
    Unstated,
}

/// Whether the object has `Ready=True`.
pub(super) fn says_ready(status: &Value) -> bool {
    conditions(status).iter().any(|condition| condition.name.is("ready") && condition.holds == Some(true))
}

/// The signs in `status.conditions`. `has_good_phase` says whether another field of the status reports success.
pub(super) fn signs(status: &Value, has_good_phase: bool) -> Vec<Sign> {
    let conditions = conditions(status);
    let summaries = || conditions.iter().filter(|condition| condition.name.is(SUMMARIES));
    let overall = if summaries().any(|summary| summary.holds != Some(true)) {
        Overall::DoesNotWork
    } else if has_good_phase || summaries().next().is_some() {
        Overall::Works
    } else {
        Overall::Unstated
    };

    // Some operators only ever add conditions, so a failure stays in the list after a later success.
    let successes = summaries().filter(|summary| summary.holds == Some(true) && !summary.name.is("available"));
    let succeeded_at = successes.filter_map(Condition::since).max();
    let is_outdated = |condition: &Condition| {
        let is_lasting = condition.name.has("degraded unhealthy");
        condition.is_about_failure() && !is_lasting && condition.since().is_some_and(|since| Some(since) < succeeded_at)
    };
    let current = conditions.iter().filter(|condition| !is_outdated(condition));
    current.filter_map(|condition| condition.sign(overall)).collect()
}

/// Where a type is listed twice, the list is a history, and its latest entry counts.
fn conditions(status: &Value) -> Vec<Condition<'_>> {
    let listed: Vec<&Value> = match &status["conditions"] {
        Value::Array(items) => items.iter().collect(),
        Value::Object(by_type) => by_type.values().collect(),
        _ => Vec::new(),
    };
    let mut latest = BTreeMap::new();
    for (position, fields) in listed.into_iter().enumerate() {
        let Some(name) = fields["type"].as_str() else { continue };
        let order = (time(&fields["lastTransitionTime"]), position);
        if latest.get(name).is_none_or(|(known, _)| *known < order) {
            latest.insert(name, (order, fields));
        }
    }
    let mut latest: Vec<_> = latest.into_values().collect();
    latest.sort_by_key(|((_, position), _)| *position);
    latest.into_iter().map(|(_, fields)| Condition::new(fields)).collect()
}

impl Condition<'_> {
    fn new(fields: &Value) -> Condition<'_> {
        let name = Words::of(text(&fields["type"]));
        let is_inverted = name.names_a_working_part() && name.tone() == Some(Tone::NotGood);
        let holds = truth(fields).map(|is_true| is_true != is_inverted);
        Condition { fields, name, reason: Words::of(text(&fields["reason"])), holds }
    }

    fn since(&self) -> Option<Time> {
        time(&self.fields["lastTransitionTime"])
    }

    fn symptom(&self) -> Symptom {
        Symptom::of_condition(self.fields)
    }

    /// `FailureDomainsReady` has a word of failure, but is not about one.
    fn is_about_failure(&self) -> bool {
        self.name.says_failure() && !self.name.names_a_working_part()
    }

    /// Knative and Cluster API grade a false condition.
    fn severity(&self) -> &str {
        text(&self.fields["severity"])
    }

    /// Prometheus, for example, has `Available=Degraded`.
    fn has_other_status(&self) -> bool {
        let status = Words::of(text(&self.fields["status"]));
        !status.is("unknown") && status.tone() != Some(Tone::Progress) && !text(&self.fields["status"]).is_empty()
    }

    fn gives_an_error(&self) -> bool {
        let message = Words::of(&crate::shortened(text(&self.fields["message"]), 300));
        self.reason.tone() == Some(Tone::Failure) || self.severity() == "Error" || message.has("error failed")
    }

    fn sign(&self, overall: Overall) -> Option<Sign> {
        if self.is_about_failure() {
            return match self.holds? {
                true => Some(Sign::Failed(self.symptom())),
                false => self.name.is("degraded").then_some(Sign::Good),
            };
        }
        if self.name.is(SUMMARIES) || self.name.is(ESSENTIALS) {
            return Some(self.sign_of_whole());
        }
        if self.name.names_an_activity() && !self.name.is_negation() {
            return self.sign_of_activity(overall);
        }
        if self.name.is(ENDINGS) && self.holds == Some(true) {
            return Some(if self.reason.says_failure() { Sign::Failed(self.symptom()) } else { Sign::Good });
        }
        // A condition such as `Upgradeable` says what may be done to the object, and not how it is doing.
        if text(&self.fields["type"]).ends_with("able") && !self.name.names_a_working_part() {
            return None;
        }
        if self.name.tone() == Some(Tone::Failure) && !self.name.names_a_working_part() {
            let is_serious = overall != Overall::Works && !self.name.has("warn warning missing");
            return (self.holds? && is_serious).then(|| Sign::Failed(self.symptom()));
        }
        self.sign_of_part(overall)
    }

    fn sign_of_whole(&self) -> Sign {
        let symptom = self.symptom();
        match (self.holds, self.reason.tone()) {
            (Some(true), _) => Sign::Good,
            _ if self.gives_an_error() => Sign::Failed(symptom),
            (_, Some(Tone::Pause)) => Sign::Paused(symptom),
            // A task has `Succeeded=Unknown` for as long as it runs.
            (None, Some(Tone::Good)) if self.name.is("succeeded") => Sign::Busy(symptom),
            (Some(false), Some(Tone::Good)) if self.reason.ends_with(ENDINGS) => Sign::Good,
            (None, _) if self.has_other_status() => Sign::NotReady(symptom),
            (None, _) | (_, Some(Tone::Progress)) => Sign::progress(symptom),
            _ => Sign::NotReady(symptom),
        }
    }

    fn sign_of_activity(&self, overall: Overall) -> Option<Sign> {
        let symptom = self.symptom();
        match (self.holds?, self.reason.tone()) {
            (false, Some(Tone::Failure)) => Some(Sign::Failed(symptom)),
            // A Deployment, and each kind that copies it, keeps `Progressing=True` after a rollout has ended.
            (false, _) | (true, Some(Tone::Good)) => None,
            (true, Some(Tone::Pause)) => Some(Sign::Paused(symptom)),
            (true, _) if overall == Overall::Works => Some(Sign::Busy(symptom)),
            (true, Some(Tone::Failure)) => Some(Sign::Failed(symptom)),
            (true, _) => Some(Sign::progress(symptom)),
        }
    }

    /// A part may be optional, so it takes more to call the object failing for it.
    fn sign_of_part(&self, overall: Overall) -> Option<Sign> {
        let is_working_part = self.name.names_a_working_part();
        let Some(holds) = self.holds else {
            let explains_whole = overall == Overall::DoesNotWork && self.reason.has("failed failure");
            return explains_whole.then(|| Sign::Failed(self.symptom()));
        };
        if holds {
            return (is_working_part && overall == Overall::Unstated).then_some(Sign::Good);
        }
        if self.reason.says_unused() || self.severity() == "Info" {
            return None;
        }
        let may_be_essential = is_working_part || overall != Overall::Works;
        if self.reason.has("failed failing failure error")
            || may_be_essential && self.reason.tone() == Some(Tone::Failure)
        {
            return Some(Sign::Failed(self.symptom()));
        }
        (is_working_part && overall == Overall::Unstated).then(|| self.sign_of_whole())
    }
}
