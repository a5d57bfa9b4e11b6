//! The user's choice of kubeconfig, context and request timeout.

use std::path::PathBuf;
use std::time::Duration;

use http::header::AUTHORIZATION;
use kube::Config;
use kube::client::Body;
use tower::{BoxError, Layer, ServiceExt};

use super::credentials::{self, Credentials};
use crate::Error;
use crate::kubernetes::kubeconfig;

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Beyond this, deadlines that are multiples of the timeout could overflow.
const MAX_REQUEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// Which cluster to talk to. What is unset comes from `KUBECONFIG`, `~/.kube/config` or the pod's service account.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Target {
    /// The file that `--kubeconfig` names.
    pub kubeconfig: Option<PathBuf>,
    /// The context to use in place of the current one.
    pub context: Option<String>,
    /// The time limit of each request. It is 30 seconds if this is unset or zero.
    pub request_timeout: Option<Duration>,
}

impl Target {
    pub(crate) fn timeout(&self) -> Duration {
        let chosen = self.request_timeout.filter(|timeout| !timeout.is_zero());
        chosen.unwrap_or(DEFAULT_REQUEST_TIMEOUT).min(MAX_REQUEST_TIMEOUT)
    }

    /// The server's address and the context's namespace. Nothing is sent, and no credential plugin runs.
    pub async fn server_and_namespace(&self) -> Result<(String, String), Error> {
        self.config().map(|config| (server_address(&config), config.default_namespace))
    }

    pub(crate) fn config(&self) -> Result<Config, Error> {
        kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref())
            .map_err(|cause| self.kubeconfig_error(cause))
    }

    pub(crate) fn kubeconfig_error(&self, cause: impl ToString) -> Error {
        let chosen = self.kubeconfig.clone().or_else(|| kubeconfig::search_path().map(PathBuf::from));
        let path = chosen.unwrap_or_else(|| "~/.kube/config".into());
        // After its first line a YAML error quotes the file, tokens and all.
        let cause = cause.to_string().lines().next().unwrap_or_default().into();
        Error::Kubeconfig { place: format!("the kubeconfig {}", path.display()), cause }
    }
}

/// The server's address, without a password or a trailing slash.
pub(crate) fn server_address(config: &Config) -> String {
    let url = &config.cluster_url;
    let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{host}{}", url.scheme_str().unwrap_or("https"), url.path().trim_end_matches('/'))
}

/// The user's bearer token, if their kubeconfig is for `server`. The token of one cluster is never given to another.
///
/// A credential plugin may wait for a login. Dropping the future ends the plugin.
pub async fn token_for(target: &Target, server: &str) -> Option<String> {
    let config = target.config().ok().filter(|config| server_address(config) == server.trim_end_matches('/'))?;
    let header = match credentials::provider_layer(&config).ok()? {
        None => Credentials::obtain(&config.auth_info).await.ok()?.authorization?,
        // kube keeps an OIDC token inside this layer, so send a request through it to a stub that returns the header.
        Some(layer) => {
            let echo_header = tower::service_fn(|request: http::Request<Body>| async move {
                Ok::<_, BoxError>(http::Response::new(request.headers().get(AUTHORIZATION).cloned()))
            });
            layer.layer(echo_header).oneshot(http::Request::new(Body::empty())).await.ok()?.into_body()?
        }
    };
    header.to_str().ok()?.strip_prefix("Bearer ").map(String::from)
}
