//! What the page needs to know about the recording as a whole, and about the daemon that adds to it.

use std::collections::BTreeSet;

use anyhow::Result;
use driftlog_daemon::control::{self, Health};
use driftlog_engine::{Time, View, Visibility};
use serde_json::{Value, json};

use crate::analysis::Source;
use crate::render::lanes::{LEGEND, Range, Ranges, failures, is_snapshot};
use crate::render::text::printable;
use crate::serve::web::Timeline;
use crate::serve::web::index::Index;
use crate::serve::web::parameters::Parameters;

/// Into how many slices the chart of activity behind the slider divides the recording.
const SLICES: usize = 120;

/// The browser polls this with the `edition` of its last answer, and gets null until the log or the daemon changes.
pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let source = &site.store.source;
    let (state, cause) = daemon_state(source);
    site.with_index(|index| {
        index.catch_up(site.store.log_size())?;
        // The log's size would tell someone who may see only a part of it how much else is going on.
        let progress = match source.store.visibility() {
            Some(_) => index.latest.time.micros().to_string(),
            None => index.log_size.unwrap_or_default().to_string(),
        };
        let edition = format!("{progress}-{state}");
        if asked.text("edition") == Some(&edition) {
            return Ok(Value::Null);
        }

        let chart = &index.chart;
        let ranges = Ranges::of(chart);
        let gaps = chart.gaps().into_iter().map(
            |gap| json!({"from": gap.from.micros(), "to": gap.to.map(Time::micros), "reason": printable(&gap.reason)}),
        );
        let namespaces = chart.lanes().keys().map(|key| &key.namespace).filter(|namespace| !namespace.is_empty());
        Ok(json!({
            "edition": edition,
            "name": printable(&source.name()),
            "cluster": source.cluster(index.latest.state()).as_deref().map(printable),
            "daemon": {"state": state, "cause": printable(&cause)},
            "whole": ranges.as_ref().map(|ranges| ranges.whole.micros()),
            "opening": ranges.as_ref().map(|ranges| ranges.initial.micros()),
            "fitted": ranges.as_ref().map(|ranges| ranges.fitted.micros()),
            "since": index.since.map(Time::micros),
            "start": chart.span().map(|(first, _)| first.micros()),
            "activity": ranges.as_ref().map(|ranges| activity(index, ranges.initial)),
            "at": site.store.default_time.map(Time::micros),
            "isSnapshot": is_snapshot(chart),
            "takesOrders": source.takes_orders,
            "restriction": source.store.visibility().and_then(Visibility::caveat),
            "canGrow": source.captures.is_none(),
            "warnings": Vec::from_iter(index.warnings.iter().map(|warning| printable(warning))),
            "gaps": Vec::from_iter(gaps),
            "namespaces": BTreeSet::from_iter(namespaces),
            "kinds": BTreeSet::from_iter(chart.lanes().keys().map(|key| &key.kind.name)),
            "views": View::ALL,
            "legend": LEGEND,
        }))
    })
}

/// A word for the daemon's state, and the error that explains it, if there is one.
fn daemon_state(source: &Source) -> (&'static str, String) {
    if !source.is_live() {
        return ("none", String::new());
    }
    match control::probe(source.store.dir()).map(|receipt| receipt.map(|receipt| receipt.health)) {
        Ok(None) => ("stopped", String::new()),
        Ok(Some(Health::Starting)) => ("starting", String::new()),
        Ok(Some(Health::StoreFailed { cause, .. })) => ("failing", cause),
        Ok(Some(_)) => ("recording", String::new()),
        Err(error) => ("unknown", format!("{:#}", anyhow::Error::from(error))),
    }
}

/// For each slice of the range, how many changes were made in it, and whether anything was failing or found.
fn activity(index: &Index, range: Range) -> Vec<(u32, bool)> {
    let [from, to] = range.micros();
    let slice_of = |time: i64| (((time - from) as f64 / (to - from) as f64 * SLICES as f64) as usize).min(SLICES - 1);
    let mut slices = vec![(0, false); SLICES];
    for change in index.feed.unsorted().filter(|change| change.time >= from && !change.is_answer) {
        slices[slice_of(change.time)].0 += 1;
    }

    let mut mark_trouble = |start: Time, end: Option<Time>| {
        if range.overlaps(start, end) {
            let covered = slices.iter_mut().take(slice_of(end.map_or(to, Time::micros)) + 1);
            covered.skip(slice_of(start.micros())).for_each(|slice| slice.1 = true);
        }
    };
    for finding in index.chart.report().findings() {
        mark_trouble(finding.since, finding.resolved_at);
    }
    for (first, end) in failures::failed_lanes(&index.chart).flat_map(|(_, lane)| failures::periods(lane)) {
        mark_trouble(first.time, end);
    }
    slices
}
