//! Sums up the health of a moment in one phrase that claims no more than the filter and the recording let it see.

use super::health::{self, OtherTrouble};
use super::text::count;
use crate::analysis::{Filter, Moment};

/// What follows `Health:`. `failing` is the number of failures that pass the filter.
pub fn of_health(moment: &Moment, filter: &Filter, failing: usize) -> String {
    let report = moment.health();
    let hidden = report.ailments.len() - failing;
    let elsewhere = if hidden > 0 { format!("; the filter hides {}", count(hidden, "failure")) } else { String::new() };
    match filter.describe() {
        _ if moment.inferred_from.is_some() && failing == 0 => {
            format!("unknown, since nothing was recorded then and no later failure dates back to it{elsewhere}")
        }
        _ if moment.inferred_from.is_some() => format!("at least {failing} failing, by inference{elsewhere}"),
        Some(scope) if failing == 0 => format!("no failure shows under the filter on {scope}{elsewhere}"),
        Some(scope) => format!("{failing} failing under the filter on {scope}{elsewhere}"),
        None => {
            let has_urgent_alert = moment.has_urgent_alert();
            let counts_pending_findings = moment.result.ends_in_snapshot();
            health::headline(report, OtherTrouble { counts_pending_findings, has_urgent_alert })
        }
    }
}
