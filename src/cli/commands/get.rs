use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use driftlog_engine::{Kind, Object, Query, Selector, State, Time};
use driftlog_replay::{KindName, Reached, Scan};
use serde_json::{Value, json};

use super::objects::{self, resource, singular};
use super::unrecorded;
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::{Past, Source};
use crate::cli::time_arg;
use crate::render::kubectl;
use crate::render::terminal::{Screen, Table, tell, warn};

/// What kubectl means by `all`.
const ALL: &str = "pods,services,daemonsets,deployments,replicasets,statefulsets,jobs,cronjobs";

#[derive(clap::Args)]
pub struct Args {
    /// A kind as kubectl takes it (pods, deploy, csv, nodes.longhorn.io), several with commas, or KIND/NAME
    kind: String,
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// As of this moment [default: the last record]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    at: Option<Time>,
    /// [default: the context's, else default; a NAME is also found in the one other namespace that has it]
    #[arg(short, long)]
    namespace: Option<String>,
    /// In all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// A label selector, such as app=web,tier!=db
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
    /// How to print the objects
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
    source: Source,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Wide,
    Yaml,
    Json,
    Name,
}

impl Args {
    pub fn run(mut self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let (kinds, name) = objects::split(&self.kind, self.names.first().map(String::as_str))?;
        let is_all = kinds == "all";
        let asked: Vec<KindName> = if is_all { ALL } else { kinds }.split(',').map(KindName::new).collect();
        if self.names.is_empty() {
            self.names = name.map(String::from).into_iter().collect();
        }
        let (past, filter) = (self.source.open(place)?, asked.clone());
        let is_needed = move |kind: &Kind| filter.iter().any(|name| name.fits(kind));
        let reached = self.read(&past, Scan::state_at(self.at).kinds(is_needed.clone()), &asked)?;
        past.warn_of(&reached, is_needed);
        ensure!(reached.last.is_some(), "nothing is known of that moment");
        let (state, now) = (&reached.state, past.present(&reached).time);
        let own = || past.store().and_then(|store| place.namespace_for(store)).unwrap_or("default".into());
        let namespace = (!self.all_namespaces).then(|| self.namespace.clone().unwrap_or_else(own));

        let mut groups = Vec::new();
        for name in &asked {
            let kind = objects::resolve(name, state)?;
            let found = self.select(&kind, namespace.as_deref(), state)?;
            if !is_all && self.names.is_empty() {
                explain_absences(&kind, namespace.as_deref(), &found, state);
            }
            groups.push((kind, found));
        }
        if is_all {
            let kinds = groups.iter().map(|(kind, _)| kind);
            let lacking =
                Vec::from_iter(kinds.filter(|kind| !is_covered(kind, namespace.as_deref(), state)).map(resource));
            if !lacking.is_empty() {
                warn(format_args!("there may have been more: {} were not recorded in full", lacking.join(", ")));
            }
        }
        groups.retain(|(_, found)| !found.is_empty());
        match self.output {
            Format::Json => screen.kubectl_json(&self.document(&groups)?)?,
            Format::Yaml => screen.yaml(&self.document(&groups)?)?,
            _ if groups.is_empty() => tell(format_args!("No resources found as of {}.", now.whole_seconds())),
            Format::Name => {
                let keys = groups.iter().flat_map(|(_, found)| found).map(|object| object.key());
                keys.for_each(|key| screen.line(format_args!("{}/{}", singular(&key.kind), key.name)));
            }
            Format::Table | Format::Wide => {
                for (index, (kind, found)) in groups.iter().enumerate() {
                    (index > 0).then(|| screen.blank());
                    self.table(kind, found, asked.len() > 1, namespace.as_deref(), now)?.print(screen);
                }
            }
        }
        Ok(())
    }

    /// A store finds one object quickly. To say why there is none takes all of its kind.
    fn read(&self, past: &Past, scan: Scan, kinds: &[KindName]) -> Result<Reached> {
        if let ([name], [kind], Some(_)) = (self.names.as_slice(), kinds, past.store()) {
            let namespace = self.namespace.as_deref().filter(|_| !self.all_namespaces);
            let reached = past.recording.state(scan.clone().named(namespace, name))?;
            // An object of a namesake kind must not stand in for the well-known one.
            let usual = kind.resolve([]);
            if reached.state.objects().any(|found| usual.iter().all(|kind| *kind == found.object.key().kind)) {
                return Ok(reached);
            }
        }
        Ok(past.recording.state(scan)?)
    }

    fn select<'a>(&self, kind: &Kind, namespace: Option<&str>, state: &'a State) -> Result<Vec<&'a Object>> {
        let versions = state.select(&Query::all(kind.clone(), None)).into_iter().map(|version| &*version.object);
        let all: Vec<&Object> =
            versions.filter(|object| self.selector.as_ref().is_none_or(|s| s.matches(object))).collect();
        let is_here = |object: &&Object| {
            object.key().namespace.is_empty() || namespace.is_none_or(|namespace| object.key().namespace == namespace)
        };
        if self.names.is_empty() {
            return Ok(all.into_iter().filter(is_here).collect());
        }
        let mut found = Vec::new();
        for name in &self.names {
            let named = all.iter().copied().filter(|object| object.key().name == name);
            let (here, elsewhere): (Vec<_>, Vec<_>) = named.partition(is_here);
            let others: BTreeSet<&str> = elsewhere.iter().map(|object| object.key().namespace.as_str()).collect();
            match (here.is_empty(), others.len()) {
                (false, _) => found.extend(here),
                (true, 1) if self.namespace.is_none() => found.extend(elsewhere),
                (true, 0) if is_covered(kind, namespace, state) => bail!("{} {name:?} not found", resource(kind)),
                (true, 0) => bail!("{} {name:?} was not recorded, so it may or may not have existed", resource(kind)),
                (true, _) => {
                    bail!("{} {name:?} needs one of: -n {}", resource(kind), Vec::from_iter(others).join(", -n "))
                }
            }
        }
        Ok(found)
    }

    fn document(&self, groups: &[(Kind, Vec<&Object>)]) -> Result<Value> {
        let mut items = Vec::new();
        for object in groups.iter().flat_map(|(_, found)| found) {
            items.push(if self.show_managed_fields { object.value() } else { object.plain_value() }?);
        }
        Ok(match items.as_slice() {
            [_] if self.names.len() == 1 => items.remove(0),
            _ => json!({"apiVersion": "v1", "kind": "List", "items": items, "metadata": {"resourceVersion": ""}}),
        })
    }

    fn table(
        &self,
        kind: &Kind,
        found: &[&Object],
        is_mixed: bool,
        namespace: Option<&str>,
        now: Time,
    ) -> Result<Table> {
        let columns = kubectl::columns(kind, self.output == Format::Wide);
        let is_elsewhere =
            |object: &&Object| !["", namespace.unwrap_or_default()].contains(&object.key().namespace.as_str());
        let shows_namespace = found.iter().any(is_elsewhere);
        let titles =
            shows_namespace.then_some("NAMESPACE").into_iter().chain(columns.iter().map(|column| column.title));
        let titles = titles.chain(self.show_labels.then_some("LABELS"));
        let mut table = if self.no_headers { Table::default() } else { Table::new(titles) };
        for object in found {
            let value = object.value()?;
            let cells = columns.iter().map(|column| match column.cell(&value, now) {
                name if column.title == "NAME" && is_mixed => format!("{}/{name}", singular(kind)),
                cell => cell,
            });
            let place = shows_namespace.then(|| object.key().namespace.to_string());
            table.row(place.into_iter().chain(cells).chain(self.show_labels.then(|| kubectl::labels(&value))));
        }
        Ok(table)
    }
}

fn is_covered(kind: &Kind, namespace: Option<&str>, state: &State) -> bool {
    state.ledger().knows(kind, namespace)
}

/// An empty or short list must not be taken for the whole truth.
fn explain_absences(kind: &Kind, namespace: Option<&str>, found: &[&Object], state: &State) {
    let everywhere = state.select(&Query::all(kind.clone(), None));
    let is_elsewhere = everywhere
        .iter()
        .all(|version| !["", namespace.unwrap_or_default()].contains(&version.object.key().namespace.as_str()));
    if let Some(namespace) = namespace.filter(|_| found.is_empty() && !everywhere.is_empty() && is_elsewhere) {
        tell(format_args!("Namespace {namespace} has no recorded {}; -A lists {}.", resource(kind), everywhere.len()));
    }
    if let Some(lack) = unrecorded::shortfall(kind, namespace, state) {
        let consequence = if found.is_empty() { "some may have existed" } else { "there may have been more" };
        warn(format_args!("{lack}, so {consequence}"));
    }
}
