//! Complete, consistent lists, read in pages.

use std::sync::Arc;

use driftlog_engine::{Name, Object, Query, Redactor, Scope};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::connection::JSON;
use crate::resource::Resource;
use crate::{Connection, Error};

/// A server that cannot leave out all but the metadata sends whole objects.
pub(crate) const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE_ITEMS: usize = 500;
/// A list that outlasts its continue token this often is given up for now.
const MAX_RESTARTS: usize = 3;

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

/// What is read of an object, a list or a bookmark before, or in place of, the whole.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    pub metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
    pub resource_version: Name,
    #[serde(rename = "continue")]
    next_page: Option<String>,
}

impl Connection {
    /// The list's own version, and its items as `convert` makes them.
    pub(crate) async fn list<T>(
        &self,
        resource: &Resource,
        query: &Query,
        accept: &'static str,
        convert: impl Fn(&[u8]) -> Result<T, Error>,
    ) -> Result<(Name, Vec<T>), Error> {
        let (mut items, mut token, mut limit, mut restarts) = (Vec::new(), String::new(), PAGE_ITEMS, 0);
        loop {
            let url = resource.url(query, &[("limit", &limit.to_string()), ("continue", &token)]);
            let body = match self.get(&url, accept).await {
                Ok(body) => body,
                Err(Error::Status { code: 410, .. }) if restarts < MAX_RESTARTS => {
                    tracing::info!("the list of {query} has expired, and is read again from its first page");
                    (items, token, restarts) = (Vec::new(), String::new(), restarts + 1);
                    continue;
                }
                Err(Error::TooLarge { .. }) if limit > 1 => {
                    limit = limit.div_ceil(8);
                    continue;
                }
                Err(error) => return Err(error),
            };
            let page: Page = self.parse(&format!("the list of {query}"), &body)?;
            for item in page.items.iter().flatten() {
                items.push(convert(item.get().as_bytes())?);
            }
            match page.metadata.next_page.filter(|next| !next.is_empty()) {
                None => return Ok((page.metadata.resource_version, items)),
                Some(next) if next == token => return Err(self.malformed(format!("the list of {query} never ends"))),
                Some(next) => token = next,
            }
        }
    }

    pub(crate) async fn list_objects(
        &self,
        resource: &Resource,
        scope: &Scope,
        redactor: &Redactor,
    ) -> Result<(Name, Vec<Arc<Object>>), Error> {
        self.list(resource, &scope.into(), JSON, |json| self.admit(json, resource, redactor).map(Arc::new)).await
    }

    /// The version that a list would have now.
    pub(crate) async fn current_version(&self, resource: &Resource, scope: &Scope) -> Result<Name, Error> {
        let body = self.get(&resource.url(&scope.into(), &[("limit", "1")]), METADATA_ONLY).await?;
        Ok(self.parse::<Head>(&format!("the list of {scope}"), &body)?.metadata.resource_version)
    }

    /// Redacts an object. One that cannot be read is kept as its identity and the reason, because leaving it out
    /// would record it as deleted.
    pub(crate) fn admit(&self, json: &[u8], resource: &Resource, redactor: &Redactor) -> Result<Object, Error> {
        let Resource { kind, api_version, .. } = resource;
        redactor.item(json, api_version, &kind.name).or_else(|error| {
            let reason = redactor.error(&error.to_string());
            let Metadata { namespace, name, uid, resource_version, .. } =
                self.parse::<Head>(&format!("an object of kind {kind}"), json)?.metadata;
            let mut identity = json!({"kind": kind.name, "apiVersion": api_version, "metadata": {
                "name": name, "uid": uid, "resourceVersion": resource_version,
                "annotations": {"driftlog/unreadable": reason},
            }});
            if !namespace.is_empty() {
                identity["metadata"]["namespace"] = json!(namespace);
            }
            let stand_in = redactor.object(identity.to_string().as_bytes());
            let stand_in = stand_in.map_err(|_| self.malformed(format!("an object of kind {kind}: {reason}")))?;
            tracing::warn!("cannot read {stand_in:?}, so only its identity is recorded: {reason}");
            Ok(stand_in)
        })
    }
}
