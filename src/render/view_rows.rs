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
            other if ["owners", "references"].contains(column) => objects(other).into(),
            other if *column == "selector" => selector(other).into(),
            other => plain(other).into(),
        };
        if text.is_empty() { "-".into() } else { text }
    })
}

/// For example, `ReplicaSet/web-67d97d4855`.
fn objects(objects: &Value) -> String {
    let objects = objects.as_array().into_iter().flatten();
    let mut names = Vec::from_iter(objects.map(|it| format!("{}/{}", plain(&it["kind"]), plain(&it["name"]))));
    names.dedup();
    names.join(",")
}

/// For example, `app=web,tier In (front)`. A selector without terms chooses every pod.
fn selector(selector: &Value) -> String {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let expressions = selector["matchExpressions"].as_array().into_iter().flatten();
    let terms = labels.map(|(name, value)| format!("{name}={}", plain(value))).chain(
        expressions.map(|it| format!("{} {} ({})", plain(&it["key"]), plain(&it["operator"]), plain(&it["values"]))),
    );
    let terms = Vec::from_iter(terms).join(",");
    if terms.is_empty() && selector.is_object() { "*".into() } else { terms }
}

/// Whether a row belongs under `-n`. The rows of a view that has no namespace column always do.
pub fn is_in(row: &Value, namespace: Option<&str>) -> bool {
    row["namespace"].as_str().zip(namespace).is_none_or(|(own, asked)| own == asked)
}

/// A sentence to show in place of a table that has no rows.
pub fn why_empty(view: View, state: &State, now: Time, namespace: Option<&str>) -> String {
    let now = now.whole_seconds();
    let namespace = namespace.filter(|_| view.columns().contains(&"namespace"));
    let place = namespace.map(|name| format!(" in the namespace {name}")).unwrap_or_default();
    if view == View::Relations {
        return format!("No recorded object{place} refers to another as of {now}.");
    }
    if view == View::Expectations {
        return format!(
            "Nothing has been learned{place} as of {now}. The general rules learn from changes that they see answered."
        );
    }
    let is_recorded = state.ledger().coverage().any(|(scope, coverage)| scope.kind == view.kind() && coverage.known);
    let why = match namespace {
        _ if !is_recorded => ": that kind was not recorded",
        Some(_) if !state.ledger().knows(&view.kind(), namespace) => ": that kind was not recorded there",
        _ => "",
    };
    format!("No {}{place} as of {now}{why}.", view.kind())
}
