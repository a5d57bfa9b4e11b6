//! `history`: shows each version of one object, what changed in it, and who wrote it.

use anyhow::{Context, Result, bail};
use driftlog_engine::{FieldChange, FieldPath, KindName, Noise, Object, ObjectKey, differences};
use driftlog_replay::{Recording, Revision, Scan, history};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::cli::args::{Output, Period};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{AuditLogArgs, RecordingArgs};
use crate::cli::resource_names::{self, resource};
use crate::cli::warnings::{redaction_key, thinned, unrecorded, warn_and_keep};
use crate::render::changes::{self, ChangeType, Length};
use crate::render::json;
use crate::render::terminal::{self, Screen, inform};
use crate::render::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// A kind as kubectl takes it, or KIND/NAME
    kind: String,
    /// The object's name
    name: Option<String>,
    /// The object's namespace. Needed only if several namespaces have an object of that name
    #[arg(short, long)]
    namespace: Option<String>,
    /// Follow one field, such as spec.replicas or 'spec.template.spec.containers[name=web].image'
    #[arg(long, value_name = "PATH")]
    field: Option<FieldPath>,
    #[command(flatten)]
    period: Period,
    /// Also show heartbeats and bookkeeping fields, and print long values in full
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    audit: AuditLogArgs,
}

/// A version of the object, with the fields that differ from the version before it.
type Version<'a> = (&'a Revision, Vec<FieldChange>);

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    rest: Value,
    #[serde(serialize_with = "versions_json")]
    versions: &'a [Version<'a>],
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let (kind, name) = resource_names::split(&self.kind, self.name.as_deref())?;
        let kind = KindName::new(kind);
        let name = name.context("name an object: history KIND NAME")?;
        let namespace = self.namespace.as_deref();

        let opened = self.recording.open_with(&self.audit, global)?;
        let (mut found, result) =
            history(&opened.recording, &kind, namespace, name, [self.period.since, self.period.until])?;
        let mut warnings = opened.period_warnings(&result, namespace.as_slice(), |other| kind.fits(other));

        let meant = kind.resolve(found.keys().map(|key| &key.kind));
        found.retain(|key, _| meant.contains(&key.kind));
        if found.len() > 1 {
            let choices: Vec<String> = found.keys().map(arguments_for).collect();
            bail!("several objects have that name; ask for one of: {}", choices.join(", "));
        }
        let Some((key, revisions)) = found.pop_first() else {
            bail!("{}", self.why_not_found(&opened.recording, &kind, name)?);
        };

        let shown = self.versions_to_show(&revisions);
        let fields = shown.iter().flat_map(|(_, fields)| fields);
        warn_and_keep(&mut warnings, redaction_key::for_changes(opened.store(), fields)?);
        warn_and_keep(&mut warnings, thinned::versions(&revisions));
        warn_and_keep(&mut warnings, thinned::objects(opened.store(), &key.kind, &result.state));
        if self.output.is_json() {
            let hidden = revisions.len() - shown.len();
            let rest = json!({"object": json::key(&key), "hidden": hidden});
            let rest = json::merge(rest, json::context(&result, &warnings));
            return screen.json(&Answer { rest, versions: &shown });
        }
        self.print(screen, &key, &revisions, &shown);
        Ok(())
    }

    /// Returns the error message for an object without versions. This reads the recording again, for all of its kind.
    fn why_not_found(&self, recording: &Recording, kind: &KindName, name: &str) -> Result<String> {
        let wanted = kind.clone();
        let state = recording.state(Scan::state_at(self.period.until).kinds(move |kind| wanted.fits(kind)))?.state;
        let kind = resource_names::resolve(kind, &state)?;

        let mut message = format!("no version of {} {name:?}", resource(&kind));
        if let Some(namespace) = &self.namespace {
            message += &format!(" in namespace {namespace}");
        }
        message += " was recorded";
        if let Some(since) = self.period.since {
            message += &format!(" since {since}");
        }
        if let Some(missing) = unrecorded::objects(&kind, self.namespace.as_deref(), &state) {
            message += &format!("; {missing}, so it may have existed");
        }
        Ok(message)
    }

    /// Leaves out the modifications that changed nothing of interest.
    fn versions_to_show<'a>(&self, revisions: &'a [Revision]) -> Vec<Version<'a>> {
        let fields_of_each = match &self.field {
            Some(field) => revisions.iter().map(|revision| changes_of_field(field, revision)).collect(),
            None => Revision::changes_of_each(revisions, if self.all { Noise::Shown } else { Noise::Hidden }),
        };
        let shows_every_version = self.all && self.field.is_none();
        let is_shown = |(revision, fields): &Version| {
            let is_notable = ChangeType::of(revision) != ChangeType::Modified
                || revision.left_out > 0
                || revision.lapsed_since.is_some();
            shows_every_version || !fields.is_empty() || is_notable
        };
        // The version after a lapse is shown too, even if it is only a renewal.
        let mut follows_lapse = false;
        let versions = revisions.iter().zip(fields_of_each);
        versions
            .filter(|version| {
                std::mem::replace(&mut follows_lapse, version.0.lapsed_since.is_some()) || is_shown(version)
            })
            .collect()
    }

    fn print(&self, screen: &mut Screen, key: &ObjectKey, revisions: &[Revision], shown: &[Version]) {
        screen.heading(format_args!("{key}: {}", count(revisions.len(), "version")));
        for (revision, fields) in shown {
            screen.prose(format_args!("{}  {}", revision.time, changes::describe(revision)));
            terminal::changes::print(screen, 4, fields, if self.all { Length::Full } else { Length::Brief });
        }
        screen.flush();

        for revision in revisions.iter().filter(|revision| revision.is_redacted_differently()) {
            inform(format_args!(
                "At {}, redaction changed. A value that is redacted only before or only after then is not compared.",
                revision.time
            ));
        }
        let hidden = revisions.len() - shown.len();
        match &self.field {
            Some(field) if shown.iter().all(|(_, fields)| fields.is_empty()) => {
                inform(format_args!("{field} was not set or changed in these versions."));
            }
            None if hidden > 0 => inform(format_args!("--all adds {} with only heartbeats.", count(hidden, "version"))),
            _ => {}
        }
    }
}

/// The versions are converted one at a time, because as `Value`s they take several times the size of their text.
fn versions_json<S: Serializer>(versions: &&[Version], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(versions.iter().map(|(revision, fields)| {
        let thinned = json!({"leftOut": revision.left_out, "lapsedSince": revision.lapsed_since});
        json::merge(json::revision(revision, fields), thinned)
    }))
}

/// Returns how a revision changed the one field that `--field` follows.
fn changes_of_field(field: &FieldPath, revision: &Revision) -> Vec<FieldChange> {
    // The field's value is compared under this key, which is then replaced by the field's path.
    const KEY: &str = "field";

    if revision.change.removes() {
        return Vec::new();
    }
    let extract = |object: Option<&Object>| {
        let whole = object.and_then(|object| object.value().ok()).unwrap_or_default();
        let values: Vec<&Value> = field.select(&whole).into_iter().map(|(_, value)| value).collect();
        match values.as_slice() {
            [] => json!({}),
            [only] => json!({KEY: only}),
            several => json!({KEY: several}),
        }
    };

    let previous = if revision.is_recreated() { None } else { revision.comparable_previous() };
    let mut changes = differences(&extract(previous.as_deref()), &extract(Some(&revision.object)), Noise::Shown);
    for change in &mut changes {
        change.path = change.path.replacen(KEY, &field.to_string(), 1);
    }
    changes
}

/// Returns the arguments with which `history` selects exactly this object.
fn arguments_for(key: &ObjectKey) -> String {
    let namespace = if key.namespace.is_empty() { String::new() } else { format!(" -n {}", key.namespace) };
    format!("{} {}{namespace}", resource(&key.kind), key.name)
}
