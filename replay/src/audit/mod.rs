//! Accounts for driftlog's own decisions: why it made one, whether the log is intact, and what other settings would
//! have decided.

pub(crate) mod backtest;
pub(crate) mod explain;
pub(crate) mod period;
pub(crate) mod verify;
