use std::collections::BTreeMap;

use anyhow::Result;
use driftlog_engine::{Coverage, FindingState, Ledger, Remedy, Span, State, Time, WatchStatus};
use driftlog_replay::{Gap, GapFinder, Recording, Scan};
use driftlog_store::{Origin, Store};
use serde_json::{Value, json};

use super::redaction_key;
use crate::cli::daemon::health::Condition;
use crate::cli::daemon::{control, modes};
use crate::cli::global_args::GlobalArgs;
use crate::cli::time_arg;
use crate::render::terminal::decisions::{self, because};
use crate::render::terminal::{Cell, Output, Screen, Table, Tone, age, bytes, count, shapes, summary, warn};

const MOST_GAPS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Look for gaps from this time on
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = time_arg::past, allow_hyphen_values = true)]
    since: Time,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let store = place.open_store()?;
        // A reader of a copy, or one who may not give orders, still gets all that the log holds.
        let asked = control::ask(store.dir(), &control::Request::default());
        let mut warnings = Vec::from_iter(asked.as_ref().err().map(|error| format!("{error:#}")));
        let daemon = asked.as_ref().map(|receipt| receipt.as_ref().map(|receipt| receipt.pid)).ok();
        let (mut finder, scan) =
            (GapFinder::default(), Scan::default().after(self.since).with_expired().kinds(|_| false));
        let recording = Recording::from(store.clone());
        let reached = recording.read(scan, |moment| {
            finder.take(moment);
            Ok(())
        })?;
        // One that is going on shows among the watches.
        let gaps = finder.finish().into_iter().filter(|gap| gap.to >= Some(self.since)).collect();
        warnings.extend(reached.damage_warnings());
        warnings.extend(redaction_key::condition(&store, self.since)?);
        warnings.iter().for_each(warn);
        // Read again with the events, since only they say when a watch was last heard.
        let state = recording.state(Scan::state_at(None))?.state;
        let status = Status {
            store: &store,
            state: &state,
            daemon,
            health: asked.ok().flatten().map(|receipt| receipt.health),
            counts: [reached.events, reached.objects],
            gaps,
            now: time_arg::now(),
        };
        if self.output.is_json() {
            return screen.json(&shapes::with(status.json(), json!({"warnings": warnings})));
        }
        status.print(screen);
        Ok(())
    }
}

struct Status<'a> {
    store: &'a Store,
    state: &'a State,
    /// `None` if the socket could not be asked, else the process id if a daemon runs.
    daemon: Option<Option<u32>>,
    health: Option<Condition>,
    counts: [u64; 2],
    gaps: Vec<Gap>,
    now: Time,
}

impl Status<'_> {
    fn lease(&self) -> Option<&driftlog_engine::Lease> {
        self.ledger().lease().filter(|_| crate::cli::permissions::may_write(self.ledger().settings()))
    }

    fn ledger(&self) -> &Ledger {
        self.state.ledger()
    }

    fn waiting(&self) -> Vec<&Remedy> {
        self.ledger().remedies().filter(|remedy| remedy.awaits_person()).collect()
    }

    fn findings(&self, state: FindingState) -> usize {
        self.ledger().findings().filter(|finding| finding.state == state).count()
    }

    fn is_idle(&self) -> bool {
        self.daemon == Some(None) || matches!(self.health, Some(Condition::StoreFailed { .. }))
    }

    /// After a crash or a failure of the store, the log's last word on a watch is that it ran.
    fn watch_status(&self, coverage: &Coverage) -> WatchStatus {
        let has_died = self.is_idle() && coverage.status == WatchStatus::Watching;
        if has_died { WatchStatus::Down } else { coverage.status }
    }

    fn lag(&self, coverage: &Coverage) -> Option<Span> {
        (!coverage.cursor.is_empty()).then(|| (self.now - coverage.heard_at).max(Span::ZERO))
    }

    fn json(&self) -> Value {
        let (settings, [log, views, audit]) = (self.ledger().settings(), self.store.disk_use());
        let kept = settings.retention.clone().unwrap_or_default();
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
        json!({
            "running": self.daemon.map(|pid| pid.is_some()),
            "pid": self.daemon.flatten(),
            "health": self.health,
            "store": shapes::with(json!(self.store.manifest()), json!({"path": self.store.dir().to_string_lossy()})),
            "at": self.state.time(),
            "mode": settings.mode,
            "rules": BTreeMap::from_iter(settings.all_rules().map(|rule| (rule.name, settings.mode_of(rule.name)))),
            "selectors": BTreeMap::from_iter(selectors),
            "lease": self.lease(),
            "pauses": Vec::from_iter(self.ledger().pauses(self.now)),
            "events": self.counts[0],
            "objects": self.counts[1],
            "findings": {"open": self.findings(FindingState::Open), "pending": self.findings(FindingState::Pending)},
            "waiting": Vec::from_iter(self.waiting().into_iter().flat_map(shapes::commands)),
            "watches": watches.collect::<Vec<_>>(),
            "gaps": self.gaps,
            "skipped": shapes::skipped(&self.state.skipped()),
            "disk": {"log": log, "views": views, "audit": audit},
            "retention": {"maxAge": kept.age(), "maxSize": kept.size().0, "auditMaxAge": kept.audit_age()},
            "expiredUntil": self.ledger().expired().map(|expired| expired.until),
        })
    }

    fn print(&self, screen: &mut Screen) {
        let (manifest, [log, views, audit]) = (self.store.manifest(), self.store.disk_use());
        let last = self.state.time().whole_seconds();
        match self.daemon {
            Some(Some(pid)) => screen.field("Daemon", format_args!("running as process {pid}")),
            Some(None) => screen.field("Daemon", format_args!("not running; the last record is of {last}")),
            None => screen.field("Daemon", format_args!("unknown; the last record is of {last}")),
        }
        if let Some(Condition::StoreFailed { since, cause }) = &self.health {
            screen
                .field("Failing", format_args!("nothing is recorded or sent since {}: {cause}", since.whole_seconds()));
        }
        manifest.cluster.iter().for_each(|cluster| screen.field("Cluster", cluster));
        screen.field("Mode", modes(self.ledger().settings()));
        if let Some(lease) = self.lease() {
            screen.field("Lease", lease.obstacle.as_ref().map_or("held".into(), |why| format!("not held: {why}")));
        }
        if let Some(takeover) = self.lease().and(self.ledger().untrusted_takeover()) {
            screen.field(
                "",
                format_args!("taken over {takeover}, so each command needs approval until `driftlog resume --enforce`"),
            );
        }
        if let Some(cause) = self.ledger().untrusted_loss() {
            let effect = "A pause may be lost, so each command needs approval until `driftlog resume --enforce`";
            screen.field("Damage", format_args!("{cause}. {effect}"));
        }
        for pause in self.ledger().pauses(self.now) {
            let until = pause.until.map_or("resumed".into(), |until| until.whole_seconds().to_string());
            let what = pause.rule.as_deref().unwrap_or("every rule");
            screen.field("Paused", format_args!("{what} until {until}, by {}{}", pause.by, because(&pause.reason)));
        }
        screen.field("Store", format_args!("{} ({})", self.store.dir().display(), manifest.origin));
        let recorded = format!("{} and {}", count(self.counts[0], "event"), count(self.counts[1], "live object"));
        screen.field("Disk", format_args!("{} of log and {} of views, for {recorded}", bytes(log), bytes(views)));
        let kept = self.ledger().settings().retention.clone().unwrap_or_default();
        if manifest.origin == Origin::Live {
            screen.field(
                "Retention",
                format_args!("{} of events and {} of decisions, within {}", kept.age(), kept.audit_age(), kept.size()),
            );
        }
        if let Some(expired) = self.ledger().expired() {
            let until = expired.until.whole_seconds();
            screen.field(
                "Expired",
                format_args!("events up to {until}, by {}; their decisions take {}", expired.reason, bytes(audit)),
            );
        }
        let [open, pending] = [FindingState::Open, FindingState::Pending].map(|state| self.findings(state));
        screen.field("Findings", format_args!("{open} open, {pending} pending"));
        self.print_gaps(screen);
        if !self.is_idle() {
            summary::print_lacking(screen, &self.state.skipped());
        }
        let waiting: Vec<_> = self.waiting().into_iter().flat_map(decisions::steps).collect();
        if !waiting.is_empty() {
            screen.blank();
            screen.heading("Waiting for `driftlog approve ID` or `driftlog reject ID`");
            decisions::print_commands(screen, &waiting);
        }
        screen.blank();
        self.print_watches(screen);
    }

    fn print_gaps(&self, screen: &mut Screen) {
        if self.gaps.is_empty() {
            screen.field("Gaps", "none");
        }
        for (index, gap) in self.gaps.iter().rev().take(MOST_GAPS).enumerate() {
            let loss = match gap.relisted.as_slice() {
                [] => "every missed event was caught up on".into(),
                [only] => format!("{only} was listed again"),
                several => format!("{} were listed again", count(several.len(), "kind")),
            };
            let text = format!(
                "{} for {}: {}; {loss}",
                gap.from.whole_seconds(),
                age(gap.to.unwrap_or(self.now) - gap.from),
                gap.reason
            );
            screen.field(if index == 0 { "Gaps" } else { "" }, text);
        }
        if self.gaps.len() > MOST_GAPS {
            screen.field("", format_args!("and {} earlier; -o json has them all", self.gaps.len() - MOST_GAPS));
        }
    }

    fn print_watches(&self, screen: &mut Screen) {
        let mut table = Table::new(["WATCH", "STATUS", "FOR", "LAST HEARD"]);
        for (scope, coverage) in self.ledger().coverage() {
            let status = self.watch_status(coverage);
            let is_blind = matches!(status, WatchStatus::Down | WatchStatus::Forbidden);
            let since = if status == coverage.status { coverage.since } else { self.state.time() };
            table.row([
                Cell::from(scope),
                Cell::toned(if is_blind { Tone::Bad } else { Tone::Plain }, status),
                age(self.now - since).into(),
                self.lag(coverage).map_or("-".into(), |lag| format!("{} ago", age(lag))).into(),
            ]);
            if is_blind && !self.is_idle() {
                table.note(&coverage.message);
            }
        }
        table.print(screen);
    }
}
