//! The resources of one moment, and the discovery documents that list them.

use std::collections::BTreeMap;

use driftlog_engine::{Kind, ObjectKey, Query, State};
use driftlog_replay::{Resource as WellKnown, plural_of};
use serde_json::{Value, json};

use crate::render::terminal::plain;

const DEFINITION: Kind = Kind::fixed("apiextensions.k8s.io", "CustomResourceDefinition");
/// What `kubectl get all` lists.
const ALL: [&str; 10] = [
    "pods",
    "replicationcontrollers",
    "services",
    "daemonsets",
    "deployments",
    "replicasets",
    "statefulsets",
    "horizontalpodautoscalers",
    "cronjobs",
    "jobs",
];

#[derive(Clone)]
pub struct Resource {
    pub kind: Kind,
    pub api_version: String,
    pub plural: String,
    pub is_namespaced: bool,
    short_names: Value,
    categories: Value,
    /// This version's part of its CustomResourceDefinition, where that is recorded.
    pub definition: Option<Value>,
}

impl Resource {
    fn new(kind: Kind, api_version: &str, is_namespaced: bool) -> Resource {
        let plural = plural_of(&kind);
        let known = WellKnown::find(&kind.group, &plural);
        let is_in_all = known.is_some() && ALL.contains(&plural.as_str());
        Resource {
            api_version: api_version.into(),
            is_namespaced: known.as_ref().map_or(is_namespaced, |known| known.is_namespaced),
            short_names: json!(known.map(|known| known.short_names)),
            categories: json!(is_in_all.then_some(["all"])),
            definition: None,
            kind,
            plural,
        }
    }

    fn defined_by(self, definition: &Value) -> Resource {
        let (spec, names) = (&definition["spec"], &definition["spec"]["names"]);
        let version = spec["versions"].as_array().into_iter().flatten().find(|it| it["name"] == self.version());
        Resource {
            plural: plain(&names["plural"]),
            is_namespaced: spec["scope"] == "Namespaced",
            short_names: names["shortNames"].clone(),
            categories: names["categories"].clone(),
            definition: version.cloned(),
            ..self
        }
    }

    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// `deployments.apps`.
    pub fn title(&self) -> String {
        if self.kind.group.is_empty() { self.plural.clone() } else { format!("{}.{}", self.plural, self.kind.group) }
    }
}

pub struct Catalog(Vec<Resource>);

impl Catalog {
    pub fn of(state: &State) -> Catalog {
        let mut found = BTreeMap::<&Kind, (&str, bool)>::new();
        for object in state.objects().map(|version| &version.object) {
            let ObjectKey { kind, namespace, .. } = object.key();
            found.entry(kind).or_insert_with(|| (object.api_version(), !namespace.is_empty()));
        }
        for (scope, coverage) in state.ledger().coverage().filter(|(_, coverage)| coverage.known) {
            let known = || WellKnown::find(&scope.kind.group, &plural_of(&scope.kind)).map(|known| known.api_version);
            if let Some(api_version) = Some(coverage.api_version.as_str()).filter(|it| !it.is_empty()).or_else(known) {
                found.entry(&scope.kind).or_insert((api_version, true));
            }
        }
        let definitions: Vec<_> =
            state.select(&Query::all(DEFINITION, None)).into_iter().map(|it| it.object.clone()).collect();
        let resources = found.into_iter().map(|(kind, (api_version, is_namespaced))| {
            let of_group = |name: &str| name.split_once('.').is_some_and(|(_, group)| group == kind.group);
            let mut candidates: Vec<_> = definitions.iter().filter(|it| of_group(&it.key().name)).collect();
            let resource = Resource::new(kind.clone(), api_version, is_namespaced);
            // Definitions are large, so the one with the likely name is parsed first.
            candidates.sort_by_key(|it| it.key().name != resource.title());
            let mut parsed = candidates.into_iter().filter_map(|it| it.value().ok());
            match parsed.find(|it| it["spec"]["names"]["kind"] == kind.name.as_str()) {
                Some(definition) => resource.defined_by(&definition),
                None => resource,
            }
        });
        Catalog(resources.collect())
    }

    /// Well-known kinds are found although they are not recorded, since `describe` asks for them unannounced.
    pub fn find(&self, api_version: &str, plural: &str) -> Option<Resource> {
        let recorded = self.0.iter().find(|it| it.api_version == api_version && it.plural == plural);
        recorded.cloned().or_else(|| {
            let known = WellKnown::find(api_version.split_once('/').map_or("", |(group, _)| group), plural)?;
            (known.api_version == api_version).then(|| Resource::new(known.kind, api_version, known.is_namespaced))
        })
    }

    pub fn groups(&self) -> Value {
        let mut names: Vec<&str> = self.0.iter().map(|it| it.kind.group.as_str()).filter(|it| !it.is_empty()).collect();
        // A name that two groups share means the built-in one.
        names.sort_by_key(|name| (name.contains('.') && !name.ends_with(".k8s.io"), *name));
        names.dedup();
        let groups: Vec<Value> = names.into_iter().filter_map(|name| self.group(name)).collect();
        json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})
    }

    pub fn group(&self, name: &str) -> Option<Value> {
        let of_group = self.0.iter().filter(|it| it.kind.group == name);
        let versions: BTreeMap<&str, Value> = of_group
            .map(|it| (it.version(), json!({"groupVersion": it.api_version, "version": it.version()})))
            .collect();
        let versions: Vec<Value> = versions.into_values().collect();
        let preferred = versions.first()?;
        Some(json!({
            "kind": "APIGroup", "apiVersion": "v1", "name": name, "versions": versions, "preferredVersion": preferred,
        }))
    }

    pub fn resources(&self, api_version: &str) -> Option<Value> {
        let listed = self.0.iter().filter(|it| it.api_version == api_version).map(|it| {
            json!({
                "name": it.plural, "singularName": it.kind.name.to_lowercase(), "kind": it.kind.name,
                "namespaced": it.is_namespaced, "verbs": ["get", "list", "watch"],
                "shortNames": it.short_names, "categories": it.categories,
            })
        });
        let listed: Vec<Value> = listed.collect();
        (api_version == "v1" || !listed.is_empty()).then(
            || json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": listed}),
        )
    }
}
