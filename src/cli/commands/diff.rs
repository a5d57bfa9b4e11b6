use anyhow::{Result, ensure};
use driftlog_engine::{Kind, Object, Selector, Span, Time};
use driftlog_replay::{Delta, FieldChange, KindName, Noise, Reached, Scan, changes_between, differences};
use serde_json::json;

use super::{objects, redaction_key, unrecorded, warn_and_keep};
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::{Past, Source};
use crate::cli::time_arg;
use crate::render::terminal::changes::{self, Length};
use crate::render::terminal::{Output, Screen, Tone, count, shapes, tell};

/// Of one object's changes, unless it is the only object. JSON has them all.
const MOST_LISTED: usize = 12;
/// A creation time has whole seconds, from another machine's clock.
const CREATION_SLACK: Span = Span::seconds(2);

#[derive(clap::Args)]
pub struct Args {
    /// Only this kind, or KIND/NAME
    kind: Option<String>,
    name: Option<String>,
    /// The earlier moment
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    from: Time,
    /// The later moment [default: the last record]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    to: Option<Time>,
    /// Only this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// All namespaces, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// A label selector, such as app=web,tier!=db
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
    /// Events, heartbeats and bookkeeping too, and every change in full
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        ensure!(self.to.is_none_or(|to| self.from <= to), "--from is after --to");
        let named = self.kind.as_deref().map(|kind| objects::split(kind, self.name.as_deref())).transpose()?;
        let (kind, name) = (named.map(|(kind, _)| KindName::new(kind)), named.and_then(|(_, name)| name));
        let is_wanted = |object: &Object| {
            // As with kubectl, a namespace does not narrow a named kind that has none.
            let is_cluster_scoped = kind.is_some() && object.key().namespace.is_empty();
            name.is_none_or(|name| object.key().name == name)
                && (is_cluster_scoped || self.namespace.as_ref().is_none_or(|own| object.key().namespace == own))
                && self.selector.as_ref().is_none_or(|selector| selector.matches(object))
        };
        let past = self.source.open(place)?;
        let (mut deltas, reached) = changes_between(&past.recording, self.from, self.to, kind.clone(), is_wanted)?;
        let resolved = match kind.as_ref().map(|name| objects::resolve(name, &reached.state)) {
            Some(Err(error)) if deltas.is_empty() => return Err(error),
            resolved => resolved.and_then(Result::ok),
        };
        let is_about = |own: &Kind| kind.as_ref().is_none_or(|kind| kind.fits(own));
        let mut warnings = past.warn_of_period(&reached, self.namespace.as_slice(), is_about);
        warn_and_keep(&mut warnings, self.caveats_at_start(&past, &reached, resolved.as_ref(), is_about)?);
        // The changes of one named object are whole, whatever else of its kind is lacking.
        let is_alive = || reached.state.objects().any(|it| is_wanted(&it.object) && is_about(&it.object.key().kind));
        let is_found = name.is_some() && (!deltas.is_empty() || is_alive());
        let lack = match (&resolved, self.namespace.as_deref()) {
            (Some(kind), namespace) if !is_found => unrecorded::shortfall(kind, namespace, &reached.state),
            (None, Some(namespace)) if deltas.is_empty() => unrecorded::namespace(namespace, &reached.state),
            _ => None,
        };
        let lack = lack
            .or_else(|| unrecorded::since(self.from, resolved.as_ref()?, self.namespace.as_deref(), &reached.state));
        warn_and_keep(&mut warnings, lack.map(|lack| format!("{lack}, so changes may be missing")));
        if let Some((kind, name)) =
            resolved.as_ref().zip(name).filter(|_| !is_found && self.selector.is_none() && warnings.is_empty())
        {
            let resource = objects::resource(kind);
            warn_and_keep(&mut warnings, [format!("no version of {resource} {name:?} was recorded in this period")]);
        }

        let all = deltas.len();
        deltas.retain(|key, _| self.all || kind.is_some() || key.kind.name != "Event");
        let compared = deltas.iter().filter_map(|(key, delta)| Some((key, delta, self.compare(delta)?)));
        let shown: Vec<_> = compared.collect();
        let changes = shown.iter().flat_map(|(.., (_, changes))| changes);
        warn_and_keep(&mut warnings, redaction_key::doubt(past.store(), changes)?);
        if self.output.is_json() {
            let objects = shown.iter().map(|(key, delta, (change, changes))| {
                json!({"object": shapes::key(key), "change": change, "events": delta.events, "changes": changes})
            });
            let answer =
                json!({"from": self.from, "objects": objects.collect::<Vec<_>>(), "hidden": all - shown.len()});
            return screen.json(&shapes::with(answer, shapes::context(&reached, &warnings)));
        }
        for (key, _, (change, changes)) in &shown {
            screen.hanging(&format!("{change:15}"), Tone::Strong, key);
            let listed = if self.all || shown.len() == 1 { changes.len() } else { changes.len().min(MOST_LISTED) };
            changes::print(screen, 4, &changes[..listed], if self.all { Length::Full } else { Length::Brief });
            if listed < changes.len() {
                screen.indented(4, format_args!("and {} more", changes.len() - listed));
            }
        }
        screen.flush();
        let (from, to) = (self.from.whole_seconds(), past.present(&reached).time.whole_seconds());
        let hint = if all > shown.len() { format!(" --all adds {} more.", all - shown.len()) } else { String::new() };
        tell(format_args!("{} changed from {from} to {to}.{hint}", count(shown.len(), "object")));
        Ok(())
    }

    /// How far the state at `--from` can be trusted. Captures are not read a second time to find that out.
    fn caveats_at_start(
        &self,
        past: &Past,
        end: &Reached,
        kind: Option<&Kind>,
        is_about: impl Fn(&Kind) -> bool,
    ) -> Result<Vec<String>> {
        let from = self.from;
        if past.store().is_none() {
            let first = end.first.filter(|first| from < *first);
            return Ok(Vec::from_iter(
                first.map(|first| format!("{from} is before the history, which starts at {first}")),
            ));
        }
        let start = past.recording.state(Scan::state_at(Some(from)).kinds(|_| false))?;
        let mut caveats = start.caveats(is_about);
        let is_known = |kind: &Kind, reached: &Reached| reached.state.ledger().knows(kind, self.namespace.as_deref());
        if let Some(kind) = kind.filter(|kind| caveats.is_empty() && !is_known(kind, &start) && is_known(kind, end)) {
            let resource = objects::resource(kind);
            caveats.push(format!("{resource} were not yet recorded at {from}, so changes may be missing"));
        }
        Ok(caveats)
    }

    /// `None` if nothing worth telling is different.
    fn compare(&self, delta: &Delta) -> Option<(&'static str, Vec<FieldChange>)> {
        let (before, after) = match (&delta.before, &delta.after) {
            (None, None) => return Some(("came-and-went", Vec::new())),
            (None, Some(after)) => {
                let created =
                    after.value().ok()?["metadata"]["creationTimestamp"].as_str().and_then(|at| at.parse().ok());
                let is_older = created.is_some_and(|created: Time| created + CREATION_SLACK < self.from);
                return Some((if is_older { "first-seen" } else { "added" }, Vec::new()));
            }
            (Some(_), None) => return Some(("deleted", Vec::new())),
            (Some(before), Some(after)) => (before, after),
        };
        let noise = if self.all { Noise::Shown } else { Noise::Hidden };
        let changes = differences(&before.value().ok()?, &after.value().ok()?, noise);
        let change = if before.uid() == after.uid() { "modified" } else { "recreated" };
        (self.all || !changes.is_empty()).then_some((change, changes))
    }
}
