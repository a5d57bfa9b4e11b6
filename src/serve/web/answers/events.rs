//! The Events about an object and about all that it owns, including those that the cluster has since dropped.

use std::cmp::Reverse;

use anyhow::Result;
use driftlog_engine::Kind;
use driftlog_replay::MarkKind;
use serde_json::{Value, json};

use crate::render::lanes::owners;
use crate::render::text::printable;
use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;
use crate::serve::web::summaries::name;

const MAX_EVENTS: usize = 200;
const EVENT_KINDS: [Kind; 2] = [Kind::fixed("", "Event"), Kind::fixed("events.k8s.io", "Event")];

/// The newest comes first. Those after the moment are left out.
pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let head = asked.object("id")?;
    let moment = asked.moment()?;
    site.with_index(|index| {
        let lanes = owners::family(&index.chart, &head).filter_map(|key| index.chart.lanes().get_key_value(key));
        let marks = lanes.flat_map(|(key, lane)| lane.marks().iter().map(move |mark| (key, mark)));
        let events = marks.filter(|(_, mark)| matches!(mark.kind, MarkKind::Event | MarkKind::Warning));
        let (mut events, later): (Vec<_>, Vec<_>) =
            events.partition(|(_, mark)| moment.is_none_or(|at| mark.time <= at));
        events.sort_by_key(|(_, mark)| Reverse(mark.time));

        let described = events.iter().take(MAX_EVENTS).map(|(key, mark)| {
            json!({
                "object": name(key),
                "time": mark.time.micros(),
                "isWarning": mark.kind == MarkKind::Warning,
                "text": mark.note.as_deref().map(printable),
            })
        });
        // The Events about a cluster-scoped object are in the namespace `default`.
        let namespace = if head.namespace.is_empty() { "default" } else { &head.namespace };
        let ledger = index.latest.state().ledger();
        Ok(json!({
            "events": Vec::from_iter(described),
            "total": events.len(),
            "later": later.len(),
            "areRecorded": EVENT_KINDS.iter().any(|kind| ledger.knows(kind, Some(namespace))),
        }))
    })
}
