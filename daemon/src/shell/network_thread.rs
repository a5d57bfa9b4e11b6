//! The thread on which tokio runs everything that waits on the network.

use std::time::Duration;

use crossbeam_channel::Receiver;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::Error;

/// The thread can hang, such as on a configuration file on a dead mount. That must not keep the process alive.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);

/// Dropping this drops the thread's tasks, which also ends a credential plugin that is still running.
pub(super) struct NetworkThread {
    handle: Handle,
    stop: Option<oneshot::Sender<()>>,
    stopped: Receiver<()>,
}

impl NetworkThread {
    pub fn start() -> Result<NetworkThread, Error> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Error::cannot("start the network runtime"))?;
        let handle = runtime.handle().clone();

        let (stop, must_stop) = oneshot::channel();
        let (has_stopped, stopped) = crossbeam_channel::bounded(1);
        let work = move || {
            _ = runtime.block_on(must_stop);
            runtime.shutdown_background();
            _ = has_stopped.send(());
        };
        std::thread::Builder::new().name("network".into()).spawn(work).map_err(Error::cannot("start a thread"))?;
        Ok(NetworkThread { handle, stop: Some(stop), stopped })
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for NetworkThread {
    fn drop(&mut self) {
        drop(self.stop.take());
        _ = self.stopped.recv_timeout(STOP_TIMEOUT);
    }
}
