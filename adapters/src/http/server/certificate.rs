//! The certificate with which the server speaks HTTPS.

use std::io;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// A certificate with its key, which never leaves this process.
#[derive(Clone)]
pub struct Certificate {
    pem: String,
    pub(crate) fingerprint: String,
    pub(super) acceptor: TlsAcceptor,
}

impl Certificate {
    /// Generates a key and a self-signed certificate for these host names or IP addresses.
    pub fn new(hosts: &[String]) -> io::Result<Certificate> {
        let generated = rcgen::generate_simple_self_signed(hosts).map_err(io::Error::other)?;
        Certificate::from_pem(&generated.cert.pem(), &generated.signing_key.serialize_pem())
    }

    /// Takes a chain of certificates, the server's own first, and the key of that one.
    pub fn from_pem(chain: &str, key: &str) -> io::Result<Certificate> {
        let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain.as_bytes()).collect();
        let certificates = certificates.map_err(io::Error::other)?;
        let fingerprint = certificates.first().map(crate::http::tls::fingerprint).unwrap_or_default();
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes());
        let key = key.map_err(|error| io::Error::other(format!("its key is not in PEM: {error}")))?;
        let config = ServerConfig::builder_with_provider(crate::http::tls::provider())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(certificates, key))
            .map_err(io::Error::other)?;
        Ok(Certificate { pem: chain.into(), fingerprint, acceptor: Arc::new(config).into() })
    }

    /// The certificate in PEM, for a client to trust as its certificate authority.
    pub fn pem(&self) -> &str {
        &self.pem
    }
}
