//! The metrics that are counted from the engine's state.

use std::collections::BTreeMap;

use driftlog_engine::{KindName, Need, Scope, Settings, Severity, State, Time, WatchStatus, needs};

use super::Labels;
use crate::shell::notify::is_alerting;

#[derive(Default)]
pub(super) struct StateGauges {
    /// Open findings that are not silenced, by rule and severity.
    pub findings: BTreeMap<Labels, i64>,
    /// Commands that wait for a person, by rule.
    pub commands_waiting: BTreeMap<Labels, i64>,
    /// By kind, such as `Deployment.apps`.
    pub watches: BTreeMap<String, KindWatches>,
    /// `None` if the daemon does not need the Lease.
    pub lease_held: Option<bool>,
    pub store_limit_bytes: u64,
}

/// The watches of one kind, of which there may be one for each namespace.
pub(super) struct KindWatches {
    pub are_all_up: bool,
    /// When the quietest of them last had its position recorded.
    pub heard_at: Time,
}

impl StateGauges {
    pub fn of(state: &State) -> StateGauges {
        let ledger = state.ledger();
        let settings = ledger.settings();
        let mut gauges = StateGauges {
            lease_held: ledger.relevant_lease().map(|lease| lease.obstacle.is_none()),
            store_limit_bytes: settings.retention.clone().unwrap_or_default().size().0,
            ..StateGauges::default()
        };

        // A rule with nothing to report shows a zero, rather than no series.
        for rule in settings.all_rules() {
            gauges
                .findings
                .insert(finding_labels(rule.name, settings.rule(rule.name).severity.unwrap_or(rule.severity)), 0);
            gauges.commands_waiting.insert(vec![("rule", rule.name.into())], 0);
        }
        for finding in ledger.findings().filter(|finding| is_alerting(finding, state.time())) {
            *gauges.findings.entry(finding_labels(&finding.rule, finding.severity)).or_default() += 1;
        }
        for remedy in ledger.remedies().filter(|remedy| remedy.awaits_person()) {
            *gauges.commands_waiting.entry(vec![("rule", remedy.rule.to_string())]).or_default() += 1;
        }

        for (scope, coverage) in ledger.coverage() {
            let is_up = match coverage.status {
                WatchStatus::Watching => true,
                // Roles that are narrower than a pattern are a choice, and must not raise an alert for each kind.
                WatchStatus::Forbidden if !coverage.known && !is_asked_for(scope, settings) => continue,
                WatchStatus::Down | WatchStatus::Forbidden => false,
                _ => continue,
            };
            let kind = format!("{}.{}", scope.kind.name, scope.kind.group).trim_end_matches('.').to_owned();
            let heard_at = coverage.heard_at.max(coverage.since);
            let watches = gauges.watches.entry(kind).or_insert(KindWatches { are_all_up: true, heard_at });
            watches.are_all_up &= is_up;
            watches.heard_at = watches.heard_at.min(heard_at);
        }
        gauges
    }
}

/// Whether a rule reads the scope, or `watch` names its kind.
fn is_asked_for(scope: &Scope, settings: &Settings) -> bool {
    let is_read = |need: &Need| need.kind == scope.kind && (need.namespace.is_none() || need.scope() == *scope);
    needs(settings).any(is_read) || settings.watch.iter().any(|name| KindName::new(name).fits(&scope.kind))
}

fn finding_labels(rule: &str, severity: Severity) -> Labels {
    vec![("rule", rule.to_owned()), ("severity", severity.to_string())]
}
