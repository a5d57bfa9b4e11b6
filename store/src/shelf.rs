//! The deltas of objects that a reader did not ask for. One that it did ask for may begin as a delta against any of them.

use std::ops::Range;

use crate::lazy::{Base, Lazy};

/// What a delta is against.
#[derive(Clone)]
pub(crate) enum Ground {
    Ready(Base),
    /// The number that [`Shelf::put`] gave.
    Shelved(usize),
}

#[derive(Default)]
pub(crate) struct Shelf {
    deltas: Vec<u8>,
    versions: Vec<(Ground, Range<usize>)>,
}

impl Shelf {
    pub fn put(&mut self, ground: Ground, delta: &[u8]) -> usize {
        self.versions.push((ground, self.deltas.len()..self.deltas.len() + delta.len()));
        self.deltas.extend_from_slice(delta);
        self.versions.len() - 1
    }

    /// `None` if a delta on the way does not fit its base.
    pub fn take_down(&self, mut ground: Ground) -> Option<Base> {
        let mut deltas = Vec::new();
        let first = loop {
            match ground {
                Ground::Ready(base) => break base,
                Ground::Shelved(number) => {
                    let (earlier, delta) = &self.versions[number];
                    deltas.push(&self.deltas[delta.clone()]);
                    ground = earlier.clone();
                }
            }
        };
        deltas.into_iter().try_rfold(first, |base, delta| Lazy::new(base, delta).map(Base::Lazy))
    }
}
