//! Works out which resources the API has at one moment, and builds the discovery documents that list them.

use std::collections::BTreeMap;

use driftlog_engine::{Kind, KnownKind, Object, ObjectKey, Query, State};
use serde_json::{Value, json};

use crate::render::text::plain;

const CRD: Kind = Kind::fixed("apiextensions.k8s.io", "CustomResourceDefinition");
/// The resources in the category `all`, which `kubectl get all` lists.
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
    /// The entry for this version in the `spec.versions` of its CustomResourceDefinition, if that was recorded.
    pub definition: Option<Value>,
}

impl Resource {
    fn new(kind: Kind, api_version: &str, is_namespaced: bool) -> Resource {
        let plural = kind.plural();
        let known = KnownKind::of(&kind);
        let is_in_all = known.is_some() && ALL.contains(&plural.as_str());
        Resource {
            api_version: api_version.into(),
            is_namespaced: known.map_or(is_namespaced, |known| known.is_namespaced),
            short_names: json!(known.map(|known| &known.short_names)),
            categories: json!(is_in_all.then_some(["all"])),
            definition: None,
            kind,
            plural,
        }
    }

    /// Takes the names, the scope and the columns from a CustomResourceDefinition.
    fn defined_by(self, definition: &Value) -> Resource {
        let spec = &definition["spec"];
        let names = &spec["names"];
        let version =
            spec["versions"].as_array().into_iter().flatten().find(|version| version["name"] == self.version());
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

    /// Returns the full name, such as `deployments.apps`.
    pub fn full_name(&self) -> String {
        if self.kind.group.is_empty() { self.plural.clone() } else { format!("{}.{}", self.plural, self.kind.group) }
    }
}

pub struct Discovery(Vec<Resource>);

impl Discovery {
    /// Includes each kind that has objects in the state, and each that was listed and had none.
    pub fn of(state: &State) -> Discovery {
        let mut resources = BTreeMap::<&Kind, Resource>::new();
        for object in state.objects().map(|version| &version.object) {
            let ObjectKey { kind, namespace, .. } = object.key();
            let new = || Resource::new(kind.clone(), object.api_version(), !namespace.is_empty());
            resources.entry(kind).or_insert_with(new);
        }

        for (scope, coverage) in state.ledger().coverage().filter(|(_, coverage)| coverage.known) {
            let kind = &scope.kind;
            let api_version = match coverage.api_version.as_str() {
                "" => KnownKind::of(kind).map(|known| known.api_version),
                listed => Some(listed),
            };
            if let Some(api_version) = api_version {
                resources.entry(kind).or_insert_with(|| Resource::new(kind.clone(), api_version, true));
            }
        }

        let crds: Vec<&Object> = state.select(&Query::all(CRD, None)).into_iter().map(|crd| &*crd.object).collect();
        let with_crd = |resource: Resource| match find_crd(&resource, &crds) {
            Some(crd) => resource.defined_by(&crd),
            None => resource,
        };
        Discovery(resources.into_values().map(with_crd).collect())
    }

    /// Also finds a well-known kind that was not recorded, because `kubectl describe` asks for those without discovery.
    pub fn find(&self, api_version: &str, plural: &str) -> Option<Resource> {
        let recorded = self.0.iter().find(|resource| resource.api_version == api_version && resource.plural == plural);
        recorded.cloned().or_else(|| {
            let known = KnownKind::find(api_version.split_once('/').map_or("", |(group, _)| group), plural)?;
            (known.api_version == api_version).then(|| Resource::new(known.kind, api_version, known.is_namespaced))
        })
    }

    pub fn groups(&self) -> Value {
        let mut names: Vec<&str> =
            self.0.iter().map(|resource| resource.kind.group.as_str()).filter(|group| !group.is_empty()).collect();
        // kubectl gives a name that two groups share to the first of them, so the built-in groups come first.
        names.sort_by_key(|name| (name.contains('.') && !name.ends_with(".k8s.io"), *name));
        names.dedup();
        let groups: Vec<Value> = names.into_iter().filter_map(|name| self.group(name)).collect();
        json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})
    }

    pub fn group(&self, name: &str) -> Option<Value> {
        let of_group = self.0.iter().filter(|resource| resource.kind.group == name);
        let versions: BTreeMap<&str, Value> = of_group
            .map(|resource| {
                (resource.version(), json!({"groupVersion": resource.api_version, "version": resource.version()}))
            })
            .collect();
        let versions: Vec<Value> = versions.into_values().collect();
        let preferred = versions.first()?;
        Some(json!({
            "kind": "APIGroup", "apiVersion": "v1", "name": name, "versions": versions, "preferredVersion": preferred,
        }))
    }

    pub fn resources(&self, api_version: &str) -> Option<Value> {
        let listed = self.0.iter().filter(|resource| resource.api_version == api_version).map(|resource| {
            json!({
                "name": resource.plural, "singularName": resource.kind.name.to_lowercase(), "kind": resource.kind.name,
                "namespaced": resource.is_namespaced, "verbs": ["get", "list", "watch"],
                "shortNames": resource.short_names, "categories": resource.categories,
            })
        });
        let listed: Vec<Value> = listed.collect();
        (api_version == "v1" || !listed.is_empty()).then(
            || json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": listed}),
        )
    }
}

/// Returns the CustomResourceDefinition of a resource, if it is among those recorded.
fn find_crd(resource: &Resource, crds: &[&Object]) -> Option<Value> {
    let is_of_group =
        |crd: &&&Object| crd.key().name.split_once('.').is_some_and(|(_, group)| group == resource.kind.group);
    let mut candidates: Vec<_> = crds.iter().filter(is_of_group).collect();
    // CRDs are large, so the one with the expected name is parsed first.
    candidates.sort_by_key(|crd| crd.key().name != resource.full_name());
    let mut parsed = candidates.into_iter().filter_map(|crd| crd.value().ok());
    parsed.find(|crd| crd["spec"]["names"]["kind"] == resource.kind.name.as_str())
}
