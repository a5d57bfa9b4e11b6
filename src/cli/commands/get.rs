//! `get`: shows objects as they were at some moment, as `kubectl get` would have.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use driftlog_engine::{Kind, KindName, Object, Query, State, Time};
use driftlog_replay::{ReplayResult, Scan};
use serde_json::{Value, json};

use crate::cli::args::{At, LabelFilter};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{OpenRecording, RecordingArgs, as_of};
use crate::cli::resource_names::{self, resource, singular};
use crate::cli::warnings::{thinned, unrecorded};
use crate::render::kubectl;
use crate::render::terminal::{Screen, Table, inform, warn};

/// The kinds that `get all` lists.
const ALL: &str = "pods,services,daemonsets,deployments,replicasets,statefulsets,jobs,cronjobs";

#[derive(clap::Args)]
pub struct Args {
    /// A kind as kubectl takes it (pods, deploy, csv, nodes.longhorn.io), several with commas, or KIND/NAME
    kind: String,
    /// Show only the objects with these names
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    at: At,
    /// The namespace [default: the context's, else `default`; a NAME that only one other namespace has is found too]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Show all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    labels: LabelFilter,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    /// Keep managedFields in JSON and YAML
    #[arg(long)]
    show_managed_fields: bool,
    /// Add a column of labels
    #[arg(long)]
    show_labels: bool,
    /// Leave out the table's header
    #[arg(long)]
    no_headers: bool,
    #[command(flatten)]
    recording: RecordingArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Wide,
    Yaml,
    Json,
    Name,
}

/// The selected objects of one kind.
struct Selection<'a> {
    kind: Kind,
    objects: Vec<&'a Object>,
}

impl Args {
    pub fn run(mut self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let (kinds, name) = resource_names::split(&self.kind, self.names.first().map(String::as_str))?;
        let is_all = kinds == "all";
        let kinds: Vec<KindName> = if is_all { ALL } else { kinds }.split(',').map(KindName::new).collect();
        if self.names.is_empty() {
            self.names = Vec::from_iter(name.map(String::from));
        }

        let opened = self.recording.open(global)?;
        let result = self.read(&opened, &kinds)?;
        opened.warnings(&result, |kind| kinds.iter().any(|name| name.fits(kind)));
        ensure!(result.last.is_some(), "nothing had been recorded by that time");
        let state = &result.state;
        let namespace = self.chosen_namespace(global, &opened);
        let namespace = namespace.as_deref();

        let mut selections = Vec::new();
        for name in &kinds {
            let kind = resource_names::resolve(name, state)?;
            let objects = self.select(&kind, namespace, state)?;
            if !is_all && self.names.is_empty() {
                warn_if_incomplete(&kind, namespace, &objects, state);
            }
            thinned::objects(opened.store(), &kind, state).into_iter().for_each(warn);
            selections.push(Selection { kind, objects });
        }
        if is_all {
            let incomplete = selections.iter().filter(|selection| !state.ledger().knows(&selection.kind, namespace));
            let incomplete: Vec<String> = incomplete.map(|selection| resource(&selection.kind)).collect();
            if !incomplete.is_empty() {
                warn(format_args!("there may have been more: {} were not recorded in full", incomplete.join(", ")));
            }
        }
        selections.retain(|selection| !selection.objects.is_empty());

        let now = as_of(&result).time;
        match self.output {
            Format::Json => screen.kubectl_json(&self.document(&selections)?)?,
            Format::Yaml => screen.yaml(&self.document(&selections)?)?,
            _ if selections.is_empty() => inform(format_args!("No resources found as of {}.", now.whole_seconds())),
            Format::Name => {
                for Selection { kind, objects } in &selections {
                    for object in objects {
                        screen.line(format_args!("{}/{}", singular(kind), object.key().name));
                    }
                }
            }
            Format::Table | Format::Wide => {
                for (index, selection) in selections.iter().enumerate() {
                    if index > 0 {
                        screen.blank();
                    }
                    self.table(selection, kinds.len() > 1, namespace, now)?.print(screen);
                }
            }
        }
        Ok(())
    }

    /// Returns `None` for all namespaces.
    fn chosen_namespace(&self, global: &GlobalArgs, opened: &OpenRecording) -> Option<String> {
        if self.all_namespaces {
            return None;
        }
        let from_context = || opened.store().and_then(|store| global.namespace_for(store));
        Some(self.namespace.clone().or_else(from_context).unwrap_or("default".into()))
    }

    /// Reads the state with the objects of these kinds.
    ///
    /// A store can find one named object quickly, so that is tried first. If the object is not there, all of its kind
    /// are read in order to say why.
    fn read(&self, opened: &OpenRecording, kinds: &[KindName]) -> Result<ReplayResult> {
        let wanted = kinds.to_vec();
        let scan = Scan::state_at(self.at.time).kinds(move |kind| wanted.iter().any(|name| name.fits(kind)));

        if let ([name], [kind], Some(_)) = (self.names.as_slice(), kinds, opened.store()) {
            let namespace = self.namespace.as_deref().filter(|_| !self.all_namespaces);
            let result = opened.recording.state(scan.clone().named(namespace, name))?;
            // `get node a` means the core Node, so a Longhorn Node of that name does not count as finding it.
            let well_known = kind.resolve([]);
            if result.state.objects().any(|found| well_known.iter().all(|kind| *kind == found.object.key().kind)) {
                return Ok(result);
            }
        }
        Ok(opened.recording.state(scan)?)
    }

    fn select<'a>(&self, kind: &Kind, namespace: Option<&str>, state: &'a State) -> Result<Vec<&'a Object>> {
        let versions = state.select(&Query::all(kind.clone(), None)).into_iter();
        let mut candidates: Vec<&Object> = versions.map(|version| &*version.object).collect();
        candidates.retain(|object| self.labels.matches(object));
        let is_here = |object: &&Object| namespace.is_none() || !is_in_other_namespace(object, namespace);
        if self.names.is_empty() {
            return Ok(candidates.into_iter().filter(is_here).collect());
        }

        let mut found = Vec::new();
        for name in &self.names {
            let named = candidates.iter().copied().filter(|object| object.key().name == name);
            let (here, elsewhere): (Vec<_>, Vec<_>) = named.partition(is_here);
            if !here.is_empty() {
                found.extend(here);
                continue;
            }

            let resource = resource(kind);
            let namespaces: BTreeSet<&str> = elsewhere.iter().map(|object| object.key().namespace.as_str()).collect();
            match namespaces.len() {
                0 if state.ledger().knows(kind, namespace) => bail!("{resource} {name:?} not found"),
                0 => bail!("{resource} {name:?} was not recorded, so it may or may not have existed"),
                1 if self.namespace.is_none() => found.extend(elsewhere),
                _ => bail!("{resource} {name:?} needs one of: -n {}", Vec::from_iter(namespaces).join(", -n ")),
            }
        }
        Ok(found)
    }

    /// Returns the object itself if one was asked for by name, and otherwise a `List`.
    fn document(&self, selections: &[Selection]) -> Result<Value> {
        let mut items = Vec::new();
        for object in selections.iter().flat_map(|selection| &selection.objects) {
            items.push(if self.show_managed_fields { object.value() } else { object.plain_value() }?);
        }
        if items.len() == 1 && self.names.len() == 1 {
            return Ok(items.remove(0));
        }
        Ok(json!({"apiVersion": "v1", "kind": "List", "items": items, "metadata": {"resourceVersion": ""}}))
    }

    /// With `shows_kind`, names are printed as `deployment.apps/web`, as kubectl does when it lists several kinds.
    fn table(&self, selection: &Selection, shows_kind: bool, namespace: Option<&str>, now: Time) -> Result<Table> {
        let Selection { kind, objects } = selection;
        let columns = kubectl::columns(kind, self.output == Format::Wide);
        let shows_namespace = objects.iter().any(|object| is_in_other_namespace(object, namespace));

        let mut titles = Vec::from_iter(shows_namespace.then_some("NAMESPACE"));
        titles.extend(columns.iter().map(|column| column.title));
        titles.extend(self.show_labels.then_some("LABELS"));
        let mut table = if self.no_headers { Table::default() } else { Table::new(titles) };

        for object in objects {
            let value = object.value()?;
            let mut cells = Vec::new();
            if shows_namespace {
                cells.push(object.key().namespace.to_string());
            }
            for column in &columns {
                let cell = column.cell(&value, now);
                cells.push(if shows_kind && column.title == "NAME" {
                    format!("{}/{cell}", singular(kind))
                } else {
                    cell
                });
            }
            if self.show_labels {
                cells.push(kubectl::labels(&value));
            }
            table.row(cells);
        }
        Ok(table)
    }
}

/// Whether the object has a namespace, and that is not the given one.
fn is_in_other_namespace(object: &Object, namespace: Option<&str>) -> bool {
    let own = object.key().namespace.as_str();
    !own.is_empty() && Some(own) != namespace
}

/// Says why a list is empty or short, so that the reader does not take it for all that existed.
fn warn_if_incomplete(kind: &Kind, namespace: Option<&str>, found: &[&Object], state: &State) {
    let everywhere = state.select(&Query::all(kind.clone(), None));
    if let Some(name) = namespace
        && !everywhere.is_empty()
        && everywhere.iter().all(|version| is_in_other_namespace(&version.object, namespace))
    {
        inform(format_args!("Namespace {name} has no recorded {}; -A lists {}.", resource(kind), everywhere.len()));
    }
    if let Some(missing) = unrecorded::objects(kind, namespace, state) {
        let consequence = if found.is_empty() { "some may have existed" } else { "there may have been more" };
        warn(format_args!("{missing}, so {consequence}"));
    }
}
