//! Limits the size of the texts that are whole, by evicting them in CLOCK order: oldest first, with a second chance for
//! one that was read meanwhile.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::blob::WeakBlob;
use crate::{Blob, lock};

/// An object that changes mostly changes again within seconds, and this holds the last several hundred.
static CAPACITY: AtomicUsize = AtomicUsize::new(6 << 20);
/// This many texts stay whatever their size, so that comparing two large ones does not rebuild them again and again.
const MIN_TEXTS: usize = 4;

/// The total size of the texts that are whole.
static BYTES: AtomicUsize = AtomicUsize::new(0);
/// Their number.
static TEXTS: AtomicUsize = AtomicUsize::new(0);
/// Their blobs, oldest first, among blobs that have been dropped.
static QUEUE: Mutex<VecDeque<WeakBlob>> = Mutex::new(VecDeque::new());

/// Sets how many bytes of text this process keeps whole. The default is 6 MiB. More makes reading faster.
pub fn set_cache_size(bytes: usize) {
    CAPACITY.store(bytes, Ordering::Relaxed);
}

pub(crate) fn capacity() -> usize {
    CAPACITY.load(Ordering::Relaxed)
}

/// Counts a blob whose text has just become whole.
pub(crate) fn add(blob: &Blob) {
    BYTES.fetch_add(blob.size(), Ordering::Relaxed);
    let texts = TEXTS.fetch_add(1, Ordering::Relaxed);
    let mut queue = lock(&QUEUE);
    if queue.len() > 2 * texts + 1024 {
        queue.retain(WeakBlob::is_alive);
    }
    queue.push_back(blob.downgrade());
}

/// Stops counting a text of this size.
pub(crate) fn subtract(size: usize) {
    BYTES.fetch_sub(size, Ordering::Relaxed);
    TEXTS.fetch_sub(1, Ordering::Relaxed);
}

/// Evicts texts until the rest fit. The thread that fills the cache does this work, so it cannot outrun it.
pub(crate) fn shrink() {
    while BYTES.load(Ordering::Relaxed) > capacity() && TEXTS.load(Ordering::Relaxed) > MIN_TEXTS {
        let Some(oldest) = lock(&QUEUE).pop_front() else { return };
        match oldest.upgrade() {
            Some(blob) if blob.take_was_read() => lock(&QUEUE).push_back(oldest),
            Some(blob) => blob.evict(),
            None => {}
        }
    }
}
