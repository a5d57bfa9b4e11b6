//! `/metrics`, `/healthz` and `/readyz`. No label or answer here holds anything of an object: not even its name.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_engine::{Entry, Input, Notice, Outcome, Severity, Sight, State, Time, WatchStatus};
use driftlog_store::Store;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::health::{Condition, Health};
use crate::cli::permissions::may_write;
use crate::cli::time_arg;

/// One batch never takes this long, unless the engine's thread hangs, as on a dead volume.
const STUCK: Duration = Duration::from_secs(300);
const NOTICEABLE: Duration = Duration::from_millis(2);

type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Metrics {
    events: Counter,
    commands: Family<Labels, Counter>,
    gaps: Family<Labels, Counter>,
    failures: Family<Labels, Counter>,
    pub archive_backlog: Gauge,
    pub is_surveyed: AtomicBool,
    busy_since: Mutex<Option<Instant>>,
    standing: Mutex<Standing>,
}

/// What is counted of the state, whenever a batch may have changed it.
#[derive(Default)]
struct Standing {
    findings: BTreeMap<Labels, i64>,
    waiting: BTreeMap<Labels, i64>,
    /// By kind: whether each of its watches is up, and when the quietest was last heard from.
    watches: BTreeMap<String, (bool, Time)>,
    lease: Option<bool>,
    size_limit: u64,
    /// When it was counted, and how long that took.
    taken: Option<(Instant, Duration)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Metrics {
    pub fn set_busy(&self, is_busy: bool) {
        *lock(&self.busy_since) = is_busy.then(Instant::now);
    }

    pub fn count_delivery(&self, target: &str, has_worked: bool) {
        self.failures.get_or_create(&vec![("target", target.into())]).inc_by(u64::from(!has_worked));
    }

    fn count_gap(&self, cause: &str, by: u64) {
        self.gaps.get_or_create(&vec![("cause", cause.into())]).inc_by(by);
    }

    /// Returns whether the entry can have changed more than objects.
    pub fn count(&self, entry: &Entry) -> bool {
        let notices = || entry.batch.inputs.iter().filter_map(Input::as_notice);
        self.events.inc_by((entry.batch.inputs.len() - notices().count()) as u64);
        for notice in notices() {
            match notice {
                // A counter must exist at zero for its first rise to be seen.
                Notice::Started(_) => {
                    ["store", "watch"].iter().for_each(|cause| self.count_gap(cause, 0));
                    Outcome::ALL
                        .iter()
                        .for_each(|it| _ = self.commands.get_or_create(&vec![("outcome", it.to_string())]));
                }
                Notice::Answer { answer, .. } => {
                    _ = self.commands.get_or_create(&vec![("outcome", answer.outcome.to_string())]).inc()
                }
                Notice::Gap { .. } => self.count_gap("store", 1),
                Notice::Sight { sight: Sight::Lost { .. }, .. } => self.count_gap("watch", 1),
                _ => {}
            }
        }
        !entry.decisions.is_empty() || notices().next().is_some()
    }

    /// Counts the findings and commands. With many of them that is put off, so that it takes at most a twentieth
    /// of the engine's time. Returns whether the counts are up to date.
    pub fn look_at(&self, state: &State, has_changed: bool) -> bool {
        let began = Instant::now();
        if let Some((taken, cost)) = lock(&self.standing).taken {
            if !has_changed && began - taken < Duration::from_secs(1) {
                return true;
            }
            if cost > NOTICEABLE && began - taken < 20 * cost {
                return false;
            }
        }
        let (ledger, settings) = (state.ledger(), state.ledger().settings());
        let mut standing = Standing {
            lease: ledger.lease().filter(|_| may_write(settings)).map(|lease| lease.obstacle.is_none()),
            size_limit: settings.retention.clone().unwrap_or_default().size().0,
            ..Standing::default()
        };
        let labels =
            |rule: &str, severity: Severity| vec![("rule", rule.to_owned()), ("severity", severity.to_string())];
        for rule in settings.all_rules() {
            standing.findings.insert(labels(rule.name, rule.severity), 0);
            standing.waiting.insert(vec![("rule", rule.name.into())], 0);
        }
        for finding in ledger.findings().filter(|it| super::notify::is_alerting(it, state.time())) {
            *standing.findings.entry(labels(&finding.rule, finding.severity)).or_default() += 1;
        }
        for remedy in ledger.remedies().filter(|remedy| remedy.awaits_person()) {
            *standing.waiting.entry(vec![("rule", remedy.rule.to_string())]).or_default() += 1;
        }
        for (scope, coverage) in ledger.coverage() {
            let is_up = coverage.status == WatchStatus::Watching;
            if is_up || matches!(coverage.status, WatchStatus::Down | WatchStatus::Forbidden) {
                let kind = format!("{}.{}", scope.kind.name, scope.kind.group).trim_end_matches('.').to_owned();
                let heard = coverage.heard_at.max(coverage.since);
                let all = standing.watches.entry(kind).or_insert((true, heard));
                *all = (all.0 && is_up, all.1.min(heard));
            }
        }
        standing.taken = Some((Instant::now(), began.elapsed()));
        *lock(&self.standing) = standing;
        true
    }
}

pub struct Probes {
    pub metrics: Arc<Metrics>,
    pub health: Health,
    pub dir: PathBuf,
}

impl Site for Probes {
    fn answer(&self, request: &Request) -> Reply {
        let verdict =
            |trouble: Option<&str>| self.refusal(if trouble.is_some() { 503 } else { 200 }, trouble.unwrap_or("ok"));
        match request.path()[..] {
            _ if !request.is_read() => self.refusal(405, "only GET is answered"),
            ["metrics"] => {
                Reply::new(200, "application/openmetrics-text; version=1.0.0; charset=utf-8", self.exposition())
            }
            // A restart does not mend a full disk, so that fails only the other probe.
            ["healthz"] => verdict(
                lock(&self.metrics.busy_since).filter(|since| since.elapsed() > STUCK).map(|_| "the engine is stuck"),
            ),
            ["readyz"] => verdict(match self.health.get() {
                Condition::StoreFailed { .. } => Some("the store has failed"),
                Condition::Recording if self.metrics.is_surveyed.load(Ordering::Relaxed) => None,
                _ => Some("starting"),
            }),
            _ => self.refusal(404, "there are /metrics, /healthz and /readyz"),
        }
    }
}

impl Probes {
    fn exposition(&self) -> String {
        let (metrics, mut registry) = (&self.metrics, Registry::with_prefix("driftlog"));
        registry.register("events", "Watch events recorded", metrics.events.clone());
        registry.register("commands", "Writes sent, by their outcome", metrics.commands.clone());
        registry.register("gaps", "Breaks in the recording", metrics.gaps.clone());
        registry.register("delivery_failures", "Failed attempts to notify or to archive", metrics.failures.clone());
        registry.register(
            "archive_backlog_segments",
            "Sealed segments that are not archived yet",
            metrics.archive_backlog.clone(),
        );
        let mut gauge = |name: &str, help: &str, values: Vec<(Labels, i64)>| {
            let family = Family::<Labels, Gauge>::default();
            values.iter().for_each(|(labels, value)| _ = family.get_or_create(labels).set(*value));
            registry.register(name, help, family);
        };
        let disk = Store::open(&self.dir).map_or(0, |store| store.disk_use().iter().sum());
        let (standing, now) = (lock(&metrics.standing), time_arg::now());
        let by_kind = |value: &dyn Fn(&(bool, Time)) -> i64| {
            Vec::from_iter(standing.watches.iter().map(|(kind, watch)| (vec![("kind", kind.clone())], value(watch))))
        };
        let only = |value: i64| vec![(Labels::new(), value)];
        gauge("findings", "Open findings that are not silenced", Vec::from_iter(standing.findings.clone()));
        gauge("commands_waiting", "Commands that only a person can move on", Vec::from_iter(standing.waiting.clone()));
        gauge("watch_up", "Whether a kind is being watched", by_kind(&|(is_up, _)| i64::from(*is_up)));
        gauge(
            "watch_lag_seconds",
            "Time since a watch's position was last recorded",
            by_kind(&|(_, heard)| (now - *heard).micros().max(0) / 1_000_000),
        );
        gauge(
            "lease_held",
            "Whether this daemon may write; absent in observe mode",
            standing.lease.map(|it| only(it.into())).unwrap_or_default(),
        );
        gauge("recording", "Whether the store takes writes", only((self.health.get() == Condition::Recording).into()));
        gauge("store_bytes", "The size of the store", only(disk as i64));
        gauge("store_limit_bytes", "retention.maxSize", only(standing.size_limit as i64));
        let mut text = String::new();
        _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }
}
