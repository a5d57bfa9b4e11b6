//! Notes the changes that can give a Subscription another bundle. From an unchanged source a reinstall would stop
//! the operator only to fail again.

use serde_json::Value;

use crate::reads::{Reader, Seen};
use crate::rules::framework::Context;
use crate::rules::openshift::kinds::olm::{CatalogSource, Subscription};
use crate::{Id, Object, Time, WatchStatus, managed_fields};

/// Each note on the Subscription, with the fields of the spec that it follows.
const OF_SUBSCRIPTION: (&str, &[&str]) = ("channels", &["name", "channel", "source", "sourceNamespace"]);
const OF_CATALOG: (&str, &[&str]) = ("catalogs", &["image", "address", "configMap"]);
/// Version 1 of the rule kept these, which any change to either spec moved.
const OUTDATED_NOTES: [&str; 3] = ["spec", "catalog-spec", "changed-at"];
const LONGEST_HISTORY: usize = 8;

/// A digest of the fields, and when it was first seen. The first entry stands for all earlier times.
type History = Vec<(Time, Id)>;

pub(super) fn catalog_namespace<'a>(subscription: Seen<'a, Subscription>) -> &'a str {
    subscription.fields().spec["sourceNamespace"].as_str().unwrap_or(subscription.namespace())
}

pub(super) fn catalog_of<'a>(reader: &Reader<'a>, subscription: Seen<Subscription>) -> Option<Seen<'a, CatalogSource>> {
    reader.get(catalog_namespace(subscription), subscription.spec["source"].as_str()?)
}

pub(super) fn note_changes(cx: &Context, subscription: Seen<Subscription>) {
    OUTDATED_NOTES.iter().for_each(|note| cx.remove_note(note));
    extend_history(cx, subscription, OF_SUBSCRIPTION, subscription.object, &subscription.spec);
    if let Some(catalog) = catalog_of(cx, subscription) {
        extend_history(cx, subscription, OF_CATALOG, catalog.object, &catalog.spec);
    }
}

/// When the source last changed, if it is now another than it was at `time`. A change that was taken back is none.
pub(super) fn changed_since(cx: &Context, subscription: Seen<Subscription>, time: Time) -> Option<Time> {
    let change = |(note, _): (&str, _)| {
        let history = history(cx, subscription, note);
        let (changed_at, now) = history.last()?;
        let (_, then) = history.iter().rfind(|(seen_at, _)| *seen_at <= time).or(history.first())?;
        (now != then).then_some(*changed_at)
    };
    change(OF_SUBSCRIPTION).max(change(OF_CATALOG))
}

fn history(cx: &Context, subscription: Seen<Subscription>, note: &str) -> History {
    cx.note(subscription.object, note).and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

fn extend_history(
    cx: &Context,
    subscription: Seen<Subscription>,
    (note, fields): (&str, &[&str]),
    source: &Object,
    spec: &Value,
) {
    let digest = Id::of(fields.iter().map(|field| spec[field].as_str().unwrap_or_default()));
    let mut history = history(cx, subscription, note);
    if history.last().is_some_and(|(_, last)| *last == digest) {
        return;
    }
    // OLM's times have whole seconds, and a change must not seem later than a failure of its own second.
    let changed_at = written_while_blind(cx, source, fields).unwrap_or(cx.now()).whole_seconds();
    history.push((history.last().map_or(changed_at, |(before, _)| changed_at.max(*before)), digest));
    history.drain(..history.len().saturating_sub(LONGEST_HISTORY));
    cx.set_note(note, serde_json::json!(history));
}

/// The latest time at which the fields can have been written, for a change that a watch shows as it catches up. Stamped
/// with the present, the very change that brought a failed bundle would seem to have come after the failure.
fn written_while_blind(cx: &Context, source: &Object, fields: &[&str]) -> Option<Time> {
    let mut watches = cx.state.ledger.covering(&source.key().kind, Some(&source.key().namespace));
    watches.find(|watch| watch.status == WatchStatus::Watching && watch.may_be_catching_up(cx.now()))?;
    let object = source.value().ok()?;
    let owns_one =
        |entry: &&Value| fields.iter().any(|field| !entry["fieldsV1"]["f:spec"][format!("f:{field}")].is_null());
    let owners = managed_fields::entries(&object).filter(owns_one);
    owners.filter_map(|entry| entry["time"].as_str()?.parse().ok()).max().filter(|time| *time < cx.now())
}
