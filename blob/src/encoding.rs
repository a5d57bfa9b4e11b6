//! What a blob is rebuilt from.

use std::sync::Arc;

use crate::{Blob, delta};

/// A delta, and the blob that it is against.
#[derive(Clone)]
pub(crate) struct Encoding {
    /// `None` stands for the empty text.
    pub base: Option<Blob>,
    pub data: Arc<[u8]>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// A delta from [`Blob::from_delta`]. It is dropped at the first read, because it keeps every earlier version in
    /// memory.
    Given,
    /// A delta that the compressor made.
    Delta,
    /// The same, compressed with zstd.
    CompressedDelta,
}

impl Encoding {
    /// Replaces `target` with the text, given the text of the base.
    pub fn apply_into(&self, base: &[u8], target: &mut Vec<u8>) {
        match self.form {
            Form::Given | Form::Delta => delta::apply_into(base, &self.data, target),
            Form::CompressedDelta => delta::apply_into(base, &crate::compressor::decompress(&self.data), target),
        }
    }
}
