//! Asks the API server what this client may do (SelfSubjectAccessReview) and whose a token is (TokenReview).

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Method, Request};
use serde_json::{Value, json};

use super::connection::JSON;
use crate::{Connection, Error};

/// A person is waiting for the review, perhaps to pause the daemon, so it must not wait for the daemon's own login.
const REVIEW_PLUGIN_TIMEOUT: Duration = Duration::from_millis(500);

/// One verb on one resource, as in an RBAC rule.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Permission {
    /// `None` stands for all namespaces, or for a cluster-scoped resource.
    pub namespace: Option<String>,
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The plural name of the resource, with any subresource after a slash: `pods/eviction`.
    pub resource: String,
    /// The one object that the permission is limited to, if any.
    pub name: Option<String>,
    /// Such as `list` or `patch`.
    pub verb: &'static str,
}

impl Connection {
    /// Whether the server grants this client a permission, as `kubectl auth can-i` would say.
    pub async fn is_allowed(&self, permission: &Permission) -> Result<bool, Error> {
        let Permission { namespace, group, resource, name, verb } = permission;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let attributes = json!({
            "namespace": namespace, "group": group, "resource": resource, "subresource": subresource,
            "name": name, "verb": verb,
        });
        let review = json!({"spec": {"resourceAttributes": attributes}});
        let answer =
            self.send_json(Method::POST, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await?;
        Ok(answer["status"]["allowed"] == true)
    }

    /// The name of the user whom a bearer token belongs to, or `None` if the cluster does not accept the token.
    pub async fn review_token(&self, token: &str) -> Result<Option<String>, Error> {
        if token.is_empty() {
            return Ok(None);
        }
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}});
        let request = Request::post("/apis/authentication.k8s.io/v1/tokenreviews").header(CONTENT_TYPE, JSON);
        let reply =
            self.send_with_plugin_timeout(REVIEW_PLUGIN_TIMEOUT, request, review.to_string().into_bytes()).await?;
        // A refusal may quote the request.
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
