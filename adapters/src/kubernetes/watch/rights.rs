//! Notices when this client's roles change, so that hundreds of forbidden kinds need not be tried again and again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::Connection;

pub(super) const REVIEW_EVERY: Duration = Duration::from_secs(10);

/// The rules that the server says apply to this client, each as JSON.
pub(super) type Rules = Arc<BTreeSet<String>>;

/// The last rules of each namespace, with when they were asked for.
#[derive(Default)]
pub(super) struct Rights(Mutex<BTreeMap<String, (Instant, Rules)>>);

impl Rights {
    /// The rules in a namespace, which include the cluster-wide ones. If the server does not say, they are unchanged.
    pub async fn rules(&self, connection: &Connection, namespace: Option<&str>) -> Rules {
        let namespace = namespace.unwrap_or("default");
        let mut known = self.0.lock().await;
        let last = known.get(namespace).cloned();
        if let Some((_, rules)) = last.as_ref().filter(|(asked_at, _)| asked_at.elapsed() < REVIEW_EVERY) {
            return rules.clone();
        }

        let review = json!({"spec": {"namespace": namespace}});
        let path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
        let answer = connection.send_json(Method::POST, path, &review).await.unwrap_or_default();
        let rules = match answer["status"]["resourceRules"].as_array() {
            Some(rules) => Arc::new(rules.iter().map(Value::to_string).collect()),
            None => last.map(|(_, rules)| rules).unwrap_or_default(),
        };
        known.insert(namespace.into(), (Instant::now(), rules.clone()));
        rules
    }
}
