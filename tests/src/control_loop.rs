//! Runs a controller of the test's own on a thread, as the administrator.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::{Api, ControlPlane};

/// The controllers poll, which is simpler than a watch and quick enough.
const INTERVAL: Duration = Duration::from_millis(250);

/// Dropping it stops the controller, and fails the test if the controller has panicked.
pub struct ControlLoop {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl ControlLoop {
    pub(crate) fn start(plane: &ControlPlane, mut reconcile: impl FnMut(&Api) + Send + 'static) -> ControlLoop {
        let api = Api::connect(&plane.admin_kubeconfig());
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                reconcile(&api);
            }
        });
        ControlLoop { stop, thread: Some(thread) }
    }
}

impl Drop for ControlLoop {
    fn drop(&mut self) {
        _ = self.stop.send(());
        let has_panicked = self.thread.take().is_some_and(|thread| thread.join().is_err());
        assert!(!has_panicked || thread::panicking(), "a controller of the test has panicked");
    }
}
