//! A stored version of an object whose JSON is rebuilt only when something reads it. Most queries read very few.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use driftlog_engine::{LazyJson, Object};

use super::delta;

/// On the way to one version, at most one in this many of the earlier ones has its JSON kept. A reader may hold every
/// version and read only a few, and applying a few deltas again is cheaper than the memory for all of them.
const KEEP_EVERY: usize = 8;

/// The version that a [`LazyVersion`] applies its delta to.
#[derive(Clone)]
pub(crate) enum BaseVersion {
    Empty,
    Lazy(Arc<LazyVersion>),
    Whole(Arc<Object>),
}

pub(crate) struct LazyVersion {
    length: usize,
    json: OnceLock<Box<[u8]>>,
    /// Dropped once the JSON is built, so that a reader of every version does not keep all earlier ones in memory.
    pending: Mutex<Option<PendingDelta>>,
}

#[derive(Clone)]
struct PendingDelta {
    base: BaseVersion,
    delta: Arc<[u8]>,
}

impl BaseVersion {
    fn size(&self) -> usize {
        match self {
            BaseVersion::Empty => 0,
            BaseVersion::Lazy(version) => version.length,
            BaseVersion::Whole(object) => object.size(),
        }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            BaseVersion::Empty => &[],
            BaseVersion::Lazy(version) => version.bytes(),
            BaseVersion::Whole(object) => object.json(),
        }
    }
}

impl LazyVersion {
    /// Returns `None` if the delta does not fit the base.
    pub fn new(base: BaseVersion, delta: &[u8]) -> Option<Arc<LazyVersion>> {
        let length = delta::target_length(base.size(), delta)?;
        let pending = Mutex::new(Some(PendingDelta { base, delta: delta.into() }));
        Some(Arc::new(LazyVersion { length, json: OnceLock::new(), pending }))
    }

    fn pending(&self) -> MutexGuard<'_, Option<PendingDelta>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Walks back to the nearest version whose JSON is built, and applies the deltas forward from there.
    fn rebuild(&self) -> Box<[u8]> {
        let Some(own) = self.pending().take() else { return Box::default() };

        let mut base = own.base.clone();
        let mut chain = Vec::new();
        while let BaseVersion::Lazy(version) = &base {
            let Some(pending) = version.pending().clone().filter(|_| version.json.get().is_none()) else { break };
            chain.push((version.clone(), pending.delta));
            base = pending.base;
        }

        let mut current = Vec::new();
        let mut next = Vec::new();
        let mut has_current = false;
        let mut since_kept = 0;
        while let Some((version, delta)) = chain.pop() {
            delta::apply_into(if has_current { &current } else { base.bytes() }, &delta, &mut next);
            std::mem::swap(&mut current, &mut next);
            has_current = true;
            since_kept += 1;
            // This loop and the following version hold two references. A third means that the version is still in
            // use, or is the base of another object, so its JSON is worth keeping.
            if since_kept >= KEEP_EVERY
                && Arc::strong_count(&version) > 2
                && version.json.set(current[..].into()).is_ok()
            {
                since_kept = 0;
                *version.pending() = None;
            }
        }

        let mut json = Vec::with_capacity(self.length);
        delta::apply_into(if has_current { &current } else { base.bytes() }, &own.delta, &mut json);
        json.into()
    }
}

impl LazyJson for LazyVersion {
    fn size(&self) -> usize {
        self.length
    }

    fn bytes(&self) -> &[u8] {
        self.json.get_or_init(|| self.rebuild())
    }
}

impl Drop for LazyVersion {
    /// Drops the chain of bases in a loop. It can be thousands long, and recursion would overflow the stack.
    fn drop(&mut self) {
        let mut pending = self.pending().take();
        while let Some(PendingDelta { base: BaseVersion::Lazy(earlier), .. }) = pending {
            pending = Arc::into_inner(earlier).and_then(|earlier| earlier.pending().take());
        }
    }
}
