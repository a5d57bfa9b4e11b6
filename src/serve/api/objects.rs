//! Answers get, list and watch requests.
//!
//! The resourceVersion of a list is its moment in microseconds. That ties its later pages, and a watch that starts from
//! it, to the same moment.

use std::sync::Arc;
use std::time::Duration;

use driftlog_adapters::server::{Reply, Request};
use driftlog_engine::{Object, ObjectKey, Query, Time};
use driftlog_replay::ReplayResult;
use serde_json::json;

use super::discovery::Resource;
use super::filter::Filter;
use super::format::ResponseFormat;
use super::status::{ApiResult, Status};
use super::watch::Watch;
use super::{logs, number};
use crate::serve::served_store::{ServedStore, moment_of};

const JSON: &str = "application/json";
/// Every time since 1973, in microseconds, is above this number, and no real etcd revision is.
const MIN_MOMENT_MICROS: i64 = 100_000_000_000_000;

/// A request for the objects of one resource.
pub struct ObjectRequest<'a> {
    pub store: &'a Arc<ServedStore>,
    pub request: &'a Request,
    pub resource: Resource,
    pub namespace: Option<&'a str>,
    pub at: Option<Time>,
}

impl ObjectRequest<'_> {
    pub fn get(&self, name: &str) -> ApiResult {
        let result = self.store.state_at(self.at)?;
        let body = self.find(&result, name).and_then(|found| self.format().one(found, moment_of(&result)))?;
        Ok(self.with_warnings(Reply::new(200, JSON, body), &result))
    }

    pub fn log(&self, name: &str) -> ApiResult {
        let result = self.store.state_at(self.at)?;
        logs::answer(self.store, &result, self.find(&result, name)?, self.request)
    }

    pub fn list(&self) -> ApiResult {
        let (at, offset) = match self.request.parameter("continue") {
            None => (self.at, 0),
            Some(token) => {
                parse_continue_token(token).ok_or_else(|| Status::bad_request("continue key is not valid"))?
            }
        };
        let result = self.store.state_at(at)?;
        let filter = self.filter()?;

        let query = Query::all(self.resource.kind.clone(), self.namespace);
        let mut objects: Vec<_> = result.state.select(&query).into_iter().map(|version| &version.object).collect();
        // This is the order of etcd's keys, in which `a-b/x` comes before `a/x`.
        objects.sort_by_cached_key(|object| format!("{}/{}", object.key().namespace, object.key().name));

        let limit = number(self.request, "limit")?.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let mut rest = objects.into_iter().skip(offset).zip(offset..).filter(|(object, _)| filter.matches(object));
        let page: Vec<_> = rest.by_ref().take(limit).map(|(object, _)| object).collect();

        let now = moment_of(&result);
        let mut metadata = json!({"resourceVersion": now.micros().to_string()});
        if let Some((_, next)) = rest.next() {
            metadata["continue"] = json!(format!("{}:{next}", now.micros()));
            if !filter.has_selectors() {
                metadata["remainingItemCount"] = json!(rest.count() + 1);
            }
        }
        let reply = Reply::new(200, JSON, self.format().list(&page, metadata, now)?);
        Ok(if offset == 0 { self.with_warnings(reply, &result) } else { reply })
    }

    pub fn watch(&self) -> ApiResult {
        if self.request.parameter("sendInitialEvents") == Some("true") {
            return Err(Status::bad_request("sendInitialEvents is not supported: list, then watch"));
        }
        let version = self.request.parameter("resourceVersion").filter(|version| *version != "0");
        let too_old = || Status::new(410, "a watch of the past starts from a list's resourceVersion: list again");
        let at = version.map(|version| moment_in(version).ok_or_else(too_old)).transpose()?.or(self.at);
        let log_size = self.store.log_size();
        let first = self.store.state_at(at)?;
        let watch = Watch {
            store: self.store.clone(),
            filter: self.filter()?,
            format: self.format(),
            begins_with_state: version.is_none(),
            log_size,
            timeout: number(self.request, "timeoutSeconds")?.filter(|seconds| *seconds > 0).map(Duration::from_secs),
        };
        Ok(Reply::stream(JSON, move |sink| watch.run(first, sink)))
    }

    fn format(&self) -> ResponseFormat {
        ResponseFormat::new(&self.resource, self.request)
    }

    fn filter(&self) -> ApiResult<Filter> {
        Filter::new(&self.resource, self.namespace, self.request)
    }

    /// Whether the recording covers this resource, so that an object which is absent from it did not exist.
    fn is_recorded(&self, result: &ReplayResult) -> bool {
        let kind = &self.resource.kind;
        let ledger = result.state.ledger();
        ledger.knows(kind, self.namespace)
            || self.namespace.is_none() && ledger.coverage().any(|(scope, seen)| scope.kind == *kind && seen.known)
            || !result.state.select(&Query::all(kind.clone(), self.namespace)).is_empty()
    }

    fn find<'a>(&self, result: &'a ReplayResult, name: &str) -> ApiResult<&'a Arc<Object>> {
        let Resource { kind, plural, .. } = &self.resource;
        let key = ObjectKey::new(kind.clone(), self.namespace.unwrap_or_default(), name);
        match result.state.get(&key) {
            Some(version) => Ok(&version.object),
            None if self.is_recorded(result) => {
                let status = Status::new(404, format!("{} {name:?} not found", self.resource.full_name()));
                Err(status.with_details(json!({"name": name, "group": kind.group, "kind": plural})))
            }
            // A 404 would claim that the object did not exist, and that is unknown.
            None => Err(Status::new(403, self.not_recorded_message(result))),
        }
    }

    fn not_recorded_message(&self, result: &ReplayResult) -> String {
        let place = self.namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        format!(
            "{}{place} are not in the recording at {}",
            self.resource.full_name(),
            moment_of(result).whole_seconds()
        )
    }

    /// Adds `Warning` headers, which kubectl prints.
    fn with_warnings(&self, reply: Reply, result: &ReplayResult) -> Reply {
        let mut caveats = result.caveats(|kind| *kind == self.resource.kind);
        caveats.extend(result.damage_warnings());
        if !self.is_recorded(result) {
            caveats.push(self.not_recorded_message(result));
        }
        let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        caveats.iter().fold(reply, |reply, caveat| reply.header("warning", &format!("299 - \"{}\"", quoted(caveat))))
    }
}

/// Returns the moment of a resourceVersion that one of our lists gave out.
fn moment_in(resource_version: &str) -> Option<Time> {
    resource_version.parse().ok().filter(|micros| *micros >= MIN_MOMENT_MICROS).map(Time::from_micros)
}

/// A token is `MOMENT:OFFSET`: the moment of the first page, and the index of the next object.
fn parse_continue_token(token: &str) -> Option<(Option<Time>, usize)> {
    let (moment, offset) = token.split_once(':')?;
    Some((Some(moment_in(moment)?), offset.parse().ok()?))
}
