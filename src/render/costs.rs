//! The kinds and the objects that take most of a store, for `status`.

use std::fmt::Display;

use driftlog_engine::Ledger;
use driftlog_store::{Cost, Costs};
use indicatif::HumanCount;
use serde_json::{Value, json};

use super::json::{key, merge};
use super::terminal::{Screen, Table};
use super::text::bytes;

/// How many kinds, and how many objects, are printed.
const MAX_ROWS: usize = 5;
/// JSON has this many objects, and every kind.
const MAX_JSON_OBJECTS: usize = 20;

pub fn json(costs: &Costs, ledger: &Ledger) -> Value {
    let figures =
        |cost: &Cost| json!({"bytes": cost.bytes as u64, "versions": cost.versions, "leftOut": cost.left_out});
    let kinds = costs.kinds.iter();
    let kinds = kinds.map(|(kind, cost)| merge(json!({"group": kind.group, "kind": kind.name}), figures(cost)));
    let objects = costs.objects.iter().take(MAX_JSON_OBJECTS).map(|(object, cost)| merge(key(object), figures(cost)));
    let over_budget =
        ledger.kinds_over_budget().map(|(kind, since)| json!({"group": kind.group, "kind": kind.name, "since": since}));
    json!({
        "since": costs.since,
        "kinds": Vec::from_iter(kinds),
        "objects": Vec::from_iter(objects),
        "overBudget": Vec::from_iter(over_budget),
    })
}

/// Prints a line for each kind that is over its budget.
pub fn print_budgets(screen: &mut Screen, costs: &Costs, ledger: &Ledger) {
    let percent = ledger.settings().retention.clone().unwrap_or_default().percent_for_one_kind();
    let lines = ledger.kinds_over_budget().map(|(kind, since)| {
        let is_coalesced = costs.kinds.iter().any(|(costly, cost)| costly == kind && cost.left_out > 0);
        let effect = if is_coalesced {
            "versions of its busiest objects are left out"
        } else {
            "no version was left out so far, so it may push older history out"
        };
        format!("{kind} has been over its budget of {percent}% since {}; {effect}", since.whole_seconds())
    });
    screen.fields("Churn", lines);
}

pub fn print(screen: &mut Screen, costs: &Costs) {
    let Some(since) = costs.since.filter(|_| !costs.kinds.is_empty()) else { return };
    let total: f64 = costs.kinds.iter().map(|(_, cost)| cost.bytes).sum();
    let has_left_out = costs.kinds.iter().any(|(_, cost)| cost.left_out > 0);
    let columns = if has_left_out { 5 } else { 4 };
    let header = |title: &str| [title, "BYTES", "SHARE", "VERSIONS", "LEFT OUT"].map(String::from);
    let row = |name: &dyn Display, cost: &Cost| {
        let share = format!("{:.0}%", 100.0 * cost.bytes / total);
        let [versions, left_out] = [cost.versions, cost.left_out].map(|number| HumanCount(number).to_string());
        [name.to_string(), bytes(cost.bytes as u64), share, versions, left_out].into_iter().take(columns)
    };

    screen.blank();
    screen.heading(format_args!(
        "What costs most, of {} of events since {}",
        bytes(total as u64),
        since.whole_seconds()
    ));
    let mut kinds = Table::new(header("KIND").into_iter().take(columns));
    for (kind, cost) in costs.kinds.iter().take(MAX_ROWS) {
        kinds.row(row(kind, cost));
    }
    kinds.print(screen);

    screen.blank();
    let mut objects = Table::new(header("OBJECT").into_iter().take(columns));
    for (object, cost) in costs.objects.iter().take(MAX_ROWS) {
        objects.row(row(object, cost));
    }
    objects.print(screen);
}
