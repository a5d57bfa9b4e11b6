//! What the web page and the reports both need to know of a recording: where it is from, how the cluster was doing at
//! one moment, and what could not be seen.

pub mod blind_rules;
mod crash_logs;
mod filter;
pub mod limits;
mod moment;
mod source;

pub use crash_logs::CrashLogs;
pub use filter::Filter;
pub use moment::Moment;
pub use source::Source;
