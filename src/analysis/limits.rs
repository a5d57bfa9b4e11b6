//! Lists what driftlog could not see at a moment, so that finding nothing is never taken for more than it is.

use driftlog_engine::Time;
use driftlog_replay::Chart;
use serde::Serialize;

use super::Moment;
use crate::render::text::{count, printable};
use crate::render::{decisions, health, lanes};

#[derive(Serialize)]
pub struct Limit {
    pub label: &'static str,
    pub text: String,
}

/// Warnings that the state of a moment may be out of date.
pub fn caveats(moment: &Moment) -> Vec<String> {
    if moment.inferred_from.is_some() { Vec::new() } else { moment.result.caveats(|_| true) }
}

/// The most serious comes first. `warnings` are those about reading the recording.
pub fn at(moment: &Moment, chart: &Chart, warnings: &[String]) -> Vec<Limit> {
    let mut limits = Vec::new();
    let mut add = |label, text: String| limits.push(Limit { label, text: printable(&text).into() });

    let caveats = caveats(moment).into_iter().filter(|caveat| !warnings.contains(caveat));
    warnings.iter().cloned().chain(caveats).for_each(|text| add("Warning", text));
    for skipped in moment.blind_rules() {
        add("Blind rule", decisions::missing_data(skipped));
    }
    if lanes::is_snapshot(chart) {
        let text = "A snapshot cannot show an ignored change, a deleted child, old configuration or a hot loop.";
        add("One moment", text.into());
    }
    if let Some(text) = gaps_before(moment.time, chart) {
        add("Gaps", text);
    }
    if let Some(expired) = moment.state().ledger().expired() {
        add("Expired", format!("the events up to {}, by {}", expired.until.whole_seconds(), expired.reason));
    }
    health::limit_fields(moment.health()).into_iter().for_each(|(label, text)| add(label, text));
    limits
}

fn gaps_before(time: Time, chart: &Chart) -> Option<String> {
    let mut gaps = chart.gaps();
    gaps.retain(|gap| gap.to.is_some_and(|end| end <= time));
    let last = gaps.last()?;
    let period = format!("from {} to {}", last.from.whole_seconds(), last.to?.whole_seconds());
    Some(format!("{} in the recording, the last {period}: {}", count(gaps.len(), "gap"), last.reason))
}
