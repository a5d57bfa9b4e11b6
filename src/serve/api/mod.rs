//! A read-only Kubernetes API of the past.

mod catalog;
mod filter;
mod form;
mod logs;
mod objects;
mod status;
mod watch;

use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use catalog::Catalog;
use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_engine::Time;
use driftlog_replay::Reached;
use objects::Asked;
use serde_json::{Value, json};
use status::{Answer, Status};

use super::archive::Archive;
use crate::cli::time_arg;

pub struct Api {
    archive: Arc<Archive>,
    catalog: Mutex<Option<(Weak<Reached>, Arc<Catalog>)>>,
}

impl Site for Api {
    fn answer(&self, request: &Request) -> Reply {
        self.route(request).unwrap_or_else(|status| status.reply())
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        Status::new(status, message).reply()
    }
}

impl Api {
    pub fn new(archive: Arc<Archive>) -> Api {
        Api { archive, catalog: Mutex::default() }
    }

    fn route(&self, request: &Request) -> Answer {
        if !request.is_read() {
            return Err(Status::new(405, "this is driftlog's recording of the past, which is read-only"));
        }
        let path = request.path();
        let (named, path) = match path.as_slice() {
            ["at", time, rest @ ..] => (Some(*time), rest),
            all => (None, all),
        };
        let at = self.moment(request.header("impersonate-user").or(named))?;
        let (api_version, rest) = match path {
            ["api", "v1", rest @ ..] => ("v1".to_string(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            ["apis"] => return document(Some(self.catalog(at)?.groups())),
            ["apis", group] => return document(self.catalog(at)?.group(group)),
            other => return about_the_server(other),
        };
        let catalog = self.catalog(at)?;
        let (namespace, plural, rest) = match rest {
            [] => return document(catalog.resources(&api_version)),
            ["namespaces", namespace, plural, rest @ ..] if *plural != "status" => (Some(*namespace), plural, rest),
            [plural, rest @ ..] => (None, plural, rest),
        };
        let resource = catalog.find(&api_version, plural).ok_or_else(Status::no_such_path)?;
        // A kind without objects does not tell its scope, so it may be taken for namespaced; never the reverse.
        if namespace.is_some() && !resource.is_namespaced {
            return Err(Status::no_such_path());
        }
        let asked = Asked { archive: &self.archive, request, resource, namespace, at };
        match rest {
            [] if matches!(request.parameter("watch"), Some("true" | "1")) => asked.watch(),
            [] => asked.list(),
            [name] | [name, "status"] => asked.get(name),
            [name, "log"] if *plural == "pods" => asked.log(name),
            _ => Err(Status::no_such_path()),
        }
    }

    fn moment(&self, named: Option<&str>) -> Answer<Option<Time>> {
        match named {
            None => Ok(self.archive.at),
            Some("latest") => Ok(None),
            Some(text) => time_arg::past(text).map(Some).map_err(|why| {
                Status::bad_request(format!("here --as names a moment, such as \"2h ago\" or \"latest\": {why}"))
            }),
        }
    }

    fn catalog(&self, at: Option<Time>) -> Answer<Arc<Catalog>> {
        let reached = self.archive.state_at(at)?;
        let mut kept = self.catalog.lock().unwrap_or_else(PoisonError::into_inner);
        let current = kept.take().filter(|(of, _)| of.ptr_eq(&Arc::downgrade(&reached)));
        let made = || (Arc::downgrade(&reached), Arc::new(Catalog::of(&reached.state)));
        Ok(kept.insert(current.unwrap_or_else(made)).1.clone())
    }
}

fn about_the_server(path: &[&str]) -> Answer {
    document(match path {
        ["api"] => Some(json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []})),
        ["version"] => {
            let version = format!("v{}+driftlog", env!("CARGO_PKG_VERSION"));
            Some(json!({"major": "", "minor": "", "gitVersion": version, "platform": "driftlog"}))
        }
        ["healthz" | "livez" | "readyz"] => return Ok(Reply::new(200, "text/plain", "ok")),
        // Empty schemas: without any, `kubectl apply` would blame validation and never hear the refusal.
        ["openapi", "v2"] => return Ok(Reply::new(200, "application/octet-stream", "")),
        ["openapi", "v3"] => Some(json!({"paths": {}})),
        _ => None,
    })
}

fn document(found: Option<Value>) -> Answer {
    Ok(Reply::new(200, "application/json", found.ok_or_else(Status::no_such_path)?.to_string()))
}

fn number<T: FromStr>(request: &Request, name: &str) -> Answer<Option<T>> {
    let parse = |text: &str| text.parse().map_err(|_| Status::bad_request(format!("{name} {text:?} is not a count")));
    request.parameter(name).map(parse).transpose()
}
