//! Reads every kind that a cluster serves.
//!
//! Since Kubernetes 1.27 one request, called aggregated discovery, returns all API groups, and costs almost nothing
//! while they are unchanged. An older server is asked for each group version.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use driftlog_engine::{Kind, Name};
use http::header::{ACCEPT, ETAG, IF_NONE_MATCH};
use http::{HeaderValue, Request, StatusCode};
use serde::Deserialize;
use tokio::time::Instant;

use super::{ANY_AGE, ApiResource, Document, Group, Version, api_version};
use crate::kubernetes::resource::root_path;
use crate::{Connection, Error};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
/// How often the document of each group version is read from a server without aggregated discovery.
const GROUP_AGE: Duration = Duration::from_secs(300);

/// The kinds that a cluster serves, as `kubectl api-resources` lists them.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Catalog {
    /// Each kind with its resource.
    pub kinds: BTreeMap<Kind, ServedKind>,
    /// The API groups that did not answer, such as an aggregated API whose pods are down. Their kinds may be missing.
    pub unread_groups: BTreeSet<Name>,
}

/// The resource that serves a kind.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ServedKind {
    /// The resource's name, such as `deployments`.
    pub plural: Name,
    /// Whether its objects are in namespaces.
    pub is_namespaced: bool,
    /// Whether it can be both listed and watched.
    pub can_be_watched: bool,
}

/// The last answer of aggregated discovery, as the documents that it stands for.
#[derive(Default)]
pub(super) struct Aggregated {
    etag: Option<HeaderValue>,
    /// By path.
    documents: BTreeMap<String, Arc<Document>>,
    /// The paths of the group versions that the server could not reach.
    stale: BTreeSet<String>,
}

/// The needed fields of `apidiscovery.k8s.io/v2`.
mod wire {
    use super::{Deserialize, Name};

    #[derive(Deserialize)]
    pub struct List {
        pub items: Option<Vec<Group>>,
    }

    #[derive(Deserialize)]
    pub struct Group {
        pub metadata: crate::kubernetes::list::metadata::Metadata,
        /// In the server's order of preference.
        pub versions: Option<Vec<Version>>,
    }

    #[derive(Deserialize)]
    pub struct Version {
        pub version: Name,
        pub resources: Option<Vec<Resource>>,
        pub freshness: Option<Name>,
    }

    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    pub struct Resource {
        pub resource: Name,
        pub singular_resource: Name,
        pub response_kind: Option<ResponseKind>,
        pub scope: Name,
        pub short_names: Option<Vec<Name>>,
        pub verbs: Option<Vec<Name>>,
    }

    #[derive(Deserialize)]
    pub struct ResponseKind {
        pub kind: Name,
    }
}

impl From<wire::Resource> for ApiResource {
    fn from(resource: wire::Resource) -> ApiResource {
        ApiResource {
            name: resource.resource,
            singular_name: resource.singular_resource,
            kind: resource.response_kind.map(|response| response.kind).unwrap_or_default(),
            namespaced: resource.scope == "Namespaced",
            short_names: resource.short_names,
            verbs: resource.verbs,
        }
    }
}

impl Aggregated {
    fn new(etag: Option<HeaderValue>, items: Vec<wire::Group>) -> Aggregated {
        let mut aggregated = Aggregated { etag, ..Aggregated::default() };
        let mut groups = Vec::new();
        for wire::Group { metadata, versions } in items {
            let mut served = Vec::new();
            for wire::Version { version, resources, freshness } in versions.into_iter().flatten() {
                let path = root_path(&api_version(&metadata.name, &version));
                if freshness.as_deref() == Some("Stale") {
                    aggregated.stale.insert(path);
                } else {
                    let resources = Some(resources.into_iter().flatten().map(ApiResource::from).collect());
                    aggregated.documents.insert(path, Arc::new(Document { groups: None, resources }));
                }
                served.push(Version { version });
            }
            groups.push(Group { name: metadata.name, versions: Some(served), preferred_version: None });
        }
        aggregated.documents.insert("/apis".into(), Arc::new(Document { groups: Some(groups), resources: None }));
        aggregated
    }
}

impl Connection {
    /// Asks which kinds the cluster serves now. A server that is starting may still lack its custom kinds.
    pub async fn catalog(&self) -> Result<Catalog, Error> {
        let aggregated = self.read_groups().await?;
        let now = Instant::now();
        let documents = aggregated.documents.iter().map(|(path, document)| (path.clone(), (now, document.clone())));
        self.discovery.documents().extend(documents);

        let mut catalog = Catalog::default();
        for (group, version) in self.group_versions(ANY_AGE).await? {
            let api_version = api_version(&group, &version);
            let path = root_path(&api_version);
            if aggregated.stale.contains(&path) {
                catalog.unread_groups.insert(group);
                continue;
            }
            match self.document(&path, GROUP_AGE).await {
                Ok(document) => catalog.add(&api_version, &document),
                Err(error) if error.is_outage() || group.is_empty() => return Err(error),
                Err(error) if error.code() == Some(404) => {}
                Err(_) => _ = catalog.unread_groups.insert(group),
            }
        }
        Ok(catalog)
    }

    async fn read_groups(&self) -> Result<Arc<Aggregated>, Error> {
        let last_answer = || self.discovery.aggregated.lock().unwrap_or_else(PoisonError::into_inner);
        let last = last_answer().clone();
        let mut request = Request::get("/apis").header(ACCEPT, AGGREGATED);
        if let Some(etag) = &last.etag {
            request = request.header(IF_NONE_MATCH, etag);
        }
        let reply = self.send(request, Vec::new()).await?;
        if reply.status() == StatusCode::NOT_MODIFIED {
            return Ok(last);
        }

        let etag = reply.headers().get(ETAG).cloned();
        let body = self.collect(self.successful(reply).await?).await?;
        let aggregated = Arc::new(match self.parse::<wire::List>("/apis", &body)?.items {
            Some(items) => Aggregated::new(etag, items),
            None => {
                let documents = [("/apis".into(), Arc::new(self.parse("/apis", &body)?))].into();
                Aggregated { documents, ..Aggregated::default() }
            }
        });
        *last_answer() = aggregated.clone();
        Ok(aggregated)
    }
}

impl Catalog {
    /// The first resource of a kind stands for it, unless only a later one can be watched.
    fn add(&mut self, api_version: &str, document: &Document) {
        for entry in document.resources().filter(|entry| !entry.kind.is_empty()) {
            let kind = Kind::of(api_version, &entry.kind);
            let can_be_watched = entry.can_be_watched();
            if self.kinds.get(&kind).is_none_or(|known| can_be_watched && !known.can_be_watched) {
                let served = ServedKind { plural: entry.name.clone(), is_namespaced: entry.namespaced, can_be_watched };
                self.kinds.insert(kind, served);
            }
        }
    }
}
