//! Stops the daemon when a task that it cannot do without has panicked.
//!
//! tokio would end only that task, and the daemon would look healthy while it took no orders or sent no alerts.
//! Watches, requests and uploads need none of this: each reports its own panic as a failure, and is tried again.

use std::sync::{Arc, OnceLock};

use crossbeam_channel::Sender;

use super::Instruction;
use crate::Error;

#[derive(Clone)]
pub(super) struct Supervision {
    instructions: Sender<Instruction>,
    /// What the first task to panic was for.
    failed: Arc<OnceLock<&'static str>>,
}

impl Supervision {
    pub fn new(instructions: Sender<Instruction>) -> Supervision {
        Supervision { instructions, failed: Arc::default() }
    }

    /// Wraps the `work` of a task, so that a panic in it stops the daemon. `purpose` completes "the task for".
    pub fn task<F: Future>(&self, purpose: &'static str, work: F) -> impl Future<Output = F::Output> + use<F> {
        let guard = StopOnPanic { supervision: self.clone(), purpose };
        async move {
            let _guard = guard;
            work.await
        }
    }

    /// The result for a daemon that has stopped. After a panic it is an error, so that the process is restarted.
    pub fn outcome(&self) -> Result<(), Error> {
        match self.failed.get() {
            Some(purpose) => Err(Error::Panicked(purpose)),
            None => Ok(()),
        }
    }
}

struct StopOnPanic {
    supervision: Supervision,
    purpose: &'static str,
}

impl Drop for StopOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            _ = self.supervision.failed.set(self.purpose);
            _ = self.supervision.instructions.try_send(Instruction::Stop);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_task_that_panics_stops_the_daemon() {
        let (sender, instructions) = crossbeam_channel::bounded(1);
        let supervision = Supervision::new(sender);
        let cancelled = tokio::spawn(supervision.task("the Lease", std::future::pending::<()>()));
        tokio::spawn(supervision.task("reloads", async {})).await.unwrap();
        cancelled.abort();
        assert!(cancelled.await.unwrap_err().is_cancelled());
        assert!(instructions.is_empty() && supervision.outcome().is_ok());

        let planted = async {
            tokio::task::yield_now().await;
            panic!("planted")
        };
        assert!(tokio::spawn(supervision.task("orders", planted)).await.is_err());
        assert!(matches!(instructions.try_recv(), Ok(Instruction::Stop)));
        assert!(supervision.outcome().unwrap_err().to_string().contains("the task for orders panicked"));
    }
}
