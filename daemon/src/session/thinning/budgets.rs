//! A token bucket of bytes for each kind, which says whether the kind is taking more than its share of the store.

use std::collections::BTreeMap;

use driftlog_engine::{Input, Kind, Notice, Retention, Settings, Span, State};

/// A kind may write this part of its share at once, so that an upgrade or an incident is recorded in full.
const BURST: f64 = 0.25;
/// A kind is within its budget again once it has saved what it may write in this time.
const RECOVERY: Span = Span::minutes(60);

pub(super) struct KindBudgets {
    retention: Retention,
    buckets: BTreeMap<Kind, Bucket>,
    updated_at: Span,
}

#[derive(Default)]
struct Bucket {
    /// The bytes that the kind has written beyond its steady rate.
    level: f64,
    is_exceeded: bool,
    has_warned: bool,
}

impl KindBudgets {
    /// A kind that was over its budget stays so, or each restart would grant it another burst.
    pub fn new(settings: &Settings, state: &State, now: Span) -> KindBudgets {
        let full = || Bucket { level: f64::INFINITY, is_exceeded: true, has_warned: false };
        KindBudgets {
            retention: settings.retention.clone().unwrap_or_default(),
            buckets: state.ledger().kinds_over_budget().map(|(kind, _)| (kind.clone(), full())).collect(),
            updated_at: now,
        }
    }

    pub fn apply_settings(&mut self, settings: &Settings) {
        self.retention = settings.retention.clone().unwrap_or_default();
    }

    pub fn is_exceeded(&self, kind: &Kind) -> bool {
        self.buckets.get(kind).is_some_and(|bucket| bucket.is_exceeded)
    }

    pub fn is_any_exceeded(&self) -> bool {
        self.buckets.values().any(|bucket| bucket.is_exceeded)
    }

    /// Charges the bytes that were written since the last call, and adds a notice for each kind that has passed its
    /// budget or is within it again. `store_bytes` is `None` for a store without a size limit.
    pub fn update(&mut self, store_bytes: Option<u64>, written: Vec<(Kind, f64)>, now: Span, batch: &mut Vec<Input>) {
        let elapsed = now.micros() - std::mem::replace(&mut self.updated_at, now).micros();
        let Some(store_bytes) = store_bytes else { return };
        let is_enabled = self.retention.coalescing_interval() > Span::ZERO;
        let percent = self.retention.percent_for_one_kind();
        let share = store_bytes as f64 * f64::from(percent) / 100.0;
        let allowed_in = |micros: i64| share * micros as f64 / self.retention.age().micros() as f64;
        let capacity = share * BURST;
        let recovered = capacity - allowed_in(RECOVERY.micros()).min(capacity / 2.0);

        for bucket in self.buckets.values_mut() {
            bucket.level = (bucket.level - allowed_in(elapsed)).max(0.0);
        }
        for (kind, bytes) in written {
            self.buckets.entry(kind).or_default().level += bytes;
        }

        for (kind, bucket) in &mut self.buckets {
            let is_exceeded = is_enabled && bucket.level > if bucket.is_exceeded { recovered } else { capacity };
            bucket.level = bucket.level.min(capacity);
            if is_exceeded != bucket.is_exceeded {
                bucket.is_exceeded = is_exceeded;
                batch.push(Notice::KindBudget { kind: kind.clone(), is_exceeded }.into());
            }
            if is_exceeded && !bucket.has_warned {
                bucket.has_warned = true;
                tracing::warn!(
                    "{kind} is on course to take more than {percent}% of the store, so versions of its busiest \
                     objects are left out unless a rule needs them; `driftlog status` shows what costs most"
                );
            }
        }
    }
}
