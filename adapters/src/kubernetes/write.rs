//! Sends one write to the API server, and reports what is known of its effect.

use driftlog_engine::{Answer, Name, Outcome, Redactor, Verb, WriteRequest, first_unmet};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Request, StatusCode};
use serde_json::Value;

use super::connection::{JSON, PROGRAM, failure_text};
use super::panics;
use super::resource::Resource;
use crate::{Connection, Error};

impl Connection {
    /// Sends a write once, and never retries: the engine decides on that, so that the log records every attempt.
    /// A patch without a resourceVersion, or a delete without a uid, is refused and not sent.
    pub async fn write(&self, request: &WriteRequest, redactor: &Redactor) -> Answer {
        let attempted = panics::catch(self.attempt(request)).await;
        let mut answer = attempted.unwrap_or_else(|panic| Answer::new(Outcome::Unknown, None, panic.to_string()));
        answer.message = redactor.error(&answer.message);
        answer
    }

    async fn attempt(&self, request: &WriteRequest) -> Answer {
        let WriteRequest { verb, target, body, .. } = request;
        if let Some(missing) = missing_precondition(*verb, body) {
            return Answer::new(Outcome::Refused, None, format!("not sent: without {missing} it is unconditional"));
        }

        let resource = match self.resolve(&target.key.kind, target.api_version.rsplit('/').next()).await {
            // The body is written for the version that the rule saw, whichever the server prefers.
            Ok(Some(resource)) => Resource { api_version: target.api_version.clone(), ..resource },
            Ok(None) => {
                let message = format!("not sent: {} is not installed", target.key.kind);
                return Answer::new(outcome_of(*verb, 404), None, message);
            }
            Err(error) => return Answer::new(Outcome::Failed, error.code(), format!("not sent: {error}")),
        };
        let Some(head) = request_head(request, &resource) else {
            return Answer::new(Outcome::Refused, None, format!("not sent: this version cannot {verb}"));
        };

        let (reply, content) = match self.send(head, body.to_string().into_bytes()).await {
            Ok(reply) => reply.into_parts(),
            Err(error) if error.is_outage() => return Answer::new(Outcome::Failed, None, error.to_string()),
            Err(error) => return Answer::new(Outcome::Unknown, None, error.to_string()),
        };
        let content = self.collect(content).await;
        let mut answer = if reply.status.is_success() {
            accepted(request, content.and_then(|json| self.parse("the reply", &json)))
        } else {
            rejected(*verb, reply.status, &content.unwrap_or_default())
        };
        answer.code = Some(reply.status.as_u16());
        answer.audit_id = reply.headers.get("audit-id").and_then(|id| id.to_str().ok()).map(String::from);
        answer
    }
}

fn missing_precondition(verb: Verb, body: &Value) -> Option<&'static str> {
    let is_unset = |value: &Value| matches!(value.as_str(), None | Some("" | "0"));
    match verb {
        Verb::Patch if is_unset(&body["metadata"]["resourceVersion"]) => Some("a resourceVersion"),
        Verb::Delete if is_unset(&body["preconditions"]["uid"]) => Some("a uid"),
        _ => None,
    }
}

fn request_head(request: &WriteRequest, resource: &Resource) -> Option<http::request::Builder> {
    let key = &request.target.key;
    let mut path = resource.object_path(&key.namespace, &key.name);
    if let Some(subresource) = &request.subresource {
        path = format!("{path}/{subresource}");
    }
    let (head, content_type) = match request.verb {
        Verb::Patch => (Request::patch(format!("{path}?fieldManager={PROGRAM}")), "application/merge-patch+json"),
        Verb::Delete => (Request::delete(path), JSON),
        Verb::Create => {
            (Request::post(format!("{}?fieldManager={PROGRAM}", resource.collection_path(&key.namespace))), JSON)
        }
        _ => return None,
    };
    Some(head.header(CONTENT_TYPE, content_type).header(ACCEPT, JSON))
}

/// A server prunes the fields that a schema lacks and still answers 200, so a patch is checked against the reply.
fn accepted(request: &WriteRequest, reply: Result<Value, Error>) -> Answer {
    let is_patch = request.verb == Verb::Patch;
    let object = match reply {
        Err(error) if is_patch => return Answer::new(Outcome::Unknown, None, error.to_string()),
        other => other.unwrap_or_default(),
    };
    let mut answer = match first_unmet(&request.body, &object).filter(|_| is_patch) {
        Some(field) => {
            let message = format!("the server took the patch but did not keep {field}; its schema may lack that field");
            Answer::new(Outcome::Refused, None, message)
        }
        None => Answer::new(Outcome::Applied, None, ""),
    };
    answer.resource_version = object["metadata"]["resourceVersion"].as_str().map(Name::from);
    answer
}

fn rejected(verb: Verb, status: StatusCode, body: &[u8]) -> Answer {
    let message = if body.is_empty() { status.to_string() } else { failure_text(body) };
    Answer::new(outcome_of(verb, status.as_u16()), None, message)
}

fn outcome_of(verb: Verb, failure: u16) -> Outcome {
    match failure {
        404 if verb == Verb::Create => Outcome::Refused,
        404 | 409 => Outcome::Conflict,
        401 | 429 | 503 => Outcome::Failed,
        // The server or a proxy gave up waiting, and the write may still have been applied.
        408 | 500.. => Outcome::Unknown,
        _ => Outcome::Refused,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_that_rules_the_write_out_is_a_failure() {
        let outcomes = [401, 429, 503, 500, 502, 504].map(|code| outcome_of(Verb::Patch, code).as_str());
        assert_eq!(outcomes, ["failed", "failed", "failed", "unknown", "unknown", "unknown"]);
    }

    #[test]
    fn a_missing_target_is_a_conflict_but_a_missing_namespace_is_a_refusal() {
        assert_eq!(outcome_of(Verb::Delete, 404), Outcome::Conflict);
        assert_eq!(outcome_of(Verb::Create, 404), Outcome::Refused);
    }
}
