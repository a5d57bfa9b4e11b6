//! Complete, consistent lists, read in pages.

mod evidence;
pub(super) mod metadata;
mod snapshot;

use std::sync::Arc;

use driftlog_engine::{Name, Object, Query, Redactor, Scope};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use self::metadata::{Metadata, PartialObject};
use super::connection::JSON;
use super::resource::Resource;
use crate::{Connection, Error};

const MAX_PAGE_ITEMS: usize = 500;
/// A page is in memory as a whole, and objects can have a megabyte. So the first page is short, and each later one is
/// as long as fits in this size, going by the one before.
const PAGE_BYTES: usize = 4 << 20;
const FIRST_PAGE_ITEMS: usize = 100;
/// A list starts over when its continue token expires. After this many restarts it fails.
const MAX_RESTARTS: usize = 3;

pub(crate) struct Page<T> {
    pub version: Name,
    /// The continue token, which is empty on the last page.
    pub next: String,
    pub items: Vec<T>,
}

#[derive(Deserialize)]
struct JsonPage<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMeta {
    resource_version: Name,
    #[serde(rename = "continue")]
    next_page: Option<String>,
}

impl Connection {
    /// Reads every page. Returns the list's resourceVersion and its items.
    pub(crate) async fn list<T>(
        &self,
        resource: &Resource,
        query: &Query,
        accept: &'static str,
        read_page: impl Fn(&[u8]) -> Result<Page<T>, Error>,
    ) -> Result<(Name, Vec<T>), Error> {
        let mut items = Vec::new();
        let mut token = String::new();
        let mut limit = FIRST_PAGE_ITEMS;
        let mut restarts = 0;
        loop {
            let url = resource.url(query, &[("limit", &limit.to_string()), ("continue", &token)]);
            let body = match self.get(&url, accept).await {
                Ok(body) => body,
                Err(Error::Status { code: 410, .. }) if restarts < MAX_RESTARTS => {
                    tracing::info!("the list of {query} has expired, and is read again from its first page");
                    items.clear();
                    token.clear();
                    restarts += 1;
                    continue;
                }
                Err(Error::TooLarge { .. }) if limit > 1 => {
                    limit = limit.div_ceil(8);
                    continue;
                }
                Err(error) => return Err(error),
            };

            let mut page = read_page(&body)?;
            if !page.items.is_empty() {
                limit = (PAGE_BYTES * page.items.len() / body.len().max(1)).clamp(1, MAX_PAGE_ITEMS);
            }
            items.append(&mut page.items);
            match page.next {
                next if next.is_empty() => return Ok((page.version, items)),
                next if next == token => return Err(self.malformed(format!("the list of {query} never ends"))),
                next => token = next,
            }
        }
    }

    pub(crate) fn json_page<T>(
        &self,
        query: &Query,
        body: &[u8],
        convert: impl Fn(&[u8]) -> Result<T, Error>,
    ) -> Result<Page<T>, Error> {
        let JsonPage { metadata, items } = self.parse(&format!("the list of {query}"), body)?;
        let items = items.iter().flatten().map(|item| convert(item.get().as_bytes())).collect::<Result<_, _>>()?;
        Ok(Page { version: metadata.resource_version, next: metadata.next_page.unwrap_or_default(), items })
    }

    pub(crate) async fn list_objects(
        &self,
        resource: &Resource,
        scope: &Scope,
        redactor: &Redactor,
    ) -> Result<(Name, Vec<Arc<Object>>), Error> {
        // The URL of a cluster-scoped resource has no namespace, so this would list what the scope does not hold.
        if scope.namespace.is_some() && !resource.namespaced {
            return Err(self.status_error(400, &format!("{} is not in namespaces", scope.kind), None));
        }
        let query = scope.into();
        let redact = |json: &[u8]| self.redact_object(json, resource, redactor).map(Arc::new);
        self.list(resource, &query, JSON, |body| self.json_page(&query, body, redact)).await
    }

    /// Redacts an object. If it cannot be parsed, returns a placeholder with its identity and the reason, because
    /// leaving it out would record it as deleted.
    pub(crate) fn redact_object(&self, json: &[u8], resource: &Resource, redactor: &Redactor) -> Result<Object, Error> {
        let Resource { kind, api_version, .. } = resource;
        redactor.item(json, api_version, &kind.name).or_else(|error| {
            let reason = redactor.error(&error.to_string());
            let Metadata { namespace, name, uid, resource_version } =
                self.parse::<PartialObject>(&format!("an object of kind {kind}"), json)?.metadata;
            let mut identity = json!({"kind": kind.name, "apiVersion": api_version, "metadata": {
                "name": name, "uid": uid, "resourceVersion": resource_version,
                "annotations": {"driftlog/unreadable": reason},
            }});
            if !namespace.is_empty() {
                identity["metadata"]["namespace"] = json!(namespace);
            }
            let placeholder = redactor.object(identity.to_string().as_bytes());
            let placeholder = placeholder.map_err(|_| self.malformed(format!("an object of kind {kind}: {reason}")))?;
            tracing::warn!("cannot read {placeholder:?}, so only its identity is recorded: {reason}");
            Ok(placeholder)
        })
    }
}
