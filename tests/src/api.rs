//! A small synchronous Kubernetes client. It derives each URL from the object's `apiVersion`, `kind` and `metadata`.

use std::path::Path;
use std::time::Duration;

use http::Method;
use http::header::CONTENT_TYPE;
use kube::client::Body;
use kube::config::Kubeconfig;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::wait_for;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";

pub struct Api {
    client: kube::Client,
    runtime: Runtime,
}

impl Api {
    pub(crate) fn connect(kubeconfig: &Path) -> Api {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime starts");
        let kubeconfig = Kubeconfig::read_from(kubeconfig).expect("the kubeconfig was just written");
        let mut config = kube::Config::try_from(kubeconfig).expect("the kubeconfig is whole");
        config.proxy_url = None;
        config.default_retry = false;
        let client = runtime.block_on(async { kube::Client::try_from(config) }).expect("a client can be made");
        Api { client, runtime }
    }

    /// Creates or updates an object, with its namespace and its status, and returns it as stored.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        if let Some(namespace) = object["metadata"]["namespace"].as_str() {
            self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        }
        let mut object = object.clone();
        let status = object.as_object_mut().and_then(|fields| fields.remove("status"));
        let stored = self.apply_text(&object_path(&object), &object.to_string());
        status.map_or(stored, |status| self.patch_status(&object, status))
    }

    #[track_caller]
    pub(crate) fn apply_text(&self, path: &str, yaml: &str) -> Value {
        let path = format!("{path}?fieldManager=test&force=true");
        self.expect_success(Method::PATCH, &path, "application/apply-patch+yaml", yaml)
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        self.expect_success(Method::POST, &collection_path(object), JSON, &object.to_string())
    }

    /// Posts to a subresource.
    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: &Value) -> Value {
        self.expect_success(Method::POST, path, JSON, &body.to_string())
    }

    /// Sends a merge patch and returns the object as stored.
    #[track_caller]
    pub fn patch(&self, object: &Value, patch: Value) -> Value {
        self.expect_success(Method::PATCH, &object_path(object), MERGE_PATCH, &patch.to_string())
    }

    /// Sends a merge patch as the field manager `manager`. A patch that has `status` goes to the status subresource.
    #[track_caller]
    pub fn patch_as(&self, manager: &str, object: &Value, patch: Value) -> Value {
        self.expect_success(Method::PATCH, &patch_path(manager, object, &patch), MERGE_PATCH, &patch.to_string())
    }

    /// As [`Api::patch_as`], for a controller. It returns `None` if the object has been deleted meanwhile.
    #[track_caller]
    pub(crate) fn try_patch_as(&self, manager: &str, object: &Value, patch: Value) -> Option<Value> {
        self.try_write(Method::PATCH, &patch_path(manager, object, &patch), MERGE_PATCH, &patch)
    }

    /// Creates an object as the field manager `manager`. It returns `None` if the name is taken.
    #[track_caller]
    pub(crate) fn try_create_as(&self, manager: &str, object: &Value) -> Option<Value> {
        self.try_write(Method::POST, &format!("{}?fieldManager={manager}", collection_path(object)), JSON, object)
    }

    /// A controller that loses a race or is throttled tries again in its next pass.
    #[track_caller]
    fn try_write(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Option<Value> {
        match self.send(method.clone(), path, content_type, &body.to_string()) {
            Ok((200..300, reply)) => Some(serde_json::from_str(&reply).expect("the reply is JSON")),
            Ok((404 | 409 | 429, _)) => None,
            failure => panic!("{method} {path} failed: {failure:?}"),
        }
    }

    /// Sends a merge patch as text and does not parse the response, which may be nested too deeply for a `Value`.
    #[track_caller]
    pub fn patch_text(&self, object: &Value, patch: &str) {
        let reply = self.send(Method::PATCH, &object_path(object), MERGE_PATCH, patch);
        assert!(matches!(reply, Ok((200, _))), "the patch failed: {reply:?}");
    }

    #[track_caller]
    pub fn patch_status(&self, object: &Value, status: Value) -> Value {
        let path = format!("{}/status", object_path(object));
        self.expect_success(Method::PATCH, &path, MERGE_PATCH, &json!({"status": status}).to_string())
    }

    #[track_caller]
    pub fn delete(&self, object: &Value) {
        self.expect_success(Method::DELETE, &object_path(object), JSON, "");
    }

    /// The object as it is now.
    #[track_caller]
    pub fn get(&self, object: &Value) -> Value {
        self.expect_success(Method::GET, &object_path(object), JSON, "")
    }

    pub fn exists(&self, object: &Value) -> bool {
        self.answers(&object_path(object))
    }

    /// The objects of a kind in all namespaces, each with its `apiVersion` and `kind`.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        self.list_within(None, api_version, kind)
    }

    /// As [`Api::list`], in one namespace.
    #[track_caller]
    pub fn list_in(&self, namespace: &str, api_version: &str, kind: &str) -> Vec<Value> {
        self.list_within(Some(namespace), api_version, kind)
    }

    #[track_caller]
    fn list_within(&self, namespace: Option<&str>, api_version: &str, kind: &str) -> Vec<Value> {
        let path =
            collection_path(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace}}));
        let mut items =
            self.expect_success(Method::GET, &path, JSON, "")["items"].as_array().cloned().unwrap_or_default();
        for item in &mut items {
            item["apiVersion"] = json!(api_version);
            item["kind"] = json!(kind);
        }
        items
    }

    /// Reads the object until `is_done` accepts it.
    #[track_caller]
    pub fn wait_for(&self, what: &str, object: &Value, is_done: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || self.get(object), is_done)
    }

    /// Returns whether a GET of `path` is answered with 200.
    pub fn answers(&self, path: &str) -> bool {
        matches!(self.send(Method::GET, path, JSON, ""), Ok((200, _)))
    }

    #[track_caller]
    fn expect_success(&self, method: Method, path: &str, content_type: &str, body: &str) -> Value {
        let send = || self.send(method.clone(), path, content_type, body);
        // The server answers 429 for a kind whose watch cache is still filling.
        match wait_for("the server to stop throttling", send, |reply| !matches!(reply, Ok((429, _)))) {
            Ok((200..300, reply)) => serde_json::from_str(&reply).expect("the reply is JSON"),
            failure => panic!("{method} {path} failed: {failure:?}"),
        }
    }

    fn send(&self, method: Method, path: &str, content_type: &str, body: &str) -> Result<(u16, String), String> {
        let request = http::Request::builder().method(method).uri(path).header(CONTENT_TYPE, content_type);
        let request = request.body(Body::from(body.as_bytes().to_vec())).expect("the request is well formed");
        let exchange = async {
            let (head, body) = self.client.send(request).await?.into_parts();
            Ok((head.status.as_u16(), String::from_utf8_lossy(&body.collect_bytes().await?).into()))
        };
        let reply = self.runtime.block_on(async { tokio::time::timeout(REQUEST_TIMEOUT, exchange).await });
        reply.map_err(|elapsed| elapsed.to_string())?.map_err(|error: kube::Error| error.to_string())
    }
}

fn collection_path(object: &Value) -> String {
    let api_version = object["apiVersion"].as_str().expect("the object has an apiVersion");
    let kind = object["kind"].as_str().expect("the object has a kind").to_lowercase();
    let plural =
        kind.strip_suffix('y').map_or_else(|| format!("{}s", kind.trim_end_matches('s')), |stem| format!("{stem}ies"));
    let root = if api_version.contains('/') { "apis" } else { "api" };
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
        None => format!("/{root}/{api_version}/{plural}"),
    }
}

fn patch_path(manager: &str, object: &Value, patch: &Value) -> String {
    let subresource = if patch.get("status").is_some() { "/status" } else { "" };
    format!("{}{subresource}?fieldManager={manager}", object_path(object))
}

fn object_path(object: &Value) -> String {
    format!("{}/{}", collection_path(object), object["metadata"]["name"].as_str().expect("the object has a name"))
}
