//! A small operator of a made-up kind, with bugs that a test can switch on and off.
//!
//! ```text
//! Cache NAME ─owns─▶ Deployment NAME ─takes variables from─▶ ConfigMap NAME-settings, which people write
//!            └owns─▶ ConfigMap NAME-limits
//! ```

mod children;
mod reconciler;

use std::sync::{Arc, Mutex};

use reconciler::Reconciler;

use crate::{ControlLoop, ControlPlane};

pub const CRD: &str = "caches.shop.example.com";
pub const API_VERSION: &str = "shop.example.com/v1";
/// The field manager of all its writes.
pub const MANAGER: &str = "cache-operator";
/// The names of its Lease and its pod. Neither is like the field manager's, so driftlog has to follow the links.
pub const LEASE: &str = "b7e1c9d4.example.com";
pub const POD: &str = "shop-controllers-6f7d9c5b8-x2k8p";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bug {
    /// It creates children and never updates them, but says that it has observed each generation.
    IgnoresChanges,
    /// It creates children only for a new Cache.
    ForgetsChildren,
    /// It does not roll the pods when the settings change.
    ReadsSettingsOnce,
    /// It says Ready without looking at the Deployment.
    ReadyTooEarly,
    /// It never notices that a change has been carried out.
    NeverFinishes,
    /// It writes the time into the status at each reconcile.
    RewritesStatus,
    /// It reconciles nothing, but goes on renewing its Lease.
    Hangs,
}

/// The operator of one namespace. It runs until it is dropped.
pub struct CacheOperator {
    bug: Arc<Mutex<Option<Bug>>>,
    _control_loop: ControlLoop,
}

impl CacheOperator {
    /// Starts it with no bug. The [`CRD`] must be installed.
    pub fn start(plane: &ControlPlane, namespace: &str) -> CacheOperator {
        let bug = Arc::new(Mutex::new(None));
        let current_bug = bug.clone();
        let mut reconciler = Reconciler::install(plane, namespace);
        let control_loop = ControlLoop::start(plane, move |api| {
            // The lock is held throughout, so no reconcile with the old bug ends after a test has switched it.
            let bug = current_bug.lock().expect("no thread panics with the lock");
            reconciler.run_once(api, *bug);
        });
        CacheOperator { bug, _control_loop: control_loop }
    }

    pub fn introduce(&self, bug: Bug) {
        *self.bug.lock().expect("the operator is running") = Some(bug);
    }

    pub fn mend(&self) {
        *self.bug.lock().expect("the operator is running") = None;
    }
}
