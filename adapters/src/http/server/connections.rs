//! Limits the number of open connections. At the limit, the one that has been idle longest is closed, so that clients
//! which send nothing cannot lock out a liveness probe.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

const MAX_CONNECTIONS: usize = 256;
/// A new client has at least this long to send its request.
const MIN_IDLE_TIME: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Connections {
    open: Vec<(Activity, JoinHandle<()>)>,
}

impl Connections {
    /// Returns once one more connection fits. It waits only while every connection is new or is being answered.
    pub async fn wait_for_free_slot(&mut self) {
        loop {
            self.open.retain(|(_, task)| !task.is_finished());
            if self.open.len() < MAX_CONNECTIONS {
                return;
            }
            let idle =
                self.open.iter().enumerate().filter_map(|(index, (activity, _))| Some((activity.idle_time()?, index)));
            if let Some((_, index)) = idle.max().filter(|(time, _)| *time >= MIN_IDLE_TIME) {
                let (_, task) = self.open.swap_remove(index);
                task.abort();
                // Its descriptor is closed only when the task has ended.
                _ = task.await;
                return;
            }
            tokio::time::sleep(MIN_IDLE_TIME / 5).await;
        }
    }

    pub fn spawn<F: Future<Output = ()> + Send + 'static>(&mut self, serve: impl FnOnce(Activity) -> F) {
        let activity = Activity(Arc::new(Mutex::new(Usage { requests: 0, idle_since: Instant::now() })));
        self.open.push((activity.clone(), tokio::spawn(serve(activity))));
    }
}

/// Tracks whether a request on a connection is being answered, and how long the connection has been idle.
#[derive(Clone)]
pub(super) struct Activity(Arc<Mutex<Usage>>);

struct Usage {
    requests: usize,
    idle_since: Instant,
}

impl Activity {
    pub fn begin_request(&self) -> BusyGuard {
        self.usage().requests += 1;
        BusyGuard(self.clone())
    }

    fn idle_time(&self) -> Option<Duration> {
        let usage = self.usage();
        (usage.requests == 0).then(|| usage.idle_since.elapsed())
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// While this exists, the connection is not idle, and so is not closed for another.
pub(super) struct BusyGuard(Activity);

impl Drop for BusyGuard {
    fn drop(&mut self) {
        let mut usage = self.0.usage();
        usage.requests -= 1;
        usage.idle_since = Instant::now();
    }
}
