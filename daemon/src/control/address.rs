//! The address of the control socket, which must be short even if the path of the store is long.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

const SOCKET: &str = "control.sock";
/// The address of a Unix socket holds only about a hundred bytes.
const MAX_ADDRESS_BYTES: usize = 100;

pub(crate) fn socket_path(store_dir: &Path) -> PathBuf {
    store_dir.join(SOCKET)
}

/// Calls `use_address` with a path to the socket that fits in an address, and that is valid only during the call.
pub(crate) fn with_socket_address<T>(
    store_dir: &Path,
    use_address: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    let path = socket_path(store_dir);
    if path.as_os_str().len() <= MAX_ADDRESS_BYTES {
        use_address(path)
    } else if cfg!(target_os = "linux") {
        through_descriptor(store_dir, use_address)
    } else {
        through_link(store_dir, use_address)
    }
}

/// This way writes nothing, so it works on a read-only file system. It needs Linux's `/proc`.
fn through_descriptor<T>(store_dir: &Path, use_address: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(store_dir)?;
    use_address(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into())
}

fn through_link<T>(store_dir: &Path, use_address: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    // `TMPDIR` may itself be too long.
    let folder = tempfile::tempdir_in("/tmp")?;
    let link = folder.path().join("store");
    std::os::unix::fs::symlink(std::path::absolute(store_dir)?, &link)?;
    use_address(socket_path(&link))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixListener, UnixStream};

    use super::*;

    #[test]
    fn a_socket_in_a_deep_folder_is_reached_in_the_way_of_each_system() {
        let folder = tempfile::tempdir().unwrap();
        let store_dir = folder.path().join("deep".repeat(40));
        std::fs::create_dir(&store_dir).unwrap();
        assert!(UnixListener::bind(socket_path(&store_dir)).is_err());
        assert_eq!(through_link(&store_dir, UnixStream::connect).unwrap_err().kind(), io::ErrorKind::NotFound);

        let _listener = through_link(&store_dir, UnixListener::bind).unwrap();
        with_socket_address(&store_dir, UnixStream::connect).unwrap();
        let link = through_link(&store_dir, |path| UnixStream::connect(&path).map(|_| path)).unwrap();
        assert!(!link.exists() && socket_path(&store_dir).exists());
    }
}
