//! Materialized views: named sets of rows that are kept current as entries are applied.
//!
//! ```text
//! Entry ─▶ ViewTracker ─▶ RowChange ─▶ ViewRows in memory, or a sled tree ─▶ a table, or Health
//! ```
//!
//! Each row belongs to one object, its subject, and is a pure function of the state and the time. It reads other
//! objects through the same [`Reader`](crate::reads::Reader) as a rule, so an event recomputes only the rows that read
//! the object. To add a view, write a file with its [`Definition`], and name it in [`View`].

mod components;
pub(crate) mod definition;
mod expectations;
pub(crate) mod health;
mod mirrors;
mod nodes;
mod operators;
mod relations;
mod rows;
mod storage;
mod summary;
#[cfg(test)]
mod tests;
mod tracker;

use definition::Definition;
pub(crate) use health::Stage;
pub use health::{
    BlockingBudget, Health, HealthBasis, HealthChecks, HealthStatus, HealthTracker, LaggingPool, ObjectHealth, Rollout,
    Symptom, UnhealthyResource, Upgrade, WarningEvent, health, health_kinds, symptoms_of,
};
pub use relations::{Owner, Reference, Relation, owners_of, pod_selector_of, pod_template_pointer, references_of};
pub use rows::{Row, ViewRows};
use serde_json::Value;
pub use summary::StateSummary;
pub use tracker::{RowChange, ViewTracker};

use crate::text::string_enum;
use crate::{Kind, State};

string_enum! {
    /// The name of a view.
    pub enum View {
        /// The components of hosted control planes, each beside the status of its HostedCluster.
        Components = "components",
        /// The nodes, with their zone and the labels that reserve them for a hosted cluster.
        Nodes = "nodes",
        /// Whether each hosted control plane uses the mirrors of the management cluster's policies.
        Mirrors = "mirrors",
        /// Whether the image registry's storage status follows its spec.
        Storage = "storage",
        /// The operators that the Operator Lifecycle Manager has installed, and how far their upgrades are.
        Operators = "operators",
        /// The objects that are failing, of any kind.
        Health = "health",
        /// The owners of each object, the objects that it names, and its selector of pods.
        Relations = "relations",
        /// What the general rules have learned to expect of each kind.
        Expectations = "expectations",
    }
}

/// The name of a field in a view's rows.
pub type Column = &'static str;

impl View {
    /// Rows that were stored under another version are rebuilt. Raise it whenever the same state could give other rows.
    pub const VERSION: u32 = 4;

    fn definition(self) -> &'static Definition {
        match self {
            View::Components => &components::VIEW,
            View::Nodes => &nodes::VIEW,
            View::Mirrors => &mirrors::VIEW,
            View::Storage => &storage::VIEW,
            View::Operators => &operators::VIEW,
            View::Health => &health::VIEW,
            View::Relations => &relations::VIEW,
            View::Expectations => &expectations::VIEW,
        }
    }

    /// The fields that a table shows, in order. Rows may have more.
    pub fn columns(self) -> &'static [Column] {
        self.definition().columns
    }

    /// The kind that the rows are about. For a view that covers many kinds, such as `health`, it is Pod.
    pub fn kind(self) -> Kind {
        (self.definition().kind)()
    }

    /// Whether objects of this kind can affect the rows.
    pub fn reads(self, kind: &Kind) -> bool {
        (self.definition().reads)(kind)
    }

    /// Computes every row from the state, as [`ViewRows::table`] gives them.
    pub fn rows(self, state: &State) -> (Vec<Value>, Vec<String>) {
        ViewRows::compute(self, state, state.time()).table()
    }
}
