//! Turns results into text for a terminal, HTML, Markdown and kubectl's columns.

pub mod kubectl;
pub mod lanes;
pub mod page;
pub mod report;
pub mod terminal;
