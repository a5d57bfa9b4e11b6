//! When a Pod or a Node was ready.

use std::sync::Arc;

use driftlog_engine::{Object, Span, Time};
use serde_json::Value;

use crate::Revision;
use crate::query::edits::earlier_of;
use crate::query::fields::{items, time};

/// The pods of a StatefulSet share their names.
const MAX_LIVES: usize = 8;
/// The kubelet waits at most this long before it restarts a crashed container.
const MAX_BACKOFF: Span = Span::minutes(5);
/// This keeps the arithmetic on a count from a capture within range.
const MAX_RESTARTS: i64 = 1 << 20;
/// A pod that was first seen unready is taken to have been ready once, if it failed this long after its creation.
const LONGEST_START: Span = Span::minutes(10);
/// A pod that flaps keeps its longest period of readiness, and this many of its latest.
const MAX_PERIODS: usize = 4;

/// One Pod or Node, from its creation until it began to terminate.
#[derive(Clone)]
pub(super) struct Life {
    /// The last version before it began to terminate.
    pub last: Arc<Object>,
    pub started: Time,
    /// The periods in which it was ready and that have ended, oldest first.
    pub ready_periods: Vec<[Time; 2]>,
    pub ready_since: Option<Time>,
    /// Whether its containers have all ended with success.
    pub has_completed: bool,
    pub ended: Option<Time>,
    /// The revision in which a Node last stopped being ready.
    pub lost_readiness: Option<Revision>,
}

impl Life {
    /// Adds a revision to the last life, or begins a new one. It ignores all other kinds.
    pub fn follow(lives: &mut Vec<Life>, revision: &Revision, last_seen: Option<Time>) {
        let object = &revision.object;
        let kind = &object.key().kind;
        if !kind.group.is_empty() || kind.name != "Pod" && kind.name != "Node" {
            return;
        }
        let is_ending = revision.change.removes() || object.deleted_at().is_some();
        let is_same = |life: &&mut Life| life.last.uid() == object.uid() && (is_ending || life.ended.is_none());
        match lives.last_mut().filter(is_same) {
            Some(life) if is_ending => life.ended = life.ended.or(Some(revision.time)),
            Some(life) => life.update(revision, last_seen),
            None => {
                lives.push(Life { ended: is_ending.then_some(revision.time), ..Life::begin(revision) });
                lives.drain(..lives.len().saturating_sub(MAX_LIVES));
            }
        }
    }

    fn begin(revision: &Revision) -> Life {
        let object = &revision.object;
        let started = earlier_of(revision.time, object.created_at(), None);
        let mut life = Life {
            last: object.clone(),
            started,
            ready_periods: Vec::new(),
            ready_since: None,
            has_completed: false,
            ended: None,
            lost_readiness: None,
        };
        life.update(revision, None);
        if life.ready_since.is_none()
            && started < revision.time
            && let Some(failed_at) = inferred_failure_time(object).filter(|time| *time > started + LONGEST_START)
        {
            life.ready_periods.push([started, failed_at]);
        }
        life
    }

    fn update(&mut self, revision: &Revision, last_seen: Option<Time>) {
        self.last = revision.object.clone();
        let ready = revision.object.condition("Ready").unwrap_or_default();
        self.has_completed = ready["reason"] == "PodCompleted";
        let changed_at = earlier_of(revision.time, time(&ready["lastTransitionTime"]), last_seen);
        match (self.ready_since, ready["status"] == "True") {
            (None, true) => self.ready_since = Some(changed_at),
            (Some(since), false) => {
                self.ready_since = None;
                self.end_period([since, changed_at]);
                if revision.object.key().kind.name == "Node" {
                    self.lost_readiness = Some(revision.clone());
                }
            }
            _ => {}
        }
    }

    fn end_period(&mut self, period: [Time; 2]) {
        self.ready_periods.push(period);
        if let [[a_from, a_to], [b_from, b_to], ..] = self.ready_periods[..]
            && self.ready_periods.len() > MAX_PERIODS + 1
        {
            self.ready_periods.remove(usize::from(a_to - a_from > b_to - b_from));
        }
    }
}

/// The earliest time since which a pod may have been unready. A crashing container without a readiness probe is ready
/// for a moment after each restart, so the time of its condition can be much later than its first crash.
fn inferred_failure_time(pod: &Object) -> Option<Time> {
    let stated = time(&pod.condition("Ready")?["lastTransitionTime"])?;
    let value = pod.value().ok()?;
    let loops = container_statuses(&value).map(|status| {
        let run = last_run(status).filter(|run| *run < LONGEST_START).unwrap_or_default();
        let restarts = status["restartCount"].as_i64().unwrap_or(0).clamp(0, MAX_RESTARTS);
        Span::from_micros((MAX_BACKOFF.micros() + run.micros().max(0)) * restarts)
    });
    Some(stated - loops.max().unwrap_or_default())
}

pub(super) fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["status"]["initContainerStatuses"]).chain(items(&pod["status"]["containerStatuses"]))
}

/// How the container last ended, or null if it never has.
pub(super) fn termination(status: &Value) -> &Value {
    let current = &status["state"]["terminated"];
    if current.is_object() { current } else { &status["lastState"]["terminated"] }
}

pub(super) fn last_run(status: &Value) -> Option<Span> {
    let ended = termination(status);
    // A container that could not be started has the start time 1970.
    let started = time(&ended["startedAt"]).filter(|time| time.micros() > 0)?;
    Some(time(&ended["finishedAt"])? - started)
}
