//! How the daemon is doing, kept where any thread can read it without waiting for the session's.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::wall_time;
use crate::control::{Health, RefusedConfig};

#[derive(Clone, Default)]
pub(super) struct SharedHealth(Arc<Mutex<Status>>);

#[derive(Default)]
struct Status {
    health: Health,
    refused_config: Option<RefusedConfig>,
}

impl SharedHealth {
    pub fn get(&self) -> Health {
        self.status().health.clone()
    }

    pub fn set(&self, health: Health) {
        self.status().health = health;
    }

    pub fn refused_config(&self) -> Option<RefusedConfig> {
        self.status().refused_config.clone()
    }

    /// A further mistake keeps the time of the first, and a daemon that runs on the last good copy still does.
    pub fn refuse_config(&self, error: String, is_on_last_good: bool) {
        let mut status = self.status();
        let first = || RefusedConfig { since: wall_time(), error: String::new(), is_on_last_good };
        status.refused_config.get_or_insert_with(first).error = error;
    }

    pub fn accept_config(&self) {
        self.status().refused_config = None;
    }

    fn status(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
