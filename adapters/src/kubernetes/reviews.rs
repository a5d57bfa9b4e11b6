//! Asks the API server what this client may do (SelfSubjectAccessReview), whose a token is (TokenReview), and what
//! that user may do (SubjectAccessReview).

use std::collections::BTreeMap;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Method, Request};
use serde::Deserialize;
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

impl Permission {
    fn attributes(&self) -> Value {
        let Permission { namespace, group, resource, name, verb } = self;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        json!({
            "namespace": namespace, "group": group, "resource": resource, "subresource": subresource,
            "name": name, "verb": verb,
        })
    }
}

/// Someone whose token the cluster has accepted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct User {
    /// The user name.
    #[serde(rename = "username")]
    pub name: String,
    uid: String,
    groups: Vec<String>,
    /// What else an authorizer may look at, such as the scopes of an OpenShift token.
    extra: BTreeMap<String, Vec<String>>,
}

/// The cluster's answer to whether a user has a permission.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AccessVerdict {
    /// Whether they have it.
    pub allowed: bool,
    /// The authorizer's reason, such as the binding that grants it. It may be empty.
    pub reason: String,
}

impl Connection {
    /// Whether the server grants this client a permission, as `kubectl auth can-i` would say.
    pub async fn is_allowed(&self, permission: &Permission) -> Result<bool, Error> {
        let review = json!({"spec": {"resourceAttributes": permission.attributes()}});
        let answer =
            self.send_json(Method::POST, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await?;
        Ok(answer["status"]["allowed"] == true)
    }

    /// Whether the server grants another user a permission.
    pub async fn review_access(&self, user: &User, permission: &Permission) -> Result<AccessVerdict, Error> {
        let User { name, uid, groups, extra } = user;
        let attributes = permission.attributes();
        let spec =
            json!({"user": name, "uid": uid, "groups": groups, "extra": extra, "resourceAttributes": attributes});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        let answer =
            self.send_json(Method::POST, "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?;
        AccessVerdict::deserialize(&answer["status"])
            .map_err(|_| self.malformed("the access review has no verdict".into()))
    }

    /// The name of the user whom a bearer token belongs to, or `None` if the cluster does not accept the token.
    pub async fn review_token(&self, token: &str) -> Result<Option<String>, Error> {
        Ok(self.authenticate(token).await?.map(|user| user.name))
    }

    /// The user whom a bearer token belongs to, or `None` if the cluster does not accept the token.
    pub async fn authenticate(&self, token: &str) -> Result<Option<User>, Error> {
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
        if status["authenticated"] != true {
            return Ok(None);
        }
        let user = User::deserialize(&status["user"]).ok().filter(|user| !user.name.is_empty());
        user.map(Some).ok_or_else(|| self.malformed("the token review names no user".into()))
    }
}
