//! Warns when a backtest may show less than the tested settings would really find, because a rule needs a kind that was
//! not recorded or fails with an error.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{
    Finding, Input, Kind, KindName, Mode, Name, Need, ObjectKey, RuleInfo, Scope, Settings, State, WatchList,
};

use crate::ReplayStep;

/// How many namespaces a warning names before it only counts them.
const MAX_NAMED: usize = 5;

/// Whether the finding reports an error in its rule, rather than a fault in its subject.
pub(super) fn is_failure(finding: &Finding) -> bool {
    matches!(finding.reason.as_str(), "RuleError" | "Unreadable")
}

/// Tracks, over the whole history, which data the tested rules had and where they failed.
pub(super) struct WarningCollector {
    tested: Settings,
    /// The scopes that were listed in full at some time.
    known: BTreeSet<Scope>,
    /// The namespaces in which each kind had an object. A cluster-scoped object has the empty namespace.
    namespaces_by_kind: BTreeMap<Kind, BTreeSet<Name>>,
    /// The objects of the kinds that the tested rules check.
    subjects: BTreeMap<Kind, BTreeSet<ObjectKey>>,
    /// For each rule, its first failure on each subject.
    failures: BTreeMap<Name, BTreeMap<ObjectKey, String>>,
}

impl WarningCollector {
    pub fn new(tested: Settings) -> WarningCollector {
        let kinds = tested.all_rules().flat_map(RuleInfo::subject_kinds);
        let subjects = kinds.map(|kind| (kind.clone(), BTreeSet::new())).collect();
        WarningCollector {
            tested,
            known: BTreeSet::new(),
            namespaces_by_kind: BTreeMap::new(),
            subjects,
            failures: BTreeMap::new(),
        }
    }

    pub fn apply(&mut self, step: ReplayStep) {
        match step {
            ReplayStep::Start(state, _) => {
                self.add_coverage(state);
                for version in state.objects() {
                    self.add_object(version.object.key());
                }
            }
            ReplayStep::Entry(entry, state) => {
                let inputs = &entry.batch.inputs;
                if inputs.iter().any(|input| input.as_notice().is_some()) {
                    self.add_coverage(state);
                }
                for event in inputs.iter().filter_map(Input::as_event) {
                    self.add_object(event.object.key());
                }
            }
            ReplayStep::Mark(_) | ReplayStep::AuditLog(_) => {}
        }
    }

    fn add_coverage(&mut self, state: &State) {
        let known = state.ledger().coverage().filter(|(_, coverage)| coverage.known);
        self.known.extend(known.map(|(scope, _)| scope.clone()));
    }

    fn add_object(&mut self, key: &ObjectKey) {
        self.namespaces_by_kind.entry(key.kind.clone()).or_default().insert(key.namespace.clone());
        if let Some(subjects) = self.subjects.get_mut(&key.kind) {
            subjects.insert(key.clone());
        }
    }

    /// Call this for each finding under the tested settings.
    pub fn add_finding(&mut self, finding: &Finding) {
        if is_failure(finding) {
            let failures = self.failures.entry(finding.rule.clone()).or_default();
            failures.entry(finding.subject.key.clone()).or_insert_with(|| finding.message.clone());
        }
    }

    /// The warnings. Built-in rules with the same settings on both sides get none, because most captures lack the kinds
    /// of some built-in rule.
    pub fn finish(&self, recorded: &Settings) -> Vec<String> {
        let mut warnings = Vec::new();
        for rule in self.tested.all_rules().filter(|rule| self.is_under_test(rule, recorded)) {
            warnings.extend(self.unrecorded_needs(rule));
            warnings.extend(self.failures_of(rule));
        }

        let tested = WatchList::new(&self.tested.watch);
        let added = tested.names().iter().filter(|name| !recorded.watch.contains(name));
        let unrecorded = added.filter(|name| !self.kinds().any(|kind| KindName::new(name).fits(kind)));
        warnings.extend(
            unrecorded.map(|name| format!("`watch` adds {name}, which were not recorded, so no rule saw them")),
        );
        warnings
    }

    fn is_under_test(&self, rule: &RuleInfo, recorded: &Settings) -> bool {
        let mode = self.tested.mode_of(rule.name);
        let is_custom = !rule.is_built_in();
        let differs = mode != recorded.mode_of(rule.name) || self.tested.rule(rule.name) != recorded.rule(rule.name);
        mode != Mode::Off && (is_custom || differs)
    }

    fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.known.iter().map(|scope| &scope.kind).chain(self.namespaces_by_kind.keys())
    }

    fn was_listed(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        [None, namespace].into_iter().any(|namespace| self.known.contains(&Scope::new(kind.clone(), namespace)))
    }

    fn unrecorded_needs(&self, rule: &RuleInfo) -> Option<String> {
        let missing = BTreeSet::from_iter(rule.needs.iter().filter_map(|need| self.unrecorded_part(rule, need)));
        if missing.is_empty() {
            return None;
        }
        let missing = Vec::from_iter(missing).join("; ");
        Some(format!("{} reads what was not recorded, so it may find more than is shown: {missing}", rule.name))
    }

    /// Describes what the recording lacks of a needed kind: `pods`, or `pods in namespace shop`.
    fn unrecorded_part(&self, rule: &RuleInfo, need: &Need) -> Option<String> {
        let resource = need.kind.plural();
        if self.was_listed(&need.kind, need.namespace) {
            return None;
        }
        if !self.kinds().any(|kind| *kind == need.kind) {
            return Some(resource);
        }

        // A capture often has a kind in some namespaces only. The ones that matter are those of the rule's subjects.
        let of_subjects =
            rule.subject_kinds().filter_map(|kind| self.namespaces_by_kind.get(kind)).flatten().map(Name::as_str);
        let wanted = need.namespace.map_or_else(|| of_subjects.collect(), |only| BTreeSet::from([only]));
        let is_subject = rule.subject_kinds().any(|kind| *kind == need.kind);
        let has_subjects_in = |namespace: &str| {
            is_subject
                && self.namespaces_by_kind.get(&need.kind).is_some_and(|namespaces| namespaces.contains(namespace))
        };
        let is_missing =
            |namespace: &&str| !self.was_listed(&need.kind, Some(namespace)) && !has_subjects_in(namespace);
        let missing: Vec<&str> = wanted.into_iter().filter(is_missing).collect();
        match missing.as_slice() {
            [] => None,
            [""] => Some(format!("some {resource}")),
            few if few.len() <= MAX_NAMED => Some(format!("{resource} in namespace {}", few.join(", "))),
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
        Some(format!(
            "{} failed with an error on {share}; an error does not count as a match. For {example}: {message}",
            rule.name
        ))
    }
}
