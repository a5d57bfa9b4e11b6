//! Whether the daemon is recording, kept where any thread can read it without waiting for the session's.

use std::sync::{Arc, Mutex, PoisonError};

use crate::control::Health;

#[derive(Clone, Default)]
pub(super) struct SharedHealth(Arc<Mutex<Health>>);

impl SharedHealth {
    pub fn get(&self) -> Health {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, health: Health) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = health;
    }
}
