//! Sends an order to a running daemon, for `approve`, `pause`, `silence` and their like.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use driftlog_adapters::token_for;
use driftlog_daemon::control::{self, Receipt, Request};
use driftlog_engine::{Action, Person, Span, State, Time};
use driftlog_replay::{Recording, Scan};
use driftlog_store::Store;

use super::exit::EnvironmentError;
use super::global_args::GlobalArgs;
use super::remote::{Remote, read_token};
use super::runtime::block_on;
use super::time_arg;
use crate::render::terminal::warn;
use crate::serve::port::protocol::PendingWork;

/// How long a pause waits for a credential plugin. Stopping the writes matters more than proving who stopped them.
const PAUSE_TOKEN_TIMEOUT: Duration = Duration::from_secs(1);

/// The flags that say who gives an order, and why.
#[derive(clap::Args)]
pub struct Author {
    /// Your reason, for the audit trail
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
    /// A file with your bearer token, with which the cluster confirms who you are [default: the kubeconfig's token]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Your name. Without a token, it is recorded as self-declared [default: $USER]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
}

/// The flags that say when a pause or a silence ends.
#[derive(clap::Args)]
pub struct Deadline {
    /// End it after this long, such as 30m or 7d
    #[arg(long = "for", visible_alias = "duration", value_name = "DURATION", conflicts_with = "until")]
    span: Option<Span>,
    /// End it at this time
    #[arg(long, value_name = "TIME", value_parser = time_arg::future)]
    until: Option<Time>,
}

impl Deadline {
    /// Returns `None` if neither flag was given.
    pub fn time(&self) -> Result<Option<Time>> {
        let now = time_arg::now();
        let until = self.until.or(self.span.map(|span| now + span));
        ensure!(until.is_none_or(|until| until > now), "that time has passed already");
        Ok(until)
    }
}

/// Talks to a daemon: through the socket in its store's folder, or through its TLS port.
pub struct DaemonClient<'a> {
    route: Route,
    global: &'a GlobalArgs,
    author: &'a Author,
}

enum Route {
    Socket(Store),
    Port(Box<Remote>),
}

impl<'a> DaemonClient<'a> {
    pub fn new(global: &'a GlobalArgs, author: &'a Author) -> Result<DaemonClient<'a>> {
        let route = match Remote::find(global)? {
            Some(remote) => Route::Port(Box::new(remote.with_token_file(author.token_file.as_deref()))),
            None => Route::Socket(global.open_store()?),
        };
        Ok(DaemonClient { route, global, author })
    }

    /// The daemon's latest ledger, with at least the objects that its remedies write to. Fails at once if no daemon is
    /// running.
    pub fn state(&self) -> Result<State> {
        match &self.route {
            Route::Port(remote) => Ok(remote.ask::<PendingWork>("/v1/state", &())?.into()),
            Route::Socket(store) => {
                ask_socket(store, &Request::default())?;
                Ok(Recording::from(store.clone()).state(Scan::state_at(None))?.state)
            }
        }
    }

    /// Sends an order, and returns the person whom the daemon recorded as its author.
    pub fn send(&self, actions: Vec<Action>) -> Result<Person> {
        let mut request = Request::default();
        request.actions = actions;
        request.reason = self.author.reason.clone();
        let receipt = match &self.route {
            Route::Port(remote) => remote.ask("/v1/orders", &request)?,
            Route::Socket(store) => ask_socket(store, &self.with_identity(request, store)?)?,
        };
        if let Some(why) = &receipt.unchecked {
            warn(format_args!("the daemon could not check your token: {why}"));
        }
        receipt.warnings.iter().for_each(warn);
        Ok(receipt.by)
    }

    fn with_identity(&self, mut request: Request, store: &Store) -> Result<Request> {
        let login = || ["SUDO_USER", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
        let token_file = self.author.token_file.as_ref().or(self.global.daemon_token_file.as_ref());
        request.name = self.author.name.clone().or_else(login).unwrap_or_default();
        request.must_authenticate = token_file.is_some();
        request.token = match token_file {
            Some(path) => Some(read_token(path)?),
            None => self.kubeconfig_token(store, &request.actions)?,
        };
        Ok(request)
    }

    /// Returns the user's token for the store's cluster. Only a pause gives up on a slow credential plugin.
    fn kubeconfig_token(&self, store: &Store, actions: &[Action]) -> Result<Option<String>> {
        let Some(cluster) = &store.manifest().cluster else { return Ok(None) };
        let is_pause = actions.iter().all(|action| matches!(action, Action::Pause { .. }));
        let timeout = if is_pause { PAUSE_TOKEN_TIMEOUT } else { Duration::MAX };

        let target = self.global.target();
        let token = block_on(async { tokio::time::timeout(timeout, token_for(&target, &cluster.server)).await })?;
        if token.is_err() {
            warn("a pause does not wait for your credential plugin, so your name is recorded as self-declared");
        }
        Ok(token.unwrap_or_default())
    }
}

fn ask_socket(store: &Store, request: &Request) -> Result<Receipt> {
    let not_running = || EnvironmentError(format!("no daemon is running on the store {}", store.dir().display()));
    Ok(control::send(store.dir(), request)?.ok_or_else(not_running)?)
}

/// Returns the one item whose id starts with `typed`. The id of a step, such as `9fefa4-2`, means its whole remedy.
pub fn find_by_id<T>(typed: &str, items: impl Iterator<Item = T>, id: impl Fn(&T) -> &str) -> Result<Option<T>> {
    let prefix = without_step(typed).to_lowercase();
    ensure!(prefix.len() >= 4, "give at least the first four characters of an id");

    let mut matching: Vec<T> = items.filter(|item| id(item).starts_with(&prefix)).collect();
    let ids = || Vec::from_iter(matching.iter().map(&id)).join(", ");
    ensure!(matching.len() < 2, "several ids start with {typed:?}: {}", ids());
    Ok(matching.pop())
}

/// Removes the step number from an id such as `9fefa4-2`.
pub fn without_step(id: &str) -> &str {
    id.split_once('-').map_or(id, |(remedy, _)| remedy)
}
