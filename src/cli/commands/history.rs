use anyhow::{Context, Result, bail};
use driftlog_engine::{FieldPath, Object, ObjectKey, Time};
use driftlog_replay::{FieldChange, KindName, Noise, Revision, Scan, differences, history};
use serde_json::{Value, json};

use super::objects::{self, resource};
use super::{redaction_key, unrecorded, warn_and_keep};
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::render::terminal::changes::{self, Length};
use crate::render::terminal::{Output, Screen, count, shapes, tell};

#[derive(clap::Args)]
pub struct Args {
    /// A kind as kubectl takes it, or KIND/NAME
    kind: String,
    name: Option<String>,
    /// Needed only if several namespaces have that name
    #[arg(short, long)]
    namespace: Option<String>,
    /// Follow one field, such as spec.replicas or 'spec.template.spec.containers[name=web].image'
    #[arg(long, value_name = "PATH")]
    field: Option<FieldPath>,
    /// Only versions from this time on
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    since: Option<Time>,
    /// Only versions up to this time
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    until: Option<Time>,
    /// Heartbeats and bookkeeping too, and long values in full
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let (kind, name) = objects::split(&self.kind, self.name.as_deref())?;
        let (kind, name) = (KindName::new(kind), name.context("name an object: history KIND NAME")?);
        let past = self.source.open(place)?;
        let (mut found, reached) =
            history(&past.recording, &kind, self.namespace.as_deref(), name, [self.since, self.until])?;
        let mut warnings = past.warn_of_period(&reached, self.namespace.as_slice(), |own| kind.fits(own));
        let meant = kind.resolve(found.keys().map(|key| &key.kind));
        found.retain(|key, _| meant.contains(&key.kind));
        if found.len() > 1 {
            let choices: Vec<String> = found.keys().map(arguments).collect();
            bail!("several objects have that name; ask for one of: {}", choices.join(", "));
        }
        let Some((key, revisions)) = found.pop_first() else {
            let place =
                self.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
            let since = self.since.map(|since| format!(" since {since}")).unwrap_or_default();
            let filter = kind.clone();
            let of_kind = past.recording.state(Scan::state_at(self.until).kinds(move |own| filter.fits(own)))?;
            let kind = objects::resolve(&kind, &of_kind.state)?;
            let lack = unrecorded::shortfall(&kind, self.namespace.as_deref(), &of_kind.state);
            let lack = lack.map(|lack| format!("; {lack}, so it may have existed")).unwrap_or_default();
            bail!("no version of {} {name:?}{place} was recorded{since}{lack}", resource(&kind));
        };
        let steps = revisions.iter().zip(match &self.field {
            Some(field) => revisions.iter().map(|revision| changes_of_field(field, revision)).collect(),
            None => Revision::changes_of_each(&revisions, if self.all { Noise::Shown } else { Noise::Hidden }),
        });
        let is_news = |(revision, changes): &(&Revision, Vec<FieldChange>)| {
            !changes.is_empty() || shapes::happening(revision) != "modified" || self.all && self.field.is_none()
        };
        let shown: Vec<_> = steps.filter(is_news).collect();
        let hidden = revisions.len() - shown.len();
        let changes = shown.iter().flat_map(|(_, changes)| changes);
        warn_and_keep(&mut warnings, redaction_key::doubt(past.store(), changes)?);
        if self.output.is_json() {
            let versions: Vec<Value> =
                shown.iter().map(|(revision, changes)| shapes::revision(revision, changes)).collect();
            let story = json!({"object": shapes::key(&key), "versions": versions, "hidden": hidden});
            return screen.json(&shapes::with(story, shapes::context(&reached, &warnings)));
        }
        screen.heading(format_args!("{key}: {}", count(revisions.len(), "version")));
        for (revision, changes) in &shown {
            screen.prose(format_args!("{}  {}", revision.time, changes::deed(revision)));
            changes::print(screen, 4, changes, if self.all { Length::Full } else { Length::Brief });
        }
        screen.flush();
        changes::tell_of_redaction(&revisions);
        match &self.field {
            Some(field) if shown.iter().all(|(_, changes)| changes.is_empty()) => {
                tell(format_args!("{field} was not set or changed in these versions."));
            }
            None if hidden > 0 => tell(format_args!("--all adds {} with only heartbeats.", count(hidden, "version"))),
            _ => {}
        }
        Ok(())
    }
}

fn changes_of_field(field: &FieldPath, revision: &Revision) -> Vec<FieldChange> {
    if revision.change.removes() {
        return Vec::new();
    }
    let picked = |object: Option<&Object>| {
        let value = object.and_then(|object| object.value().ok()).unwrap_or_default();
        let values: Vec<&Value> = field.select(&value).into_iter().map(|(_, value)| value).collect();
        match values.as_slice() {
            [] => json!({}),
            [only] => json!({PLACEHOLDER: only}),
            several => json!({PLACEHOLDER: several}),
        }
    };
    let previous = revision.comparable_previous().filter(|_| !revision.is_recreated());
    let mut changes = differences(&picked(previous.as_deref()), &picked(Some(&revision.object)), Noise::Shown);
    changes.iter_mut().for_each(|change| change.path = change.path.replacen(PLACEHOLDER, &field.to_string(), 1));
    changes
}

/// Stands for the followed field while its two values are compared.
const PLACEHOLDER: &str = "field";

fn arguments(key: &ObjectKey) -> String {
    let namespace = if key.namespace.is_empty() { String::new() } else { format!(" -n {}", key.namespace) };
    format!("{} {}{namespace}", resource(&key.kind), key.name)
}
