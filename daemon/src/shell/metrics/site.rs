//! Serves `/metrics`, `/healthz` and `/readyz`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_store::Store;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::gauges::KindWatches;
use super::{FailingObjects, Labels, Metrics, lock};
use crate::control::Health;
use crate::shell::health::SharedHealth;
use crate::shell::wall_time;

/// One step never takes this long unless the session's thread hangs, such as on a dead volume.
const STUCK_AFTER: Duration = Duration::from_secs(300);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct MetricsSite {
    pub(in crate::shell) metrics: Arc<Metrics>,
    pub(in crate::shell) health: SharedHealth,
    pub(in crate::shell) failing: FailingObjects,
    pub(in crate::shell) store_dir: PathBuf,
}

impl Site for MetricsSite {
    fn answer(&self, request: &Request) -> Reply {
        if !request.is_read() {
            return self.refusal(405, "only GET is answered");
        }
        let probe = match request.path()[..] {
            ["metrics"] => return Reply::new(200, OPEN_METRICS, self.encode()),
            ["healthz"] => self.liveness(),
            ["readyz"] => self.readiness(),
            _ => return self.refusal(404, "there are /metrics, /healthz and /readyz"),
        };
        match probe {
            Ok(()) => self.refusal(200, "ok"),
            Err(problem) => self.refusal(503, problem),
        }
    }
}

impl MetricsSite {
    /// A failed store does not count here, because a restart does not fix a full disk.
    fn liveness(&self) -> Result<(), &'static str> {
        match *lock(&self.metrics.busy_since) {
            Some(since) if since.elapsed() > STUCK_AFTER => Err("the engine is stuck"),
            _ => Ok(()),
        }
    }

    fn readiness(&self) -> Result<(), &'static str> {
        match self.health.get() {
            Health::StoreFailed { .. } => Err("the store has failed"),
            Health::Recording if self.metrics.is_ready.load(Ordering::Relaxed) => Ok(()),
            _ => Err("starting"),
        }
    }

    fn encode(&self) -> String {
        let metrics = &self.metrics;
        let mut registry = Registry::with_prefix("driftlog");
        registry.register("events", "Watch events recorded", metrics.events.clone());
        registry.register("commands", "Writes sent, by their outcome", metrics.commands.clone());
        registry.register("gaps", "Breaks in the recording", metrics.gaps.clone());
        registry.register(
            "delivery_failures",
            "Failed attempts to notify or to archive",
            metrics.delivery_failures.clone(),
        );
        registry.register(
            "archive_backlog_segments",
            "Sealed segments that are not archived yet",
            metrics.archive_backlog.clone(),
        );
        registry.register(
            "refused_requests",
            "Callers who were refused, by the reason",
            metrics.refused_requests.clone(),
        );
        self.register_gauges(&mut registry);

        let mut text = String::new();
        _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }

    fn register_gauges(&self, registry: &mut Registry) {
        let store_bytes: u64 = Store::open(&self.store_dir).map_or(0, |store| store.disk_use().iter().sum());
        let is_recording = self.health.get() == Health::Recording;
        // Until the first lists are in, the rows would say that nothing is failing. This count comes before the lock
        // below, which the session's thread takes too.
        let failing = self.readiness().ok().and_then(|()| self.failing.by_kind());
        let now = wall_time();
        let gauges = lock(&self.metrics.gauges);

        let mut register = |name: &str, help: &str, series: Vec<(Labels, i64)>| {
            let family = Family::<Labels, Gauge>::default();
            for (labels, value) in series {
                family.get_or_create(&labels).set(value);
            }
            registry.register(name, help, family);
        };
        let by_kind = |value: &dyn Fn(&KindWatches) -> i64| {
            Vec::from_iter(gauges.watches.iter().map(|(kind, watches)| (vec![("kind", kind.clone())], value(watches))))
        };
        let single = |value: i64| vec![(Labels::new(), value)];

        let lags = by_kind(&|watches| (now - watches.heard_at).micros() / 1_000_000);
        let lease_held = gauges.lease_held.map(|is_held| single(is_held.into())).unwrap_or_default();
        register("findings", "Open findings that are not silenced", Vec::from_iter(gauges.findings.clone()));
        register(
            "commands_waiting",
            "Commands that only a person can move on",
            Vec::from_iter(gauges.commands_waiting.clone()),
        );
        register("health_known", "Whether failing objects can be counted", single(failing.is_some().into()));
        register(
            "failing_objects",
            "Objects that `view health` lists as failing",
            failing.into_iter().flatten().map(|(kind, count)| (vec![("kind", kind)], count)).collect(),
        );
        register("watch_up", "Whether a kind is being watched", by_kind(&|watches| watches.are_all_up.into()));
        register("watch_lag_seconds", "Time since a watch's position was last recorded", lags);
        register("lease_held", "Whether this daemon holds the Lease; absent if it needs none", lease_held);
        register("recording", "Whether the store takes writes", single(is_recording.into()));
        register(
            "config_valid",
            "Whether the configuration file is in use",
            single(self.health.refused_config().is_none().into()),
        );
        register("store_bytes", "The size of the store", single(store_bytes as i64));
        register("store_limit_bytes", "retention.maxSize", single(gauges.store_limit_bytes as i64));
    }
}
