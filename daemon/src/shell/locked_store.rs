//! The store's lock, together with the control socket that only the lock's holder may serve.

use driftlog_store::{Origin, Recovery, StoreLock, Tuning, Writer};
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::control_server::{Handler, Listener};
use super::process::Process;
use crate::Error;

pub(super) struct LockedStore {
    lock: StoreLock,
    control_server: JoinSet<()>,
    runtime: Handle,
}

impl LockedStore {
    /// Locks the store, resubmits the pauses that the last run left beside the log, and begins to take orders.
    pub fn acquire(process: &Process) -> Result<LockedStore, Error> {
        let store_dir = &process.options.store_dir;
        let lock = StoreLock::acquire(store_dir, Origin::Live, Some(process.cluster.clone()))?;

        let runtime = process.daemon.network.handle();
        let _runtime = runtime.enter();
        let recovered = process.desk.pauses.recover(store_dir, &process.desk.orders);
        recovered.map_err(Error::cannot("read the pauses that the last run left"))?;

        let handler = Handler { desk: process.desk.clone(), views: process.views.clone() };
        let mut control_server = JoinSet::new();
        control_server.spawn(process.daemon.supervision.task("orders", Listener::bind(store_dir)?.serve(handler)));
        Ok(LockedStore { lock, control_server, runtime: runtime.clone() })
    }

    /// False once someone has deleted the store.
    pub fn still_exists(&self) -> bool {
        self.lock.is_held()
    }

    /// Opens the store and recovers its state. The writer of the previous session must have been dropped.
    pub fn open(&self) -> Result<(Writer, Recovery), Error> {
        Ok(self.lock.open(Tuning::default())?)
    }
}

impl Drop for LockedStore {
    /// Waits until the socket is removed before the lock is released. Otherwise the next daemon could bind its own
    /// socket first, and have that one removed.
    fn drop(&mut self) {
        self.runtime.block_on(self.control_server.shutdown());
    }
}
