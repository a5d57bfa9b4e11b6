//! Keeps what has been read of the store for the timeline and the API. People who may see the same share one copy.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use driftlog_adapters::ClockReading;
use driftlog_engine::{Span, Visibility};
use driftlog_store::Store;

use super::Failure;
use crate::analysis::Source;
use crate::serve::{KubernetesApi, ServedStore, TimeParser, Timeline};

/// The copies take the daemon's own memory, so there are few, and they do not stay long.
const MAX_VIEWERS: usize = 6;
const KEEP_IDLE_FOR: Duration = Duration::from_secs(300);
/// A timeline only grows. One whose page is left open is read anew after this time, without its oldest part.
const KEEP_AT_MOST: Duration = Duration::from_secs(6 * 3600);
const SWEEP_EVERY: Duration = Duration::from_secs(30);

/// The two sites over one restricted store.
pub struct Viewer {
    pub timeline: Timeline,
    pub api: KubernetesApi,
}

struct Kept {
    visibility: Option<Arc<Visibility>>,
    viewer: Arc<Viewer>,
    made_at: Instant,
    used_at: Instant,
}

impl Kept {
    fn is_answering(&self) -> bool {
        Arc::strong_count(&self.viewer) > 1
    }

    fn has_expired(&self) -> bool {
        !self.is_answering() && (self.used_at.elapsed() > KEEP_IDLE_FOR || self.made_at.elapsed() > KEEP_AT_MOST)
    }
}

pub struct Viewers {
    store_dir: PathBuf,
    history: Span,
    parse_time: TimeParser,
    kept: Mutex<Vec<Kept>>,
}

impl Viewers {
    pub fn new(store_dir: PathBuf, history: Span, parse_time: TimeParser) -> Arc<Viewers> {
        let viewers = Arc::new(Viewers { store_dir, history, parse_time, kept: Mutex::default() });
        let to_sweep = Arc::downgrade(&viewers);
        std::thread::spawn(move || sweep(&to_sweep));
        viewers
    }

    pub(super) fn get(&self, visibility: &Option<Arc<Visibility>>) -> Result<Arc<Viewer>, Failure> {
        let mut kept = self.kept();
        let now = Instant::now();
        if let Some(same) = kept.iter_mut().find(|it| it.visibility == *visibility) {
            same.used_at = now;
            return Ok(same.viewer.clone());
        }

        if kept.len() >= MAX_VIEWERS {
            let idle = kept.iter().enumerate().filter(|(_, it)| !it.is_answering());
            let oldest = idle.min_by_key(|(_, it)| it.used_at).map(|(index, _)| index);
            kept.swap_remove(oldest.ok_or_else(|| Failure::new(503, "too many people are reading; try again"))?);
        }
        let viewer = Arc::new(self.open(visibility.clone())?);
        kept.push(Kept { visibility: visibility.clone(), viewer: viewer.clone(), made_at: now, used_at: now });
        Ok(viewer)
    }

    fn open(&self, visibility: Option<Arc<Visibility>>) -> Result<Viewer, Failure> {
        let store = Store::open(&self.store_dir).map_err(|error| Failure::new(503, error))?;
        let store = visibility.into_iter().fold(store, Store::restricted_to);
        let served = Arc::new(ServedStore::new(Source::of_daemon(store), None));
        let since = ClockReading::local().wall - self.history;
        Ok(Viewer {
            timeline: Timeline::new(served.clone(), Some(since)),
            api: KubernetesApi::new(served, self.parse_time),
        })
    }

    fn kept(&self) -> MutexGuard<'_, Vec<Kept>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn sweep(viewers: &Weak<Viewers>) {
    while let Some(viewers) = viewers.upgrade() {
        viewers.kept().retain(|it| !it.has_expired());
        drop(viewers);
        std::thread::sleep(SWEEP_EVERY);
    }
}
