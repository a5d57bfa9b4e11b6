//! A URL that takes JSON: Alertmanager, or a webhook.

use std::error::Error;
use std::time::Duration;

use reqwest::{Client, Url, redirect};
use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(10);

/// A URL can hold a password or a token, so no message repeats more of it than its host.
#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    url: Url,
}

impl Endpoint {
    pub fn new(url: &str) -> Result<Endpoint, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("it must be a URL that begins with http:// or https://")?;
        crate::tls::provider();
        let client = Client::builder().timeout(PATIENCE).redirect(redirect::Policy::none()).build();
        Ok(Endpoint { client: client.map_err(deepest_cause)?, url })
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub async fn post(&self, body: &Value, bearer: Option<&str>) -> Result<(), String> {
        let request =
            self.client.post(self.url.clone()).header("content-type", "application/json").body(body.to_string());
        let request = bearer.into_iter().fold(request, |request, token| request.bearer_auth(token));
        match request.send().await.map_err(deepest_cause)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }
}

fn deepest_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
