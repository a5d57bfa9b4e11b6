//! `status`: shows whether the daemon runs, what it watches, what waits for approval, and what the store holds.

mod watches;

use std::collections::BTreeMap;

use anyhow::Result;
use driftlog_daemon::control::{self, Health, RefusedConfig};
use driftlog_daemon::describe_modes;
use driftlog_engine::{Coverage, FindingState, Lease, Ledger, Remedy, Span, State, Time, Visibility, WatchStatus};
use driftlog_replay::{Gap, GapFinder, Recording, Scan};
use driftlog_store::{Costs, Origin, Store};
use serde_json::{Value, json};

use crate::cli::args::Output;
use crate::cli::global_args::GlobalArgs;
use crate::cli::time_arg;
use crate::cli::warnings::redaction_key;
use crate::render::decisions::{self, colon_and};
use crate::render::json::{self, Totals};
use crate::render::terminal::{self, Screen, warn};
use crate::render::text::{age, bytes, count};
use crate::render::{costs, silences};

/// How many of the latest gaps are printed. JSON has them all.
const MAX_GAPS: usize = 8;
const NEEDS_APPROVAL: &str = "so each write needs approval until `driftlog resume --enforce`";

#[derive(clap::Args)]
pub struct Args {
    /// Look for gaps in the recording, and add up what costs most, from this time on
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = time_arg::past, allow_hyphen_values = true)]
    since: Time,
    /// List every watch, however many there are
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let store = global.open_store()?;
        let mut warnings = Vec::new();
        let mut refused_config = None;
        let daemon = match control::send(store.dir(), &control::Request::default()) {
            Ok(Some(receipt)) => {
                refused_config = receipt.refused_config;
                Daemon::Running { pid: receipt.pid, health: receipt.health }
            }
            Ok(None) => Daemon::Stopped,
            // Someone who may read the store but not use its socket still gets all that the log holds.
            Err(error) => {
                warnings.push(format!("{:#}", anyhow::Error::from(error)));
                Daemon::Unknown
            }
        };

        if let Some(refused) = refused_config.as_mut().filter(|_| store.visibility().is_some()) {
            // The error can quote any part of the file.
            refused.error = "the daemon's log says why".into();
        }

        let recording = Recording::from(store.clone());
        let mut gap_finder = GapFinder::default();
        let result = recording.read(Scan::default().after(self.since).with_expired().kinds(|_| false), |step| {
            gap_finder.apply(step);
            Ok(())
        })?;
        // A gap that has not ended is left out, since the table of watches shows it.
        let gaps = gap_finder.finish().into_iter().filter(|gap| gap.to >= Some(self.since)).collect();

        warnings.extend(result.damage_warnings());
        warnings.extend(redaction_key::missing_or_replaced(&store, self.since)?);
        warnings.extend(store.visibility().and_then(Visibility::caveat));
        warnings.iter().for_each(warn);

        // The first pass skipped the events, and only they say when each watch last delivered something.
        let state = recording.state(Scan::state_at(None))?.state;
        // A store that ends before the period is judged by its own last day.
        let costs = store.costs(if state.time() < self.since { state.time() - Span::days(1) } else { self.since })?;
        let status = Status {
            store,
            state,
            daemon,
            refused_config,
            totals: (&result).into(),
            gaps,
            costs,
            now: time_arg::now(),
        };
        if self.output.is_json() {
            return screen.json(&json::merge(status.json(), json!({"warnings": warnings})));
        }
        status.print(screen, self.all);
        Ok(())
    }
}

/// What asking the store's socket showed.
enum Daemon {
    Running {
        pid: u32,
        health: Health,
    },
    Stopped,
    /// The socket could not be asked.
    Unknown,
}

struct Status {
    store: Store,
    state: State,
    daemon: Daemon,
    refused_config: Option<RefusedConfig>,
    totals: Totals,
    gaps: Vec<Gap>,
    costs: Costs,
    now: Time,
}

impl Status {
    fn ledger(&self) -> &Ledger {
        self.state.ledger()
    }

    fn lease(&self) -> Option<&Lease> {
        self.ledger().relevant_lease()
    }

    /// The sizes of the log, the views and the audit files. They would tell of what a restricted reader may not see.
    fn disk_use(&self) -> Option<[u64; 3]> {
        (self.store.visibility().is_none_or(|it| it.covers_the_recording)).then(|| self.store.disk_use())
    }

    fn waiting_remedies(&self) -> impl Iterator<Item = &Remedy> {
        self.ledger().remedies().filter(|remedy| remedy.awaits_person())
    }

    fn count_findings(&self, state: FindingState) -> usize {
        self.ledger().findings().filter(|finding| finding.state == state).count()
    }

    fn has_stopped_recording(&self) -> bool {
        matches!(self.daemon, Daemon::Stopped | Daemon::Running { health: Health::StoreFailed { .. }, .. })
    }

    /// After a crash or a failure of the store, the log still says that the watches run. They are reported as down.
    fn watch_status(&self, coverage: &Coverage) -> WatchStatus {
        match coverage.status {
            WatchStatus::Watching if self.has_stopped_recording() => WatchStatus::Down,
            status => status,
        }
    }

    /// Returns the time since a watch last delivered an event or a bookmark, if it ever did.
    fn lag(&self, coverage: &Coverage) -> Option<Span> {
        (!coverage.cursor.is_empty()).then(|| (self.now - coverage.heard_at).max(Span::ZERO))
    }

    fn json(&self) -> Value {
        let settings = self.ledger().settings();
        let retention = settings.retention.clone().unwrap_or_default();
        let watches = self.ledger().coverage().map(|(scope, coverage)| {
            json!({
                "group": scope.kind.group,
                "kind": scope.kind.name,
                "namespace": scope.namespace,
                "status": self.watch_status(coverage),
                "since": coverage.since,
                "message": coverage.message,
                "lagSeconds": self.lag(coverage).map(|lag| lag.micros() as f64 / 1e6),
            })
        });
        let selectors =
            settings.all_rules().filter_map(|rule| Some((rule.name, settings.rule(rule.name).selector.as_ref()?)));
        let process = match &self.daemon {
            Daemon::Running { pid, health } => json!({"running": true, "pid": pid, "health": health}),
            Daemon::Stopped => json!({"running": false, "pid": null, "health": null}),
            Daemon::Unknown => json!({"running": null, "pid": null, "health": null}),
        };

        let recorded = json!({
            "store": json::merge(json!(self.store.manifest()), json!({"path": self.store.dir().to_string_lossy()})),
            "at": self.state.time(),
            "mode": settings.mode,
            "rules": BTreeMap::from_iter(settings.all_rules().map(|rule| (rule.name, settings.mode_of(rule.name)))),
            "selectors": BTreeMap::from_iter(selectors),
            "lease": self.lease(),
            "pauses": Vec::from_iter(self.ledger().pauses(self.now)),
            "silences": silences::in_force(self.ledger(), self.now),
            "refusedConfig": self.refused_config,
            "events": self.totals.events,
            "objects": self.totals.objects,
            "findings": {
                "open": self.count_findings(FindingState::Open),
                "pending": self.count_findings(FindingState::Pending),
            },
            "waiting": Vec::from_iter(self.waiting_remedies().flat_map(json::commands)),
            "watches": Vec::from_iter(watches),
            "gaps": self.gaps,
            "skipped": json::skipped(&self.state.skipped()),
            "disk": self.disk_use().map(|[log, views, audit]| json!({"log": log, "views": views, "audit": audit})),
            "costs": costs::json(&self.costs, self.ledger()),
            "retention": {
                "maxAge": retention.age(),
                "maxSize": retention.size().0,
                "auditMaxAge": retention.audit_age(),
                "kindPercent": retention.percent_for_one_kind(),
                "coalesce": retention.coalescing_interval(),
            },
            "expiredUntil": self.ledger().expired().map(|expired| expired.until),
        });
        json::merge(process, recorded)
    }

    fn print(&self, screen: &mut Screen, lists_all: bool) {
        self.print_daemon(screen);
        self.print_limits_on_writes(screen);
        self.print_store(screen);
        costs::print_budgets(screen, &self.costs, self.ledger());

        let open = self.count_findings(FindingState::Open);
        screen.field("Findings", format_args!("{open} open, {} pending", self.count_findings(FindingState::Pending)));
        self.print_gaps(screen);
        if !self.has_stopped_recording() {
            terminal::decisions::print_skipped_rules(screen, &self.state.skipped());
        }

        let waiting: Vec<_> = self.waiting_remedies().flat_map(decisions::steps).collect();
        if !waiting.is_empty() {
            screen.blank();
            screen.heading("Waiting for `driftlog approve ID` or `driftlog reject ID`");
            terminal::decisions::print_commands(screen, &waiting);
        }
        costs::print(screen, &self.costs);
        screen.blank();
        self.print_watches(screen, lists_all);
    }

    fn print_daemon(&self, screen: &mut Screen) {
        let last = self.state.time().whole_seconds();
        match &self.daemon {
            Daemon::Running { pid, health } => {
                screen.field("Daemon", format_args!("running as process {pid}"));
                if let Health::StoreFailed { since, cause } = health {
                    let since = since.whole_seconds();
                    screen.field("Failing", format_args!("nothing is recorded or sent since {since}: {cause}"));
                }
            }
            Daemon::Stopped => screen.field("Daemon", format_args!("not running; the last record is from {last}")),
            Daemon::Unknown => screen.field("Daemon", format_args!("unknown; the last record is from {last}")),
        }
        if let Some(RefusedConfig { since, error, is_on_last_good, .. }) = &self.refused_config {
            screen.field("Config", format_args!("refused since {}: {error}", since.whole_seconds()));
            let effect = if *is_on_last_good {
                "the daemon started on its last good configuration, and sends nothing until the file is mended"
            } else {
                "the daemon goes on with the one before"
            };
            screen.field("", effect);
        }
        if let Some(cluster) = &self.store.manifest().cluster {
            screen.field("Cluster", cluster);
        }
    }

    fn print_limits_on_writes(&self, screen: &mut Screen) {
        let hides_rules = self.store.visibility().is_some_and(|it| !it.covers_the_recording);
        let remark = if hides_rules { "; custom rules are not shown, and may have other modes" } else { "" };
        screen.field("Mode", format_args!("{}{remark}", describe_modes(self.ledger().settings())));
        if let Some(lease) = self.lease() {
            screen.field("Lease", lease.obstacle.as_ref().map_or("held".into(), |why| format!("not held: {why}")));
            if let Some(takeover) = self.ledger().untrusted_takeover() {
                screen.field("", format_args!("taken over {takeover}, {NEEDS_APPROVAL}"));
            }
        }
        if let Some(cause) = self.ledger().untrusted_loss() {
            screen.field("Damage", format_args!("{cause}. A pause may be lost, {NEEDS_APPROVAL}"));
        }
        for pause in self.ledger().pauses(self.now) {
            let until = pause.until.map_or("resumed".into(), |until| until.whole_seconds().to_string());
            let what = pause.rule.as_deref().unwrap_or("every rule");
            screen.field("Paused", format_args!("{what} until {until}, by {}{}", pause.by, colon_and(&pause.reason)));
        }
        let silences = silences::in_force(self.ledger(), self.now);
        if !silences.is_empty() {
            let hidden = count(silences.iter().map(|silence| silence.findings.len()).sum::<usize>(), "finding");
            screen.field("Silences", format_args!("{} in force, over {hidden}; see `silences`", silences.len()));
        }
    }

    fn print_store(&self, screen: &mut Screen) {
        let origin = self.store.manifest().origin;
        let Some([log, views, audit]) = self.disk_use().map(|sizes| sizes.map(bytes)) else { return };
        let events = count(self.totals.events, "event");
        let objects = count(self.totals.objects, "live object");
        screen.field("Store", format_args!("{} ({origin})", self.store.dir().display()));
        screen.field("Disk", format_args!("{log} of log and {views} of views, for {events} and {objects}"));

        if origin == Origin::Live {
            let retention = self.ledger().settings().retention.clone().unwrap_or_default();
            let ages = format!("{} of events and {} of decisions", retention.age(), retention.audit_age());
            screen.field("Retention", format_args!("{ages}, within {}", retention.size()));
        }
        if let Some(expired) = self.ledger().expired() {
            let events = format!("events up to {}, by {}", expired.until.whole_seconds(), expired.reason);
            screen.field("Expired", format_args!("{events}; their decisions take {audit}"));
        }
    }

    fn print_gaps(&self, screen: &mut Screen) {
        if self.gaps.is_empty() {
            return screen.field("Gaps", "none");
        }
        let describe = |gap: &Gap| {
            let recovery = match gap.relisted.as_slice() {
                [] => "the watches resumed, and no event was lost".into(),
                [only] => format!("{only} was listed again"),
                several => format!("{} were listed again", count(several.len(), "kind")),
            };
            let length = age(gap.to.unwrap_or(self.now) - gap.from);
            format!("{} for {length}: {}; {recovery}", gap.from.whole_seconds(), gap.reason)
        };
        screen.fields("Gaps", self.gaps.iter().rev().take(MAX_GAPS).map(describe));
        if self.gaps.len() > MAX_GAPS {
            screen.field("", format_args!("and {} earlier; -o json has them all", self.gaps.len() - MAX_GAPS));
        }
    }
}
