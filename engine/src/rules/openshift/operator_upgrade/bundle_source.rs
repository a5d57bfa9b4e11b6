//! Tracks the changes that can give a Subscription another bundle: those to its channel and to its catalog.
//!
//! A reinstall is proposed only after such a change. With the same bundle, it would stop the operator and fail again.

use serde_json::Value;

use crate::reads::{Reader, Typed};
use crate::rules::framework::Context;
use crate::rules::openshift::kinds::olm::{CatalogSource, Subscription};
use crate::{Id, Object, Time, WatchStatus};

/// Some fields of a spec, and the note on the Subscription that holds their [`History`].
struct TrackedFields {
    note: &'static str,
    fields: &'static [&'static str],
}

const OF_SUBSCRIPTION: TrackedFields =
    TrackedFields { note: "channels", fields: &["name", "channel", "source", "sourceNamespace"] };
const OF_CATALOG: TrackedFields = TrackedFields { note: "catalogs", fields: &["image", "address", "configMap"] };
/// The notes of version 1 of the rule, which an older store may still have.
const OUTDATED_NOTES: [&str; 3] = ["spec", "catalog-spec", "changed-at"];
const MAX_HISTORY: usize = 8;

/// The time of each change, with a hash of the fields after it. The first entry also stands for all earlier times.
type History = Vec<(Time, Id)>;

pub(super) fn catalog_namespace<'a>(subscription: Typed<'a, Subscription>) -> &'a str {
    subscription.fields().spec["sourceNamespace"].as_str().unwrap_or(subscription.namespace())
}

pub(super) fn catalog_of<'a>(
    reader: &Reader<'a>,
    subscription: Typed<Subscription>,
) -> Option<Typed<'a, CatalogSource>> {
    reader.get(catalog_namespace(subscription), subscription.spec["source"].as_str()?)
}

/// Brings the notes on the Subscription up to date.
pub(super) fn note_changes(cx: &Context, subscription: Typed<Subscription>) {
    for note in OUTDATED_NOTES {
        cx.remove_note(note);
    }
    extend_history(cx, subscription, &OF_SUBSCRIPTION, subscription.object, &subscription.spec);
    if let Some(catalog) = catalog_of(cx, subscription) {
        extend_history(cx, subscription, &OF_CATALOG, catalog.object, &catalog.spec);
    }
}

/// When the bundle's source last changed, if it differs from what it was at `time`. A reverted change does not count.
pub(super) fn changed_since(cx: &Context, subscription: Typed<Subscription>, time: Time) -> Option<Time> {
    let last_change = |tracked: &TrackedFields| {
        let history = history(cx, subscription, tracked);
        let (changed_at, current) = history.last()?;
        let (_, then) = history.iter().rfind(|(seen_at, _)| *seen_at <= time).or(history.first())?;
        (current != then).then_some(*changed_at)
    };
    last_change(&OF_SUBSCRIPTION).max(last_change(&OF_CATALOG))
}

fn history(cx: &Context, subscription: Typed<Subscription>, tracked: &TrackedFields) -> History {
    cx.note(subscription.object, tracked.note).and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

/// Adds an entry if the tracked fields of `source`, whose spec is `spec`, have changed.
fn extend_history(
    cx: &Context,
    subscription: Typed<Subscription>,
    tracked: &TrackedFields,
    source: &Object,
    spec: &Value,
) {
    let hash = Id::of(tracked.fields.iter().map(|field| spec[field].as_str().unwrap_or_default()));
    let mut history = history(cx, subscription, tracked);
    if history.last().is_some_and(|(_, last)| *last == hash) {
        return;
    }

    // OLM's times are in whole seconds, and a change must not seem later than a failure in the same second.
    let mut changed_at = written_while_unwatched(cx, source, tracked.fields).unwrap_or(cx.now()).whole_seconds();
    if let Some((previous, _)) = history.last() {
        changed_at = changed_at.max(*previous);
    }
    history.push((changed_at, hash));
    history.drain(..history.len().saturating_sub(MAX_HISTORY));
    cx.set_note(tracked.note, serde_json::json!(history));
}

/// When managedFields say that the fields were last written, if the watch is still catching up after an outage.
///
/// Such a change may be old. If it were given the present time, the very change that brought a bad bundle would seem to
/// have come after that bundle failed.
fn written_while_unwatched(cx: &Context, source: &Object, fields: &[&str]) -> Option<Time> {
    let mut watches = cx.state.ledger.covering(&source.key().kind, Some(&source.key().namespace));
    if !watches.any(|watch| watch.status == WatchStatus::Watching && watch.may_be_catching_up(cx.now())) {
        return None;
    }
    let text = source.text();
    let entries = text.managed_fields();
    let owners = entries.iter().filter(|entry| fields.iter().any(|field| entry.names_field(&["spec", field])));
    owners.filter_map(|entry| entry.time).max().filter(|time| *time < cx.now())
}
