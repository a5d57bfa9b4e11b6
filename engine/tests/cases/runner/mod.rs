//! Runs a file of cases. Each case runs twice with the same expectations: straight through, and with a restart after
//! every step.

mod cluster;
mod expect;
mod harness;
mod notation;
mod random_walks;
mod stamps;
mod step;
mod visibility;

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::path::Path;

use driftlog_engine::{Action, Id, Notice, Order, Person, State, View};
use harness::Harness;
use notation::{expand, start_time};
use serde::Deserialize;
use serde_json::{Value, json};
use step::Step;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    /// A place for YAML anchors.
    #[serde(default, rename = "shared")]
    _shared: Value,
    cases: BTreeMap<String, Vec<Step>>,
}

/// Runs the file's cases that have `filter` in their name or in the file's, and returns the outcome of each.
pub fn run_file(path: &Path, filter: &str) -> Vec<Result<(), String>> {
    let file_name = path.file_name().unwrap().display();
    let yaml = std::fs::read_to_string(path).unwrap();
    let file: CaseFile = serde_saphyr::from_str(&yaml).unwrap_or_else(|error| panic!("{file_name}: {error}"));

    let cases = file.cases.iter().map(|(name, steps)| (format!("{file_name}: {name}"), steps));
    cases.filter(|(name, _)| name.contains(filter)).map(|(name, steps)| run_both_ways(&name, steps)).collect()
}

fn run_both_ways(name: &str, steps: &[Step]) -> Result<(), String> {
    if steps.last().is_none_or(|last| last.expectations().count() == 0) {
        return Err(format!("{name}: its last step expects nothing"));
    }
    let run = |restarts| {
        let outcome = catch_unwind(|| run_case(steps, restarts));
        outcome.unwrap_or_else(|_| Err("see the panic above".into()))
    };
    run(false).map_err(|failure| format!("{name}: {failure}"))?;
    run(true).map_err(|failure| format!("{name}, with restarts: {failure}"))
}

fn run_case(steps: &[Step], restarts: bool) -> Result<(), String> {
    let mut harness = Harness::new();
    for (number, step) in (1..).zip(steps) {
        run_step(&mut harness, step, number == 1);
        if restarts && !harness.has_write_in_flight {
            harness.restart();
            harness.feed(harness.resumed_watches());
            harness.answer_requests();
        }

        for (name, wanted) in step.expectations() {
            let outcome = expect::compare(name, &observe(&harness, name), &expand(wanted));
            outcome.map_err(|failure| format!("step {number}: {failure}"))?;
        }
    }
    if restarts { Ok(()) } else { visibility::check(&harness.log, harness.driver.state()) }
}

fn run_step(harness: &mut Harness, step: &Step, is_first: bool) {
    let time = step.at.map_or(harness.now, |at| start_time() + at);
    assert!(harness.now <= time, "the steps go back in time");
    if !step.after_downtime {
        harness.run_timers_before(time);
    }
    harness.now = time;

    harness.watch_lags = step.watch_lags.unwrap_or(harness.watch_lags);
    harness.reads_fail = step.reads_fail.unwrap_or(harness.reads_fail);
    if let Some(replies) = &step.replies {
        harness.replies = replies.clone().into();
    }
    change_objects(harness, step);

    let mut notices = Vec::from_iter(step.settings.clone().map(Notice::Settings));
    notices.extend(step.notice.iter().map(|notice| serde_json::from_value(notice.clone()).unwrap()));
    harness.watches.extend(step.sight.clone());
    if step.after_downtime {
        harness.restart();
        notices.extend(harness.resumed_watches());
    }
    let reports = if is_first { &harness.watches } else { &step.sight };
    notices.extend(reports.iter().filter_map(|(kind, report)| harness.watch_notice(kind, *report)));
    for action in actions(harness, step) {
        let by = Person { name: "alice".into(), authenticated: true };
        notices.push(Notice::Order(Order { action, by, reason: "on call".into() }));
    }

    harness.feed(notices);
    harness.answer_requests();
}

fn change_objects(harness: &mut Harness, step: &Step) {
    for alias in &step.delete {
        harness.cluster.delete(alias);
    }
    for count in 1..=step.times.unwrap_or(1) {
        if let Some(interval) = step.every.filter(|_| count > 1) {
            harness.feed([]);
            let time = harness.now + interval;
            harness.run_timers_before(time);
            harness.now = time;
        }
        let numbered = |changes| -> BTreeMap<String, Value> {
            let text = json!(changes).to_string().replace("\"%%\"", &count.to_string());
            serde_json::from_str(&text.replace('%', &count.to_string())).unwrap()
        };
        for (alias, changes) in numbered(&step.put) {
            harness.cluster.put(&alias, &changes, harness.now);
        }
        for (alias, changes) in numbered(&step.patch) {
            harness.cluster.patch(&alias, &changes, harness.now);
        }
    }
}

/// What the person in this step orders.
fn actions(harness: &Harness, step: &Step) -> Vec<Action> {
    let mut actions = Vec::new();
    if let Some(order) = &step.order {
        actions.push(serde_json::from_value(expand(order)).unwrap());
    }
    if let Some(alias) = &step.approve {
        actions.extend(remedies_to_review(harness, alias).into_iter().map(|remedy| Action::Approve { remedy }));
    }
    if let Some(alias) = &step.reject {
        actions.extend(remedies_to_review(harness, alias).into_iter().map(|remedy| Action::Reject { remedy }));
    }
    if let Some(about) = &step.dismiss {
        let (rows, _) = View::Expectations.rows(harness.driver.state());
        let row = rows.iter().find(|row| row["about"] == **about).unwrap_or_else(|| panic!("nothing expects {about}"));
        actions.push(Action::Dismiss { expectation: serde_json::from_value(row["id"].clone()).unwrap() });
    }
    if let Some(span) = step.silence {
        for finding in harness.driver.state().ledger().findings() {
            actions.push(Action::Silence { finding: finding.id.clone(), until: start_time() + span });
        }
    }
    actions
}

/// The remedies whose first command has this target.
fn remedies_to_review(harness: &Harness, alias: &str) -> Vec<Id> {
    let key = harness.cluster.key_of(alias);
    let remedies = harness.driver.state().ledger().remedies().filter(|remedy| remedy.commands[0].target.key == key);
    let ids: Vec<Id> = remedies.map(|remedy| remedy.id.clone()).collect();
    assert!(!ids.is_empty(), "no remedy starts with {key}");
    ids
}

/// The actual value for one of [`Step::expectations`].
fn observe(harness: &Harness, name: &str) -> Value {
    let Harness { driver, cluster, decisions, .. } = harness;
    match name {
        "findings" => decisions.findings(cluster),
        "commands" => decisions.commands(cluster),
        "writes" => json!(decisions.writes),
        "skipped" => {
            let skipped = driver.engine().skipped();
            skipped.into_iter().map(|skipped| (skipped.rule.to_string(), json!(skipped.needs))).collect()
        }
        "objects" => cluster.objects().map(|(alias, object)| (alias, object.clone())).collect(),
        "views" => views(driver.state()),
        _ => unreachable!("a step has no expectation called {name}"),
    }
}

/// The rows of each view, and under `unreadable` the errors of all.
fn views(state: &State) -> Value {
    let mut shown = json!({});
    let mut unreadable = Vec::new();
    for view in View::ALL {
        let (rows, errors) = view.rows(state);
        let has_all_columns = |row: &Value| view.columns().iter().all(|column| row.get(column).is_some());
        assert!(rows.iter().all(has_all_columns), "a row of {view} lacks a column");
        shown[view.as_str()] = rows.into();
        unreadable.extend(errors);
    }
    shown["unreadable"] = unreadable.into();
    shown
}
