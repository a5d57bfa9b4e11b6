//! The signals that the daemon handles.

use crossbeam_channel::Sender;
use tokio::runtime::Handle;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Instruction;
use super::supervision::Supervision;
use crate::Error;

/// Turns SIGTERM and SIGINT into [`Instruction::Stop`]. Returns the stream of SIGHUPs, which ask for a reload.
pub(super) fn listen(
    runtime: &Handle,
    supervision: &Supervision,
    instructions: &Sender<Instruction>,
) -> Result<Signal, Error> {
    let _runtime = runtime.enter();
    let listen_for = |kind| signal(kind).map_err(Error::cannot("listen for signals"));

    // Once SIGXFSZ has a handler, a write past the limit on file size fails instead of ending the process.
    drop(listen_for(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);

    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let mut signals = listen_for(kind)?;
        let instructions = instructions.clone();
        runtime.spawn(supervision.task("signals", async move {
            while signals.recv().await.is_some() {
                _ = instructions.send(Instruction::Stop);
            }
        }));
    }
    listen_for(SignalKind::hangup())
}
