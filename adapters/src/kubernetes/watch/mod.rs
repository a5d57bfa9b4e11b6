//! Watches every scope of a plan for as long as the daemon runs. A scope is a kind, in one namespace or in all.
//!
//! The [`supervisor`] keeps one [`reflector`] task for each scope. As in client-go, a reflector lists its scope and
//! then reads a watch [`stream`]. It also reports each time that the watch is lost or regained.
//!
//! A cluster can have hundreds of kinds. [`pacing`] spreads their requests, [`rights`] saves trying forbidden ones
//! again, and [`summary`] keeps them to a few lines of the log.

mod backoff;
mod names;
mod pacing;
mod reflector;
mod rights;
mod stream;
mod summary;
mod supervisor;
mod version_inventory;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use driftlog_engine::{Redactor, Scope};
pub(crate) use pacing::MAX_CONCURRENT_LISTS;
use pacing::{Pacer, SharedCheck};
use rights::Rights;
use supervisor::{Signal, Supervisor};
use tokio::sync::{Notify, mpsc, watch};
use tokio::task::JoinSet;
pub use version_inventory::VersionInventory;

use super::observation::DeliveryQueue;
use super::plan::Interest;
use crate::{Connection, Delivery, Plan};

/// The running watches. Dropping this ends them.
pub struct Watches {
    shared: Arc<Shared>,
    _supervisor: JoinSet<()>,
}

/// What all the tasks have in common.
struct Shared {
    connection: Connection,
    redactor: RwLock<Arc<Redactor>>,
    /// The uid of the recorded cluster, if it is known.
    cluster_uid: Option<String>,
    deliveries: DeliveryQueue,
    /// The channel to the supervisor. It needs no bound: each task and each reload adds only a signal or two.
    signals: mpsc::UnboundedSender<Signal>,
    /// The scopes that the supervisor wants, and why.
    interests: watch::Sender<BTreeMap<Scope, Interest>>,
    pacer: Pacer,
    rights: Rights,
    is_same_cluster: SharedCheck,
    is_ready: SharedCheck,
    /// Told when a CustomResourceDefinition or an APIService has changed, so the catalog should be read again.
    kinds_changed: Notify,
    /// Told when a watch has fallen silent, so those that are expected to be silent may be dead as well.
    silence: Notify,
    /// Why the credentials do not work. This is logged even during an outage, since a person may have to log in.
    credentials_failure: Mutex<Option<String>>,
    /// Set once a reflector has reported that another cluster answers at the address.
    has_reported_other_cluster: AtomicBool,
}

impl Watches {
    /// Starts the watches as tasks on the current runtime, and passes each observation to `deliver`.
    ///
    /// If `cluster_uid` is given, nothing is delivered from a cluster with another uid. `deliver` must not block: see
    /// [`MAX_DELIVERIES`](crate::MAX_DELIVERIES).
    pub fn start(
        connection: Connection,
        redactor: Redactor,
        cluster_uid: Option<String>,
        plan: Plan,
        deliver: impl Fn(Delivery) + Send + Sync + 'static,
    ) -> Watches {
        Watches::start_in(&[], connection, redactor, cluster_uid, plan, deliver)
    }

    /// Like [`Watches::start`], but only in these namespaces if there are any. A cluster-scoped kind is then watched
    /// only if the plan has its name.
    pub fn start_in(
        namespaces: &[String],
        connection: Connection,
        redactor: Redactor,
        cluster_uid: Option<String>,
        plan: Plan,
        deliver: impl Fn(Delivery) + Send + Sync + 'static,
    ) -> Watches {
        let (signals, inbox) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared {
            connection,
            redactor: RwLock::new(Arc::new(redactor)),
            cluster_uid,
            deliveries: DeliveryQueue::new(deliver),
            signals,
            interests: watch::Sender::default(),
            pacer: Pacer::new(),
            rights: Rights::default(),
            is_same_cluster: SharedCheck::default(),
            is_ready: SharedCheck::default(),
            kinds_changed: Notify::new(),
            silence: Notify::new(),
            credentials_failure: Mutex::default(),
            has_reported_other_cluster: AtomicBool::new(false),
        });
        let supervisor = spawn(Supervisor::new(shared.clone(), plan, namespaces).run(inbox));
        Watches { shared, _supervisor: supervisor }
    }

    /// Starts and stops watches to fit a new plan. Its cursors are ignored: the running watches have newer ones.
    pub fn follow(&self, plan: Plan) {
        self.follow_in(&[], plan);
    }

    /// Like [`Watches::follow`], but only in these namespaces if there are any.
    pub fn follow_in(&self, namespaces: &[String], plan: Plan) {
        self.shared.signal(Signal::Replan(plan, namespaces.to_vec()));
    }

    /// Replaces the redactor, for when a reload changes the user's paths and patterns.
    pub fn redact_with(&self, redactor: Redactor) {
        *self.shared.redactor.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(redactor);
    }
}

impl Shared {
    fn redactor(&self) -> Arc<Redactor> {
        self.redactor.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Records why the credentials do not work, or `None` if they do. Returns whether that has changed.
    fn set_credentials_failure(&self, failure: Option<String>) -> bool {
        let mut known = self.credentials_failure.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *known, failure) != *known
    }

    fn signal(&self, signal: Signal) {
        // The supervisor is gone only when all the tasks are ending.
        _ = self.signals.send(signal);
    }
}

/// Spawns a task that ends when the result is dropped.
fn spawn(work: impl Future<Output = ()> + Send + 'static) -> JoinSet<()> {
    let mut task = JoinSet::new();
    task.spawn(work);
    task
}
