//! `changes`: lists what people and automation changed, in order of time.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use driftlog_engine::{Change, Kind, KindName, Object, Span, Time};
use driftlog_replay::{Edit, EditFeed, ReplayResult, Scan, Tail};
use indicatif::HumanCount;
use serde_json::{Value, json};

use crate::cli::args::{NamespaceFilter, Output, Period};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{AuditLogArgs, OpenRecording, RecordingArgs, as_of};
use crate::cli::views::watch::{POLL_INTERVAL, size_of_log};
use crate::cli::warnings::{redaction_key, unrecorded, warn_and_keep};
use crate::render::changes::Length;
use crate::render::terminal::{self, Screen, Tone, inform, warn};
use crate::render::text::count;
use crate::render::{edits, json};

/// How many changed fields are printed for each change. JSON has them all.
const MAX_FIELDS: usize = 6;
/// With `--watch`, a change waits this long for what prompted it and for the audit event that names its user.
const WATCH_DELAY: Span = Span::seconds(3);
const WRITE_MEMORY: Span = Span::minutes(10);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    namespace: NamespaceFilter,
    /// Show only these kinds, as kubectl takes them
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    kind: Vec<String>,
    /// Show only the changes of a user or a field manager whose name contains this
    #[arg(long, value_name = "WRITER")]
    by: Option<String>,
    /// Also show what controllers did in answer, and print every field in full
    #[arg(long)]
    all: bool,
    /// Keep printing changes as they are recorded. It begins with the next one, unless you pass --since
    #[arg(short, long, conflicts_with_all = ["until", "audit_log"])]
    watch: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    audit: AuditLogArgs,
}

/// The changes that pass the filters.
#[derive(Default)]
struct Listing {
    shown: Vec<Edit>,
    /// How many were left out for being a controller's answer.
    answers: u64,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        self.period.check()?;
        let opened = self.recording.open_with(&self.audit, global)?;
        if self.watch {
            return self.follow(&opened, screen);
        }

        let mut feed = self.feed(self.period.since);
        let mut listing = Listing::default();
        let scan = self.period.since.into_iter().fold(Scan::default().until(self.period.until), scan_from);
        let result = opened.recording.read(scan, |step| {
            feed.apply(step, &mut |edit| self.add(&mut listing, edit));
            Ok(())
        })?;
        ensure!(result.last.is_some() || self.period.until.is_none(), "nothing had been recorded by that time");
        feed.settle(Time::MAX, &mut |edit| self.add(&mut listing, edit));
        listing.shown.sort_by_key(|edit| (edit.time, edit.seq));
        let hidden = listing.answers + if self.kind.is_empty() { feed.routine_count() } else { 0 };

        let warnings = self.warnings(&opened, &result, &listing.shown)?;
        if self.output.is_json() {
            let changes: Value = listing.shown.iter().map(edit_json).collect();
            let answer = json!({"since": self.period.since.max(result.first), "changes": changes, "hidden": hidden});
            return screen.json(&json::merge(answer, json::context(&result, &warnings)));
        }
        listing.shown.iter().for_each(|edit| self.print(screen, edit));
        screen.flush();

        let to = as_of(&result).time.whole_seconds();
        let from = self.period.since.max(result.first).map_or(to, Time::whole_seconds).min(to);
        let hint = if hidden > 0 {
            format!(" --all adds {} that controllers made in answer.", HumanCount(hidden))
        } else {
            String::new()
        };
        inform(format_args!("{} from {from} to {to}.{hint}", count(listing.shown.len(), "change")));
        Ok(())
    }

    /// Whether a change is an answer depends on objects of other kinds, so only the namespace narrows the feed.
    fn feed(&self, since: Option<Time>) -> EditFeed<impl Fn(&Object) -> bool> {
        let is_wanted =
            |object: &Object| object.key().namespace.is_empty() || self.namespace.includes(&object.key().namespace);
        // Routine work is only counted, unless a filter must see its writer or its kind.
        let asks_for_pods = !self.kind.is_empty() && self.is_wanted_kind(&Kind::fixed("", "Pod"));
        EditFeed::new(since, is_wanted).with_routine(self.all || self.by.is_some() || asks_for_pods)
    }

    fn is_wanted_kind(&self, kind: &Kind) -> bool {
        self.kind.is_empty() || self.kind.iter().any(|name| KindName::new(name).fits(kind))
    }

    fn add(&self, listing: &mut Listing, edit: Edit) {
        let key = &edit.object;
        // As in kubectl, `-n` does not hide a cluster-scoped kind that is asked for by name.
        let is_here = self.namespace.includes(&key.namespace)
            || key.kind.name == "Namespace" && self.namespace.includes(&key.name)
            || key.namespace.is_empty() && key.kind.name != "Namespace" && !self.kind.is_empty();
        let mut writers = edit.managers.iter().map(String::as_str).chain(edit.user.as_deref());
        let is_by = self.by.as_ref().is_none_or(|by| writers.any(|it| it.to_lowercase().contains(&by.to_lowercase())));
        if !is_here || !is_by || !self.is_wanted_kind(&key.kind) {
            return;
        }
        if edit.is_answer && !self.all {
            listing.answers += 1;
        } else {
            listing.shown.push(edit);
        }
    }

    fn warnings(&self, opened: &OpenRecording, result: &ReplayResult, shown: &[Edit]) -> Result<Vec<String>> {
        let state = &result.state;
        let mut warnings =
            opened.period_warnings(result, self.namespace.name().as_slice(), |it| self.is_wanted_kind(it));
        let mut missing =
            Vec::from_iter(self.kind.iter().filter_map(|name| unrecorded::kind(&KindName::new(name), state)));
        missing.extend(
            self.namespace.name().and_then(|name| unrecorded::namespace(name, state)).filter(|_| shown.is_empty()),
        );
        warn_and_keep(&mut warnings, missing.into_iter().map(|what| format!("{what}, so changes may be missing")));

        if let Some(first) = result.first.filter(|first| self.period.since.is_some_and(|since| since < *first)) {
            warn_and_keep(&mut warnings, [format!("--since is before the history, which starts at {first}")]);
        }
        if let Some(last) = result.last.filter(|last| self.period.since > Some(*last)) {
            warn_and_keep(&mut warnings, [format!("--since is after the last record, which is from {last}")]);
        }
        if result.first.is_some() && result.first == result.last && as_of(result).is_snapshot {
            let warning = "a single snapshot shows no changes; `why` can still read a workload's rollouts from it";
            warn_and_keep(&mut warnings, [warning.into()]);
        }
        warn_and_keep(
            &mut warnings,
            redaction_key::for_changes(opened.store(), shown.iter().flat_map(|it| &it.fields))?,
        );
        Ok(warnings)
    }

    fn print(&self, screen: &mut Screen, edit: &Edit) {
        let prefix = format!("{}  {:8}  ", edit.time.whole_seconds(), edits::verb(edit));
        let remark = match edit.change {
            Change::Vanished => ", at some time since it was last seen",
            _ if edit.is_answer => ", in answer to another change",
            _ => "",
        };
        screen.hanging(&prefix, Tone::Strong, format_args!("{} {}{remark}", edit.object, edits::by_whom(edit)));
        let (length, most) = if self.all { (Length::Full, usize::MAX) } else { (Length::Brief, MAX_FIELDS) };
        terminal::changes::print_first(screen, 4, &edit.fields, length, most);
    }

    /// Runs until the output is closed or the process is ended.
    fn follow(&self, opened: &OpenRecording, screen: &mut Screen) -> Result<()> {
        let store = opened.store().context("--watch follows a store that is being recorded, and not a capture")?;
        let end = opened.recording.state(Scan::state_at(None).kinds(|_| false))?.last;
        let since = self.period.since.or(end.map(|end| end + Span::from_micros(1)));
        let scan = since.into_iter().fold(Scan::default(), scan_from);
        let mut feed = self.feed(since);
        let mut tail = Tail::default();
        let mut log_size = None;
        let mut last_read = (Time::MIN, Instant::now());
        let mut warnings = BTreeSet::new();
        inform("Watching for changes.");

        while !screen.is_closed() {
            let mut listing = Listing::default();
            let mut pause = Duration::ZERO;
            if log_size.replace(size_of_log(store)) != log_size {
                let began = Instant::now();
                let result = tail.read(&opened.recording, scan.clone(), |step| {
                    feed.apply(step, &mut |edit| self.add(&mut listing, edit));
                    Ok(())
                })?;
                last_read = (result.last.unwrap_or(Time::MIN), began);
                let current =
                    BTreeSet::from_iter(result.damage_warnings().chain(result.caveats(|it| self.is_wanted_kind(it))));
                current.difference(&warnings).for_each(warn);
                warnings = current;
                // Each read starts at the newest checkpoint. In a large cluster this keeps that to a quarter of a core.
                pause = 3 * began.elapsed();
            }

            let (recorded, read_at) = last_read;
            feed.settle(
                recorded + Span::from_micros(read_at.elapsed().as_micros() as i64) - WATCH_DELAY,
                &mut |edit| self.add(&mut listing, edit),
            );
            feed.forget_writes_before(recorded - WRITE_MEMORY);
            listing.shown.sort_by_key(|edit| (edit.time, edit.seq));
            for edit in &listing.shown {
                if self.output.is_json() { screen.json_line(&edit_json(edit))? } else { self.print(screen, edit) }
            }
            screen.flush();
            std::thread::sleep(pause.max(POLL_INTERVAL));
        }
        Ok(())
    }
}

/// A checkpoint at exactly `since` would already hold the changes of that moment.
fn scan_from(scan: Scan, since: Time) -> Scan {
    scan.after(since - Span::from_micros(1))
}

fn edit_json(edit: &Edit) -> Value {
    json::merge(edits::json(edit), json!({"isAnswer": edit.is_answer}))
}
