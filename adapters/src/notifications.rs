//! Posts notifications as JSON to Alertmanager or a webhook.

use std::time::Duration;

use reqwest::{Certificate, Client, Url, redirect};
use serde_json::Value;

use crate::http::errors::root_cause;
use crate::http::tls;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// A URL that receives notifications. It can hold a password or a token, so messages show only its host.
#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    url: Url,
}

/// Why a notification was not accepted. The variant says whether sending it again can help.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum PostError {
    /// The receiver is down or busy, and would not accept another message either.
    #[error("{0}")]
    Unavailable(String),
    /// The receiver rejects this message as invalid, and would do so again.
    #[error("{0}")]
    Rejected(String),
    /// The fault may be the receiver's or this message's, as with a 403 or a 500.
    #[error("{0}")]
    Failed(String),
}

impl Endpoint {
    /// Checks the URL and sends nothing yet. Redirects are not followed.
    pub fn new(url: &str) -> Result<Endpoint, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("it must be a URL that begins with http:// or https://")?;
        tls::provider();
        let roots = tls::extra_roots().iter().flat_map(|root| Certificate::from_der(root));
        let client = Client::builder()
            .timeout(REQUEST_TIMEOUT)
            .redirect(redirect::Policy::none())
            .tls_certs_merge(roots)
            .build();
        Ok(Endpoint { client: client.map_err(cause_without_url)?, url })
    }

    /// The host name in the URL, which is safe to log.
    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// Like [`Endpoint::deliver`], for a caller that needs only the text of an error.
    pub async fn post(&self, body: &Value, bearer: Option<&str>) -> Result<(), String> {
        self.deliver(body, bearer).await.map_err(|error| error.to_string())
    }

    /// Posts one message, with a bearer token if one is given. It does not retry.
    pub async fn deliver(&self, body: &Value, bearer: Option<&str>) -> Result<(), PostError> {
        let mut request =
            self.client.post(self.url.clone()).header("content-type", "application/json").body(body.to_string());
        if let Some(token) = bearer {
            request = request.bearer_auth(token);
        }

        let status = request.send().await.map_err(|error| PostError::Unavailable(cause_without_url(error)))?.status();
        let message = format!("it answered {status}");
        match status.as_u16() {
            200..300 => Ok(()),
            400 | 413 | 415 | 422 => Err(PostError::Rejected(message)),
            408 | 429 | 502..=504 => Err(PostError::Unavailable(message)),
            _ => Err(PostError::Failed(message)),
        }
    }
}

fn cause_without_url(error: reqwest::Error) -> String {
    root_cause(&error.without_url())
}
