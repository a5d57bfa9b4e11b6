//! The control socket, over which people give orders to a running daemon and read its views.
//!
//! It is the Unix socket `control.sock` in the store's folder. A client sends one [`Request`] as a line of JSON, and
//! gets one line back: `{"Ok": RECEIPT}` or `{"Err": "why it was refused"}`. The reply to a request for a view has
//! a binary body after that line.
//!
//! Clients and daemons of different versions understand each other, because both ignore the fields that they do not
//! know. To add a kind of request, add an optional field to [`Request`], add one for its result to [`Receipt`], and
//! fill that in `shell/control_server.rs`. An older daemon replies without the result.

mod client;
mod protocol;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use client::{probe, read_view, send};
pub use protocol::{Health, Receipt, RefusedConfig, Request};

/// How long either side waits for one exchange. It is longer than a token review may take by default.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(45);
const SOCKET: &str = "control.sock";
/// The address of a Unix socket holds only about a hundred bytes.
const MAX_ADDRESS_BYTES: usize = 100;

pub(crate) fn socket_path(store_dir: &Path) -> PathBuf {
    store_dir.join(SOCKET)
}

/// Calls `use_address` with a path to the socket that fits in an address. A path that is too long is replaced by one
/// that goes through an open descriptor of the folder.
pub(crate) fn with_socket_address<T>(
    store_dir: &Path,
    use_address: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    let path = socket_path(store_dir);
    if path.as_os_str().len() <= MAX_ADDRESS_BYTES {
        return use_address(path);
    }
    let folder = File::open(store_dir)?;
    use_address(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into())
}
