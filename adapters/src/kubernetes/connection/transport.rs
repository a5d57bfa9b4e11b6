//! The pool of connections to one API server: with its proxy, its certificate authority and the client certificate.
//!
//! This is put together from kube's parts, since its ready-made client refuses an X.509 v1 client certificate.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::Config;
use kube::client::ConfigExt;
use kube::client::middleware::AuthLayer;
use percent_encoding::percent_decode_str;
use rustls_platform_verifier::Verifier;
use tokio::net::TcpStream;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{PrivateKeyDer, ServerName};
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{self, ClientConfig, InconsistentKeys};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::http::errors::root_cause;
use crate::http::tls;
use crate::kubernetes::kubeconfig;
use crate::kubernetes::kubeconfig::credentials::ClientCertificate;

/// Sends a request once. It never retries, since every attempt at a write is recorded.
pub(crate) type Transport = BoxCloneSyncService<Request<Full<Bytes>>, Response<Incoming>, BoxError>;

/// Opens a stream to the server, directly or through a proxy.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

pub(crate) fn build(
    config: &Config,
    certificate: Option<&ClientCertificate>,
    provider: Option<AuthLayer>,
) -> Result<Transport, BoxError> {
    let tls = tls_config(config, certificate)?;
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
    if let Some(name) = &config.tls_server_name {
        let name = ServerName::try_from(name.clone()).map_err(|error| format!("its tls-server-name: {error}"))?;
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }

    let dialer = dialer(config.proxy_url.as_ref(), tls)?;
    let mut connector = TimeoutConnector::new(builder.enable_http1().wrap_connector(dialer));
    connector.set_connect_timeout(config.connect_timeout);
    let pool = Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(provider)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(BoxCloneSyncService::new(service))
}

fn tls_config(config: &Config, certificate: Option<&ClientCertificate>) -> Result<ClientConfig, BoxError> {
    let provider = tls::provider();
    // Given the user, kube would run their plugin. Given no roots, it would look for the system's.
    let mut anonymous = config.clone();
    anonymous.auth_info = Default::default();
    anonymous.root_cert.get_or_insert_default();
    let mut tls = anonymous.rustls_client_config()?;

    let is_plain = |url: &Uri| url.scheme_str() != Some("https");
    let needs_roots =
        !config.accept_invalid_certs && !config.proxy_url.iter().chain([&config.cluster_url]).all(is_plain);
    if needs_roots && config.root_cert.is_none() {
        let verifier = Verifier::new_with_extra_roots(tls::extra_roots().to_vec(), provider.clone())?;
        tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    }

    if let Some(ClientCertificate { chain, key }) = certificate {
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "its client-key holds no unencrypted PEM key")?;
        let key = provider.key_provider.load_private_key(key).map_err(
            |_| "its client-key is of no supported type: RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519",
        )?;
        let certified = CertifiedKey::new(kubeconfig::certificates("client-certificate", chain)?, key);
        // rustls cannot parse an X.509 v1 certificate to compare it with its key, but needs only to send it.
        if certified.keys_match() == Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) {
            return Err("its client-key is not the key of its client-certificate".into());
        }
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified));
    }
    Ok(tls)
}

fn dialer(proxy: Option<&Uri>, tls: ClientConfig) -> Result<Dialer, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(proxy) = proxy else {
        return Ok(Dialer::new(tcp.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)));
    };
    let account = proxy_account(proxy);

    if matches!(proxy.scheme_str(), Some("socks5" | "socks5h")) {
        let mut socks = SocksV5::new(proxy.clone(), tcp);
        if let Some((user, password)) = account {
            socks = socks.with_auth(user, password);
        }
        return Ok(Dialer::new(socks.map_response(MaybeHttpsStream::Http).map_err(name_proxy_in_error(proxy))));
    }

    let mut tunnel = Tunnel::new(proxy.clone(), HttpsConnector::from((tcp, tls)));
    if let Some((user, password)) = account {
        let encoded = STANDARD.encode(format!("{user}:{password}"));
        tunnel = tunnel.with_auth(HeaderValue::try_from(format!("Basic {encoded}"))?);
    }
    Ok(Dialer::new(tunnel.map_err(name_proxy_in_error(proxy))))
}

/// The user and the password in a proxy's URL.
fn proxy_account(proxy: &Uri) -> Option<(String, String)> {
    let (account, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = account.split_once(':').unwrap_or((account, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}

/// Names the proxy in an error, which would otherwise seem to be the server's.
fn name_proxy_in_error<E: std::error::Error + 'static>(proxy: &Uri) -> impl Fn(E) -> BoxError + Clone + use<E> {
    let address =
        proxy.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default().to_owned();
    move |error| format!("through the proxy {address}: {}", root_cause(&error)).into()
}
