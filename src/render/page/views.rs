//! A view at one moment, as a page.

use anyhow::Result;
use driftlog_engine::{ObjectKey, Time, UnhealthyResource, View, ViewRows};
use serde_json::Value;

use super::Page;
use crate::analysis::{Filter, Moment};
use crate::render::health::{self, Failure};
use crate::render::text::count;
use crate::render::view_rows::{cells, is_in, titles, why_empty};
use crate::render::{alerts, verdict};

const MAX_FAILURES: usize = 500;

/// Returns the page with up to `limit` rows from `offset` on, and how many rows there are in all.
pub fn of_view(view: View, moment: &Moment, filter: &Filter, offset: usize, limit: usize) -> (Page, usize) {
    let state = moment.state();
    let namespace = filter.namespace.as_deref();
    // A view that has no namespace column, such as that of the nodes, is about the whole cluster.
    let mut words = filter.clone();
    words.namespace = None;

    let mut rows = Vec::new();
    let mut created_later = 0;
    let mut filtered_out = 0;
    let unreadable = ViewRows::compute(view, state, moment.state_time()).visit(|key, row| {
        if !is_in(&row, namespace) {
            return;
        }
        let cells = Vec::from_iter(cells(view, &row).map(String::from));
        if !moment.had_begun(state.get(key).and_then(|version| version.object.created_at())) {
            created_later += 1;
        } else if words.accepts(key, cells.iter().map(String::as_str)) {
            rows.push((key.clone(), cells));
        } else {
            filtered_out += 1;
        }
    });

    let mut page = Page::default();
    page.fields("Warning", unreadable);
    if created_later > 0 {
        page.field(
            "Left out",
            format_args!("{} of objects that were created later, or do not say when", count(created_later, "row")),
        );
    }
    if filtered_out > 0 {
        page.field("Left out", format_args!("{}, by the filter", count(filtered_out, "row")));
    }
    let total = rows.len();
    if total + created_later + filtered_out == 0 {
        page.prose(why_empty(view, state, moment.time, namespace));
    }
    if total == 0 {
        return (page, 0);
    }

    let inferred_title = moment.inferred_from.map(|_| "AT THIS MOMENT".to_owned());
    let shown = rows.into_iter().skip(offset).take(limit).map(|(key, mut cells)| {
        if moment.inferred_from.is_some() {
            cells.insert(0, how_it_was(&key, moment));
        }
        (state.get(&key).map(|_| key), cells)
    });
    page.linked_table(inferred_title.into_iter().chain(titles(view)), shown, moment.time);
    (page, total)
}

/// Says whether a row that was captured later may also have been so at the moment.
fn how_it_was(key: &ObjectKey, moment: &Moment) -> String {
    let value = moment.state().get(key).and_then(|version| version.object.value().ok()).unwrap_or_default();
    let times = |list: &Value, field: &str| -> Vec<Time> {
        list.as_array().into_iter().flatten().filter_map(|item| item[field].as_str()?.parse().ok()).collect()
    };
    let writes = times(&value["metadata"]["managedFields"], "time");
    let transitions = times(&value["status"]["conditions"], "lastTransitionTime");
    match writes.into_iter().chain(transitions).filter(|time| *time > moment.time).min() {
        Some(time) => format!("existed; changed later, at {}", time.whole_seconds()),
        None => "existed; no later change shows".into(),
    }
}

pub fn of_health(moment: &Moment, filter: &Filter) -> Result<Page> {
    let report = moment.health();
    let now = moment.time;
    let causes = moment.causes()?;
    let passes = |resource: &&UnhealthyResource| filter.accepts_failure(resource, causes.get(&resource.owner));
    let failing = Vec::from_iter(report.ailments.iter().filter(passes));

    let mut page = Page::default();
    page.prose(format_args!("Health: {}.", verdict::of_health(moment, filter, failing.len())));
    for upgrade in report.upgrades.iter().filter(|upgrade| filter.accepts(&upgrade.cluster, [])) {
        page.prose(health::upgrade_title(upgrade, now));
        health::upgrade_fields(upgrade).into_iter().for_each(|(label, text)| page.field(label, text));
        page.blank();
    }

    let failures = health::worst_first(failing, causes);
    for failure in failures.iter().take(MAX_FAILURES) {
        add_failure(&mut page, failure, now);
    }
    if failures.len() > MAX_FAILURES {
        let omitted = failures.len() - MAX_FAILURES;
        page.prose(format_args!("{omitted} more are left out; choose a namespace, or use `driftlog view`."));
    }
    for (label, resources) in [("Progressing", &report.progressing), ("Suspended", &report.suspended)] {
        let names = health::names(resources.iter().filter(passes).map(|resource| resource.owner.to_string()));
        page.fields(label, (!names.is_empty()).then_some(names));
    }
    if let Some(snapshot) = moment.alerts() {
        let firing = Vec::from_iter(snapshot.in_namespace(filter.namespace.as_deref()));
        page.fields("Alerts", alerts::group_by_name(&firing).iter().map(|group| alerts::describe(group, now)));
    }
    // The counts are of the whole cluster, in the state that was recorded.
    if moment.inferred_from.is_none() && filter.is_empty() {
        page.fields("Objects", health::basis_fields(report).into_iter().find(|it| it.0 == "Objects").map(|it| it.1));
    }
    Ok(page)
}

fn add_failure(page: &mut Page, failure: &Failure, now: Time) {
    let resource = failure.resource;
    page.field("Failing", health::title(resource, now));
    page.link(&resource.owner, now);
    page.fields("", health::details(failure, now));
    match (failure.likely_cause, &resource.rollout) {
        (Some(cause), _) => page.changes(&cause.edit.fields),
        (None, Some(rollout)) => {
            page.field("", format_args!("revision {} differs from {} in:", rollout.revision, rollout.previous));
            page.changes(&rollout.changes);
        }
        (None, None) => {}
    }
    page.blank();
}
