//! A namespace with a running operator of Caches, and the steps that the cases share.

use std::time::Duration;

use driftlog_tests::cache_operator::{API_VERSION, CacheOperator};
use driftlog_tests::fixtures::object;
use driftlog_tests::{ControlPlane, Daemon, Driftlog, wait_for, wait_until};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::live::{assert_says, driftlog, text, wait_until_recorded};

/// The grace period of the rules under test. A healthy operator must answer within it even on a busy machine.
pub const GRACE: Duration = Duration::from_secs(8);
const FIRST_IMAGE: &str = "registry.example.com/cache:7.0.0";

pub struct Shop<'a> {
    pub plane: &'a ControlPlane,
    pub namespace: &'a str,
    pub operator: CacheOperator,
}

impl<'a> Shop<'a> {
    pub fn open(plane: &'a ControlPlane, namespace: &'a str) -> Shop<'a> {
        Shop { plane, namespace, operator: CacheOperator::start(plane, namespace) }
    }

    /// A driftlog that records this namespace, and in which these rules have the short [`GRACE`].
    pub fn driftlog(&self, rules: &[&str]) -> Driftlog {
        let grace = json!({"grace": format!("{}s", GRACE.as_secs())});
        self.driftlog_with(Value::from_iter(rules.iter().map(|rule| (*rule, grace.clone()))))
    }

    pub fn driftlog_with(&self, rules: Value) -> Driftlog {
        let config = json!({
            "namespaces": [self.namespace],
            "watch": ["caches", "configmaps", "deployments", "replicasets", "pods", "leases"],
            "rules": rules,
        });
        driftlog(self.plane, &config.to_string())
    }

    /// Enough of an object in this namespace to name it in a request.
    pub fn object(&self, api_version: &str, kind: &str, name: &str) -> Value {
        object(api_version, kind, &format!("{}/{name}", self.namespace), json!({}))
    }

    /// Creates a Cache with its settings, and does not wait for the operator.
    pub fn create_cache(&self, name: &str, image: &str) -> Value {
        self.set_workers(name, "1");
        let mut cache = self.object(API_VERSION, "Cache", name);
        cache["spec"] = json!({"image": image, "megabytes": 64});
        self.plane.create(&cache)
    }

    pub fn ready_caches<const N: usize>(&self, names: [&str; N]) -> [Value; N] {
        names.map(|name| self.create_cache(name, FIRST_IMAGE)).map(|cache| self.wait_until_ready(&cache))
    }

    #[track_caller]
    pub fn wait_until_ready(&self, cache: &Value) -> Value {
        self.plane.wait_for("the Cache to be ready", cache, |cache| {
            let status = &cache["status"];
            status["observedGeneration"] == cache["metadata"]["generation"]
                && status["conditions"][0]["status"] == "True"
        })
    }

    pub fn edit(&self, cache: &Value, spec: Value) {
        self.plane.patch_as("kubectl-edit", cache, json!({"spec": spec}));
    }

    /// Changes a variable that the pods of this Cache read when they start.
    pub fn set_workers(&self, cache: &str, workers: &str) {
        let mut settings = self.object("v1", "ConfigMap", &format!("{cache}-settings"));
        settings["data"] = json!({"WORKERS": workers});
        self.plane.apply(&settings);
    }

    /// The names of this Cache's pods.
    pub fn pods_of(&self, cache: &str) -> Vec<String> {
        let pods = self.plane.list_in(self.namespace, "v1", "Pod");
        let own = pods.iter().filter(|pod| pod["metadata"]["labels"]["cache"] == cache);
        own.map(|pod| text(&pod["metadata"]["name"]).to_string()).collect()
    }

    /// Resizes the Cache until the rule has at least three precedents. A busy daemon can get a whole change in one
    /// batch, and then has no duration to learn from it.
    #[track_caller]
    pub fn teach_by_resizing(&self, driftlog: &Driftlog, cache: &Value, rule: &str, about: &str) {
        let mut megabytes = 100;
        let resize = || {
            megabytes += 1;
            self.edit(cache, json!({"megabytes": megabytes}));
            wait_until_recorded(driftlog, &self.wait_until_ready(cache));
            expectation(driftlog, rule, about)
        };
        wait_for(&format!("{rule} to learn about {about}"), resize, |row| row["met"].as_u64() >= Some(3));
    }

    /// Waits until the daemon has recorded a write from more than a grace period after now. By then it has judged all
    /// that has happened so far.
    #[track_caller]
    pub fn outlast_grace(&self, driftlog: &Driftlog) {
        let due = Timestamp::now() + GRACE + Duration::from_secs(1);
        wait_until("the grace period to pass", || Timestamp::now() > due);
        let mut marker = self.object("v1", "ConfigMap", "marker");
        marker["data"] = json!({"due": due.to_string()});
        wait_until_recorded(driftlog, &self.plane.apply(&marker));
    }

    /// Fails if any rule opens a finding for what has happened so far.
    #[track_caller]
    pub fn assert_raises_nothing(&self, driftlog: &Driftlog) {
        self.outlast_grace(driftlog);
        assert_eq!(findings_ever_opened(driftlog), Vec::<Value>::new());
    }
}

/// Starts the daemon and waits until it has listed every kind. A change before that would teach it nothing.
#[track_caller]
pub fn start<'a>(driftlog: &'a Driftlog, mode: &str) -> Daemon<'a> {
    let mut daemon = driftlog.start(mode);
    daemon.wait_for_log("ready: following");
    daemon
}

/// The open and the resolved findings of all rules.
pub fn findings_ever_opened(driftlog: &Driftlog) -> Vec<Value> {
    let mut findings = driftlog.json(&["findings", "--all"])["findings"].as_array().unwrap().clone();
    findings.retain(|finding| finding["state"] != "pending");
    findings
}

pub fn open_findings(driftlog: &Driftlog) -> Vec<Value> {
    findings_ever_opened(driftlog).into_iter().filter(|finding| finding["state"] == "open").collect()
}

/// The row of `view expectations` for one thing that a rule has learned about Caches, or null.
pub fn expectation(driftlog: &Driftlog, rule: &str, about: &str) -> Value {
    let view = driftlog.json(&["view", "expectations"]);
    let mut rows = view["rows"].as_array().unwrap().iter();
    rows.find(|row| row["kind"] == "Cache" && row["rule"] == rule && row["about"] == about).cloned().unwrap_or_default()
}

/// Waits for the rule's finding, which must have this subject and say these phrases.
#[track_caller]
pub fn expect_finding(driftlog: &Driftlog, rule: &str, subject: &str, phrases: &[&str]) -> Value {
    let finding = driftlog.wait_for_finding(rule, "open");
    assert_eq!(format!("{} {}", text(&finding["subject"]["kind"]), text(&finding["subject"]["name"])), subject);
    assert_says(text(&finding["message"]), phrases);
    finding
}

/// Waits until the finding has cleared. No other finding may ever have opened.
#[track_caller]
pub fn expect_only_finding_to_clear(driftlog: &Driftlog, finding: &Value) {
    let resolved = driftlog.wait_for_finding(text(&finding["rule"]), "resolved");
    assert_eq!(resolved["id"], finding["id"]);
    assert_eq!(resolved["resolution"], "the fault cleared");
    assert_eq!(findings_ever_opened(driftlog), [resolved]);
}
