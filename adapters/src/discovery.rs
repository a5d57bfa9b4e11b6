//! Finds the resource for a kind or for a name as kubectl takes it.
//!
//! Groups are read one by one and only when asked about, so one that fails does not hide the others. A hit may come
//! from the cache; a miss never does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use driftlog_engine::{Kind, Name};
use serde::Deserialize;
use tokio::time::Instant;

use crate::connection::JSON;
use crate::resource::{Resource, root_path};
use crate::{Connection, Error};

const ANY_AGE: Duration = Duration::MAX;
/// A name without a group could be in any of a hundred, which are too many to read at every poll.
const SEARCH_AGE: Duration = Duration::from_secs(30);

/// Discovery documents by path, with when they were read.
#[derive(Default)]
pub(crate) struct Discovery(Mutex<BTreeMap<String, (Instant, Arc<Document>)>>);

/// `/apis` has the groups, and each version of a group has resources.
#[derive(Default, Deserialize)]
struct Document {
    groups: Option<Vec<Group>>,
    resources: Option<Vec<Entry>>,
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
struct Entry {
    name: Name,
    singular_name: Name,
    kind: Name,
    namespaced: bool,
    short_names: Option<Vec<Name>>,
    verbs: Option<Vec<Name>>,
}

impl Entry {
    fn is_called(&self, name: &str) -> bool {
        let mut names =
            [&self.name, &self.singular_name, &self.kind].into_iter().chain(self.short_names.iter().flatten());
        names.any(|known| known.eq_ignore_ascii_case(name))
    }

    fn can_be_watched(&self) -> bool {
        self.verbs.iter().flatten().any(|verb| verb == "watch")
    }
}

/// What became of a name.
pub(crate) enum Lookup {
    Found(Resource),
    /// It may yet be in one of these groups, which could not be read.
    Missing {
        unread_groups: BTreeSet<Name>,
    },
}

impl Discovery {
    fn documents(&self) -> std::sync::MutexGuard<'_, BTreeMap<String, (Instant, Arc<Document>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For when the server answers 404 for a resource that it once had.
    pub fn forget(&self, resource: &Resource) {
        self.documents().remove(&root_path(&resource.api_version));
    }
}

impl Connection {
    /// The resource of a kind, at `version` if the server has that. `None` may only mean that the server is starting.
    pub(crate) async fn look_for(&self, kind: &Kind, version: Option<&str>) -> Result<Option<Resource>, Error> {
        match self.find_kind(kind, version, ANY_AGE).await? {
            None => self.find_kind(kind, version, Duration::ZERO).await,
            found => Ok(found),
        }
    }

    /// As [`Connection::look_for`], but `None` means not installed: a server that is starting lacks its custom kinds.
    pub(crate) async fn resolve(&self, kind: &Kind, version: Option<&str>) -> Result<Option<Resource>, Error> {
        if let Some(resource) = self.find_kind(kind, version, ANY_AGE).await? {
            return Ok(Some(resource));
        }
        self.check_ready().await?;
        self.find_kind(kind, version, Duration::ZERO).await
    }

    /// Takes `pods`, `deploy`, `Pod`, `deployments.apps` or `deployments.v1.apps`.
    pub(crate) async fn resolve_name(&self, name: &str) -> Result<Lookup, Error> {
        if let found @ Lookup::Found(_) = self.find_name(name, ANY_AGE, ANY_AGE).await? {
            return Ok(found);
        }
        self.check_ready().await?;
        self.find_name(name, Duration::ZERO, if name.contains('.') { Duration::ZERO } else { SEARCH_AGE }).await
    }

    async fn find_kind(&self, kind: &Kind, version: Option<&str>, age: Duration) -> Result<Option<Resource>, Error> {
        let mut versions = self.group_versions(age).await?;
        versions.retain(|(group, _)| *group == kind.group);
        versions.sort_by_key(|(_, served)| Some(served.as_str()) != version);
        for (group, version) in versions {
            if let Some(resource) = self.find_in(&group, &version, age, |entry| entry.kind == kind.name).await? {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    async fn find_name(&self, name: &str, groups_age: Duration, age: Duration) -> Result<Lookup, Error> {
        let (name, suffix) = name.split_once('.').map_or((name, None), |(name, suffix)| (name, Some(suffix)));
        let mut unread_groups = BTreeSet::new();
        for (group, version) in self.group_versions(groups_age).await? {
            if suffix.is_some_and(|suffix| suffix != group && suffix != format!("{version}.{group}")) {
                continue;
            }
            match self.find_in(&group, &version, age, |entry| entry.is_called(name) && entry.can_be_watched()).await {
                Ok(Some(resource)) => return Ok(Lookup::Found(resource)),
                Ok(None) => {}
                // Without the core group `events` would be found in another, and stay there.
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
        age: Duration,
        is_wanted: impl Fn(&Entry) -> bool,
    ) -> Result<Option<Resource>, Error> {
        let api_version: Name = if group.is_empty() { version.into() } else { format!("{group}/{version}").into() };
        let document = match self.document(&root_path(&api_version), age).await {
            Err(error) if error.code() == Some(404) => return Ok(None),
            other => other?,
        };
        let entry = document.resources.iter().flatten().find(|entry| !entry.name.contains('/') && is_wanted(entry));
        Ok(entry.map(|entry| Resource {
            kind: Kind::of(&api_version, &entry.kind),
            api_version,
            plural: entry.name.clone(),
            namespaced: entry.namespaced,
        }))
    }

    /// Every group and version in the server's order of preference, the core group first.
    async fn group_versions(&self, age: Duration) -> Result<Vec<(Name, Name)>, Error> {
        let mut all = vec![(Name::default(), Name::new_static("v1"))];
        for group in self.document("/apis", age).await?.groups.iter().flatten() {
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
