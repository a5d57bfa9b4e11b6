//! Reads only the top-level fields of a JSON document, which is enough to tell an object from a list or an event.

use driftlog_engine::Name;
use serde::Deserialize;
use serde_json::value::RawValue;

/// The fields that identify a document, unparsed. `time`, `actor`, `notice`, `inferred` and `partial` are those that
/// `driftlog export` adds to a watch event.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct TopLevelFields<'a> {
    #[serde(borrow, rename = "type")]
    pub event_type: Option<&'a RawValue>,
    #[serde(borrow)]
    pub object: Option<&'a RawValue>,
    #[serde(borrow)]
    pub time: Option<&'a RawValue>,
    #[serde(borrow)]
    pub actor: Option<&'a RawValue>,
    #[serde(borrow)]
    pub notice: Option<&'a RawValue>,
    #[serde(borrow)]
    pub inferred: Option<&'a RawValue>,
    #[serde(borrow)]
    pub partial: Option<&'a RawValue>,
    #[serde(borrow, rename = "auditID")]
    pub audit_id: Option<&'a RawValue>,
    #[serde(borrow)]
    kind: Option<&'a RawValue>,
    #[serde(borrow, rename = "apiVersion")]
    api_version: Option<&'a RawValue>,
    #[serde(borrow)]
    metadata: Option<&'a RawValue>,
    #[serde(borrow)]
    items: Option<&'a RawValue>,
}

/// The metadata of a list, a bookmark or a document that may turn out to be an object.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DocumentMetadata {
    pub name: Option<Name>,
    pub resource_version: Option<Name>,
    pub self_link: Option<String>,
    /// Set on one page of a longer list.
    #[serde(rename = "continue")]
    pub next_page: Option<Name>,
    pub annotations: Option<std::collections::BTreeMap<Name, serde::de::IgnoredAny>>,
}

/// The string in a field, or an empty one if the field is absent or has another type.
pub(crate) fn string_in(field: Option<&RawValue>) -> Name {
    field.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
}

/// The error's message without quoted values, which may be secrets, and without its line, which counts from the start
/// of the document rather than of the file.
pub(crate) fn describe_error(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    match (cause.find('"'), cause.rfind('"')) {
        (Some(first), Some(last)) if first < last => format!("{}{}", cause[..first].trim_end(), &cause[last + 1..]),
        _ => cause.into(),
    }
}

impl<'a> TopLevelFields<'a> {
    pub fn parse(json: &'a [u8]) -> serde_json::Result<TopLevelFields<'a>> {
        // serde would also accept an array, and assign its items to the fields by position.
        if json.trim_ascii_start().starts_with(b"{") {
            serde_json::from_slice(json)
        } else {
            Ok(TopLevelFields::default())
        }
    }

    pub fn kind(&self) -> Name {
        string_in(self.kind)
    }

    pub fn api_version(&self) -> Name {
        string_in(self.api_version)
    }

    pub fn metadata(&self) -> DocumentMetadata {
        self.metadata.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }

    pub fn has_name(&self) -> bool {
        self.metadata().name.is_some_and(|name| !name.is_empty())
    }

    /// Whether the document looks like a Kubernetes object, even if a required field is missing.
    pub fn is_object(&self) -> bool {
        self.metadata.is_some() && (self.kind.is_some() || self.has_name())
    }

    pub fn is_watch_event(&self) -> bool {
        self.metadata.is_none() && self.kind.is_none() && self.event_type.is_some() && self.object.is_some()
    }

    pub fn is_list(&self) -> bool {
        (self.items.is_some() || self.kind().ends_with("List")) && !self.has_name()
    }

    pub fn items(&self) -> Result<Vec<&'a RawValue>, String> {
        let items = self.items.map(|json| serde_json::from_str(json.get()));
        items.unwrap_or(Ok(Vec::new())).map_err(|_| "the list's items are not a list".into())
    }
}
