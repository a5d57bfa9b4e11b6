//! Selects what to read of a recording.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{Kind, Settings, Time};

type KindFilter = Arc<dyn Fn(&Kind) -> bool + Send + Sync>;

/// What to read of a recording. The default is everything.
///
/// Only [`Scan::until`] is exact. The other limits let a store skip work, so a visitor may still be shown more.
#[derive(Clone, Default)]
pub struct Scan {
    /// The replay may start from the last checkpoint before this time.
    pub(super) from: Option<Time>,
    pub(super) until: Option<Time>,
    /// When to send [`ReplayStep::Mark`](super::ReplayStep::Mark).
    pub(super) mark: Option<Time>,
    pub(super) kinds: Option<KindFilter>,
    /// The namespace and name of the wanted objects.
    pub(super) object: Option<(Option<String>, String)>,
    /// Segments in which none of the wanted objects changed need not be read.
    pub(super) skips_unrelated_segments: bool,
    /// See [`Selection::end_segments_at`](driftlog_store::Selection::end_segments_at).
    pub(crate) segment_ends: BTreeMap<u64, u64>,
    pub(super) with_expired: bool,
    pub(super) is_rerun: bool,
    pub(super) settings: Option<Settings>,
}

impl Scan {
    /// Reads only what is needed for the state at `time`, or at the end if that is `None`.
    pub fn state_at(time: Option<Time>) -> Scan {
        Scan { from: Some(time.unwrap_or(Time::MAX)), until: time, ..Scan::default() }
    }

    /// Reads only what is needed for the changes, from `from` on, of the objects given to [`Scan::named`].
    pub(crate) fn changes_since(from: Option<Time>) -> Scan {
        Scan { from, skips_unrelated_segments: true, ..Scan::default() }
    }

    /// Stops after the entries at this time. `None` reads to the end.
    pub fn until(self, until: Option<Time>) -> Scan {
        Scan { until, ..self }
    }

    /// Reads what follows `time`. The state at that time comes as a [`ReplayStep::Mark`](super::ReplayStep::Mark).
    pub fn after(self, time: Time) -> Scan {
        Scan { from: Some(time), mark: Some(time), ..self }
    }

    /// Reads only the objects of the kinds that `wanted` accepts. Notices and decisions are always read.
    pub fn kinds(self, wanted: impl Fn(&Kind) -> bool + Send + Sync + 'static) -> Scan {
        Scan { kinds: Some(Arc::new(wanted)), ..self }
    }

    /// Also reads the decisions that a store keeps after their events have expired. For that period, a state holds only
    /// the objects that the decisions cite.
    pub fn with_expired(self) -> Scan {
        Scan { with_expired: true, ..self }
    }

    /// Reads only the objects with this name. With a namespace, they must be in it or be cluster-scoped.
    pub fn named(self, namespace: Option<&str>, name: &str) -> Scan {
        Scan { object: Some((namespace.map(String::from), name.into())), ..self }
    }

    /// Ignores the recorded decisions, and runs this version's rules in observe mode with `settings`, or else with the
    /// recorded settings. Captures have no decisions of their own, so they are always read this way.
    pub fn rerun(self, settings: Option<Settings>) -> Scan {
        Scan { is_rerun: true, settings, kinds: None, object: None, ..self }
    }
}
