//! The daemon's Prometheus metrics. No label holds anything from an object but its kind.

mod failing;
mod gauges;
mod site;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use driftlog_engine::{CoverageChange, Entry, Input, Notice, Outcome, State};
pub(super) use failing::FailingObjects;
use gauges::StateGauges;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
pub(super) use site::MetricsSite;

/// The gauges are counted this often even if only objects have changed, since silences end and watches move on.
const REFRESH_EVERY: Duration = Duration::from_secs(1);
/// A count that takes less than this is never put off.
const CHEAP: Duration = Duration::from_millis(2);
/// A slower count takes at most one part in this many of the session's time.
const TIME_SHARE: u32 = 20;

type Labels = Vec<(&'static str, String)>;

/// The session's thread writes these, and the network thread serves them.
#[derive(Default)]
pub(super) struct Metrics {
    events: Counter,
    commands: Family<Labels, Counter>,
    gaps: Family<Labels, Counter>,
    delivery_failures: Family<Labels, Counter>,
    refused_requests: Family<Labels, Counter>,
    archive_backlog: Gauge,
    gauges: Mutex<StateGauges>,
    last_count: Mutex<Option<CountTiming>>,
    /// Every watch has reported at least once.
    is_ready: AtomicBool,
    /// When the session's current step began, if it is in one.
    busy_since: Mutex<Option<Instant>>,
}

#[derive(Clone, Copy)]
struct CountTiming {
    ended: Instant,
    took: Duration,
}

impl Metrics {
    pub fn set_busy(&self, is_busy: bool) {
        *lock(&self.busy_since) = is_busy.then(Instant::now);
    }

    pub fn set_ready(&self) {
        self.is_ready.store(true, Ordering::Relaxed);
    }

    pub fn set_archive_backlog(&self, segments: usize) {
        self.archive_backlog.set(segments as i64);
    }

    /// Counts a failure to reach `target`. A success adds zero, which makes the counter exist.
    pub fn count_delivery(&self, target: &str, has_worked: bool) {
        add(&self.delivery_failures, "target", target, u64::from(!has_worked));
    }

    pub fn count_refusal(&self, reason: &str) {
        add(&self.refused_requests, "reason", reason, 1);
    }

    /// Adds an entry to the counters. Returns whether it can have changed more than objects, and so the gauges.
    pub fn count(&self, entry: &Entry) -> bool {
        let mut notices = 0;
        for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
            notices += 1;
            match notice {
                Notice::Started(_) => self.create_counters(),
                Notice::Answer { answer, .. } => add(&self.commands, "outcome", answer.outcome.as_str(), 1),
                Notice::Gap { .. } => add(&self.gaps, "cause", "store", 1),
                Notice::Sight { sight: CoverageChange::Lost { .. }, .. } => add(&self.gaps, "cause", "watch", 1),
                _ => {}
            }
        }
        self.events.inc_by((entry.batch.inputs.len() - notices) as u64);
        notices > 0 || !entry.decisions.is_empty()
    }

    /// Prometheus sees a counter's first increase only if the counter existed at zero before it.
    fn create_counters(&self) {
        for cause in ["store", "watch"] {
            add(&self.gaps, "cause", cause, 0);
        }
        for reason in ["unauthenticated", "forbidden", "review-failed"] {
            add(&self.refused_requests, "reason", reason, 0);
        }
        for outcome in Outcome::ALL {
            add(&self.commands, "outcome", outcome.as_str(), 0);
        }
    }

    /// Counts the findings, commands and watches in the state. With very many of them that is put off, so that it
    /// does not slow the session. Returns whether the gauges are up to date.
    pub fn update_gauges(&self, state: &State, has_changed: bool) -> bool {
        let began = Instant::now();
        if let Some(last) = *lock(&self.last_count) {
            let age = began - last.ended;
            if !has_changed && age < REFRESH_EVERY {
                return true;
            }
            if last.took > CHEAP && age < TIME_SHARE * last.took {
                return false;
            }
        }

        let gauges = StateGauges::of(state);
        *lock(&self.gauges) = gauges;
        *lock(&self.last_count) = Some(CountTiming { ended: Instant::now(), took: began.elapsed() });
        true
    }
}

fn add(counters: &Family<Labels, Counter>, label: &'static str, value: &str, amount: u64) {
    counters.get_or_create(&vec![(label, value.into())]).inc_by(amount);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
