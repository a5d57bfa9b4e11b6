//! A fake OLM for one operator. It has the two races that break a hasty reinstall under the real OLM.
//!
//! 1. The catalog operator writes a Subscription's status by name, some time after it read it. A Subscription that was
//!    recreated in between gets the old one's status, whose InstallPlan is gone.
//! 2. An InstallPlan counts a CSV that is still terminating as installed, and completes.
//!
//! Either way the Subscription refers to a plan, so no other is made, and no operator comes. A test runs each of
//! OLM's two controllers by calling it, and freezes one by not calling it.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::Api;
use crate::fixtures::condition;
use crate::fixtures::olm::{API_VERSION, NEW, csv, olm};

const FINALIZER: &str = "operators.coreos.com/csv-cleanup";

pub struct Olm<'a> {
    api: &'a Api,
    /// How long after reading a Subscription the catalog operator may still write its status.
    status_lag: SignedDuration,
    last_read: Option<(Value, Timestamp)>,
}

impl<'a> Olm<'a> {
    /// Starts managing the objects of [`stall_upgrade`](crate::fixtures::olm::stall_upgrade).
    pub fn new(api: &'a Api, status_lag: SignedDuration) -> Olm<'a> {
        let mut olm = Olm { api, status_lag, last_read: None };
        olm.run_olm_operator();
        olm.run_catalog_operator();
        olm
    }

    pub fn set_status_lag(&mut self, status_lag: SignedDuration) {
        self.status_lag = status_lag;
    }

    /// The name and phase of each CSV.
    pub fn phases(&self) -> Vec<String> {
        let phase = |csv: &Value| format!("{} {}", csv["metadata"]["name"], csv["status"]["phase"]).replace('"', "");
        self.api.list(API_VERSION, "ClusterServiceVersion").iter().map(phase).collect()
    }

    /// Runs one pass of the controller that cleans up after deleted CSVs and installs new ones.
    pub fn run_olm_operator(&mut self) {
        for csv in self.api.list(API_VERSION, "ClusterServiceVersion") {
            if !csv["metadata"]["deletionTimestamp"].is_null() {
                self.api.patch(&csv, json!({"metadata": {"finalizers": null}}));
            } else if csv["metadata"]["finalizers"].is_null() {
                self.api.patch(&csv, json!({"metadata": {"finalizers": [FINALIZER]}}));
            } else if csv["status"]["phase"].is_null() {
                self.api.patch_status(&csv, json!({"phase": "Succeeded"}));
            }
        }
    }

    /// Runs one pass of the controller that resolves Subscriptions and carries out InstallPlans.
    pub fn run_catalog_operator(&mut self) {
        let now = Timestamp::now();
        let Some(subscription) = self.api.list(API_VERSION, "Subscription").pop() else { return };
        let previous = self.last_read.replace((subscription.clone(), now));
        let Some((old, read_at)) =
            previous.filter(|(old, _)| old["metadata"]["uid"] != subscription["metadata"]["uid"])
        else {
            return;
        };

        // Act as the garbage collector, which deletes the old Subscription's InstallPlans.
        for plan in &self.api.list(API_VERSION, "InstallPlan") {
            self.api.delete(plan);
        }

        let created_at = subscription["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse().ok());
        if created_at < Some(read_at + self.status_lag) {
            let mut status = old["status"].clone();
            status["conditions"] =
                json!([condition("InstallPlanMissing", "True", "ReferencedInstallPlanNotFound", "")]);
            self.api.patch_status(&subscription, status);
        } else {
            self.install(&subscription);
        }
    }

    fn install(&self, subscription: &Value) {
        let mut bundle = csv(NEW, "", "", "");
        bundle["status"].take();
        if !self.api.exists(&bundle) {
            self.api.create(&bundle);
        }

        let plan = json!({
            "spec": {"approval": "Automatic", "approved": true, "clusterServiceVersionNames": [NEW]},
            "status": {"phase": "Complete", "catalogSources": ["catalog"]},
        });
        self.api.apply(&olm("InstallPlan", "install-again", plan));

        let status = json!({
            "currentCSV": NEW,
            "installedCSV": NEW,
            "installPlanRef": {"name": "install-again"},
            "lastUpdated": subscription["metadata"]["creationTimestamp"],
        });
        self.api.patch_status(subscription, status);
    }
}
