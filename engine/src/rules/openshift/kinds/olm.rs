//! The kinds of the Operator Lifecycle Manager (OLM).

use serde_json::Value;

use crate::object::typed::{Conditions, projection};
use crate::{Name, Time};

const GROUP: &str = "operators.coreos.com";

projection! {
    /// A ClusterServiceVersion (CSV) is one installed version of an operator.
    pub(crate) struct Csv as (GROUP, "v1alpha1", "ClusterServiceVersion") { spec: CsvSpec, status: CsvStatus }
    pub(crate) struct CsvSpec { replaces: Name }
    pub(crate) struct CsvStatus {
        phase: Name,
        reason: Name,
        message: String,
        last_transition_time: Option<Time>,
        /// The last 20 phases, oldest first.
        conditions: Vec<Phase>,
        requirement_status: Vec<Requirement>,
    }
    #[derive(Clone)]
    pub(crate) struct Phase { phase: Name, reason: Name, message: String, last_transition_time: Option<Time> }
    pub(crate) struct Requirement { kind: Name, name: Name, status: Name, message: String }

    pub(crate) struct Subscription as (GROUP, "v1alpha1", "Subscription") { spec: Value, status: SubscriptionStatus }
    pub(crate) struct SubscriptionStatus {
        #[serde(rename = "currentCSV")]
        current_csv: Name,
        #[serde(rename = "installedCSV")]
        installed_csv: Name,
        state: Name,
        install_plan_ref: Reference,
        conditions: Conditions,
    }
    pub(crate) struct Reference { name: Name }

    pub(crate) struct InstallPlan as (GROUP, "v1alpha1", "InstallPlan") { spec: PlanSpec, status: PlanStatus }
    pub(crate) struct PlanSpec { cluster_service_version_names: Vec<Name>, generation: i64 }
    pub(crate) struct PlanStatus { phase: Name, message: String, start_time: Option<Time>, conditions: Conditions }

    pub(crate) struct OperatorCondition as (GROUP, "v2", "OperatorCondition") { spec: OperatorConditionSpec }
    pub(crate) struct OperatorConditionSpec { overrides: Vec<Value> }

    pub(crate) struct CatalogSource as (GROUP, "v1alpha1", "CatalogSource") { spec: Value, status: CatalogStatus }
    pub(crate) struct CatalogStatus { connection_state: ConnectionState }
    pub(crate) struct ConnectionState { last_observed_state: Name }
}

impl CsvStatus {
    /// The latest `Failed` phase, current or past.
    pub fn latest_failure(&self) -> Option<Phase> {
        if self.phase != "Failed" {
            return self.conditions.iter().rfind(|past| past.phase == "Failed").cloned();
        }
        Some(Phase {
            phase: self.phase.clone(),
            reason: self.reason.clone(),
            message: self.message.clone(),
            last_transition_time: self.last_transition_time,
        })
    }
}
