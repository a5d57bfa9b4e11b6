//! Warnings that the daemon left out versions on purpose: the renewals of Leases, and those of objects that churn.

use driftlog_engine::{Kind, State};
use driftlog_replay::Revision;
use driftlog_store::{Origin, Store};

use crate::cli::resource_names::resource;
use crate::render::text::count;

/// Returns a warning if the recorded objects of a kind may be older than the cluster's.
pub fn objects(store: Option<&Store>, kind: &Kind, state: &State) -> Option<String> {
    store.filter(|store| store.manifest().origin == Origin::Live)?;
    let settings = state.ledger().settings();
    if *kind == Kind::LEASE {
        let warning =
            "renewals of Leases are not recorded, so an old renewTime is no lapse; `history` marks each lapse";
        return settings.omits_lease_renewals().then(|| warning.into());
    }

    state.ledger().kinds_over_budget().find(|(over_budget, _)| *over_budget == kind)?;
    let interval = settings.retention.clone().unwrap_or_default().coalescing_interval();
    Some(format!("{} are over their budget, so one that keeps changing may be up to {interval} behind", resource(kind)))
}

/// Returns a warning if versions were left out between these revisions.
pub fn versions(revisions: &[Revision]) -> Option<String> {
    let left_out: u64 = revisions.iter().map(|revision| revision.left_out).sum();
    (left_out > 0).then(|| {
        format!(
            "this history lacks {} that the daemon left out while the kind was over its budget; \
             `retention.coalesce: 0s` keeps them all",
            count(left_out, "version")
        )
    })
}
