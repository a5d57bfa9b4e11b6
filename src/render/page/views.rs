//! A view at one moment, as a page.

use driftlog_engine::{State, Time, UnhealthyResource, View, ViewRows, health};

use super::Page;
use crate::render::terminal::health::unlisted_scopes;
use crate::render::view_rows::{cells, is_in, titles, why_empty};

const MAX_ROWS: usize = 500;
const MAX_SYMPTOMS: usize = 4;

pub fn of_view(view: View, state: &State, now: Time, namespace: Option<&str>) -> Page {
    if view == View::Health {
        return of_health(state, now, namespace);
    }
    let (mut rows, unreadable) = ViewRows::compute(view, state, now).table();
    rows.retain(|row| is_in(row, namespace));

    let mut page = Page::default();
    for problem in unreadable {
        page.prose(format_args!("Warning: {problem}"));
    }
    if rows.is_empty() {
        page.prose(why_empty(view, state, now));
        return page;
    }
    page.table(titles(view), rows.iter().take(MAX_ROWS).map(|row| cells(view, row).map(String::from).collect()));
    add_count_of_omitted(&mut page, rows.len());
    page
}

pub fn of_health(state: &State, now: Time, namespace: Option<&str>) -> Page {
    let mut health = health(state, now);
    health.ailments.retain(|resource| namespace.is_none_or(|asked| asked == resource.owner.namespace));

    let mut page = Page::default();
    if health.checked.is_empty() {
        page.prose("Unknown: there are no nodes, workloads or cluster operators at this moment.");
    } else if !health.unseen.is_empty() {
        page.prose(format!("Incomplete: these could not be listed: {}.", unlisted_scopes(&health)));
    } else if health.ailments.is_empty() {
        page.prose("Nothing is failing at this moment.");
    }
    for resource in health.ailments.iter().take(MAX_ROWS) {
        add_resource(&mut page, resource, now);
    }
    add_count_of_omitted(&mut page, health.ailments.len());
    page
}

fn add_resource(page: &mut Page, resource: &UnhealthyResource, now: Time) {
    let since = resource.since.map(|since| format!(", since {}", since.whole_seconds())).unwrap_or_default();
    page.field("Failing", format_args!("{}{since}", resource.owner));
    page.link(&resource.owner, now);

    for (key, symptom) in resource.symptoms.iter().take(MAX_SYMPTOMS) {
        let part = if *key == resource.owner { String::new() } else { format!("{}/{}: ", key.kind.name, key.name) };
        page.field("", format!("{part}{} {} {}", symptom.state, symptom.reason, symptom.message).trim_end());
    }
    if resource.symptoms.len() > MAX_SYMPTOMS {
        page.field("", format_args!("and {} more", resource.symptoms.len() - MAX_SYMPTOMS));
    }

    if let Some(rollout) = &resource.rollout {
        page.field("", format_args!("revision {} differs from {} in:", rollout.revision, rollout.previous));
        page.changes(&rollout.changes);
    }
    page.blank();
}

fn add_count_of_omitted(page: &mut Page, total: usize) {
    if total > MAX_ROWS {
        page.prose(format_args!("{} more are left out; choose a namespace, or use `driftlog view`.", total - MAX_ROWS));
    }
}
