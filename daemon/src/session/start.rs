//! The session's first batch, and what it logs about the store that it found.

use std::collections::BTreeSet;

use driftlog_engine::{Entry, FindingState, Input, Kind, Ledger, Notice, Scope, State, WatchPosition, WatchStatus};
use driftlog_store::Recovery;

use super::commit::Commit;
use super::{Effect, Phase, Session, SessionError, SessionOptions, inputs, plan};
use crate::text::count;

impl Session {
    /// Records and commits the first batch. The watches start only after that, so a store that keeps failing puts no
    /// load on the API server.
    pub(super) fn start(&mut self, on_entry: &mut dyn FnMut(&Entry)) -> Result<Vec<Effect>, SessionError> {
        // The plan depends on which engine ran last, and the first batch replaces that.
        let mut plan = plan::resume_plan(&self.settings, self.state());
        // A watch that resumed would not bring the last renewal of a Lease, if that was left out before the stop.
        if self.settings.omits_lease_renewals() || self.state().ledger().settings().omits_lease_renewals() {
            for (_, coverage) in plan.cursors.iter_mut().filter(|(scope, _)| scope.kind == Kind::LEASE) {
                coverage.cursor = WatchPosition::default();
            }
        }
        let mut effects = self.record(on_entry)?;
        let head = self.commit(Commit::MarkHead)?;
        self.phase = Phase::Running;

        // A new process has notified nobody yet, so it passes on every finding that is left, changed or not.
        let ledger = self.state().ledger();
        effects.retain(|effect| !matches!(effect, Effect::Notify(finding) if finding.resolved_at.is_none()));
        effects.extend(ledger.findings().map(|finding| Effect::Notify(Box::new(finding.clone()))));
        log_open_findings(ledger);
        plan::log_overridden_exclusions(&self.settings);

        effects.extend([Effect::Committed(head), Effect::StartWatches { plan, head }]);
        Ok(effects)
    }
}

/// The versions and the settings, and then what the store has missed or lost.
pub(super) fn first_inputs(options: &SessionOptions, recovery: &Recovery) -> Vec<Input> {
    let mut batch = inputs::start_inputs(&options.settings);
    if let Some(damage) = recovery.damage.iter().find(|damage| !damage.is_torn_tail) {
        batch.push(Notice::Gap { reason: format!("the log is damaged: {damage}") }.into());
    } else if let Some(cause) = &options.store_failure {
        batch.push(Notice::Gap { reason: format!("the store failed: {cause}") }.into());
    }
    if let Some(cause) = &recovery.lost {
        batch.push(Notice::RecordsLost { cause: cause.clone() }.into());
    }
    batch
}

pub(super) fn log_recovery(recovery: &Recovery) {
    for damage in &recovery.damage {
        if damage.is_torn_tail {
            tracing::info!("the last run ended in mid-write; the unfinished bytes are set aside: {damage}");
        } else {
            tracing::error!("part of the log cannot be read; its bytes are kept, and the rest is served: {damage}");
        }
    }
    if recovery.lost.is_some() {
        tracing::warn!(
            "a pause may be among the lost records, so each command needs approval until `driftlog resume --enforce`"
        );
    }
    if let Some(why) = &recovery.views_rebuilt {
        tracing::info!("the state is rebuilt from the log: {why}");
    }
}

fn log_open_findings(ledger: &Ledger) {
    let open = ledger.findings().filter(|finding| finding.state == FindingState::Open).count();
    if open > 0 {
        let waiting = count(ledger.remedies().filter(|remedy| remedy.awaits_person()).count(), "command");
        tracing::warn!("from the last run: {}, and {waiting} waiting for a person", count(open, "open finding"));
    }
}

pub(super) fn log_ready(state: &State) {
    let watches = state.ledger().coverage().filter(|(_, coverage)| coverage.status == WatchStatus::Watching);
    let kinds = BTreeSet::from_iter(watches.map(|(scope, _)| &scope.kind));
    tracing::info!("ready: following {} of {}", count(state.objects().count(), "object"), count(kinds.len(), "kind"));

    let is_forbidden = |kind| {
        state.ledger().coverage_of(&Scope::new(kind, None)).is_some_and(|it| it.status == WatchStatus::Forbidden)
    };
    let pod = Kind::of("v1", "Pod");
    if is_forbidden(Kind::of("apps/v1", "Deployment")) && !kinds.contains(&pod) {
        tracing::warn!("this account may not list across the cluster; for its own namespaces, pass --namespaces NAME");
    }
}
