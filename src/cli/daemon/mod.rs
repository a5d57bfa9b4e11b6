//! TRANSITIONAL: what the demo still uses.
#![allow(dead_code, deprecated)]

pub mod inputs;
pub mod narrator;
