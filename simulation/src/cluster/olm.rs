//! An operator upgrade that hangs in one of the three ways that have a remedy.

use fastrand::Rng;
use serde_json::{Value, json};

use super::server::Address;
use super::{Server, Story, at};
use crate::Dice;

#[derive(Clone, Copy, PartialEq)]
enum Hang {
    FailedPlan,
    Veto,
    ImmutableField,
}

pub struct Upgrade {
    hang: Hang,
    /// Deleted objects linger until the operators next act.
    finalizers: Value,
    /// The newest CSV's number.
    version: u32,
    is_stuck: bool,
}

fn olm(kind: &str, name: &str) -> Address {
    at(("operators.coreos.com/v1alpha1", kind), "numa", name)
}

fn csv(version: u32) -> Address {
    olm("ClusterServiceVersion", &format!("numa.v{version}"))
}

fn subscription() -> Address {
    olm("Subscription", "numa")
}

fn deployment() -> Address {
    at(("apps/v1", "Deployment"), "numa", "controller")
}

impl Upgrade {
    pub fn new(rng: &mut Rng) -> Upgrade {
        let hang = rng.pick(&[Hang::FailedPlan, Hang::FailedPlan, Hang::FailedPlan, Hang::Veto, Hang::ImmutableField]);
        Upgrade { hang, finalizers: rng.pick(&[Value::Null, json!(["cleanup"])]), version: 1, is_stuck: false }
    }

    fn veto(&self) -> Address {
        at(("operators.coreos.com/v2", "OperatorCondition"), "numa", &csv(self.version - 1).key.name)
    }

    fn install(&mut self, server: &mut Server) {
        let (name, metadata) = (csv(self.version).key.name, json!({"finalizers": self.finalizers}));
        server.put(&csv(self.version), json!({"metadata": metadata, "status": {"phase": "Succeeded"}}));
        server.put(&subscription(), json!({"metadata": metadata, "status": {"currentCSV": name}}));
        if self.hang == Hang::ImmutableField {
            server.put(&deployment(), json!({"metadata": {"labels": {"olm.owner": name}}}));
        }
        self.is_stuck = false;
    }
}

impl Story for Upgrade {
    fn rule(&self) -> &'static str {
        "operator-upgrade"
    }

    fn begin(&mut self, server: &mut Server) {
        server.put(&olm("CatalogSource", "catalog"), json!({"spec": {"image": "catalog:0"}}));
        server.put(&subscription(), json!({"spec": {"name": "numa", "source": "catalog"}}));
        self.install(server);
    }

    /// The second time, someone publishes a new catalog.
    fn strike(&mut self, server: &mut Server, _: &mut Rng) {
        if std::mem::replace(&mut self.is_stuck, true) {
            let image = format!("catalog:{}", server.version());
            return server.put(&olm("CatalogSource", "catalog"), json!({"spec": {"image": image}}));
        }
        let (old, new, now) = (csv(self.version), csv(self.version + 1), server.now.whole_seconds());
        self.version += 1;
        let status = match self.hang {
            Hang::FailedPlan => {
                let failed =
                    json!({"phase": "Failed", "conditions": [{"type": "Installed", "lastTransitionTime": now}]});
                let spec = json!({"clusterServiceVersionNames": [new.key.name]});
                server.put(&olm("InstallPlan", "plan"), json!({"spec": spec, "status": failed}));
                json!({"phase": "Pending"})
            }
            Hang::Veto => {
                server.put(&self.veto(), json!({}));
                json!({"phase": "Pending", "reason": "OperatorConditionNotUpgradeable"})
            }
            Hang::ImmutableField => {
                let message = r#"Deployment.apps "controller" is invalid: field is immutable"#;
                json!({"phase": "Failed", "message": message, "lastTransitionTime": now})
            }
        };
        server.put(&old, json!({"status": {"phase": "Replacing"}}));
        server.put(&new, json!({"spec": {"replaces": old.key.name}, "status": status}));
        server.put(&subscription(), json!({"status": {"currentCSV": new.key.name}}));
    }

    fn reconcile(&mut self, server: &mut Server) {
        for Address { key, .. } in [subscription(), csv(self.version), csv(self.version - 1)] {
            if !server.get(&key)["metadata"]["deletionTimestamp"].is_null() {
                server.remove(&key);
            }
        }
        let subscription = server.get(&subscription().key);
        let can_go_on = match self.hang {
            Hang::FailedPlan => {
                !subscription.is_null()
                    && subscription["status"].is_null()
                    && server.get(&csv(self.version).key).is_null()
            }
            Hang::Veto => !server.get(&self.veto().key)["spec"]["overrides"].is_null(),
            Hang::ImmutableField => server.get(&deployment().key).is_null(),
        };
        if self.is_stuck && can_go_on {
            for done in [olm("InstallPlan", "plan"), self.veto(), csv(self.version - 1)] {
                server.remove(&done.key);
            }
            self.install(server);
        }
    }

    fn undo(&mut self, server: &mut Server) {
        server.patch(&self.veto().key, &json!({"spec": null}));
    }

    fn follow_advice(&mut self, server: &mut Server) {
        if self.is_stuck && !server.get(&subscription().key)["status"].is_null() {
            server.put(&subscription(), json!({"metadata": {"annotations": {"driftlog/reinstall": "now"}}}));
        }
    }

    fn broken(&self, _: &Server) -> Vec<String> {
        Vec::from_iter(self.is_stuck.then(|| csv(self.version).key.name.to_string()))
    }
}
