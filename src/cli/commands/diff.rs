//! `diff`: shows which objects differ between two moments, and in which fields.

use anyhow::{Result, ensure};
use driftlog_engine::{Kind, KindName, Noise, Object, State, Time};
use driftlog_replay::{ReplayResult, Scan, changes_between};
use serde_json::{Value, json};

use crate::cli::args::{LabelFilter, NamespaceFilter, Output};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{AuditLogArgs, OpenRecording, RecordingArgs, as_of};
use crate::cli::resource_names::{self, resource};
use crate::cli::time_arg;
use crate::cli::warnings::{redaction_key, unrecorded, warn_and_keep};
use crate::render::changes::Length;
use crate::render::net_change::ObjectDiff;
use crate::render::terminal::{self, Screen, Tone, inform};
use crate::render::text::count;
use crate::render::{edits, json};

/// How many changed fields and writes are printed for each object, when there are several objects. JSON has them all.
const MAX_LISTED: usize = 12;
const MAX_WRITES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Show only this kind, or only the object KIND/NAME
    kind: Option<String>,
    /// Show only objects with this name
    name: Option<String>,
    /// The earlier moment
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    from: Time,
    /// The later moment [default: the end of the recording]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    to: Option<Time>,
    #[command(flatten)]
    namespace: NamespaceFilter,
    #[command(flatten)]
    labels: LabelFilter,
    /// Also show Events, heartbeats and bookkeeping fields, and print every change in full
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    audit: AuditLogArgs,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        ensure!(self.to.is_none_or(|to| self.from <= to), "--from is after --to");
        let named = self.kind.as_deref().map(|kind| resource_names::split(kind, self.name.as_deref())).transpose()?;
        let kind_name = named.map(|(kind, _)| KindName::new(kind));
        let name = named.and_then(|(_, name)| name);
        let is_selected_kind = |kind: &Kind| kind_name.as_ref().is_none_or(|name| name.fits(kind));
        let is_selected = |object: &Object| self.is_selected(object, name);

        let opened = self.recording.open_with(&self.audit, global)?;
        let (changed, result) = changes_between(&opened.recording, self.from, self.to, kind_name.clone(), is_selected)?;
        let kind = match kind_name.as_ref().map(|name| resource_names::resolve(name, &result.state)) {
            Some(Err(error)) if changed.is_empty() => return Err(error),
            resolved => resolved.and_then(Result::ok),
        };

        let mut warnings = opened.period_warnings(&result, self.namespace.name().as_slice(), is_selected_kind);
        warn_and_keep(&mut warnings, self.warnings_at_start(&opened, &result, kind.as_ref(), is_selected_kind)?);
        let mut live_objects = result.state.objects().map(|version| &version.object);
        let has_named_object = name.is_some()
            && (!changed.is_empty()
                || live_objects.any(|object| is_selected(object) && is_selected_kind(&object.key().kind)));
        let missing = match (&kind, self.namespace.name()) {
            (Some(kind), _) => self.unrecorded_part_of(kind, has_named_object, &result.state),
            (None, Some(namespace)) if changed.is_empty() => unrecorded::namespace(namespace, &result.state),
            (None, _) => None,
        };
        warn_and_keep(&mut warnings, missing.map(|missing| format!("{missing}, so changes may be missing")));

        // Nothing else explains an empty answer, so the name is probably misspelt.
        if let (Some(kind), Some(name)) = (&kind, name)
            && !has_named_object
            && self.labels.selector.is_none()
            && warnings.is_empty()
        {
            let warning = format!("no version of {} {name:?} was recorded in this period", resource(kind));
            warn_and_keep(&mut warnings, [warning]);
        }

        let shows_events = self.all || kind_name.is_some();
        let candidates = changed.iter().filter(|(key, _)| shows_events || key.kind.name != "Event");
        let noise = if self.all { Noise::Shown } else { Noise::Hidden };
        let diffs = Vec::from_iter(candidates.filter_map(|(key, net)| ObjectDiff::of(key, net, self.from, noise)));
        let hidden = changed.len() - diffs.len();
        let fields = diffs.iter().flat_map(|diff| &diff.fields);
        warn_and_keep(&mut warnings, redaction_key::for_changes(opened.store(), fields)?);

        if self.output.is_json() {
            let objects = diffs.iter().map(|ObjectDiff { key, change, net, fields }| {
                json!({
                    "object": json::key(key),
                    "change": change,
                    "events": net.events,
                    "changes": fields,
                    "time": net.last_event_at,
                    "writes": net.edits.iter().map(edits::writer_json).collect::<Value>(),
                })
            });
            let answer = json!({"from": self.from, "objects": Vec::from_iter(objects), "hidden": hidden});
            return screen.json(&json::merge(answer, json::context(&result, &warnings)));
        }
        self.print(screen, &diffs, hidden, as_of(&result).time);
        Ok(())
    }

    /// Whether an object has the name, the namespace and the labels that were asked for.
    fn is_selected(&self, object: &Object, name: Option<&str>) -> bool {
        let key = object.key();
        // As in kubectl, `-n` does not hide the objects of a cluster-scoped kind that is asked for by name.
        let ignores_namespace = self.kind.is_some() && key.namespace.is_empty();
        name.is_none_or(|name| key.name == name)
            && (ignores_namespace || self.namespace.includes(&key.namespace))
            && self.labels.matches(object)
    }

    /// Says which objects of the kind were not recorded. That is irrelevant if the one object asked for was found.
    fn unrecorded_part_of(&self, kind: &Kind, has_named_object: bool, state: &State) -> Option<String> {
        let namespace = self.namespace.name();
        let objects = if has_named_object { None } else { unrecorded::objects(kind, namespace, state) };
        objects.or_else(|| unrecorded::in_snapshots_after(self.from, kind, namespace, state))
    }

    /// Returns warnings about the state at `--from`. Captures are not read a second time for this, so they get fewer.
    fn warnings_at_start(
        &self,
        opened: &OpenRecording,
        end: &ReplayResult,
        kind: Option<&Kind>,
        is_relevant: impl Fn(&Kind) -> bool,
    ) -> Result<Vec<String>> {
        let from = self.from;
        if opened.store().is_none() {
            return Ok(match end.first {
                Some(first) if from < first => vec![format!("{from} is before the history, which starts at {first}")],
                _ => Vec::new(),
            });
        }

        let start = opened.recording.state(Scan::state_at(Some(from)).kinds(|_| false))?;
        let mut warnings = start.caveats(is_relevant);
        let is_listed = |kind, result: &ReplayResult| result.state.ledger().knows(kind, self.namespace.name());
        if let Some(kind) = kind
            && warnings.is_empty()
            && !is_listed(kind, &start)
            && is_listed(kind, end)
        {
            warnings.push(format!("{} were not yet recorded at {from}, so changes may be missing", resource(kind)));
        }
        Ok(warnings)
    }

    fn print(&self, screen: &mut Screen, diffs: &[ObjectDiff], hidden: usize, to: Time) {
        let length = if self.all { Length::Full } else { Length::Brief };
        let [most_fields, most_writes] =
            if self.all || diffs.len() == 1 { [usize::MAX; 2] } else { [MAX_LISTED, MAX_WRITES] };
        for ObjectDiff { key, change, net, fields } in diffs {
            screen.hanging(&format!("{change:15}"), Tone::Strong, key);
            for edit in &net.edits[net.edits.len().saturating_sub(most_writes)..] {
                screen.indented(4, edits::when_and_who(edit));
            }
            if net.edits.is_empty() {
                screen.indented(4, format_args!("last seen to change at {}", net.last_event_at.whole_seconds()));
            }
            terminal::changes::print_first(screen, 4, fields, length, most_fields);
        }
        screen.flush();

        let objects = count(diffs.len(), "object");
        let hint = if hidden > 0 { format!(" --all adds {hidden} more.") } else { String::new() };
        inform(format_args!("{objects} changed from {} to {}.{hint}", self.from.whole_seconds(), to.whole_seconds()));
    }
}
