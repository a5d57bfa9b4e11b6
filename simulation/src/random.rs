//! Shorthands for drawing from a seeded generator.

use std::ops::Range;

use driftlog_engine::Span;

pub trait RngExt {
    /// True once in `count` calls, on average.
    fn one_in(&mut self, count: u32) -> bool;
    /// A number below `length`. It is drawn as a `u32`, so that a seed means the same on every platform.
    fn index(&mut self, length: usize) -> usize;
    /// One of the items. Repeat an item to make it more likely.
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;
    /// A span whose milliseconds are in the range.
    fn millis(&mut self, range: Range<i64>) -> Span;
}

impl RngExt for fastrand::Rng {
    fn one_in(&mut self, count: u32) -> bool {
        self.u32(..count) == 0
    }

    fn index(&mut self, length: usize) -> usize {
        self.u32(..length as u32) as usize
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())].clone()
    }

    fn millis(&mut self, range: Range<i64>) -> Span {
        Span::millis(self.i64(range))
    }
}
