//! The certificate with which the server speaks HTTPS.

use std::io;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

/// A self-signed certificate whose key never leaves this process.
#[derive(Clone)]
pub struct Certificate {
    pem: String,
    pub(super) acceptor: TlsAcceptor,
}

impl Certificate {
    /// Generates a key and a certificate for these host names or IP addresses.
    pub fn new(hosts: &[String]) -> io::Result<Certificate> {
        let generated = rcgen::generate_simple_self_signed(hosts).map_err(io::Error::other)?;
        let key = PrivatePkcs8KeyDer::from(generated.signing_key.serialize_der());
        let config = ServerConfig::builder_with_provider(crate::http::tls::provider())
            .with_safe_default_protocol_versions()
            .and_then(|config| {
                config.with_no_client_auth().with_single_cert(vec![generated.cert.der().clone()], key.into())
            })
            .map_err(io::Error::other)?;
        Ok(Certificate { pem: generated.cert.pem(), acceptor: Arc::new(config).into() })
    }

    /// The certificate in PEM, for a client to trust as its certificate authority.
    pub fn pem(&self) -> &str {
        &self.pem
    }
}
