//! The `expectations` view: one row for each thing that the general rules have learned about a kind.

use serde_json::{Value, json};

use super::definition::{Definition, RowContext};
use crate::record::lesson::Topic;
use crate::rules::general;
use crate::{Ledger, ObjectKey};

pub(super) static VIEW: Definition = Definition {
    columns: &["id", "kind", "rule", "about", "state", "met", "unmet", "broken", "within"],
    reads: |_| true,
    compute,
    ..Definition::DEFAULTS
};

/// These rows belong to no object. The key of one holds the rule in place of a namespace.
pub(super) fn keys(ledger: &Ledger) -> impl Iterator<Item = ObjectKey> {
    ledger.expectations.iter().map(|(topic, _)| ObjectKey::new(topic.kind.clone(), &topic.rule, &topic.about))
}

fn compute(cx: &RowContext) -> Option<Value> {
    let topic = Topic { rule: cx.key.namespace.clone(), kind: cx.key.kind.clone(), about: cx.key.name.clone() };
    let expectations = &cx.state.ledger.expectations;
    let expectation = expectations.get(&topic)?;
    let state = match expectation {
        it if it.dismissal.is_some() => "Dismissed",
        it if it.broken > 0 || general::is_expected(expectations, &topic) => "Expected",
        it if it.met == 0 => "NoEffect",
        _ => "Learning",
    };
    Some(json!({
        "id": topic.id(),
        "group": topic.kind.group,
        "kind": topic.kind.name,
        "rule": topic.rule,
        "about": topic.about,
        "state": state,
        "met": expectation.met,
        "unmet": expectation.unmet,
        "broken": expectation.broken,
        "within": (expectation.met > 0).then(|| expectation.within()),
        "updatedAt": expectation.updated_at,
        "precedents": expectation.precedents,
        "dismissal": expectation.dismissal,
    }))
}
