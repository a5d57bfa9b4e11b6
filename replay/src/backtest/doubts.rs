//! Why a backtest may show less than the tested settings would really find: kinds that were not recorded, and objects
//! on which a rule fails.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Finding, Input, Kind, Mode, Name, Need, ObjectKey, RuleInfo, Scope, Settings, State};

use crate::{KindName, ReplayStep, plural_of};

const MOST_NAMED: usize = 5;

/// Whether the finding says that its rule failed on the subject, and not that the subject has a fault.
pub(super) fn is_failure(finding: &Finding) -> bool {
    matches!(finding.reason.as_str(), "RuleError" | "Unreadable")
}

/// Gathers, over the whole history, what the tested rules were given and where they failed.
pub(super) struct Doubts {
    tested: Settings,
    /// The scopes that were seen whole at some time.
    known: BTreeSet<Scope>,
    /// The namespaces in which each kind had an object. That of a cluster-wide object is empty.
    populated: BTreeMap<Kind, BTreeSet<Name>>,
    /// The objects of the kinds that the tested rules judge.
    subjects: BTreeMap<Kind, BTreeSet<ObjectKey>>,
    /// For each rule, its first failure on each subject.
    failures: BTreeMap<Name, BTreeMap<ObjectKey, String>>,
}

impl Doubts {
    pub fn new(tested: Settings) -> Doubts {
        let kinds = tested.all_rules().flat_map(RuleInfo::subject_kinds);
        let subjects = kinds.map(|kind| (kind.clone(), BTreeSet::new())).collect();
        Doubts { tested, known: BTreeSet::new(), populated: BTreeMap::new(), subjects, failures: BTreeMap::new() }
    }

    /// Takes a moment of the recording.
    pub fn take(&mut self, moment: ReplayStep) {
        match moment {
            ReplayStep::Start(state, _) => {
                self.note_coverage(state);
                state.objects().for_each(|version| self.note_object(version.object.key()));
            }
            ReplayStep::Entry(entry, state) => {
                let inputs = &entry.batch.inputs;
                if inputs.iter().any(|input| input.as_notice().is_some()) {
                    self.note_coverage(state);
                }
                inputs.iter().filter_map(Input::as_event).for_each(|event| self.note_object(event.object.key()));
            }
            ReplayStep::Mark(_) => {}
        }
    }

    fn note_coverage(&mut self, state: &State) {
        let known = state.ledger().coverage().filter(|(_, coverage)| coverage.known);
        self.known.extend(known.map(|(scope, _)| scope.clone()));
    }

    fn note_object(&mut self, key: &ObjectKey) {
        self.populated.entry(key.kind.clone()).or_default().insert(key.namespace.clone());
        if let Some(subjects) = self.subjects.get_mut(&key.kind) {
            subjects.insert(key.clone());
        }
    }

    /// Takes a finding that the tested settings gave.
    pub fn note_finding(&mut self, finding: &Finding) {
        if is_failure(finding) {
            let failures = self.failures.entry(finding.rule.clone()).or_default();
            failures.entry(finding.subject.key.clone()).or_insert_with(|| finding.message.clone());
        }
    }

    /// Built-in rules that both sides run alike are left out: most captures lack the kinds of some of them.
    pub fn warnings(&self, recorded: &Settings) -> Vec<String> {
        let mut warnings = Vec::new();
        for rule in self.tested.all_rules().filter(|rule| self.is_on_trial(rule, recorded)) {
            warnings.extend(self.unrecorded_needs(rule));
            warnings.extend(self.failures_of(rule));
        }
        // A file that says nothing of `watch` has the usual list, and asks nothing about it.
        let usual = Settings::default().watch;
        let added = self.tested.watch.iter().filter(|name| !recorded.watch.contains(name) && !usual.contains(name));
        let unseen = added.filter(|name| !self.kinds().any(|kind| KindName::new(name).fits(kind)));
        warnings
            .extend(unseen.map(|name| format!("`watch` adds {name}, which were not recorded, so no rule saw them")));
        warnings
    }

    fn is_on_trial(&self, rule: &RuleInfo, recorded: &Settings) -> bool {
        let mode = self.tested.mode_of(rule.name);
        let is_custom = driftlog_engine::rule_named(rule.name).is_none();
        let differs = mode != recorded.mode_of(rule.name) || self.tested.rule(rule.name) != recorded.rule(rule.name);
        mode != Mode::Off && (is_custom || differs)
    }

    fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.known.iter().map(|scope| &scope.kind).chain(self.populated.keys())
    }

    fn knows(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        [None, namespace].into_iter().any(|namespace| self.known.contains(&Scope::new(kind.clone(), namespace)))
    }

    fn unrecorded_needs(&self, rule: &RuleInfo) -> Option<String> {
        let lacking = BTreeSet::from_iter(rule.needs.iter().filter_map(|need| self.lack(rule, need)));
        let lacking = Some(Vec::from_iter(lacking).join("; ")).filter(|text| !text.is_empty())?;
        Some(format!("{} reads what was not recorded, so it may find more than is shown: {lacking}", rule.name))
    }

    /// The resource, and the namespaces if it is lacking only in some.
    fn lack(&self, rule: &RuleInfo, need: &Need) -> Option<String> {
        let resource = plural_of(&need.kind);
        if self.knows(&need.kind, need.namespace) {
            return None;
        }
        if !self.kinds().any(|kind| *kind == need.kind) {
            return Some(resource);
        }
        // A capture often holds a kind in some namespaces only. Those of the rule's subjects are the ones that matter.
        let of_subjects = rule.subject_kinds().filter_map(|kind| self.populated.get(kind)).flatten().map(Name::as_str);
        let wanted = need.namespace.map_or_else(|| of_subjects.collect(), |only| BTreeSet::from([only]));
        let is_subject = rule.subject_kinds().any(|kind| *kind == need.kind);
        let has_subjects_in = |namespace: &str| {
            is_subject && self.populated.get(&need.kind).is_some_and(|namespaces| namespaces.contains(namespace))
        };
        let is_lacking = |namespace: &&str| !self.knows(&need.kind, Some(namespace)) && !has_subjects_in(namespace);
        let lacking: Vec<&str> = wanted.into_iter().filter(is_lacking).collect();
        match lacking.as_slice() {
            [] => None,
            [""] => Some(format!("some {resource}")),
            few if few.len() <= MOST_NAMED => Some(format!("{resource} in namespace {}", few.join(", "))),
            many => Some(format!("{resource} in {} namespaces", many.len())),
        }
    }

    fn failures_of(&self, rule: &RuleInfo) -> Option<String> {
        let failures = self.failures.get(rule.name)?;
        let (example, message) = failures.first_key_value()?;
        let subjects: usize = rule.subject_kinds().filter_map(|kind| self.subjects.get(kind)).map(BTreeSet::len).sum();
        let share = match failures.len() {
            1 if subjects <= 1 => "1 object".into(),
            failed if failed == subjects => format!("all {failed} objects"),
            failed if failed < subjects => format!("{failed} of {subjects} objects"),
            failed => format!("{failed} objects"),
        };
        Some(format!("{} failed with an error on {share}, which is no match. For {example}: {message}", rule.name))
    }
}
