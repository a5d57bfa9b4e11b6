//! Filters the ledger of a checkpoint, and the settings.

use super::{NamespaceVisibility, Visibility};
use crate::state::Case;
use crate::{Coverage, KindName, Lease, Ledger, Memory, RuleSettings, Settings, StandingSilence};

pub(super) const HIDDEN_WATCH_ERROR: &str = "the watch was not running";
pub(super) const HIDDEN_LOSS: &str = "part of the log was lost";

impl Visibility {
    pub(super) fn of_ledger(&self, ledger: &Ledger) -> Ledger {
        let mut visible = ledger.without_names();
        visible.settings = self.of_settings(ledger.settings());
        visible.lease = ledger.lease.clone().map(|lease| self.of_lease(lease));
        visible.trusted = ledger.trusted.clone();
        visible.lost = ledger.lost.clone();
        visible.lost.iter_mut().for_each(|cause| self.generalize(cause, HIDDEN_LOSS));
        visible.silences = ledger.silences.iter().filter(|it| self.sees_silence(&it.silence)).cloned().collect();

        for (scope, coverage) in ledger.coverage() {
            let mut coverage = Coverage::clone(coverage);
            self.generalize(&mut coverage.message, HIDDEN_WATCH_ERROR);
            visible.coverage.extend(self.parts_of(scope).into_iter().map(|part| (part, coverage.clone())));
        }
        for (id, case) in &ledger.cases {
            let case = Case {
                finding: case.finding.clone().and_then(|finding| {
                    let sees_words = self.sees_words_of(&finding);
                    self.of_finding(*finding, sees_words).map(Box::new)
                }),
                remedies: case.remedies.iter().filter_map(|remedy| self.of_remedy(remedy.clone())).collect(),
                memory: Memory::default(),
            };
            visible.cases.extend((!case.is_empty()).then(|| (id.clone(), case)));
        }

        let lapsed = ledger.lapsed.iter().filter(|(lease, since)| self.sees(lease, **since));
        visible.lapsed = lapsed.map(|(lease, since)| (lease.clone(), *since)).collect();
        if self.covers_the_recording {
            visible.expectations = ledger.expectations.only(|key| self.everywhere.contains(&key.kind));
        }
        visible
    }

    /// Custom rules, selectors and parameters can name any namespace or object.
    pub(super) fn of_settings(&self, settings: &Settings) -> Settings {
        if self.covers_the_recording {
            return settings.clone();
        }
        let built_in = settings.rules.iter().filter(|(name, _)| crate::rule_named(name.as_str()).is_some());
        let general = |rule: &RuleSettings| {
            let mut general = RuleSettings::default();
            general.mode = rule.mode;
            general.grace = rule.grace;
            general.severity = rule.severity;
            general
        };
        Settings {
            mode: settings.mode,
            rules: built_in.map(|(name, rule)| (name.clone(), general(rule))).collect(),
            watch: settings.watch.clone(),
            namespaces: settings.namespaces.iter().filter(|name| self.sees_namespace(name)).cloned().collect(),
            health: settings.health.clone(),
            guardrails: settings.guardrails.clone(),
            retention: settings.retention.clone(),
            silences: settings.silences.iter().filter(|silence| self.sees_silence(silence)).cloned().collect(),
            ..Settings::default()
        }
    }

    pub(super) fn of_lease(&self, mut lease: Lease) -> Lease {
        lease.obstacle.iter_mut().for_each(|obstacle| self.generalize(obstacle, "this daemon does not hold it"));
        lease
    }

    /// Whether the conditions of a silence name nothing that is hidden.
    pub(super) fn sees_silence(&self, silence: &StandingSilence) -> bool {
        let in_namespace = silence.only_namespace().and_then(|namespace| self.namespaces.get(namespace));
        let sees_kind = |visible: &NamespaceVisibility| {
            let mut kinds = visible.kinds.iter().chain(&self.everywhere);
            silence.kind.as_ref().is_none_or(|name| kinds.any(|kind| KindName::new(name).fits(kind)))
        };
        self.covers_the_recording || in_namespace.is_some_and(sees_kind)
    }
}
