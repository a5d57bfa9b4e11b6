//! What a kubeconfig's user presents to the server, and when that expires.

use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::Config;
use kube::client::ConfigExt;
use kube::client::middleware::AuthLayer;
use kube::config::{AuthInfo, ExecConfig};
use secrecy::ExposeSecret;

use super::{credential_plugin, file_name, non_empty, pem};

/// The kubelet replaces a pod's token well before it expires.
const READ_TOKEN_FILE_EVERY: SignedDuration = SignedDuration::from_secs(50);
/// A plugin is run this long before its credentials expire, so that requests need not wait for it.
const REFRESH_AHEAD: SignedDuration = SignedDuration::from_secs(10);

#[derive(Default)]
pub(crate) struct Credentials {
    pub authorization: Option<HeaderValue>,
    /// A certificate that a plugin gave. [`ClientCertificate::of`] reads the one in the kubeconfig.
    pub certificate: Option<ClientCertificate>,
    refresh_at: Option<Timestamp>,
    expires_at: Option<Timestamp>,
}

/// Both parts are PEM.
#[derive(Clone, PartialEq)]
pub(crate) struct ClientCertificate {
    pub chain: Vec<u8>,
    pub key: Vec<u8>,
}

impl ClientCertificate {
    pub fn of(user: &AuthInfo) -> Result<Option<ClientCertificate>, String> {
        let chain =
            pem("client-certificate", user.client_certificate_data.as_deref(), user.client_certificate.as_deref())?;
        let Some(chain) = chain else { return Ok(None) };
        let key_data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
        let key = pem("client-key", key_data, user.client_key.as_deref())?;
        Ok(Some(ClientCertificate { chain, key: key.ok_or("its user has a client-certificate and no client-key")? }))
    }
}

impl Credentials {
    /// Reads the user's token, or runs their plugin.
    pub async fn obtain(user: &AuthInfo) -> Result<Credentials, String> {
        if let Some(plugin) = plugin_of(user) {
            return Credentials::from_plugin(plugin).await;
        }
        let file = file_name(user.token_file.as_deref());
        let read =
            |path| std::fs::read_to_string(path).map_err(|error| format!("cannot read the tokenFile {path}: {error}"));
        // With both, kubectl prefers the file for as long as it can be read.
        let token = match (file.map(read), inline_token(user)) {
            (Some(Ok(token)), _) => Some(token),
            (Some(Err(error)), None) => return Err(error),
            (_, inline) => inline.map(String::from),
        };
        Ok(Credentials {
            authorization: bearer(token.as_deref())?,
            refresh_at: file.map(|_| Timestamp::now() + READ_TOKEN_FILE_EVERY),
            ..Credentials::default()
        })
    }

    async fn from_plugin(plugin: &ExecConfig) -> Result<Credentials, String> {
        let status = credential_plugin::run(plugin).await?;
        let pair = non_empty(status.client_certificate_data.as_deref()).zip(status.client_key_data.as_deref());
        let credentials = Credentials {
            authorization: bearer(status.token.as_deref())?,
            certificate: pair.map(|(chain, key)| ClientCertificate { chain: chain.into(), key: key.into() }),
            refresh_at: status.expires_at().and_then(|end| end.checked_sub(REFRESH_AHEAD).ok()),
            // If new credentials seem to have expired already, a clock is wrong, so the server decides about them.
            expires_at: status.expires_at().filter(|end| *end > Timestamp::now()),
        };
        if credentials.authorization.is_none() && credentials.certificate.is_none() {
            return Err(format!(
                "{} gave neither a token nor a certificate with its key",
                credential_plugin::describe(plugin)
            ));
        }
        Ok(credentials)
    }

    pub fn are_due_for_refresh(&self) -> bool {
        self.refresh_at.is_some_and(|time| time <= Timestamp::now())
    }

    pub fn have_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| time <= Timestamp::now())
    }
}

/// The user's credential plugin. Like kubectl, this ignores it if the user has other credentials too.
pub(crate) fn plugin_of(user: &AuthInfo) -> Option<&ExecConfig> {
    let others = [
        inline_token(user),
        file_name(user.token_file.as_deref()),
        non_empty(user.client_certificate_data.as_deref()),
        file_name(user.client_certificate.as_deref()),
    ];
    user.exec.as_ref().filter(|_| !is_handled_by_kube(user) && others.iter().all(Option::is_none))
}

/// kube's layer for an `auth-provider` such as OIDC, or for a name and password. `None` for any other user.
pub(crate) fn provider_layer(config: &Config) -> kube::Result<Option<AuthLayer>> {
    if is_handled_by_kube(&config.auth_info) { config.auth_layer() } else { Ok(None) }
}

fn is_handled_by_kube(user: &AuthInfo) -> bool {
    user.auth_provider.is_some() || non_empty(user.username.as_deref()).is_some() && user.password.is_some()
}

fn inline_token(user: &AuthInfo) -> Option<&str> {
    non_empty(user.token.as_ref().map(ExposeSecret::expose_secret))
}

fn bearer(token: Option<&str>) -> Result<Option<HeaderValue>, String> {
    let Some(token) = non_empty(token.map(str::trim)) else { return Ok(None) };
    let mut header = HeaderValue::try_from(format!("Bearer {token}"))
        .map_err(|_| "the token has a line break or a control character inside it")?;
    header.set_sensitive(true);
    Ok(Some(header))
}
