//! Serves the TLS port, and follows the files of its certificate.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftlog_adapters::server::{Access, Certificate, Server};
use driftlog_adapters::{Peer, Replica};
use tokio::sync::watch;

use super::access::VisibilityCache;
use super::flag_file::{self, FlagFile};
use super::gateway::Gateway;
use super::network_thread::NetworkThread;
use super::order_desk::OrderDesk;
use super::{Daemon, ServeOptions};
use crate::Error;

const READ_CERTIFICATE_EVERY: Duration = Duration::from_secs(2);

/// Starts a thread of its own for the port, so that no number of callers can delay a watch, a write or the Lease.
pub(super) fn start(daemon: &Daemon, options: ServeOptions, desk: OrderDesk) -> Result<NetworkThread, Error> {
    let ServeOptions { address, certificate_files, advertised_ip, site } = options;
    let certificate = match &certificate_files {
        Some((chain, key)) => read_certificate(chain, key)?,
        None => Certificate::new(&["localhost".into(), address.ip().to_string()])
            .map_err(Error::cannot("make a certificate"))?,
    };
    let server = Server::bind(address).map_err(Error::cannot(format!("listen on {address}")))?;
    tracing::info!("the timeline, the API of the past and orders are at https://{}", server.address());

    let advertised = SocketAddr::new(advertised_ip.unwrap_or(address.ip()), server.address().port());
    let replica = desk.replica.clone().filter(|_| !advertised.ip().is_unspecified());
    let advertise = move |certificate: &Certificate| {
        replica.iter().for_each(|replica: &Replica| replica.advertise(Peer::new(advertised, certificate)));
    };
    advertise(&certificate);

    let thread = NetworkThread::start()?;
    let (renewals, certificates) = watch::channel(certificate);
    if let Some((chain, key)) = certificate_files {
        let follow = async move { follow_certificate(&chain, &key, renewals, advertise).await };
        thread.handle().spawn(daemon.supervision.task("the certificate", follow));
    }
    let gateway = Gateway {
        desk,
        visible: VisibilityCache::default(),
        runtime: thread.handle().clone(),
        next_copy_at: Arc::new(Instant::now().into()),
    };
    let serve = server.with_renewed_tls(certificates).run(Access::open(), site(gateway));
    thread.handle().spawn(daemon.supervision.task("the TLS port", serve));
    Ok(thread)
}

fn read_certificate(chain: &Path, key: &Path) -> Result<Certificate, Error> {
    flag_file::read_certificate(FlagFile { flag: "serve-cert", path: chain }, FlagFile { flag: "serve-key", path: key })
}

/// A pair that does not fit, as while one of its files has been replaced and the other not yet, leaves the old one.
async fn follow_certificate(
    chain: &Path,
    key: &Path,
    renewals: watch::Sender<Certificate>,
    advertise: impl Fn(&Certificate),
) {
    let mut last_error = None;
    loop {
        tokio::time::sleep(READ_CERTIFICATE_EVERY).await;
        match read_certificate(chain, key) {
            Ok(certificate) if certificate.pem() == renewals.borrow().pem() => last_error = None,
            Ok(certificate) => {
                advertise(&certificate);
                renewals.send_replace(certificate);
                tracing::info!("the TLS port has a new certificate");
            }
            Err(error) if last_error == Some(error.to_string()) => {}
            Err(error) => {
                tracing::warn!("the TLS port keeps its old certificate: {error}");
                last_error = Some(error.to_string());
            }
        }
    }
}
