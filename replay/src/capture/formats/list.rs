//! A Kubernetes list: the kind of its items, and the scopes that it shows in full.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use driftlog_engine::{Kind, KnownKind, Name, Object, ObjectError, Redactor, Scope};

use super::top_level::TopLevelFields;
use crate::capture::files::layout::Layout;
use crate::capture::snapshot::CompleteList;

/// What a list, or else its file's path, says about its items.
#[derive(Default)]
pub(crate) struct ListHeader {
    api_version: Name,
    kind: Name,
    resource_version: Name,
    is_one_page: bool,
}

impl ListHeader {
    pub fn of(list: &TopLevelFields, layout: &Layout) -> ListHeader {
        let kind = list.kind();
        let metadata = list.metadata();
        let (api_version, kind) = match (kind.strip_suffix("List").unwrap_or_default(), layout.kind) {
            ("", Some(known)) => (known.api_version.into(), known.kind.name.clone()),
            ("", None) => Default::default(),
            (kind, _) if !list.api_version().is_empty() => (list.api_version(), kind.into()),
            (kind, known) => (
                known.or(KnownKind::for_file_name(kind, None)).map_or("", |known| known.api_version).into(),
                kind.into(),
            ),
        };
        let is_one_page = metadata.next_page.is_some_and(|token| !token.is_empty());
        ListHeader { api_version, kind, resource_version: metadata.resource_version.unwrap_or_default(), is_one_page }
    }

    /// Parses an item. If it does not name its kind, the kind comes from this header or from the item's `selfLink`.
    pub fn object(&self, json: &[u8], redactor: &Redactor) -> Result<Object, ObjectError> {
        redactor.item(json, &self.api_version, &self.kind).or_else(|error| {
            let link =
                TopLevelFields::parse(json).ok().and_then(|fields| fields.metadata().self_link).unwrap_or_default();
            let known = match link.split('/').collect::<Vec<_>>()[..] {
                ["", "api", .., plural, _] => KnownKind::for_file_name(plural, Some("")),
                ["", "apis", group, .., plural, _] => KnownKind::for_file_name(plural, Some(group)),
                _ => None,
            };
            known.map_or(Err(error), |known| redactor.item(json, known.api_version, &known.kind.name))
        })
    }

    /// The scopes that a list of these objects shows in full. One page of a longer list shows none.
    ///
    /// A list does not say which namespace it was asked for. Objects from several namespaces mean that it covers all.
    pub fn complete_scopes(&self, objects: &[Arc<Object>], layout: &Layout) -> BTreeMap<Scope, CompleteList> {
        let mut scopes = BTreeMap::new();
        if self.is_one_page {
            return scopes;
        }
        let list_of = |api_version: &str| CompleteList {
            api_version: api_version.into(),
            resource_version: self.resource_version.clone(),
        };

        let namespaces: BTreeSet<&Name> =
            objects.iter().map(|object| &object.key().namespace).filter(|name| !name.is_empty()).collect();
        for object in objects {
            let scope =
                if namespaces.len() > 1 { Scope::new(object.key().kind.clone(), None) } else { scope_of(object) };
            scopes.entry(scope).or_insert_with(|| list_of(object.api_version()));
        }

        if objects.is_empty() && !self.kind.is_empty() && !self.api_version.is_empty() {
            let kind = Kind::of(&self.api_version, &self.kind);
            let is_cluster_wide = KnownKind::of(&kind).is_some_and(|known| !known.is_namespaced);
            if is_cluster_wide || layout.namespace.is_some() {
                let scope = Scope::new(kind, layout.namespace.as_deref().filter(|_| !is_cluster_wide));
                scopes.insert(scope, list_of(&self.api_version));
            }
        }
        scopes
    }
}

/// The object's kind within the object's namespace.
pub(crate) fn scope_of(object: &Object) -> Scope {
    let key = object.key();
    Scope::new(key.kind.clone(), Some(&*key.namespace).filter(|namespace| !namespace.is_empty()))
}
