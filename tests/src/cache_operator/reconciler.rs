//! One pass of the operator over its namespace.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::children::{self, satisfies};
use super::{API_VERSION, Bug, LEASE, MANAGER, POD};
use crate::Api;

const RENEW_EVERY: Duration = Duration::from_secs(5);

pub struct Reconciler {
    namespace: String,
    lease: Value,
    renewed_at: Instant,
}

impl Reconciler {
    /// Creates the operator's own pod, and takes its Lease.
    pub fn install(api: &Api, namespace: &str) -> Reconciler {
        api.apply(&json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"namespace": namespace, "name": POD},
            "spec": {"containers": [{"name": "operator", "image": "registry.example.com/shop-controllers:1.0.0"}]},
        }));
        let lease = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"namespace": namespace, "name": LEASE},
            "spec": {"holderIdentity": format!("{POD}_1"), "leaseDurationSeconds": 60, "renewTime": precise_time()},
        });
        api.try_create_as(MANAGER, &lease).expect("the namespace has no other operator");
        Reconciler { namespace: namespace.into(), lease, renewed_at: Instant::now() }
    }

    pub fn run_once(&mut self, api: &Api, bug: Option<Bug>) {
        if self.renewed_at.elapsed() >= RENEW_EVERY {
            api.patch_as(MANAGER, &self.lease, json!({"spec": {"renewTime": precise_time()}}));
            self.renewed_at = Instant::now();
        }
        if bug == Some(Bug::Hangs) {
            return;
        }

        let caches = api.list_in(&self.namespace, API_VERSION, "Cache");
        let mut existing = api.list_in(&self.namespace, "v1", "ConfigMap");
        existing.extend(api.list_in(&self.namespace, "apps/v1", "Deployment"));
        let pass = Pass { api, existing, bug };
        for cache in &caches {
            pass.reconcile(cache);
        }
    }
}

struct Pass<'a> {
    api: &'a Api,
    /// The ConfigMaps and Deployments, as they were when the pass began.
    existing: Vec<Value>,
    bug: Option<Bug>,
}

impl Pass<'_> {
    fn reconcile(&self, cache: &Value) {
        let settings = self.find("ConfigMap", &children::settings_name(cache).into());
        let settings = settings.filter(|_| self.bug != Some(Bug::ReadsSettingsOnce));
        let mut has_written = false;
        for wanted in [children::limits(cache), children::deployment(cache, settings)] {
            has_written |= self.ensure(cache, &wanted);
        }

        let is_rolled_out = self.find("Deployment", &cache["metadata"]["name"]).is_some_and(is_rolled_out);
        let is_done = is_rolled_out && !has_written;
        let was_ready = cache["status"]["conditions"][0]["status"] == "True";
        let is_ready = match self.bug {
            Some(Bug::ReadyTooEarly) => true,
            Some(Bug::NeverFinishes) => is_done && was_ready,
            _ => is_done,
        };
        self.write_status(cache, is_ready);
    }

    fn find(&self, kind: &str, name: &Value) -> Option<&Value> {
        self.existing.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == *name)
    }

    /// Creates or updates a child. Returns whether it had to.
    fn ensure(&self, cache: &Value, wanted: &Value) -> bool {
        let kind = wanted["kind"].as_str().expect("a child has a kind");
        match self.find(kind, &wanted["metadata"]["name"]) {
            None if self.bug == Some(Bug::ForgetsChildren) && !cache["status"].is_null() => return false,
            None => self.api.try_create_as(MANAGER, wanted),
            Some(child) if self.bug == Some(Bug::IgnoresChanges) || satisfies(child, wanted) => return false,
            Some(child) => self.api.try_patch_as(MANAGER, child, wanted.clone()),
        };
        true
    }

    fn write_status(&self, cache: &Value, is_ready: bool) {
        let old = &cache["status"]["conditions"][0];
        let (truth, reason) = if is_ready { ("True", "Serving") } else { ("False", "Progressing") };
        let now = json!(Timestamp::now().strftime("%FT%TZ").to_string());
        let since = if old["status"] == truth { &old["lastTransitionTime"] } else { &now };
        let mut status = json!({
            "observedGeneration": cache["metadata"]["generation"],
            "conditions": [{"type": "Ready", "status": truth, "reason": reason, "lastTransitionTime": since}],
        });
        if self.bug == Some(Bug::RewritesStatus) {
            status["reconciledAt"] = json!(precise_time());
        }
        if !satisfies(&cache["status"], &status) {
            self.api.try_patch_as(MANAGER, cache, json!({"status": status}));
        }
    }
}

fn is_rolled_out(deployment: &Value) -> bool {
    let status = &deployment["status"];
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "readyReplicas"].iter().all(|count| status[count] == 1)
}

/// The time now, in the form that a Lease takes.
fn precise_time() -> String {
    format!("{:.6}", Timestamp::now())
}
