//! Judges an object of any kind by the conventions that most operators follow.

mod conditions;
mod fields;
mod words;

pub(super) use fields::has_ended_well;
use serde_json::Value;
pub(super) use words::Words;

use super::sign::{Sign, Symptom};
use super::status::{Subject, true_condition};
use crate::rules::kubernetes::stale_generation::{Lag, pause};

/// The fields of a status that count the working replicas, most exact first.
const READY_COUNTS: [&str; 5] = ["readyReplicas", "availableReplicas", "numberReady", "readyInstances", "readyNodes"];

pub(super) fn signs(subject: &Subject) -> Vec<Sign> {
    let is_ready = conditions::says_ready(&subject.status);
    let of_fields = fields::at_top(subject, is_ready);
    let mut signs = conditions::signs(&subject.status, of_fields.contains(&Sign::Good));
    signs.extend(of_fields);

    // If the top of the status says nothing, its parts decide. Otherwise only what is bad in them counts, and for an
    // object that calls itself ready, only an outright failure.
    if !fields::has_ended_well(&subject.status) {
        let is_top_silent = signs.is_empty();
        let counts = |sign: &Sign| is_top_silent || matches!(sign, Sign::Failed(_)) || sign.is_bad() && !is_ready;
        signs.extend(fields::nested(&subject.status).into_iter().filter(counts));
    }
    if !signs.contains(&Sign::Good) {
        signs.extend(fields::error(&subject.status));
    }
    if signs.is_empty() {
        signs.extend(fields::complaint(&subject.status));
    }
    if !signs.iter().any(Sign::is_bad) {
        signs.extend(replicas(subject, signs.contains(&Sign::Good)));
        signs.extend(lag(subject));
    }
    signs.extend(paused(subject));
    signs.extend(terminating(subject));
    signs
}

fn replicas(subject: &Subject, is_otherwise_good: bool) -> Option<Sign> {
    let status = &subject.status;
    let wanted = [subject.spec("replicas"), subject.spec("instances")].iter().find_map(Value::as_u64);
    let wanted = wanted
        .or_else(|| ["desiredNumberScheduled", "desiredReplicas"].iter().find_map(|name| status[name].as_u64()))?;
    let ready = READY_COUNTS.iter().find_map(|name| status[name].as_u64())?;
    if ready >= wanted {
        return Some(Sign::Good);
    }

    // OpenShift's operators have the field, but most leave it at zero.
    if ready == 0 && true_condition(status, "Available").is_some() {
        return None;
    }

    // The last change of the status is the latest time at which the count can have fallen.
    let symptom = too_few_ready(ready, wanted);
    Some(match subject.object.last_written_at() {
        _ if is_otherwise_good && ready > 0 => Sign::Busy(symptom),
        None if ready == 0 && !is_otherwise_good => Sign::NotReady(symptom),
        since => Sign::progress(Symptom { since, ..symptom }),
    })
}

pub(super) fn too_few_ready(ready: u64, wanted: u64) -> Symptom {
    Symptom::new("NotReady", format!("{ready} of {wanted} pods are ready"), None)
}

/// The controller has not seen the newest spec, so the status describes an older one.
pub(super) fn lag(subject: &Subject) -> Option<Sign> {
    let Lag { generation, observed } = Lag::of(subject.object, &subject.status)?;
    let message = format!("the spec is at generation {generation}");
    Some(Sign::progress(Symptom::new(format!("observedGeneration={observed}"), message, subject.object.written_at())))
}

pub(super) fn paused(subject: &Subject) -> Option<Sign> {
    let switch = pause::switch_of(subject.object, &subject.status, &|time| subject.cx.has_passed(time));
    switch.map(Sign::paused).or_else(|| scaled_to_zero(subject)).or_else(|| wants_no_replicas(subject))
}

pub(super) fn scaled_to_zero(subject: &Subject) -> Option<Sign> {
    (subject.spec("replicas") == 0).then(|| Sign::paused("spec.replicas=0"))
}

/// A controller that has no replicas and misses none wants none, even if something other than the spec told it so.
fn wants_no_replicas(subject: &Subject) -> Option<Sign> {
    let status = &subject.status;
    (status["replicas"] == 0 && status["unavailableReplicas"] == 0).then(|| Sign::paused("replicas=0"))
}

pub(super) fn terminating(subject: &Subject) -> Option<Sign> {
    let since = subject.object.deleted_at()?;
    let finalizers = subject.object.finalizers().join(", ");
    let message = if finalizers.is_empty() { finalizers } else { format!("it waits for the finalizers {finalizers}") };
    Some(Sign::progress(Symptom::new("Terminating", message, Some(since))))
}
