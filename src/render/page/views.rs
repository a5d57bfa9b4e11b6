//! The five views, and what is failing, at one moment.

use driftlog_engine::{State, Time, View};
use driftlog_replay::{Ailment, health};
use serde_json::Value;

use super::Page;
use crate::render::terminal::plain;

const MOST_ROWS: usize = 500;
const MOST_SYMPTOMS: usize = 4;

/// `planPhase` becomes `PLAN-PHASE`.
pub fn titles(view: View) -> impl Iterator<Item = String> {
    let letters = |c: char| c.is_uppercase().then_some('-').into_iter().chain([c.to_ascii_uppercase()]);
    view.columns().iter().map(move |field| field.chars().flat_map(letters).collect())
}

pub fn cells(view: View, row: &Value) -> Vec<String> {
    let cell = |value: &Value| Some(plain(value)).filter(|text| !text.is_empty()).unwrap_or("-".into());
    view.columns().iter().map(|column| cell(&row[column])).collect()
}

pub fn why_empty(view: View, state: &State, now: Time) -> String {
    let is_covered = state.ledger().coverage().any(|(scope, seen)| scope.kind == view.kind() && seen.known);
    let why = if is_covered { "" } else { ": that kind was not recorded" };
    format!("No {} as of {}{why}.", view.kind(), now.whole_seconds())
}

pub fn of_view(view: View, state: &State, now: Time, namespace: Option<&str>) -> Page {
    let (mut page, (mut rows, unreadable)) = (Page::default(), view.rows(state));
    rows.retain(|row| row["namespace"].as_str().zip(namespace).is_none_or(|(own, asked)| own == asked));
    unreadable.iter().for_each(|problem| page.prose(format_args!("Warning: {problem}")));
    if rows.is_empty() {
        page.prose(why_empty(view, state, now));
        return page;
    }
    page.table(titles(view), rows.iter().take(MOST_ROWS).map(|row| cells(view, row)));
    add_rest(&mut page, rows.len());
    page
}

pub fn of_health(state: &State, now: Time, namespace: Option<&str>) -> Page {
    let (mut page, mut health) = (Page::default(), health(state, now));
    health.ailments.retain(|ailment| namespace.is_none_or(|asked| asked == ailment.owner.namespace));
    if health.checked.is_empty() {
        page.prose("Unknown: there are no nodes, workloads or cluster operators at this moment.");
    } else if !health.unseen.is_empty() {
        page.prose(format!(
            "Incomplete: these could not be listed: {}.",
            crate::render::terminal::health::unseen(&health)
        ));
    } else if health.ailments.is_empty() {
        page.prose("Nothing is failing at this moment.");
    }
    health.ailments.iter().take(MOST_ROWS).for_each(|ailment| add_ailment(&mut page, ailment, now));
    add_rest(&mut page, health.ailments.len());
    page
}

fn add_ailment(page: &mut Page, ailment: &Ailment, now: Time) {
    let since = ailment.since.map(|since| format!(", since {}", since.whole_seconds())).unwrap_or_default();
    page.field("Failing", format_args!("{}{since}", ailment.owner));
    page.link(&ailment.owner, now);
    for (key, symptom) in ailment.symptoms.iter().take(MOST_SYMPTOMS) {
        let part = if *key == ailment.owner { String::new() } else { format!("{}/{}: ", key.kind.name, key.name) };
        page.field("", format!("{part}{} {} {}", symptom.state, symptom.reason, symptom.message).trim_end());
    }
    if ailment.symptoms.len() > MOST_SYMPTOMS {
        page.field("", format_args!("and {} more", ailment.symptoms.len() - MOST_SYMPTOMS));
    }
    if let Some(rollout) = &ailment.rollout {
        page.field("", format_args!("revision {} differs from {} in:", rollout.revision, rollout.previous));
        page.changes(&rollout.changes);
    }
    page.blank();
}

fn add_rest(page: &mut Page, all: usize) {
    if all > MOST_ROWS {
        page.prose(format_args!("{} more are left out; choose a namespace, or use `driftlog view`.", all - MOST_ROWS));
    }
}
