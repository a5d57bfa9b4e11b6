//! The old names of released items. They are kept so that programs written against a release still compile.
#![allow(deprecated, unused_imports)]

mod objects;
mod rules;

pub use objects::*;
pub use rules::*;
