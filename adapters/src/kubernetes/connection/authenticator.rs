//! Keeps a connection's credentials fresh. They are renewed in the background when they are about to expire. When the
//! server rejects them, the kubeconfig is read again first.

use std::sync::Arc;
use std::time::{Duration, Instant};

use driftlog_engine::Redactor;
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, Response};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use kube::Config;
use tokio::sync::watch;
use tower::{BoxError, ServiceExt};

use super::PROGRAM;
use super::transport::{self, Transport};
use crate::kubernetes::kubeconfig::credentials::{self, ClientCertificate, Credentials};
use crate::kubernetes::kubeconfig::{credential_plugin, server_address};
use crate::kubernetes::panics;
use crate::{Error, Target};

/// Renewals are at least this far apart, because every watch gets its own 401 and each renewal may run a plugin.
const MIN_RENEWAL_INTERVAL: Duration = Duration::from_secs(5);

/// Hands out the current [`Login`] for each request.
pub(super) struct Authenticator {
    target: Target,
    pub server: String,
    error_redactor: Arc<Redactor>,
    state: watch::Sender<State>,
}

struct State {
    config: Config,
    /// `None` until the first renewal has ended.
    login: Option<Result<Arc<Login>, Error>>,
    renewal: Option<Renewal>,
    /// No renewal begins before this, unless the credentials expire.
    not_before: Instant,
    /// Whether the last renewal failed, so that a failure that repeats is logged only once.
    is_failing: bool,
}

#[derive(Clone, Copy)]
struct Renewal {
    began: Instant,
    cause: RenewalCause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RenewalCause {
    /// There are no credentials yet, or they are about to expire.
    Due,
    /// The server rejected them, or they could not be obtained. Someone may have fixed the kubeconfig since.
    Failed,
}

/// Credentials, and the connections that present them.
pub(super) struct Login {
    credentials: Credentials,
    transport: Transport,
}

impl Login {
    pub async fn send(&self, mut request: Request<Full<Bytes>>) -> Result<Response<Incoming>, BoxError> {
        if let Some(authorization) = &self.credentials.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        self.transport.clone().oneshot(request).await
    }
}

impl State {
    fn current(&self) -> Option<&Arc<Login>> {
        self.login.as_ref()?.as_ref().ok()
    }

    /// The renewal that requests must wait for. While valid credentials are renewed early, requests keep using them.
    fn blocking_renewal(&self) -> Option<Renewal> {
        let is_valid = self.current().is_some_and(|login| !login.credentials.have_expired());
        self.renewal.filter(|renewal| renewal.cause == RenewalCause::Failed || !is_valid)
    }
}

impl Authenticator {
    /// Reads the kubeconfig, and spawns a task that gets the first credentials.
    pub fn start(target: &Target, error_redactor: Arc<Redactor>) -> Result<Arc<Authenticator>, Error> {
        let config = target.config()?;
        let server = server_address(&config);
        let state = State { config, login: None, renewal: None, not_before: Instant::now(), is_failing: false };
        let authenticator = Arc::new(Authenticator {
            target: target.clone(),
            server,
            error_redactor,
            state: watch::Sender::new(state),
        });
        authenticator.renew(RenewalCause::Due);
        Ok(authenticator)
    }

    /// Returns the login to send a request with. Fails once a credential plugin has been running for `plugin_timeout`.
    pub async fn login(self: &Arc<Self>, plugin_timeout: Duration) -> Result<Arc<Login>, Error> {
        let needed = match &self.state.borrow().login {
            Some(Ok(login)) => login.credentials.are_due_for_refresh().then_some(RenewalCause::Due),
            Some(Err(_)) => Some(RenewalCause::Failed),
            None => None,
        };
        if let Some(cause) = needed {
            self.renew(cause);
        }

        let blocking_renewal = self.state.borrow().blocking_renewal();
        if let Some(renewal) = blocking_renewal {
            let has_plugin = self.awaited_plugin().is_some();
            let limit = if has_plugin { plugin_timeout } else { plugin_timeout.max(self.target.timeout()) };
            let mut changes = self.state.subscribe();
            let ended = changes.wait_for(|state| state.blocking_renewal().is_none());
            if tokio::time::timeout(limit.saturating_sub(renewal.began.elapsed()), ended).await.is_err() {
                return Err(self.still_waiting());
            }
        }

        let login = self.state.borrow().login.clone();
        login.unwrap_or_else(|| Err(self.still_waiting()))
    }

    /// The credential plugin that requests are waiting for, as messages name it.
    pub fn awaited_plugin(&self) -> Option<String> {
        let state = self.state.borrow();
        state.blocking_renewal().and(credentials::plugin_of(&state.config.auth_info)).map(credential_plugin::describe)
    }

    fn still_waiting(&self) -> Error {
        let what = self.awaited_plugin().unwrap_or_else(|| "the kubeconfig's credentials".into());
        self.no_credentials(&format!("still waiting for {what}, which may need a person to log in"))
    }

    /// Starts a renewal because the server rejected `login`, unless that has been replaced since.
    pub fn on_rejected(self: &Arc<Self>, login: &Arc<Login>) {
        let is_current = self.state.borrow().current().is_some_and(|current| Arc::ptr_eq(current, login));
        if is_current {
            self.renew(RenewalCause::Failed);
        }
    }

    /// Begins a renewal, unless one is running or has just ended.
    fn renew(self: &Arc<Self>, cause: RenewalCause) {
        let begins = self.state.send_if_modified(|state| {
            let has_expired = state.current().is_some_and(|login| login.credentials.have_expired());
            let begins = state.renewal.is_none() && (has_expired || state.not_before <= Instant::now());
            if begins {
                state.renewal = Some(Renewal { began: Instant::now(), cause });
            }
            begins
        });
        if begins {
            let authenticator = self.clone();
            tokio::spawn(async move {
                authenticator.end_renewal(panics::catch(authenticator.log_in(cause)).await.flatten())
            });
        }
    }

    async fn log_in(&self, cause: RenewalCause) -> Result<Login, Error> {
        // If the kubeconfig points to another server by now, the old settings stay: this connection is for one cluster.
        if cause == RenewalCause::Failed
            && let Some(config) = self.target.config().ok().filter(|config| server_address(config) == self.server)
        {
            self.state.send_modify(|state| state.config = config);
        }
        let config = self.state.borrow().config.clone();
        let credentials = Credentials::obtain(&config.auth_info).await.map_err(|why| self.no_credentials(&why))?;

        // A new token can use the open connections. A new certificate or a new kubeconfig needs new ones.
        let previous = self.state.borrow().current().cloned();
        let transport = match previous {
            Some(previous)
                if cause == RenewalCause::Due && previous.credentials.certificate == credentials.certificate =>
            {
                previous.transport.clone()
            }
            _ => self.connect(config, credentials.certificate.clone()).await?,
        };
        Ok(Login { credentials, transport })
    }

    async fn connect(&self, mut config: Config, from_plugin: Option<ClientCertificate>) -> Result<Transport, Error> {
        let invalid = |why: String| self.target.kubeconfig_error(self.error_redactor.error(&why));
        // This is shorter than the request's timeout, so that "never connected" can be told apart from "no answer".
        config.connect_timeout = Some(self.target.timeout().mul_f32(0.8));
        config.headers.push((USER_AGENT, HeaderValue::from_static(PROGRAM)));

        // An `auth-provider` may run a command, and kube waits for that with a blocking call.
        let user = config.clone();
        let provider =
            tokio::task::spawn_blocking(move || credentials::provider_layer(&user).map_err(|error| error.to_string()));
        let provider = provider.await.map_err(|_| Error::Panicked)?.map_err(|why| self.no_credentials(&why))?;

        let certificate = from_plugin.or(ClientCertificate::of(&config.auth_info).map_err(invalid)?);
        transport::build(&config, certificate.as_ref(), provider).map_err(|error| invalid(error.to_string()))
    }

    fn end_renewal(&self, outcome: Result<Login, Error>) {
        self.state.send_modify(|state| {
            // The first credentials may be stale already, so their first 401 may start a renewal at once.
            if state.login.is_some() || outcome.is_err() {
                state.not_before = Instant::now() + MIN_RENEWAL_INTERVAL;
            }
            let was_failing = std::mem::replace(&mut state.is_failing, outcome.is_err());
            match outcome {
                // The old credentials may still work, as when a token file is gone or a 401 was the server's fault.
                Err(error) if state.current().is_some_and(|login| !login.credentials.have_expired()) => {
                    if !was_failing {
                        tracing::warn!("the credentials were not renewed, so the old ones stay: {error}");
                    }
                }
                outcome => state.login = Some(outcome.map(Arc::new)),
            }
            state.renewal = None;
        });
    }

    fn no_credentials(&self, cause: &str) -> Error {
        Error::Credentials { server: self.server.clone(), cause: self.error_redactor.error(cause) }
    }
}
