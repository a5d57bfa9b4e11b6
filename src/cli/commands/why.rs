//! `why`: says why an object is failing, or everything that is, and which change began it.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use anyhow::{Result, bail, ensure};
use driftlog_daemon::snapshot_inputs;
use driftlog_engine::{
    Driver, Finding, FindingState, Health, Kind, KindName, ObjectKey, State, Time, UnhealthyResource, View, health,
};
use driftlog_replay::{Captures, Investigator, LikelyCauses, Past, ReplayResult, Scan};
use serde_json::{Value, json};

use crate::analysis::CrashLogs;
use crate::cli::args::{At, NamespaceFilter, Output};
use crate::cli::config::Loader;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{AuditLogArgs, RecordingArgs, as_of};
use crate::cli::resource_names::{self, resource};
use crate::cli::warnings::{unrecorded, warn_and_keep};
use crate::cli::{live, time_arg, views};
use crate::render::health::{self as health_text, OtherTrouble};
use crate::render::terminal::why::Context;
use crate::render::terminal::{self, Screen, inform, warn};
use crate::render::{json, why};

/// Without a name, at most this many failures are looked into.
const MAX_FAILURES: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// A kind as kubectl takes it, or KIND/NAME [default: everything that is failing]
    kind: Option<String>,
    /// The object's name
    name: Option<String>,
    #[command(flatten)]
    namespace: NamespaceFilter,
    #[command(flatten)]
    at: At,
    /// Read a store only from about this time on, which is faster [default: all of it]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    since: Option<Time>,
    /// List the cluster once in place of reading a recording. This is the default if the cluster has no store
    #[arg(long, conflicts_with_all = ["at", "since", "files", "audit_log"])]
    live: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    audit: AuditLogArgs,
}

/// All that is known of the cluster at the moment that was asked about.
struct Knowledge {
    past: Past,
    result: ReplayResult,
    health: Health,
    captures: Option<Captures>,
    warnings: Vec<String>,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let named = self.kind.as_deref().map(|kind| resource_names::split(kind, self.name.as_deref())).transpose()?;
        ensure!(self.since.zip(self.at.time).is_none_or(|(since, at)| since <= at), "--since is after --at");
        let asks_for_history = !self.recording.files.is_empty() || self.at.time.is_some() || self.since.is_some();
        let knowledge = if self.live || !asks_for_history && global.has_only_a_cluster()? {
            self.look_at_cluster(global)?
        } else {
            self.read_recording(global, named.is_some_and(|(_, name)| name.is_some()))?
        };
        // The process ends after this answer, and freeing a long history piece by piece takes as long as reading it.
        let knowledge: &Knowledge = Box::leak(Box::new(knowledge));

        let Knowledge { past, result, health, captures, .. } = knowledge;
        let now = as_of(result).time;
        let logs = CrashLogs::new(captures.as_ref());
        let investigator =
            Investigator::new(past, &result.state, health, now).with_logs(|pod, container, is_previous| {
                logs.read(pod, container, is_previous).inspect_err(|error| warn(error)).ok()?
            });
        let is_open = |finding: &&Finding| finding.state == FindingState::Open;
        let context = Context {
            now,
            history_since: past.recorded_since().filter(|since| Some(*since) < result.last),
            source_flags: &self.recording.source_flags(global),
            open_findings: &Vec::from_iter(result.state.ledger().findings().filter(is_open)),
        };

        let kind = named.map(|(kind, _)| resolve_kind(kind, knowledge)).transpose()?;
        match kind.as_ref().zip(named.and_then(|(_, name)| name)) {
            Some((kind, name)) => {
                let answer = investigator.why(&self.find_subject(kind, name, knowledge)?);
                if self.output.is_json() {
                    return screen.json(&json::merge(why::json(&answer), knowledge.context(&knowledge.warnings)));
                }
                terminal::why::print(screen, &answer, &context);
                Ok(())
            }
            None => self.explain_all(kind.as_ref(), &investigator, knowledge, &context, screen),
        }
    }

    fn read_recording(&self, global: &GlobalArgs, has_subject: bool) -> Result<Knowledge> {
        let opened = self.recording.open_with(&self.audit, global)?;
        let present = opened.store().filter(|_| self.at.time.is_none());
        let stored = present.and_then(|store| views::load_stored(store, View::Health, None).ok());
        let stored = stored.map(|view| (Health::from_rows(&view.rows, &view.summary), view.result));

        let (past, result, mut health) = match stored {
            Some((health, result)) if health.ailments.is_empty() && !has_subject => {
                // Whether a kind or a namespace was recorded at all can be told only from the objects.
                let is_narrowed = self.kind.is_some() || self.namespace.name().is_some();
                let result = if is_narrowed { opened.recording.state(Scan::state_at(None))? } else { result };
                (Past::default(), result, health)
            }
            stored => {
                let (past, result) = Past::read(&opened.recording, self.since, self.at.time)?;
                let current = stored.filter(|(_, stored)| stored.last == result.last).map(|(health, _)| health);
                let health = current.unwrap_or_else(|| health(&result.state, as_of(&result).time));
                (past, result, health)
            }
        };
        health.basis.filters.extend(self.recording.filter());
        let warnings = opened.warnings(&result, |_| true);
        ensure!(result.last.is_some(), "nothing had been recorded by that time");
        Ok(Knowledge { past, result, health, captures: opened.captures().cloned(), warnings })
    }

    fn look_at_cluster(&self, global: &GlobalArgs) -> Result<Knowledge> {
        if !self.live {
            inform("Nothing is recorded of this cluster, so it is listed once. `driftlog run` records its changes.");
        }
        let list = |namespaces: Vec<String>| -> Result<(State, Vec<String>)> {
            let settings = Loader { namespaces, ..self.recording.config.loader() }.load()?.observing();
            let look = live::look(global, &settings)?;
            let mut driver = Driver::new(State::default(), 1);
            let inputs = snapshot_inputs(&settings, look.observations);
            let Ok(()) = driver.feed(time_arg::now(), inputs, |_, _| Ok::<_, Infallible>(()));
            Ok((driver.into_state(), look.warnings))
        };
        // Nodes and webhooks are outside the namespace, so it is listed alone only by someone who may not see more.
        let whole = list(Vec::new());
        let sees_pods = whole.as_ref().is_ok_and(|(state, _)| state.ledger().knows(&Kind::fixed("", "Pod"), None));
        let (state, problems) = match self.namespace.name() {
            Some(namespace) if !sees_pods => list(vec![namespace.into()])?,
            _ => whole?,
        };

        let mut warnings = Vec::new();
        warn_and_keep(&mut warnings, problems);
        let health = health(&state, state.time());
        Ok(Knowledge {
            past: Past::of_state(&state),
            result: ReplayResult::at_end(state),
            health,
            captures: None,
            warnings,
        })
    }

    fn find_subject(&self, kind: &Kind, name: &str, knowledge: &Knowledge) -> Result<ObjectKey> {
        let is_meant = |key: &&ObjectKey| {
            key.kind == *kind
                && key.name == name
                && (key.namespace.is_empty() || self.namespace.includes(&key.namespace))
        };
        match Vec::from_iter(BTreeSet::from_iter(knowledge.subjects().filter(is_meant)))[..] {
            [only] => Ok(only.clone()),
            [] => {
                let place = self.namespace.name().map(|name| format!(" in namespace {name}")).unwrap_or_default();
                let hint = unrecorded::objects(kind, self.namespace.name(), &knowledge.result.state);
                let hint = hint.map(|hint| format!("; {hint}, so it may exist")).unwrap_or_default();
                bail!("{} {name:?} was not recorded{place}{hint}", resource(kind))
            }
            ref several => {
                let choices = health_text::names(several.iter().map(|key| format!("-n {}", key.namespace)));
                bail!("{} {name:?} needs one of: {choices}", resource(kind))
            }
        }
    }

    fn explain_all(
        &self,
        kind: Option<&Kind>,
        investigator: &Investigator,
        knowledge: &Knowledge,
        context: &Context,
        screen: &mut Screen,
    ) -> Result<()> {
        let no_causes = LikelyCauses::new();
        let ranked = health_text::worst_first(&knowledge.health.ailments, &no_causes);
        let failing = ranked
            .iter()
            .flat_map(|it| [&it.resource.owner].into_iter().chain(it.alike.clone()).chain(it.affected.clone()));
        let wanted = knowledge.health.ailments.iter().filter(|resource| self.asks_for(kind, resource));
        let wanted = BTreeSet::from_iter(wanted.map(|resource| &resource.owner));
        let failing = Vec::from_iter(failing.filter(|key| wanted.contains(key)));
        let answers = Vec::from_iter(failing.iter().take(MAX_FAILURES).map(|key| investigator.why(key)));
        let first_alike = ranked.iter().flat_map(|failure| {
            let first = &failure.resource.owner;
            failure.alike.iter().copied().chain([first]).map(move |key| (key, first))
        });
        let groups = why::groups(&answers, &BTreeMap::from_iter(first_alike));
        let omitted = failing.len() - answers.len();

        let state = &knowledge.result.state;
        let namespace = self.namespace.name();
        let unseen = namespace.and_then(|name| unrecorded::namespace(name, state));
        let unseen = unseen.or_else(|| unrecorded::objects(kind?, namespace, state)).filter(|_| answers.is_empty());
        let mut warnings = knowledge.warnings.clone();
        warn_and_keep(&mut warnings, unseen.map(|what| format!("{what}, so failures may be missing")));
        if self.output.is_json() {
            let failures: Value = answers.iter().map(why::json).collect();
            let answer = json!({"failures": failures, "groups": why::groups_json(&groups), "omitted": omitted});
            return screen.json(&json::merge(answer, knowledge.context(&warnings)));
        }

        terminal::why::print_groups(screen, &groups, context);
        if omitted > 0 {
            screen.prose(format_args!("{omitted} more are failing; choose some with -n or by name."));
        }
        if answers.is_empty() {
            knowledge.print_basis(screen, &self.namespace);
        }
        if !context.open_findings.is_empty() {
            let number = context.open_findings.len();
            screen.blank();
            screen.prose(format_args!(
                "Open findings of the rules: {number}. `findings` lists them, and `explain` gives the cause of each."
            ));
        }
        Ok(())
    }

    /// A failing pod is reported under its workload, so asking for pods gives that workload.
    fn asks_for(&self, kind: Option<&Kind>, resource: &UnhealthyResource) -> bool {
        let mut objects = resource.symptoms.iter().map(|(key, _)| key).chain([&resource.owner]);
        self.namespace.includes(&resource.owner.namespace) && objects.any(|key| kind.is_none_or(|it| key.kind == *it))
    }
}

/// The kind may have only deleted objects, which the state lacks.
fn resolve_kind(text: &str, knowledge: &Knowledge) -> Result<Kind> {
    let name = KindName::new(text);
    let recorded: BTreeSet<&Kind> = knowledge.subjects().map(|key| &key.kind).collect();
    match &name.resolve(recorded)[..] {
        [kind] => Ok(kind.clone()),
        _ => resource_names::resolve(&name, &knowledge.result.state),
    }
}

impl Knowledge {
    /// A capture may have failing pods and lack their workload, which can be asked about all the same.
    fn subjects(&self) -> impl Iterator<Item = &ObjectKey> {
        let unhealthy = self.health.ailments.iter().chain(&self.health.progressing);
        self.past.keys().chain(unhealthy.map(|resource| &resource.owner))
    }

    fn context(&self, warnings: &[String]) -> Value {
        json::merge(json::context(&self.result, warnings), json!({"historySince": self.past.recorded_since()}))
    }

    /// Says what "nothing to explain" rests on.
    fn print_basis(&self, screen: &mut Screen, namespace: &NamespaceFilter) {
        let names = |resources: Vec<&UnhealthyResource>| {
            (!resources.is_empty()).then(|| health_text::names(resources.iter().map(|it| it.owner.to_string())))
        };
        if self.health.ailments.is_empty() {
            let other = OtherTrouble::of(&self.result, as_of(&self.result), None);
            screen.heading(format_args!("Health: {}", health_text::headline(&self.health, other)));
        } else {
            screen.heading("Nothing that you asked for is failing, but other objects are.");
        }
        let mut failing = Vec::from_iter(&self.health.ailments);
        failing.sort_by_key(|resource| !namespace.includes(&resource.owner.namespace));
        screen.fields("Failing", names(failing));
        let progressing = self.health.progressing.iter().filter(|it| namespace.includes(&it.owner.namespace));
        screen.fields("Progressing", names(progressing.collect()));
        health_text::basis_fields(&self.health).into_iter().for_each(|(label, text)| screen.field(label, text));
    }
}
