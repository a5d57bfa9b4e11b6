//! API discovery: finds the resource for a kind, or for a name such as `deploy` that kubectl would accept.
//!
//! Each API group is read separately and only when it is needed, so a group that is down does not hide the others.
//! Reading the [`catalog`] puts all of them in the cache at once.
//! A resource may be found in the cache, but the server is asked again before a kind is reported as missing.

mod catalog;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use catalog::Aggregated;
pub use catalog::{Catalog, ServedKind};
use driftlog_engine::{Kind, Name};
use serde::Deserialize;
use tokio::time::Instant;

use super::connection::JSON;
use super::resource::{Resource, root_path};
use crate::{Connection, Error};

const ANY_AGE: Duration = Duration::MAX;
/// A name without a group could be in any of a hundred groups. Those are too many to read at every poll, so such a
/// search accepts cached documents up to this old.
const SEARCH_AGE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Discovery {
    /// By path, with when they were read.
    documents: Mutex<BTreeMap<String, (Instant, Arc<Document>)>>,
    aggregated: Mutex<Arc<Aggregated>>,
}

/// A discovery document. The one at `/apis` has `groups`, and the one of each group version has `resources`.
#[derive(Default, Deserialize)]
struct Document {
    groups: Option<Vec<Group>>,
    resources: Option<Vec<ApiResource>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    name: Name,
    versions: Option<Vec<Version>>,
    preferred_version: Option<Version>,
}

#[derive(PartialEq, Deserialize)]
struct Version {
    version: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ApiResource {
    name: Name,
    singular_name: Name,
    kind: Name,
    namespaced: bool,
    short_names: Option<Vec<Name>>,
    verbs: Option<Vec<Name>>,
}

impl ApiResource {
    fn has_name(&self, name: &str) -> bool {
        let mut names =
            [&self.name, &self.singular_name, &self.kind].into_iter().chain(self.short_names.iter().flatten());
        names.any(|known| known.eq_ignore_ascii_case(name))
    }

    fn can_be_watched(&self) -> bool {
        ["list", "watch"].iter().all(|needed| self.verbs.iter().flatten().any(|verb| verb == needed))
    }
}

impl Document {
    /// The resources without their subresources.
    fn resources(&self) -> impl Iterator<Item = &ApiResource> {
        self.resources.iter().flatten().filter(|entry| !entry.name.contains('/'))
    }
}

fn api_version(group: &str, version: &str) -> Name {
    if group.is_empty() { version.into() } else { format!("{group}/{version}").into() }
}

/// The result of looking up a name.
pub(crate) enum Lookup {
    Found(Resource),
    /// The name was not found. It may still be in one of `unread_groups`, which could not be read.
    Missing {
        unread_groups: BTreeSet<Name>,
    },
}

impl Discovery {
    fn documents(&self) -> std::sync::MutexGuard<'_, BTreeMap<String, (Instant, Arc<Document>)>> {
        self.documents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Drops the cached document that lists a resource. Call this when the server answers 404 for the resource.
    pub fn forget(&self, resource: &Resource) {
        self.documents().remove(&root_path(&resource.api_version));
    }
}

impl Connection {
    /// The plural name of a kind's resource, such as `pods`. `None` if the cluster has no such kind.
    pub async fn plural_of(&self, kind: &Kind) -> Result<Option<String>, Error> {
        Ok(self.resolve(kind, None).await?.map(|resource| resource.plural.into()))
    }

    /// The kind that a name such as `deploy` or `jobs.batch` stands for. `None` if the cluster has no such resource.
    pub async fn kind_named(&self, name: &str) -> Result<Option<Kind>, Error> {
        Ok(if let Lookup::Found(resource) = self.resolve_name(name).await? { Some(resource.kind) } else { None })
    }

    /// The resource of a kind, at `version` if that is served. `None` can also mean that the server is starting,
    /// or that the kind was installed within `max_age`.
    pub(crate) async fn resolve_unchecked(
        &self,
        kind: &Kind,
        version: Option<&str>,
        max_age: Duration,
    ) -> Result<Option<Resource>, Error> {
        match self.find_kind(kind, version, ANY_AGE).await? {
            None => self.find_kind(kind, version, max_age).await,
            found => Ok(found),
        }
    }

    /// Like [`Connection::resolve_unchecked`], but fails while the server is starting, so `None` means "not installed".
    pub(crate) async fn resolve(&self, kind: &Kind, version: Option<&str>) -> Result<Option<Resource>, Error> {
        if let Some(resource) = self.find_kind(kind, version, ANY_AGE).await? {
            return Ok(Some(resource));
        }
        self.check_ready().await?;
        self.find_kind(kind, version, Duration::ZERO).await
    }

    /// Looks up a name such as `pods`, `deploy`, `Pod`, `deployments.apps` or `deployments.v1.apps`.
    pub(crate) async fn resolve_name(&self, name: &str) -> Result<Lookup, Error> {
        if let found @ Lookup::Found(_) = self.find_name(name, ANY_AGE, ANY_AGE).await? {
            return Ok(found);
        }
        self.check_ready().await?;
        let max_age = if name.contains('.') { Duration::ZERO } else { SEARCH_AGE };
        self.find_name(name, Duration::ZERO, max_age).await
    }

    async fn find_kind(
        &self,
        kind: &Kind,
        version: Option<&str>,
        max_age: Duration,
    ) -> Result<Option<Resource>, Error> {
        let mut versions = self.group_versions(max_age).await?;
        versions.retain(|(group, _)| *group == kind.group);
        versions.sort_by_key(|(_, served)| Some(served.as_str()) != version);
        for (group, version) in versions {
            if let Some(resource) = self.find_in(&group, &version, max_age, |entry| entry.kind == kind.name).await? {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    async fn find_name(&self, name: &str, max_groups_age: Duration, max_age: Duration) -> Result<Lookup, Error> {
        let (name, suffix) = name.split_once('.').map_or((name, None), |(name, suffix)| (name, Some(suffix)));
        let mut unread_groups = BTreeSet::new();
        for (group, version) in self.group_versions(max_groups_age).await? {
            if suffix.is_some_and(|suffix| suffix != group && suffix != format!("{version}.{group}")) {
                continue;
            }
            match self.find_in(&group, &version, max_age, |entry| entry.has_name(name) && entry.can_be_watched()).await
            {
                Ok(Some(resource)) => return Ok(Lookup::Found(resource)),
                Ok(None) => {}
                // If the core group were skipped, `events` would resolve to `events.k8s.io` and be watched there.
                Err(error) if error.is_outage() || group.is_empty() => return Err(error),
                Err(_) => _ = unread_groups.insert(group),
            }
        }
        Ok(Lookup::Missing { unread_groups })
    }

    async fn find_in(
        &self,
        group: &Name,
        version: &str,
        max_age: Duration,
        is_wanted: impl Fn(&ApiResource) -> bool,
    ) -> Result<Option<Resource>, Error> {
        let api_version = api_version(group, version);
        let document = match self.document(&root_path(&api_version), max_age).await {
            Err(error) if error.code() == Some(404) => return Ok(None),
            other => other?,
        };
        // OpenShift serves Templates as `templates`, and also as `processedtemplates`, which cannot be listed.
        let entry = document.resources().filter(|entry| is_wanted(entry)).min_by_key(|entry| !entry.can_be_watched());
        Ok(entry.map(|entry| Resource {
            kind: Kind::of(&api_version, &entry.kind),
            api_version,
            plural: entry.name.clone(),
            namespaced: entry.namespaced,
        }))
    }

    /// Every group and version in the server's order of preference, the core group first.
    async fn group_versions(&self, max_age: Duration) -> Result<Vec<(Name, Name)>, Error> {
        let mut all = vec![(Name::default(), Name::new_static("v1"))];
        for group in self.document("/apis", max_age).await?.groups.iter().flatten() {
            let others =
                group.versions.iter().flatten().filter(|other| Some(*other) != group.preferred_version.as_ref());
            let versions = group.preferred_version.iter().chain(others);
            all.extend(versions.map(|served| (group.name.clone(), served.version.clone())));
        }
        Ok(all)
    }

    async fn document(&self, path: &str, max_age: Duration) -> Result<Arc<Document>, Error> {
        let cached = self.discovery.documents().get(path).cloned();
        if let Some((_, document)) = cached.filter(|(read_at, _)| read_at.elapsed() < max_age) {
            return Ok(document);
        }
        let document = Arc::new(self.parse::<Document>(path, &self.get(path, JSON).await?)?);
        self.discovery.documents().insert(path.into(), (Instant::now(), document.clone()));
        Ok(document)
    }
}
