//! What every TLS client and server here has in common: the crypto provider and the trusted certificate authorities.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls_native_certs::load_certs_from_paths;
use tokio_rustls::rustls::RootCertStore;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::CertificateDer;

/// Returns the crypto provider. It also installs it as the process's default, which the HTTP clients require.
pub(crate) fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but is the provider that kube links")]
    let provider = ring::default_provider();
    _ = provider.clone().install_default();
    Arc::new(provider)
}

/// Identifies one certificate.
pub(crate) fn fingerprint(certificate: &CertificateDer) -> String {
    blake3::hash(certificate).to_hex().to_string()
}

/// The certificate authorities to trust in addition to those that the platform's verifier finds.
///
/// Given `SSL_CERT_FILE`, that verifier reads nothing else on Linux, and ignores the file on macOS. As in Go, the file
/// should add to the system's authorities, and only `SSL_CERT_DIR` should replace them.
pub(crate) fn extra_roots() -> &'static [CertificateDer<'static>] {
    static ROOTS: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| {
        let Some(file) = std::env::var_os("SSL_CERT_FILE") else { return Vec::new() };
        let is_replaced = std::env::var_os("SSL_CERT_DIR").is_some_and(|folders| !folders.is_empty());
        let folders = openssl_probe::candidate_cert_dirs().filter(|_| !is_replaced);
        read_roots(file.as_ref(), folders)
    });
    &ROOTS
}

fn read_roots<'a>(file: &Path, folders: impl Iterator<Item = &'a Path>) -> Vec<CertificateDer<'static>> {
    let own = load_certs_from_paths(Some(file), None);
    if own.certs.is_empty() && !file.as_os_str().is_empty() {
        let cause = own.errors.first().map_or("it holds no PEM certificate".into(), ToString::to_string);
        tracing::warn!("SSL_CERT_FILE={} adds no authority: {cause}", file.display());
    }
    let system = folders.flat_map(|folder| load_certs_from_paths(None, Some(folder)).certs);
    // One root that cannot be parsed would make the verifier refuse them all.
    let is_usable = |root: &CertificateDer| RootCertStore::empty().add(root.clone()).is_ok();
    own.certs.into_iter().chain(system).filter(is_usable).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_adds_to_the_systems_roots_and_a_bad_one_takes_none_away() {
        let system = tempfile::tempdir().unwrap();
        let own = tempfile::NamedTempFile::new().unwrap();
        let [public, private] =
            ["public", "private"].map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap().cert);
        let unparsable = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
        std::fs::write(system.path().join("ca-certificates.crt"), public.pem() + unparsable).unwrap();
        std::fs::write(&own, private.pem()).unwrap();

        let roots = |file: &Path| read_roots(file, [system.path()].into_iter());
        assert_eq!(roots(own.path()), [private.der().clone(), public.der().clone()]);
        assert_eq!(roots(&own.path().with_extension("absent")), [public.der().clone()]);
    }
}
