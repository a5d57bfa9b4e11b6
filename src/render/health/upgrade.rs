//! Describes an upgrade that is under way.

use driftlog_engine::{HealthStatus, Time, Upgrade};

use super::names;
use crate::render::text::age;

pub fn upgrade_title(upgrade: &Upgrade, now: Time) -> String {
    let Upgrade { cluster, from, to, since, .. } = upgrade;
    let of = if cluster.namespace.is_empty() { String::new() } else { format!(" of {cluster}") };
    let are_pools_paused = upgrade.lagging_pools.iter().all(|pool| pool.status == HealthStatus::Suspended);
    let state = match upgrade.hung {
        Some(_) => "hung",
        None if upgrade.control_plane_done_at.is_some() && are_pools_paused => "done but for paused pools",
        None => "under way",
    };
    format!("Upgrade{of}: {from} to {to}, {state}, began {} ({})", since.whole_seconds(), age(now - *since))
}

/// Labelled lines that say what the upgrade waits for.
pub fn upgrade_fields(upgrade: &Upgrade) -> Vec<(&'static str, String)> {
    let operators = match upgrade.control_plane_done_at {
        Some(time) => format!("all updated at {}", time.whole_seconds()),
        None if upgrade.lagging_operators.is_empty() => String::new(),
        None => format!("waiting for {}", names(upgrade.lagging_operators.iter().cloned())),
    };
    let pools = upgrade.lagging_pools.iter().map(|pool| match pool.status {
        HealthStatus::Failing | HealthStatus::Suspended => {
            format!("{} ({}; {})", pool.name, pool.progress, pool.status)
        }
        _ => format!("{} ({})", pool.name, pool.progress),
    });
    let budgets = upgrade.blocking_budgets.iter().map(|blocking| match &blocking.node {
        Some(node) => format!("{} blocks {node}", blocking.budget),
        None => format!("{} may block it (its pods were not recorded)", blocking.budget),
    });
    let fields = [
        ("Why hung", upgrade.hung.clone().unwrap_or_default()),
        ("Operators", operators),
        ("Pools", names(pools)),
        ("Cordoned", names(upgrade.cordoned_nodes.iter().cloned())),
        ("Drain", names(budgets)),
    ];
    fields.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}
