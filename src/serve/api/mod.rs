//! A read-only Kubernetes API that answers from the recording. This file routes each request.
//!
//! A client chooses the moment with `kubectl --as TIME`, or with the path prefix `/at/TIME`.

mod discovery;
mod filter;
mod format;
mod logs;
mod objects;
mod status;
mod watch;

use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use discovery::Discovery;
use driftlog_adapters::MOMENT_HEADER;
use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_engine::Time;
use driftlog_replay::ReplayResult;
use objects::ObjectRequest;
use serde_json::{Value, json};
use status::{ApiResult, Status};

use super::served_store::ServedStore;

/// Parses a time as a person types it, such as `2h ago`.
pub type TimeParser = fn(&str) -> Result<Time, String>;

pub struct KubernetesApi {
    store: Arc<ServedStore>,
    parse_time: TimeParser,
    cached_discovery: Mutex<Option<CachedDiscovery>>,
}

/// The resources of the state that was used last.
struct CachedDiscovery {
    state: Weak<ReplayResult>,
    discovery: Arc<Discovery>,
}

impl Site for KubernetesApi {
    fn answer(&self, request: &Request) -> Reply {
        self.answer_path(request, &request.path())
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        refusal(status, message)
    }
}

pub fn is_watch(request: &Request) -> bool {
    matches!(request.parameter("watch"), Some("true" | "1"))
}

/// An error in the form that kubectl shows.
pub fn refusal(status: u16, message: &str) -> Reply {
    Status::new(status, message).reply()
}

impl KubernetesApi {
    pub fn new(store: Arc<ServedStore>, parse_time: TimeParser) -> KubernetesApi {
        KubernetesApi { store, parse_time, cached_discovery: Mutex::default() }
    }

    /// Answers as if the request had this path, for a server that has the API under a prefix.
    pub fn answer_path(&self, request: &Request, path: &[&str]) -> Reply {
        self.route(request, path).unwrap_or_else(|status| status.reply())
    }

    fn route(&self, request: &Request, path: &[&str]) -> ApiResult {
        if !request.is_read() {
            return Err(Status::new(405, "this is driftlog's recording of the past, which is read-only"));
        }

        let (time_in_path, path) = match path {
            ["at", time, rest @ ..] => (Some(*time), rest),
            all => (None, all),
        };
        let at = self.moment(request.header("impersonate-user").or(request.header(MOMENT_HEADER)).or(time_in_path))?;

        let (api_version, rest) = match path {
            ["api", "v1", rest @ ..] => ("v1".to_string(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            ["apis"] => return document(Some(self.discovery(at)?.groups())),
            ["apis", group] => return document(self.discovery(at)?.group(group)),
            other => return about_the_server(other),
        };

        let discovery = self.discovery(at)?;
        let (namespace, plural, rest) = match rest {
            [] => return document(discovery.resources(&api_version)),
            ["namespaces", namespace, plural, rest @ ..] if *plural != "status" => (Some(*namespace), plural, rest),
            [plural, rest @ ..] => (None, plural, rest),
        };
        let resource = discovery.find(&api_version, plural).ok_or_else(Status::no_such_path)?;
        // A kind without objects is assumed to be namespaced, so only a namespace on a cluster-scoped kind is refused.
        if namespace.is_some() && !resource.is_namespaced {
            return Err(Status::no_such_path());
        }

        let objects = ObjectRequest { store: &self.store, request, resource, namespace, at };
        match rest {
            [] if is_watch(request) => objects.watch(),
            [] => objects.list(),
            [name] | [name, "status"] => objects.get(name),
            [name, "log"] if *plural == "pods" => objects.log(name),
            _ => Err(Status::no_such_path()),
        }
    }

    /// Returns the moment that a request asks for. `None` is the end of the recording.
    fn moment(&self, named: Option<&str>) -> ApiResult<Option<Time>> {
        match named {
            None => Ok(self.store.default_time),
            Some("latest") => Ok(None),
            Some(text) => (self.parse_time)(text).map(Some).map_err(|why| {
                Status::bad_request(format!("here --as names a moment, such as \"2h ago\" or \"latest\": {why}"))
            }),
        }
    }

    fn discovery(&self, at: Option<Time>) -> ApiResult<Arc<Discovery>> {
        let result = self.store.state_at(at)?;
        let state = Arc::downgrade(&result);
        let mut cached = self.cached_discovery.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = cached.as_ref().filter(|cached| cached.state.ptr_eq(&state)) {
            return Ok(cached.discovery.clone());
        }
        let discovery = Arc::new(Discovery::of(&result.state));
        *cached = Some(CachedDiscovery { state, discovery: discovery.clone() });
        Ok(discovery)
    }
}

/// Answers the paths that do not depend on the recording.
fn about_the_server(path: &[&str]) -> ApiResult {
    document(match path {
        ["api"] => Some(json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []})),
        ["version"] => {
            let version = format!("v{}+driftlog", env!("CARGO_PKG_VERSION"));
            Some(json!({"major": "", "minor": "", "gitVersion": version, "platform": "driftlog"}))
        }
        ["healthz" | "livez" | "readyz"] => return Ok(Reply::new(200, "text/plain", "ok")),
        // The schemas are empty. If they were missing, `kubectl apply` would fail in validation, and the user would
        // never see the message that the API is read-only.
        ["openapi", "v2"] => return Ok(Reply::new(200, "application/octet-stream", "")),
        ["openapi", "v3"] => Some(json!({"paths": {}})),
        _ => None,
    })
}

fn document(found: Option<Value>) -> ApiResult {
    Ok(Reply::new(200, "application/json", found.ok_or_else(Status::no_such_path)?.to_string()))
}

/// Parses an optional numeric query parameter.
fn number<T: FromStr>(request: &Request, name: &str) -> ApiResult<Option<T>> {
    let parse = |text: &str| text.parse().map_err(|_| Status::bad_request(format!("{name} {text:?} is not a count")));
    request.parameter(name).map(parse).transpose()
}
