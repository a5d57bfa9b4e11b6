//! The API resource that serves a kind, and the URLs of its objects.

use driftlog_engine::{Kind, Name, Query};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Resource {
    pub kind: Kind,
    pub api_version: Name,
    pub plural: Name,
    pub namespaced: bool,
}

impl Resource {
    pub fn collection_path(&self, namespace: &str) -> String {
        let root = root_path(&self.api_version);
        if self.namespaced && !namespace.is_empty() {
            format!("{root}/namespaces/{}/{}", segment(namespace), self.plural)
        } else {
            format!("{root}/{}", self.plural)
        }
    }

    pub fn object_path(&self, namespace: &str, name: &str) -> String {
        format!("{}/{}", self.collection_path(namespace), segment(name))
    }

    /// The URL that lists or watches what `query` matches.
    pub fn url(&self, query: &Query, parameters: &[(&str, &str)]) -> String {
        let mut encoded = form_urlencoded::Serializer::new(String::new());
        encoded.extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()));
        if let Some(name) = &query.name {
            let name = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
            encoded.append_pair("fieldSelector", &format!("metadata.name={name}"));
        }
        if let Some(selector) = query.label_selector() {
            encoded.append_pair("labelSelector", &selector);
        }
        format!("{}?{}", self.collection_path(query.namespace.as_deref().unwrap_or_default()), encoded.finish())
    }
}

/// The path of a group version: `/api/v1` or `/apis/apps/v1`.
pub(crate) fn root_path(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// Escapes a name as one segment of a path. Some kinds allow almost any character in a name.
fn segment(name: &str) -> String {
    String::from_iter(form_urlencoded::byte_serialize(name.as_bytes())).replace('+', "%20")
}

#[cfg(test)]
mod tests {
    use driftlog_engine::ObjectKey;

    use super::*;

    fn resource(api_version: &str, namespaced: bool) -> Resource {
        let kind = Kind::of(api_version, "Thing");
        Resource { kind, api_version: api_version.into(), plural: "things".into(), namespaced }
    }

    #[test]
    fn a_name_cannot_break_out_of_its_segment() {
        let path = resource("example.com/v1", true).object_path("a", "b c?d/e");
        assert_eq!(path, "/apis/example.com/v1/namespaces/a/things/b%20c%3Fd%2Fe");
    }

    #[test]
    fn one_cluster_scoped_object_is_selected_by_its_escaped_name() {
        let things = resource("v1", false);
        let query = Query::one(&ObjectKey::new(things.kind.clone(), "", "a,b"));
        let url = things.url(&query, &[("limit", "1"), ("continue", "")]);
        assert_eq!(url, "/api/v1/things?limit=1&fieldSelector=metadata.name%3Da%5C%2Cb");
    }
}
