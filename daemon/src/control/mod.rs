//! The control socket, over which people give orders to a running daemon and read its views.
//!
//! It is the Unix socket `control.sock` in the store's folder. A client sends one [`Request`] as a line of JSON, and
//! gets one line back: `{"Ok": RECEIPT}` or `{"Err": "why it was refused"}`. The reply to a request for a view has
//! a binary body after that line.
//!
//! Clients and daemons of different versions understand each other, because both ignore the fields that they do not
//! know. To add a kind of request, add an optional field to [`Request`], add one for its result to [`Receipt`], and
//! fill that in `shell/control_server.rs`. An older daemon replies without the result.

mod address;
mod client;
mod protocol;

use std::time::Duration;

pub(crate) use address::{socket_path, with_socket_address};
pub use client::{probe, read_view, send};
pub use protocol::{Health, Receipt, RefusedConfig, Request};

/// How long either side waits for one exchange. It is longer than a token review may take by default.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(45);
