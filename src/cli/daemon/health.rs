//! Whether the daemon is recording, for any thread to read without waiting for the engine's.

use std::sync::{Arc, Mutex, PoisonError};

use driftlog_engine::Time;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Condition {
    #[default]
    Starting,
    Recording,
    /// Nothing is recorded or sent.
    StoreFailed {
        since: Time,
        cause: String,
    },
}

#[derive(Clone, Default)]
pub struct Health(Arc<Mutex<Condition>>);

impl Health {
    pub fn get(&self) -> Condition {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, condition: Condition) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = condition;
    }
}
