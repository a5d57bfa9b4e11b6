//! Finds the cluster and the credentials the way kubectl does.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use http::header::AUTHORIZATION;
use kube::Config;
use kube::client::{Body, ConfigExt};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use tower::{BoxError, Layer, ServiceExt};

use crate::Error;

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Beyond this, deadlines that are multiples of the timeout could overflow.
const LONGEST_REQUEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// Which cluster to talk to. What is unset comes from `KUBECONFIG`, `~/.kube/config` or the pod's service account.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// 30 seconds if unset or zero.
    pub request_timeout: Option<Duration>,
}

impl Target {
    pub(crate) fn timeout(&self) -> Duration {
        let chosen = self.request_timeout.filter(|timeout| !timeout.is_zero());
        chosen.unwrap_or(DEFAULT_REQUEST_TIMEOUT).min(LONGEST_REQUEST_TIMEOUT)
    }

    /// The server's address and the context's namespace. Nothing is sent, and no credential plugin runs.
    pub async fn server_and_namespace(&self) -> Result<(String, String), Error> {
        self.config().await.map(|config| (address(&config), config.default_namespace))
    }

    pub(crate) async fn config(&self) -> Result<Config, Error> {
        let kubeconfig = match self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Ok(kubeconfig) => kubeconfig,
            Err(error) if is_absent(&error) && self.path().is_none() && self.context.is_none() => {
                let advice = "there is none, and this is not a pod; pass --kubeconfig or set KUBECONFIG";
                return Config::incluster().map_err(|_| self.unusable(advice));
            }
            Err(KubeconfigError::ReadConfig(cause, _)) => return Err(self.unusable(cause)),
            Err(error) => return Err(self.unusable(error)),
        };
        let contexts: Vec<&str> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
        if let Some(name) = self.context.as_deref().filter(|name| !contexts.contains(name)) {
            return Err(self.unusable(format!("it has no context `{name}`, only [{}]", contexts.join(", "))));
        }
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| self.unusable(error))
    }

    fn path(&self) -> Option<PathBuf> {
        let from_environment = || std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()).map(PathBuf::from);
        self.kubeconfig.clone().or_else(from_environment)
    }

    pub(crate) fn unusable(&self, cause: impl ToString) -> Error {
        let path = self.path().unwrap_or_else(|| "~/.kube/config".into());
        // After its first line a YAML error quotes the file, tokens and all.
        let cause = cause.to_string().lines().next().unwrap_or_default().into();
        Error::Kubeconfig { place: format!("the kubeconfig {}", path.display()), cause }
    }
}

fn is_absent(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    }
}

/// The server's address, without a password or a last slash.
pub(crate) fn address(config: &Config) -> String {
    let url = &config.cluster_url;
    let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{host}{}", url.scheme_str().unwrap_or("https"), url.path().trim_end_matches('/'))
}

/// The caller's bearer token, only if their kubeconfig is for `server`: no other cluster may be shown it.
pub async fn token_for(target: &Target, server: &str) -> Option<String> {
    let config = target.config().await.ok().filter(|config| address(config) == server.trim_end_matches('/'))?;
    // kube runs token files, exec plugins and OIDC only inside this layer, so catch the header behind it.
    let catch = tower::service_fn(|request: http::Request<Body>| async move {
        Ok::<_, BoxError>(http::Response::new(request.headers().get(AUTHORIZATION).cloned()))
    });
    let authorized = config.auth_layer().ok()??.layer(catch);
    let header = authorized.oneshot(http::Request::new(Body::empty())).await.ok()?.into_body()?;
    header.to_str().ok()?.strip_prefix("Bearer ").map(String::from)
}
