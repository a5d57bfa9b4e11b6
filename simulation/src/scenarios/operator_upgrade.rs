//! An operator upgrade by OLM gets stuck, in one of the three ways that have a remedy.

use fastrand::Rng;
use serde_json::{Value, json};

use super::Scenario;
use crate::ApiServer;
use crate::api_server::Address;
use crate::random::RngExt;

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// The InstallPlan failed. The remedy is a reinstall, which has several steps.
    FailedPlan,
    /// The old operator's OperatorCondition blocks the upgrade. The remedy overrides it.
    NotUpgradeable,
    /// The new Deployment changes an immutable field. The remedy deletes the old one.
    ImmutableField,
}

pub struct StuckUpgrade {
    cause: Cause,
    /// With finalizers, a deleted object stays until the next reconcile.
    finalizers: Value,
    /// The number of the newest ClusterServiceVersion.
    version: u32,
    is_stuck: bool,
}

fn olm_object(kind: &str, name: &str) -> Address {
    Address::new("operators.coreos.com/v1alpha1", kind, "numa", name)
}

fn csv(version: u32) -> Address {
    olm_object("ClusterServiceVersion", &format!("numa.v{version}"))
}

fn subscription() -> Address {
    olm_object("Subscription", "numa")
}

fn catalog() -> Address {
    olm_object("CatalogSource", "catalog")
}

fn install_plan() -> Address {
    olm_object("InstallPlan", "plan")
}

fn deployment() -> Address {
    Address::new("apps/v1", "Deployment", "numa", "controller")
}

impl StuckUpgrade {
    pub fn new(rng: &mut Rng) -> StuckUpgrade {
        use Cause::{FailedPlan, ImmutableField, NotUpgradeable};
        StuckUpgrade {
            cause: rng.pick(&[FailedPlan, FailedPlan, FailedPlan, NotUpgradeable, ImmutableField]),
            finalizers: rng.pick(&[Value::Null, json!(["cleanup"])]),
            version: 1,
            is_stuck: false,
        }
    }

    /// The OperatorCondition of the version that is being replaced.
    fn operator_condition(&self) -> Address {
        Address::new("operators.coreos.com/v2", "OperatorCondition", "numa", &csv(self.version - 1).key.name)
    }

    fn finish_install(&mut self, server: &mut ApiServer) {
        let name = csv(self.version).key.name;
        let metadata = json!({"finalizers": self.finalizers});
        server.apply(&csv(self.version), json!({"metadata": metadata, "status": {"phase": "Succeeded"}}));
        server.apply(&subscription(), json!({"metadata": metadata, "status": {"currentCSV": name}}));
        if self.cause == Cause::ImmutableField {
            server.apply(&deployment(), json!({"metadata": {"labels": {"olm.owner": name}}}));
        }
        self.is_stuck = false;
    }

    fn is_cause_removed(&self, server: &ApiServer) -> bool {
        match self.cause {
            Cause::FailedPlan => {
                let subscription = server.get(&subscription().key);
                let is_recreated = !subscription.is_null() && subscription["status"].is_null();
                is_recreated && server.get(&csv(self.version).key).is_null()
            }
            Cause::NotUpgradeable => !server.get(&self.operator_condition().key)["spec"]["overrides"].is_null(),
            Cause::ImmutableField => server.get(&deployment().key).is_null(),
        }
    }
}

impl Scenario for StuckUpgrade {
    fn rule(&self) -> &'static str {
        "operator-upgrade"
    }

    fn install(&mut self, server: &mut ApiServer) {
        server.apply(&catalog(), json!({"spec": {"image": "catalog:0"}}));
        server.apply(&subscription(), json!({"spec": {"name": "numa", "source": "catalog"}}));
        self.finish_install(server);
    }

    /// If the upgrade is stuck already, someone publishes a new catalog instead.
    fn inject_fault(&mut self, server: &mut ApiServer, _: &mut Rng) {
        if self.is_stuck {
            let image = format!("catalog:{}", server.version());
            server.apply(&catalog(), json!({"spec": {"image": image}}));
            return;
        }

        self.is_stuck = true;
        self.version += 1;
        let old = csv(self.version - 1);
        let new = csv(self.version);
        let now = server.now().whole_seconds();
        let status = match self.cause {
            Cause::FailedPlan => {
                let spec = json!({"clusterServiceVersionNames": [new.key.name]});
                let conditions = json!([{"type": "Installed", "lastTransitionTime": now}]);
                let status = json!({"phase": "Failed", "conditions": conditions});
                server.apply(&install_plan(), json!({"spec": spec, "status": status}));
                json!({"phase": "Pending"})
            }
            Cause::NotUpgradeable => {
                server.apply(&self.operator_condition(), json!({}));
                json!({"phase": "Pending", "reason": "OperatorConditionNotUpgradeable"})
            }
            Cause::ImmutableField => {
                let message = r#"Deployment.apps "controller" is invalid: field is immutable"#;
                json!({"phase": "Failed", "message": message, "lastTransitionTime": now})
            }
        };

        server.apply(&old, json!({"status": {"phase": "Replacing"}}));
        server.apply(&new, json!({"spec": {"replaces": old.key.name}, "status": status}));
        server.apply(&subscription(), json!({"status": {"currentCSV": new.key.name}}));
    }

    fn reconcile(&mut self, server: &mut ApiServer) {
        for address in [subscription(), csv(self.version), csv(self.version - 1)] {
            let is_terminating = !server.get(&address.key)["metadata"]["deletionTimestamp"].is_null();
            if is_terminating {
                server.delete(&address.key);
            }
        }

        if self.is_stuck && self.is_cause_removed(server) {
            for leftover in [install_plan(), self.operator_condition(), csv(self.version - 1)] {
                server.delete(&leftover.key);
            }
            self.finish_install(server);
        }
    }

    fn undo_fix(&mut self, server: &mut ApiServer) {
        server.patch(&self.operator_condition().key, &json!({"spec": null}));
    }

    fn follow_advice(&mut self, server: &mut ApiServer) {
        if self.is_stuck && !server.get(&subscription().key)["status"].is_null() {
            server.apply(&subscription(), json!({"metadata": {"annotations": {"driftlog/reinstall": "now"}}}));
        }
    }

    fn faulty_subjects(&self, _: &ApiServer) -> Vec<String> {
        if self.is_stuck { vec![csv(self.version).key.name.to_string()] } else { Vec::new() }
    }
}
