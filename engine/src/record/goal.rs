//! The goal of a remedy of several steps. Such a remedy is done when the cluster shows its goal, which may be long
//! after its last write was answered.

use serde::{Deserialize, Serialize};

use crate::Time;
use crate::text::string_enum;

/// How far a remedy of several steps has come since its first step was applied.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Goal {
    /// Whether the goal is still awaited.
    pub state: GoalState,
    /// When the remedy last made progress, or when it ended.
    pub since: Time,
    /// What is still missing, or how the remedy ended.
    pub message: String,
    /// A later deadline. It is set if the deadline passed just as a watch came back, so that the watch can catch up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) extended_to: Option<Time>,
}

string_enum! {
    /// Whether the cluster has shown a remedy's goal.
    pub enum GoalState {
        /// The goal has not been seen yet, and there is time left.
        Awaited = "awaited",
        /// The goal was not seen in time. The finding is critical until it is seen.
        Overdue = "overdue",
        /// The cluster showed the goal.
        Reached = "reached",
        /// A person or another remedy has taken over.
        Abandoned = "abandoned",
    }
}

impl GoalState {
    /// Whether the engine still looks for the goal.
    pub fn is_open(self) -> bool {
        matches!(self, GoalState::Awaited | GoalState::Overdue)
    }
}
