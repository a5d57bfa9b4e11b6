//! The answers of the endpoints. `assets/types.js` documents their fields.

pub mod changes;
mod command;
pub mod comparison;
pub mod events;
pub mod finding;
mod graph;
pub mod lanes;
pub mod logs;
pub mod object;
pub mod problems;
pub mod recording;
pub mod released;
pub mod report;
pub mod view;
pub mod why;
