//! The HTTP client and its credentials, which are read again when the server turns them down.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use driftlog_engine::Redactor;
use http::HeaderValue;
use http::header::USER_AGENT;
use kube::Config;

use crate::connection::PROGRAM;
use crate::target::address;
use crate::{Error, Target};

/// Every watch gets its own 401, and a renewal may run a credential plugin.
const RENEW_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct Client {
    target: Target,
    pub server: String,
    /// With the time of the last try at renewing it.
    current: Mutex<(kube::Client, Option<Instant>)>,
}

impl Client {
    pub async fn open(target: &Target, scrubber: &Redactor) -> Result<Client, Error> {
        let config = target.config().await?;
        let server = address(&config);
        Ok(Client { current: Mutex::new((build(target, config, scrubber)?, None)), target: target.clone(), server })
    }

    pub fn get(&self) -> kube::Client {
        self.current().0.clone()
    }

    /// Takes the kubeconfig as it is now, unless it has been switched to another server.
    pub async fn renew(&self, scrubber: &Redactor) {
        if self.current().1.is_some_and(|tried_at| tried_at.elapsed() < RENEW_EVERY) {
            return;
        }
        self.current().1 = Some(Instant::now());
        let config = self.target.config().await.ok().filter(|config| address(config) == self.server);
        if let Some(client) = config.and_then(|config| build(&self.target, config, scrubber).ok()) {
            self.current().0 = client;
        }
    }

    fn current(&self) -> MutexGuard<'_, (kube::Client, Option<Instant>)> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn build(target: &Target, mut config: Config, scrubber: &Redactor) -> Result<kube::Client, Error> {
    let server = address(&config);
    // Every attempt at a write is recorded, so the client must make none of its own.
    config.default_retry = false;
    // Shorter than the request's deadline, so that "never connected" can be told from "no answer".
    config.connect_timeout = Some(target.timeout().mul_f32(0.8));
    config.headers.push((USER_AGENT, HeaderValue::from_static(PROGRAM)));
    kube::Client::try_from(config).map_err(|error| match error {
        kube::Error::Auth(cause) => Error::Credentials { server, cause: scrubber.error(&cause.to_string()) },
        other => target.unusable(scrubber.error(&other.to_string())),
    })
}
