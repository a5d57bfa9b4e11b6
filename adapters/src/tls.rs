use std::sync::Arc;

use tokio_rustls::rustls::crypto::{CryptoProvider, ring};

/// The process's one provider of cryptography, which the HTTP clients also look for.
pub(crate) fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but is the provider that kube links")]
    let provider = ring::default_provider();
    _ = provider.clone().install_default();
    Arc::new(provider)
}
