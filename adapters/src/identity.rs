//! Which cluster this is, whether it is ready, and whose a token is.

use http::Request;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use crate::connection::JSON;
use crate::{Connection, Error};

impl Connection {
    /// The uid of namespace `kube-system`, which stands for the cluster's. `None` if it is forbidden or absent.
    pub async fn identify(&self) -> Result<Option<String>, Error> {
        match self.cluster_uid().await {
            Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) async fn cluster_uid(&self) -> Result<String, Error> {
        let body = self.get("/api/v1/namespaces/kube-system", JSON).await?;
        let namespace: Value = self.parse("namespace kube-system", &body)?;
        let uid = namespace["metadata"]["uid"].as_str().map(String::from);
        uid.ok_or_else(|| self.malformed("namespace kube-system has no uid".into()))
    }

    /// Fails while the server is starting. One that will not say is taken to be ready.
    pub(crate) async fn check_ready(&self) -> Result<(), Error> {
        match self.get("/readyz", "*/*").await {
            Ok(_) | Err(Error::Status { code: 403 | 404, .. }) => Ok(()),
            Err(Error::Status { code, .. }) => Err(self.refusal(code, "it is not ready", None)),
            Err(error) => Err(error),
        }
    }

    /// The user that the cluster takes a bearer token for; `None` if it does not know the token.
    pub async fn review_token(&self, token: &str) -> Result<Option<String>, Error> {
        if token.is_empty() {
            return Ok(None);
        }
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}});
        let request = Request::post("/apis/authentication.k8s.io/v1/tokenreviews").header(CONTENT_TYPE, JSON);
        let reply = self.send(request, review.to_string().into_bytes()).await?;
        let body = self.successful(reply).await.map_err(|mut error| {
            if let Error::Status { message, .. } = &mut error {
                *message = message.replace(token, "[the token]");
            }
            error
        })?;
        let review: Value = self.parse("the token review", &self.collect(body).await?)?;
        let status = &review["status"];
        Ok(status["user"]["username"].as_str().filter(|_| status["authenticated"] == true).map(String::from))
    }
}
