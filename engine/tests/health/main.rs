//! Tests of health, written as cases in the YAML files of this folder.
//!
//! A case has some objects, and the lines that the report on them must have at 12:00. In the objects:
//!
//! - `is: apps/v1 Deployment shop/web` stands for the kind and the name. The object was created at 06:00.
//! - `Ready=False Reason @11:00`, in a list of conditions, is that condition. The reason and the time are optional.
//! - `@11:00` is that time.

#![cfg(test)]

use std::sync::Arc;

use driftlog_engine::{
    Batch, Change, CoverageChange, Entry, Event, Health, HealthStatus, Input, Kind, Notice, Redactor, Scope, Settings,
    State, Time, UnhealthyResource, Upgrade, health,
};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    settings: Settings,
    /// The kinds that were listed in full, such as `v1 Service`.
    #[serde(default)]
    listed: Vec<String>,
    objects: Vec<Value>,
    /// None if every object is healthy.
    #[serde(default)]
    expect: Vec<String>,
}

fn at(clock: &str) -> Time {
    format!("2026-03-02T{}:00Z", clock.trim_start_matches('@')).parse().unwrap()
}

fn condition(short: &str) -> Value {
    let mut words = short.split(' ');
    let (name, status) = words.next().unwrap().split_once('=').unwrap();
    let mut condition = json!({"type": name, "status": status});
    for word in words {
        condition[if word.starts_with('@') { "lastTransitionTime" } else { "reason" }] = word.into();
    }
    condition
}

fn expand(value: &mut Value, field: &str) {
    if let Some(short) = value.as_str().filter(|_| field == "conditions") {
        *value = condition(short);
    }
    match value {
        Value::String(text) if text.starts_with('@') => *value = json!(at(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| expand(item, field)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| expand(value, name)),
        _ => {}
    }
}

fn added(mut fields: Value) -> Input {
    let identity = fields.as_object_mut().unwrap().remove("is").unwrap();
    let [api_version, kind, path] = identity.as_str().unwrap().split(' ').collect::<Vec<_>>()[..] else {
        panic!("{identity} is not an API version, a kind and a name");
    };
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    let metadata = json!({"namespace": namespace, "name": name, "creationTimestamp": "@06:00"});
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
    json_patch::merge(&mut object, &fields);
    expand(&mut object, "");
    Event::new(Change::Added, Arc::new(Redactor::new([0; 32]).object(object.to_string().as_bytes()).unwrap())).into()
}

fn report(case: &Case) -> Health {
    let listed = case.listed.iter().map(|kind| {
        let (api_version, name) = kind.split_once(' ').unwrap();
        Notice::Sight { scope: Scope::new(Kind::of(api_version, name), None), sight: CoverageChange::Streamed }.into()
    });
    let inputs = listed.chain([Notice::Settings(case.settings.clone()).into()]);
    let inputs = inputs.chain(case.objects.iter().cloned().map(added)).collect();
    let entry = Entry { batch: Batch { seq: 1, time: at("12:00"), inputs }, decisions: Vec::new() };
    let mut state = State::default();
    state.apply(&entry);
    health(&state, at("12:00"))
}

fn describe(status: HealthStatus, resource: &UnhealthyResource) -> String {
    let states = resource.symptoms.iter().map(|(_, symptom)| symptom.state.clone());
    let events = resource.events.iter().map(|event| format!("event {}", event.reason));
    let cause = resource.cause.iter().map(|cause| format!("because of {cause}"));
    format!("{status} {}: {}", resource.owner, Vec::from_iter(states.chain(events).chain(cause)).join(", "))
}

fn describe_upgrade(upgrade: &Upgrade) -> String {
    let pools = upgrade.lagging_pools.iter().map(|pool| format!("pool {}", pool.name));
    let nodes = upgrade.cordoned_nodes.iter().map(|node| format!("node {node}"));
    let budgets = upgrade.blocking_budgets.iter();
    let budgets = budgets.map(|it| format!("budget {} on {}", it.budget.path(), it.node.as_deref().unwrap_or("?")));
    let waits = upgrade.lagging_operators.iter().cloned().chain(pools).chain(nodes).chain(budgets);
    format!("upgrade {} to {}: {}", upgrade.from, upgrade.to, Vec::from_iter(waits).join(", "))
}

fn lines(report: &Health) -> Vec<String> {
    let mut lines = Vec::from_iter(report.upgrades.iter().map(describe_upgrade));
    lines.extend(report.ailments.iter().map(|it| describe(HealthStatus::Failing, it)));
    lines.extend(report.progressing.iter().map(|it| describe(HealthStatus::Progressing, it)));
    lines.extend(report.suspended.iter().map(|it| describe(HealthStatus::Suspended, it)));
    lines.extend(report.basis.not_judged.keys().map(|kind| format!("unknown {kind}")));
    lines.extend(report.basis.check_errors.iter().cloned());
    lines.sort();
    lines
}

fn run(yaml: &str) {
    let cases: Vec<Case> = serde_saphyr::from_str(yaml).unwrap();
    let failures = cases.into_iter().filter_map(|mut case| {
        case.expect.sort();
        let found = lines(&report(&case));
        (found != case.expect).then(|| format!("{}\n  expected {:#?}\n  found {found:#?}", case.name, case.expect))
    });
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn any_kind_is_judged_by_convention() {
    run(include_str!("convention.yaml"));
}

#[test]
fn the_kinds_of_kubernetes_are_known() {
    run(include_str!("kubernetes.yaml"));
}

#[test]
fn the_kinds_and_upgrades_of_openshift_are_known() {
    run(include_str!("openshift.yaml"));
}

#[test]
fn checks_in_cel_come_first() {
    run(include_str!("checks.yaml"));
}
