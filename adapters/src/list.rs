//! Complete, consistent lists, read in pages.

use std::sync::Arc;

use driftlog_engine::{Name, Object, Query, Redactor, Scope};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::connection::JSON;
use crate::metadata::{Head, Metadata};
use crate::resource::Resource;
use crate::{Connection, Error};

const PAGE_ITEMS: usize = 500;
/// A list that outlasts its continue token this often is given up for now.
const MAX_RESTARTS: usize = 3;

pub(crate) struct Page<T> {
    pub version: Name,
    /// The token of the next page, or nothing.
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
    /// The list's own version, and its items.
    pub(crate) async fn list<T>(
        &self,
        resource: &Resource,
        query: &Query,
        accept: &'static str,
        read_page: impl Fn(&[u8]) -> Result<Page<T>, Error>,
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
            let mut page = read_page(&body)?;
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
        let (query, admit) = (scope.into(), |json: &[u8]| self.admit(json, resource, redactor).map(Arc::new));
        self.list(resource, &query, JSON, |body| self.json_page(&query, body, admit)).await
    }

    /// Redacts an object. One that cannot be read is kept as its identity and the reason, because leaving it out
    /// would record it as deleted.
    pub(crate) fn admit(&self, json: &[u8], resource: &Resource, redactor: &Redactor) -> Result<Object, Error> {
        let Resource { kind, api_version, .. } = resource;
        redactor.item(json, api_version, &kind.name).or_else(|error| {
            let reason = redactor.error(&error.to_string());
            let Metadata { namespace, name, uid, resource_version } =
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
