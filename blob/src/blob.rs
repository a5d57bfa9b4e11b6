//! A text that is either in the cache, or is rebuilt when something reads it.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::encoding::{Encoding, Form};
use crate::{Similarity, cache, compressor, delta, lock};

/// On the way along a chain of given deltas, at most one text in this many is put in the cache. A reader may hold every
/// version and read only a few, and applying a few deltas again is cheaper than keeping all of them.
const KEEP_EVERY: usize = 8;

/// An immutable text. A clone shares it.
#[derive(Clone)]
pub struct Blob(Arc<Shared>);

/// A blob's text. It stays in memory for as long as this exists, so drop it soon.
#[derive(Clone)]
pub struct Bytes(Arc<Vec<u8>>);

#[derive(Clone, Default)]
pub(crate) struct WeakBlob(Weak<Shared>);

struct Shared {
    size: u32,
    similarity: Similarity,
    state: Mutex<State>,
}

/// At least one of `bytes` and `encoding` is set.
struct State {
    bytes: Option<Bytes>,
    encoding: Option<Encoding>,
    /// Whether the text was read since the cache last asked.
    was_read: bool,
}

impl Blob {
    /// Takes a whole text.
    ///
    /// # Panics
    ///
    /// Panics if the text has 4 GiB or more.
    pub fn new(text: Vec<u8>, similarity: Similarity) -> Blob {
        let size = u32::try_from(text.len()).expect("a blob has less than 4 GiB");
        let blob = Blob::with_state(size, similarity, Some(text.into()), None);
        cache::add(&blob);
        cache::shrink();
        blob
    }

    /// Takes a delta against `base`, or against the empty text, and does not apply it until the blob is read.
    /// Returns `None` if the delta does not fit the base.
    pub fn from_delta(base: Option<Blob>, delta: &[u8], similarity: Similarity) -> Option<Blob> {
        let size = delta::target_length(base.as_ref().map_or(0, Blob::size), delta)?;
        let encoding = Encoding { base, data: delta.into(), form: Form::Given };
        Some(Blob::with_state(size.try_into().ok()?, similarity, None, Some(encoding)))
    }

    fn with_state(size: u32, similarity: Similarity, bytes: Option<Bytes>, encoding: Option<Encoding>) -> Blob {
        Blob(Arc::new(Shared { size, similarity, state: Mutex::new(State { bytes, encoding, was_read: false }) }))
    }

    /// The length of the text, which is known without rebuilding it.
    pub fn size(&self) -> usize {
        self.0.size as usize
    }

    /// What the blob was made with.
    pub fn similarity(&self) -> Similarity {
        self.0.similarity
    }

    /// The text.
    pub fn read(&self) -> Bytes {
        self.cached_or_encoding().unwrap_or_else(|encoding| {
            let bytes = self.rebuild(encoding);
            cache::shrink();
            bytes
        })
    }

    /// Like [`Blob::read`], for a caller that is making room in the cache already.
    pub(crate) fn read_without_evicting(&self) -> Bytes {
        self.cached_or_encoding().unwrap_or_else(|encoding| self.rebuild(encoding))
    }

    fn cached_or_encoding(&self) -> Result<Bytes, Encoding> {
        let mut state = lock(&self.0.state);
        state.was_read = state.bytes.is_some();
        state.bytes.clone().ok_or_else(|| state.encoding.clone().expect("a blob has its text or an encoding"))
    }

    /// Walks back to the nearest text that is in the cache, and applies the deltas forward from there.
    fn rebuild(&self, mut own: Encoding) -> Bytes {
        let mut chain = Vec::new();
        let mut base = own.base.take();
        let mut cached = None;
        while let Some(blob) = base.take() {
            match blob.cached_or_encoding() {
                Ok(bytes) => cached = Some(bytes),
                Err(mut encoding) => {
                    base = encoding.base.take();
                    chain.push((blob, encoding));
                }
            }
        }
        let mut current = Vec::new();
        let mut next = Vec::new();
        let mut since_kept = 0;
        let mut room = cache::capacity() / 4;
        while let Some((blob, encoding)) = chain.pop() {
            encoding.apply_into(cached.take().as_deref().unwrap_or(&current), &mut next);
            std::mem::swap(&mut current, &mut next);
            since_kept += 1;
            // This loop and the following blob hold two references. A third means that the blob is still in use, or is
            // the base of another one, so its text is worth keeping.
            let is_due = if encoding.form == Form::Given { since_kept >= KEEP_EVERY } else { chain.is_empty() };
            if is_due && Arc::strong_count(&blob.0) > 2 && current.len() <= room {
                room -= current.len();
                since_kept = 0;
                blob.keep(current.clone());
            }
        }
        let mut text = Vec::with_capacity(self.size());
        own.apply_into(cached.as_deref().unwrap_or(&current), &mut text);
        self.keep(text)
    }

    /// Puts the text in the cache, unless another thread has just done so.
    fn keep(&self, text: Vec<u8>) -> Bytes {
        let mut state = lock(&self.0.state);
        if let Some(bytes) = &state.bytes {
            return bytes.clone();
        }
        let bytes = state.bytes.insert(text.into()).clone();
        let _earlier_versions = state.encoding.take_if(|encoding| encoding.form == Form::Given);
        drop(state);
        cache::add(self);
        bytes
    }

    /// Whether the text was read since the last call.
    pub(crate) fn take_was_read(&self) -> bool {
        std::mem::take(&mut lock(&self.0.state).was_read)
    }

    /// Drops the text. The first time, it compresses the text before that.
    pub(crate) fn evict(&self) {
        let state = lock(&self.0.state);
        let uncompressed = state.bytes.clone().filter(|_| state.encoding.is_none());
        drop(state);
        if let Some(text) = uncompressed {
            compressor::compress(self, &text);
        }
        lock(&self.0.state).bytes = None;
        cache::subtract(self.size());
    }

    pub(crate) fn set_encoding(&self, encoding: Encoding) {
        lock(&self.0.state).encoding = Some(encoding);
    }

    pub(crate) fn downgrade(&self) -> WeakBlob {
        WeakBlob(Arc::downgrade(&self.0))
    }
}

impl WeakBlob {
    pub fn upgrade(&self) -> Option<Blob> {
        self.0.upgrade().map(Blob)
    }

    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl Shared {
    fn state_mut(&mut self) -> &mut State {
        self.state.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_base(&mut self) -> Option<Blob> {
        self.state_mut().encoding.take()?.base
    }
}

impl Drop for Shared {
    /// Drops the chain of bases in a loop. It can be thousands long, and recursion would overflow the stack.
    fn drop(&mut self) {
        if self.state_mut().bytes.is_some() {
            cache::subtract(self.size as usize);
        }
        let mut base = self.take_base();
        while let Some(Blob(shared)) = base {
            base = Arc::into_inner(shared).and_then(|mut shared| shared.take_base());
        }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Bytes {
        Bytes(Arc::new(bytes))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
