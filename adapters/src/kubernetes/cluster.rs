//! Questions about the cluster as a whole: its uid, whether its API server is ready, and which namespaces it has.

use driftlog_engine::{Kind, Name, ObjectKey, Query, Time};
use serde_json::Value;

use super::connection::JSON;
use super::resource::Resource;
use crate::{Connection, Error};

impl Connection {
    /// The uid of namespace `kube-system`, which identifies the cluster. `None` if it is forbidden or absent.
    pub async fn identify(&self) -> Result<Option<String>, Error> {
        match self.cluster_uid().await {
            Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Fails with 403 only if the server is ready. A server that is starting forbids everything, and a new cluster at
    /// the same address must not be taken for the old one with its uid hidden.
    pub(crate) async fn cluster_uid(&self) -> Result<String, Error> {
        let request = || self.get("/api/v1/namespaces/kube-system", JSON);
        let body = match request().await {
            Err(error) if error.forbidden_message().is_some() => {
                self.check_ready().await?;
                request().await?
            }
            other => other?,
        };
        let namespace: Value = self.parse("namespace kube-system", &body)?;
        let uid = namespace["metadata"]["uid"].as_str().map(String::from);
        uid.ok_or_else(|| self.malformed("namespace kube-system has no uid".into()))
    }

    /// Fails while the server is starting. Its answers mislead then: it lacks its custom kinds and forbids everything.
    pub(crate) async fn check_ready(&self) -> Result<(), Error> {
        let mut answer = self.get("/readyz", "*/*").await;
        if answer.as_ref().is_err_and(|error| error.forbidden_message().is_some()) {
            // Any user may read `/api` once the roles are loaded. After that, a 403 here is the cluster's policy.
            self.get("/api", JSON).await.map_err(|error| match error.forbidden_message() {
                Some(message) => self.status_error(503, &format!("it is starting, or allows nothing: {message}"), None),
                None => error,
            })?;
            answer = self.get("/readyz", "*/*").await;
        }
        match answer {
            Ok(_) | Err(Error::Status { code: 403 | 404, .. }) => Ok(()),
            Err(Error::Status { code, .. }) => Err(self.status_error(code, "it is not ready", None)),
            Err(error) => Err(error),
        }
    }

    /// Whether the cluster has this namespace. It needs the right to list namespaces, which the default watches have.
    pub async fn has_namespace(&self, name: &str) -> Result<bool, Error> {
        let namespaces = namespace_resource();
        let query = Query::one(&ObjectKey::new(namespaces.kind.clone(), "", name));
        let (_, found) = self.list_metadata(&namespaces, &query).await?;
        Ok(!found.is_empty())
    }

    /// Every namespace with the time of its creation, or `None` if this client may not list them.
    pub async fn namespaces(&self) -> Result<Option<Vec<(Name, Option<Time>)>>, Error> {
        let namespaces = namespace_resource();
        let query = Query::all(namespaces.kind.clone(), None);
        let item = |json: &[u8]| {
            let metadata = &self.parse::<Value>("a namespace", json)?["metadata"];
            let created_at = metadata["creationTimestamp"].as_str().and_then(|time| time.parse().ok());
            Ok((metadata["name"].as_str().unwrap_or_default().into(), created_at))
        };
        match self.list(&namespaces, &query, JSON, |body| self.json_page(&query, body, item)).await {
            Ok((_, all)) => Ok(Some(all)),
            Err(error) if error.code() == Some(403) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn namespace_resource() -> Resource {
    Resource {
        kind: Kind::of("v1", "Namespace"),
        api_version: "v1".into(),
        plural: "namespaces".into(),
        namespaced: false,
    }
}
