//! Ports for programs that are told where to listen.
//!
//! A port that the system picked can go to any outgoing connection before the program binds it, or while the program is
//! restarted. So these lie below the system's range, in a block that one test process has to itself.

use std::fs::File;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

/// Linux picks its ports from 32768 on, and macOS from 49152.
const PORTS: Range<u16> = 20_000..32_000;
const BLOCK_SIZE: u16 = 1000;

/// The first port of this process's block, and the lock file that keeps other processes out of the block.
static BLOCK: LazyLock<(u16, File)> = LazyLock::new(|| {
    let claim = |first: u16| {
        let lock = File::create(std::env::temp_dir().join(format!("driftlog-test-ports-{first}"))).ok()?;
        lock.try_lock().ok().map(|()| (first, lock))
    };
    PORTS.step_by(BLOCK_SIZE.into()).find_map(claim).expect("a block of ports is free")
});
static TAKEN: AtomicU16 = AtomicU16::new(0);

pub(crate) fn free_port() -> u16 {
    let mut candidates = (0..BLOCK_SIZE).map(|_| BLOCK.0 + TAKEN.fetch_add(1, Ordering::Relaxed) % BLOCK_SIZE);
    candidates.find(|port| !is_in_use(*port)).expect("loopback has a free port")
}

pub fn free_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

/// Checks both IPv4 and IPv6, because chromedriver listens on both.
fn is_in_use(port: u16) -> bool {
    let addresses = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
    addresses.iter().any(|ip| TcpListener::bind((*ip, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse))
}
