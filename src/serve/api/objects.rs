//! Get, list and watch.
//!
//! A list's resourceVersion is its moment in microseconds, so that its later pages and its watch mean that moment.

use std::sync::Arc;
use std::time::Duration;

use driftlog_adapters::server::{Reply, Request};
use driftlog_engine::{Object, ObjectKey, Query, Time};
use driftlog_replay::Reached;
use serde_json::json;

use super::catalog::Resource;
use super::filter::Filter;
use super::form::Form;
use super::status::{Answer, Status};
use super::watch::Watch;
use super::{logs, number};
use crate::serve::archive::{Archive, moment_of};

const JSON: &str = "application/json";
/// Moments in microseconds are above this from 1973 on, and no etcd revision is.
const LEAST_MOMENT: i64 = 100_000_000_000_000;

pub struct Asked<'a> {
    pub archive: &'a Arc<Archive>,
    pub request: &'a Request,
    pub resource: Resource,
    pub namespace: Option<&'a str>,
    pub at: Option<Time>,
}

impl Asked<'_> {
    pub fn get(&self, name: &str) -> Answer {
        let reached = self.archive.state_at(self.at)?;
        let body = self.find(&reached, name).and_then(|found| self.form().one(found, moment_of(&reached)))?;
        Ok(self.with_caveats(Reply::new(200, JSON, body), &reached))
    }

    pub fn log(&self, name: &str) -> Answer {
        let reached = self.archive.state_at(self.at)?;
        logs::answer(self.archive, &reached, self.find(&reached, name)?, self.request)
    }

    pub fn list(&self) -> Answer {
        let (at, skipped) = match self.request.parameter("continue") {
            None => (self.at, 0),
            Some(token) => token
                .split_once(':')
                .and_then(|(moment, skipped)| Some((Some(moment_in(moment)?), skipped.parse().ok()?)))
                .ok_or_else(|| Status::bad_request("continue key is not valid"))?,
        };
        let (reached, filter) = (self.archive.state_at(at)?, self.filter()?);
        let query = Query::all(self.resource.kind.clone(), self.namespace);
        let mut objects: Vec<_> = reached.state.select(&query).into_iter().map(|version| &version.object).collect();
        // As etcd orders its keys: `a-b/x` comes before `a/x`.
        objects.sort_by_cached_key(|object| format!("{}/{}", object.key().namespace, object.key().name));
        let limit = number(self.request, "limit")?.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let mut rest = objects.into_iter().skip(skipped).zip(skipped..).filter(|(object, _)| filter.matches(object));
        let page: Vec<_> = rest.by_ref().take(limit).map(|(object, _)| object).collect();
        let now = moment_of(&reached);
        let mut metadata = json!({"resourceVersion": now.micros().to_string()});
        if let Some((_, next)) = rest.next() {
            metadata["continue"] = json!(format!("{}:{next}", now.micros()));
            if !filter.is_narrowed() {
                metadata["remainingItemCount"] = json!(rest.count() + 1);
            }
        }
        let reply = Reply::new(200, JSON, self.form().list(&page, metadata, now)?);
        Ok(if skipped == 0 { self.with_caveats(reply, &reached) } else { reply })
    }

    pub fn watch(&self) -> Answer {
        if self.request.parameter("sendInitialEvents") == Some("true") {
            return Err(Status::bad_request("sendInitialEvents is not supported: list, then watch"));
        }
        let version = self.request.parameter("resourceVersion").filter(|version| *version != "0");
        let too_old = || Status::new(410, "a watch of the past starts from a list's resourceVersion: list again");
        let at = version.map(|version| moment_in(version).ok_or_else(too_old)).transpose()?.or(self.at);
        let watch = Watch {
            archive: self.archive.clone(),
            start: self.archive.state_at(at)?,
            filter: self.filter()?,
            form: self.form(),
            begins_with_state: version.is_none(),
            timeout: number(self.request, "timeoutSeconds")?.filter(|seconds| *seconds > 0).map(Duration::from_secs),
        };
        Ok(Reply::stream(JSON, move |sink| watch.run(sink)))
    }

    fn form(&self) -> Form {
        Form::new(&self.resource, self.request)
    }

    fn filter(&self) -> Answer<Filter> {
        Filter::new(&self.resource, self.namespace, self.request)
    }

    fn is_recorded(&self, reached: &Reached) -> bool {
        let (kind, ledger) = (&self.resource.kind, reached.state.ledger());
        ledger.knows(kind, self.namespace)
            || self.namespace.is_none() && ledger.coverage().any(|(scope, seen)| scope.kind == *kind && seen.known)
            || !reached.state.select(&Query::all(kind.clone(), self.namespace)).is_empty()
    }

    fn find<'a>(&self, reached: &'a Reached, name: &str) -> Answer<&'a Arc<Object>> {
        let Resource { kind, plural, .. } = &self.resource;
        let key = ObjectKey::new(kind.clone(), self.namespace.unwrap_or_default(), name);
        match reached.state.get(&key) {
            Some(version) => Ok(&version.object),
            None if self.is_recorded(reached) => {
                let status = Status::new(404, format!("{} {name:?} not found", self.resource.title()));
                Err(status.with_details(json!({"name": name, "group": kind.group, "kind": plural})))
            }
            // Not 404, which would claim that it did not exist.
            None => Err(Status::new(403, self.unrecorded(reached))),
        }
    }

    fn unrecorded(&self, reached: &Reached) -> String {
        let place = self.namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        format!("{}{place} are not in the recording at {}", self.resource.title(), moment_of(reached).whole_seconds())
    }

    fn with_caveats(&self, reply: Reply, reached: &Reached) -> Reply {
        let mut caveats = reached.caveats(|kind| *kind == self.resource.kind);
        caveats.extend(reached.damage_warnings());
        caveats.extend((!self.is_recorded(reached)).then(|| self.unrecorded(reached)));
        let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        caveats.iter().fold(reply, |reply, caveat| reply.header("warning", &format!("299 - \"{}\"", quoted(caveat))))
    }
}

fn moment_in(resource_version: &str) -> Option<Time> {
    resource_version.parse().ok().filter(|micros| *micros >= LEAST_MOMENT).map(Time::from_micros)
}
