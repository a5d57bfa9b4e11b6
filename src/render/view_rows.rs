//! The rows of a view as text, for a terminal or a page.

use std::borrow::Cow;

use driftlog_engine::{State, Time, View};
use serde_json::Value;

use super::text::plain;

/// The titles of the columns. The field `planPhase` has the title `PLAN-PHASE`.
pub fn titles(view: View) -> impl Iterator<Item = String> {
    view.columns().iter().map(|field| {
        let mut title = String::new();
        for letter in field.chars() {
            if letter.is_uppercase() {
                title.push('-');
            }
            title.push(letter.to_ascii_uppercase());
        }
        title
    })
}

pub fn cells(view: View, row: &Value) -> impl Iterator<Item = Cow<'_, str>> {
    view.columns().iter().map(move |column| {
        let text: Cow<str> = match &row[column] {
            Value::String(text) => text.into(),
            other if *column == "owners" => owners(other).into(),
            other => plain(other).into(),
        };
        if text.is_empty() { "-".into() } else { text }
    })
}

/// For example, `ReplicaSet/web-67d97d4855`.
fn owners(owners: &Value) -> String {
    let owners = owners.as_array().into_iter().flatten();
    Vec::from_iter(owners.map(|owner| format!("{}/{}", plain(&owner["kind"]), plain(&owner["name"])))).join(",")
}

/// Whether a row belongs under `-n`. The rows of a view that has no namespace column always do.
pub fn is_in(row: &Value, namespace: Option<&str>) -> bool {
    row["namespace"].as_str().zip(namespace).is_none_or(|(own, asked)| own == asked)
}

/// A sentence to show in place of a table that has no rows.
pub fn why_empty(view: View, state: &State, now: Time) -> String {
    let now = now.whole_seconds();
    if view == View::Relations {
        return format!("No recorded object has an owner as of {now}.");
    }
    let is_recorded = state.ledger().coverage().any(|(scope, coverage)| scope.kind == view.kind() && coverage.known);
    let why = if is_recorded { "" } else { ": that kind was not recorded" };
    format!("No {} as of {now}{why}.", view.kind())
}
