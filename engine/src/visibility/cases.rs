//! Filters findings, remedies and the other decisions.
//!
//! A rule's words can quote anything that it read. So a finding whose evidence is partly hidden keeps only its rule,
//! its subject and its reason, and a remedy whose evidence is partly hidden is left out.

use std::sync::Arc;

use super::Visibility;
use crate::rules::custom::DEFAULT_REASON;
use crate::step::{PLAIN_RESOLUTIONS, REMEDY_UNFINISHED};
use crate::{CaseId, Decision, Evidence, Finding, Guard, KnownKind, Name, ObjectKey, Query, Remedy, Time};

const HIDDEN_MESSAGE: &str = "its details rest on objects that you may not read";
const HIDDEN_ADVICE: &str = "Ask someone who may read the whole cluster.";
const HIDDEN_RESOLUTION: &str = "it has ended";
const HIDDEN_VERDICT: &str = "the details concern the whole cluster";

impl Finding {
    /// The finding for a place that all readers of its subject's namespace can see, such as an Event. It has no words
    /// that could quote an object of another namespace.
    pub fn for_its_namespace(&self) -> Finding {
        let own = &self.subject.key.namespace;
        let stays_inside = |query: &Query| match &query.namespace {
            Some(namespace) => namespace == own,
            None if query.owner.is_some() && !own.is_empty() => true,
            None => KnownKind::find(&query.kind.group, &query.kind.plural()).is_some_and(|it| !it.is_namespaced),
        };
        let is_local = self.evidence.queries.iter().all(stays_inside)
            && self.evidence.namespaces().all(|namespace| namespace == own)
            && self.reason != REMEDY_UNFINISHED;

        let mut finding = self.clone();
        if !is_local {
            finding.hide_words(&format!("`driftlog explain {}` has the details", self.id));
        }
        if finding.resolution.as_ref().is_some_and(|text| !PLAIN_RESOLUTIONS.contains(&text.as_str())) {
            finding.resolution = Some(HIDDEN_RESOLUTION.into());
        }
        finding
    }

    fn hide_words(&mut self, message: &str) {
        self.message = message.into();
        self.advice = HIDDEN_ADVICE.into();
        self.escalation = self.escalation.take().map(|_| message.into());
        // A user's rule can compute its reason from anything that it reads.
        if crate::rule_named(&self.rule).is_none() && self.reason != REMEDY_UNFINISHED {
            self.reason = DEFAULT_REASON.into();
        }
    }
}

impl Evidence {
    /// The namespaces of the objects that it cites, with repeats.
    pub fn namespaces(&self) -> impl Iterator<Item = &Name> {
        let keys = self.objects.iter().map(|cited| &cited.object.key).chain(self.history.iter().map(|it| &it.object));
        keys.map(|key| &key.namespace).filter(|namespace| !namespace.is_empty())
    }
}

impl Visibility {
    pub(super) fn of_other_decision(&self, decision: Decision, time: Time) -> Option<Decision> {
        match decision {
            Decision::Remedy(remedy) if self.sees(&remedy.subject.key, remedy.decided_at) => {
                // An earlier version of the remedy may have been visible, and must not seem to be the last.
                let case = CaseId::new(&remedy.rule, &remedy.subject.key);
                let hidden = Decision::Retired { case, remedy: remedy.id.clone() };
                Some(self.of_remedy(*remedy).map_or(hidden, |remedy| Decision::Remedy(Box::new(remedy))))
            }
            Decision::Dropped { ref case, .. } | Decision::Retired { ref case, .. } => {
                self.sees(&case.subject, time).then_some(decision)
            }
            Decision::Learned(ref lesson) => {
                (self.covers_the_recording && self.everywhere.contains(&lesson.topic.kind)).then_some(decision)
            }
            _ => None,
        }
    }

    /// Whether all that an unresolved finding's message and advice can quote may be seen.
    pub(super) fn sees_words_of(&self, finding: &Finding) -> bool {
        // The words about an unfinished remedy name its targets, which the finding's evidence does not list.
        (self.covers_the_recording || finding.reason != REMEDY_UNFINISHED)
            && self.sees_evidence(&finding.evidence, &finding.subject.key)
    }

    /// The finding as this person may see it, if they may see its subject.
    pub(super) fn of_finding(&self, mut finding: Finding, sees_words: bool) -> Option<Finding> {
        if !self.sees(&finding.subject.key, finding.first_seen) {
            return None;
        }
        if !sees_words {
            finding.hide_words(HIDDEN_MESSAGE);
        }
        if !self.sees_evidence(&finding.evidence, &finding.subject.key) {
            let own = finding.evidence.objects.iter().filter(|cited| cited.object.key == finding.subject.key);
            finding.evidence = Arc::new(Evidence { objects: own.cloned().collect(), ..Evidence::default() });
        }
        if let Some(resolution) = finding.resolution.as_mut().filter(|text| !PLAIN_RESOLUTIONS.contains(&text.as_str()))
        {
            self.generalize(resolution, HIDDEN_RESOLUTION);
        }
        Some(finding)
    }

    /// The remedy as this person may see it, if they may see all that it reads and writes.
    pub(super) fn of_remedy(&self, mut remedy: Remedy) -> Option<Remedy> {
        let subject = &remedy.subject.key;
        let sees_objects = remedy.targets().chain([subject]).all(|key| self.sees(key, remedy.decided_at));
        if !sees_objects || !self.sees_evidence(&remedy.evidence, subject) {
            return None;
        }
        if let Some(hold) = remedy.hold.as_mut().filter(|hold| !speaks_of_its_own_case(hold.guard)) {
            self.generalize(&mut hold.message, HIDDEN_VERDICT);
        }
        if let Some(goal) = &mut remedy.goal {
            self.generalize(&mut goal.message, HIDDEN_VERDICT);
        }
        let attempts = remedy.commands.iter_mut().flat_map(|command| &mut command.attempts);
        for check in attempts.flat_map(|it| &mut it.checks).filter(|check| !speaks_of_its_own_case(check.guard)) {
            self.generalize(&mut check.verdict, HIDDEN_VERDICT);
        }
        Some(remedy)
    }

    fn sees_evidence(&self, evidence: &Evidence, subject: &ObjectKey) -> bool {
        // A query that found nothing hidden may still name something, or have counted more than is cited.
        let sees_query = |query: &Query| match &query.namespace {
            _ if self.covers_the_recording => true,
            Some(namespace) => self.sees_kind_in(&query.kind, namespace),
            None if query.owner.is_some() => self.sees_kind_in(&query.kind, &subject.namespace),
            None => self.everywhere.contains(&query.kind),
        };
        evidence.queries.iter().all(sees_query)
            && evidence.objects.iter().all(|cited| self.sees(&cited.object.key, Time::MAX))
            && evidence.history.iter().all(|event| self.sees(&event.object, event.time))
    }
}

/// The other guardrails name or count other subjects, watches and stores.
fn speaks_of_its_own_case(guard: Guard) -> bool {
    use Guard::{Approval, Attempts, Backoff, Deletion, Fight, Mode, Pause, Readiness, Silence, Unsendable, Window};
    [Approval, Attempts, Backoff, Deletion, Fight, Mode, Pause, Readiness, Silence, Unsendable, Window].contains(&guard)
}
