//! The thread that runs all that waits on the network.

use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::Receiver;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::cli::exit::Environment;
use crate::cli::global_args;

/// A thread that hangs, as on a configuration file on a dead mount, must not keep the process alive.
const STOP_WITHIN: Duration = Duration::from_secs(1);

/// Dropping this drops the thread's tasks, which ends a credential plugin that is still running.
pub(super) struct NetworkThread {
    handle: Handle,
    stop: Option<oneshot::Sender<()>>,
    stopped: Receiver<()>,
}

impl NetworkThread {
    pub fn start() -> Result<NetworkThread> {
        let runtime = global_args::runtime()?;
        let handle = runtime.handle().clone();
        let (stop, must_stop) = oneshot::channel();
        let (has_stopped, stopped) = crossbeam_channel::bounded(1);
        let work = move || {
            _ = runtime.block_on(must_stop);
            runtime.shutdown_background();
            _ = has_stopped.send(());
        };
        let spawned = std::thread::Builder::new().name("network".into()).spawn(work);
        spawned.context(Environment("cannot start a thread".into()))?;
        Ok(NetworkThread { handle, stop: Some(stop), stopped })
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }
}

impl Drop for NetworkThread {
    fn drop(&mut self) {
        drop(self.stop.take());
        _ = self.stopped.recv_timeout(STOP_WITHIN);
    }
}
