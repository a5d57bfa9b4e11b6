//! A view at one moment, as a page.

use driftlog_engine::{Health, State, Time, View, ViewRows, WatchStatus};
use driftlog_replay::LikelyCauses;

use super::Page;
use crate::render::health::{self, Failure, OtherTrouble};
use crate::render::view_rows::{cells, is_in, titles, why_empty};

const MAX_ROWS: usize = 500;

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
    let mut report = driftlog_engine::health(state, now);
    namespace.into_iter().for_each(|namespace| report.retain_namespace(namespace));
    of_health_report(&report, &LikelyCauses::new(), state, now)
}

pub fn of_health_report(report: &Health, causes: &LikelyCauses, state: &State, now: Time) -> Page {
    let mut page = Page::default();
    let is_capture = state.ledger().coverage().any(|(_, coverage)| coverage.status == WatchStatus::Captured);
    let other = OtherTrouble { counts_pending_findings: is_capture, has_urgent_alert: false };
    page.prose(format_args!("Health: {}.", health::headline(report, other)));
    for upgrade in report.upgrades.iter().take(MAX_ROWS) {
        page.prose(health::upgrade_title(upgrade, now));
        health::upgrade_fields(upgrade).into_iter().for_each(|(label, text)| page.field(label, text));
        page.blank();
    }

    let failures = health::worst_first(&report.ailments, causes);
    for failure in failures.iter().take(MAX_ROWS) {
        add_failure(&mut page, failure, now);
    }
    add_count_of_omitted(&mut page, failures.len());
    for (label, resources) in [("Progressing", &report.progressing), ("Suspended", &report.suspended)] {
        if !resources.is_empty() {
            page.field(label, health::names(resources.iter().map(|resource| resource.owner.to_string())));
        }
    }
    health::basis_fields(report).into_iter().for_each(|(label, text)| page.field(label, text));
    if is_capture {
        page.field("Not read", "alerts; `driftlog replay` of the capture shows any that it has");
    }
    page
}

fn add_failure(page: &mut Page, failure: &Failure, now: Time) {
    let resource = failure.resource;
    page.field("Failing", health::title(resource, now));
    page.link(&resource.owner, now);
    health::details(failure, now).into_iter().for_each(|line| page.field("", line));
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
