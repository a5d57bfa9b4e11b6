//! The configuration that a container reads only when it starts: environment variables, and files under `subPath`.

use serde_json::Value;

use crate::object::untyped::{as_text, items};
use crate::{Id, Kind, Object, ObjectKey};

pub(super) const CONFIG_MAP: Kind = Kind::fixed("", "ConfigMap");
pub(super) const SECRET: Kind = Kind::fixed("", "Secret");

/// One place where a container takes from a ConfigMap or a Secret.
pub(super) struct Use<'a> {
    pub container: &'a str,
    /// The one key that it takes, or `None` for all.
    pub key: Option<&'a str>,
    /// `env` or `subPath`.
    pub through: &'static str,
}

/// The uses of `source` in a pod's spec. An init container that has finished holds nothing, so only sidecars count.
pub(super) fn uses_of<'a>(pod_spec: &'a Value, source: &ObjectKey) -> Vec<Use<'a>> {
    let stem = if source.kind == SECRET { "secret" } else { "configMap" };
    let is_source = |reference: &Value| {
        reference["name"] == source.name.as_str() || reference["secretName"] == source.name.as_str()
    };
    let sidecars = items(&pod_spec["initContainers"]).filter(|container| container["restartPolicy"] == "Always");

    let mut uses = Vec::new();
    for spec in items(&pod_spec["containers"]).chain(sidecars) {
        let container = spec["name"].as_str().unwrap_or_default();
        let whole = items(&spec["envFrom"]).map(|it| &it[format!("{stem}Ref")]);
        let single = items(&spec["env"]).map(|it| &it["valueFrom"][format!("{stem}KeyRef")]);
        let variables = whole.chain(single).filter(|reference| is_source(reference));
        uses.extend(variables.map(|reference| Use { container, key: reference["key"].as_str(), through: "env" }));

        for mount in items(&spec["volumeMounts"]) {
            let Some(path) = mount["subPath"].as_str().filter(|path| !path.is_empty()) else { continue };
            let volume = items(&pod_spec["volumes"]).filter(|volume| volume["name"] == mount["name"]);
            let holders = volume.flat_map(|volume| [volume].into_iter().chain(items(&volume["projected"]["sources"])));
            let keys = holders.map(|holder| &holder[stem]).filter(|it| is_source(it)).filter_map(|it| key_at(it, path));
            uses.extend(keys.map(|key| Use { container, key: Some(key), through: "subPath" }));
        }
    }
    uses
}

/// The key that a volume shows at this path. Without `items`, each file has the name of its key.
fn key_at<'a>(volume: &'a Value, path: &'a str) -> Option<&'a str> {
    if volume["items"].is_null() {
        return Some(path);
    }
    items(&volume["items"]).find(|item| item["path"] == path)?["key"].as_str()
}

/// A hash of the values that these uses take from a version of their source.
pub(super) fn fingerprint(source: &Object, uses: &[Use]) -> Id {
    let is_taken = |key: &str| uses.iter().any(|it| it.key.is_none_or(|taken| taken == key));
    let data =
        ["data", "binaryData"].into_iter().filter_map(|section| source.text().root().get(section)?.parse::<Value>());
    let data = Vec::from_iter(data);
    let entries = data.iter().flat_map(Value::as_object).flatten().filter(|(key, _)| is_taken(key));
    let mut parts = Vec::from_iter(entries.map(|(key, value)| [key.clone(), as_text(value)]));
    parts.sort();
    Id::of(parts.iter().flatten().map(String::as_str))
}
