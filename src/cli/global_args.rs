//! The flags that every subcommand takes: which cluster and which store it is about.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use driftlog_adapters::Target;
use driftlog_engine::{Span, Visibility};
use driftlog_store::{Store, archive};

use super::runtime::block_on;
use super::stores;
use crate::render::terminal::inform;

#[derive(clap::Args)]
#[command(next_help_heading = "Store and cluster")]
pub struct GlobalArgs {
    /// The store's folder, or its s3:// archive [default: $DRIFTLOG_STORE, else the current cluster's store in your
    /// data directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// Ask the daemon at this https:// URL, or behind this NAMESPACE/SERVICE [default: $DRIFTLOG_DAEMON, else the
    /// current cluster's daemon if there is no store]
    #[arg(long, global = true, value_name = "ADDRESS")]
    pub daemon: Option<String>,
    /// A file with the bearer token to show that daemon [default: the kubeconfig's token]
    #[arg(long, global = true, value_name = "FILE")]
    pub daemon_token_file: Option<PathBuf>,
    /// The kubeconfig to use [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// How long to wait for one answer from the API server [default: 30s]
    #[arg(long, global = true, value_name = "DURATION")]
    request_timeout: Option<Span>,
    /// Set if a daemon runs this subcommand for someone.
    #[arg(skip)]
    pub caller: Option<Caller>,
}

/// Someone for whom a daemon runs a subcommand.
pub struct Caller {
    pub store: PathBuf,
    /// `None` stands for everything.
    pub visibility: Option<Arc<Visibility>>,
    /// The namespace of their kubeconfig context.
    pub namespace: Option<String>,
}

impl GlobalArgs {
    /// The cluster to connect to.
    pub fn target(&self) -> Target {
        let mut target = Target::default();
        target.kubeconfig = self.kubeconfig.clone();
        target.context = self.context.clone();
        target.request_timeout = self.request_timeout.map(Into::into);
        target
    }

    /// The store that `--store` or the environment names.
    pub fn chosen_store(&self) -> Option<PathBuf> {
        let from_environment = || std::env::var_os("DRIFTLOG_STORE").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        self.store.clone().or_else(from_environment)
    }

    /// The daemon that `--daemon` or the environment names. A flag goes before a variable, and then a store does.
    pub fn chosen_daemon(&self) -> Result<Option<String>> {
        ensure!(self.daemon.is_none() || self.store.is_none(), "pass either --daemon or --store, not both");
        let from_environment = std::env::var("DRIFTLOG_DAEMON").ok().filter(|address| !address.is_empty());
        Ok(self.daemon.clone().or(from_environment.filter(|_| self.chosen_store().is_none())))
    }

    /// Returns the folder to write a store in: the one that the user chose, or else `name` in the data directory.
    pub fn store_or(&self, name: &str) -> Result<PathBuf> {
        match self.chosen_store() {
            Some(url) if archive::is_url(&url) => {
                bail!("an archive can only be read: give --store a folder, and `run --archive` the URL")
            }
            Some(dir) => Ok(dir),
            None => {
                let safe_name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_");
                Ok(stores::data_dir()?.join(safe_name))
            }
        }
    }

    /// Returns the folder in which the API server at this URL is recorded.
    pub fn store_of_server(&self, server: &str) -> Result<PathBuf> {
        self.store_or(server.split_once("://").map_or(server, |(_, address)| address))
    }

    /// Opens the store to read: the chosen one, else the current cluster's, else the only one if there is no cluster.
    pub fn open_store(&self) -> Result<Store> {
        if let Some(Caller { store, visibility, .. }) = &self.caller {
            return Ok(visibility.iter().cloned().fold(Store::open(store)?, Store::restricted_to));
        }
        ensure!(self.daemon.is_none(), "this subcommand cannot ask a daemon; give it --store, or a capture");
        if let Some(dir) = self.chosen_store() {
            return stores::open(&dir);
        }

        let existing = stores::in_data_dir()?;
        let problem = match block_on(self.target().server_and_namespace())? {
            Ok((server, _)) => {
                let dir = self.store_of_server(&server)?;
                if existing.contains(&dir) {
                    return Ok(Store::open(&dir)?);
                }
                format!("nothing has been recorded of {server}")
            }
            Err(error) if self.kubeconfig.is_some() || self.context.is_some() => return Err(error.into()),
            Err(_) => {
                if let [only] = existing.as_slice() {
                    inform(format_args!("Reading the store {}", only.display()));
                    return Ok(Store::open(only)?);
                }
                "no store is chosen".into()
            }
        };

        if existing.is_empty() {
            bail!("{problem}; record with `driftlog run`, read a capture with -f FILE, or try `driftlog demo`");
        }
        let choices: Vec<String> = existing.iter().map(|dir| stores::flag(dir)).collect();
        bail!("{problem}; pass {}", choices.join(" or "))
    }

    /// Whether the kubeconfig names a cluster of which there is no store, and no other store was chosen.
    pub fn has_only_a_cluster(&self) -> Result<bool> {
        if self.caller.is_some() || self.chosen_store().is_some() {
            return Ok(false);
        }
        let Ok((server, _)) = block_on(self.target().server_and_namespace())? else { return Ok(false) };
        Ok(!stores::in_data_dir()?.contains(&self.store_of_server(&server)?))
    }

    /// Returns the namespace that kubectl would use, if its context is for the store's cluster.
    pub fn namespace_for(&self, store: &Store) -> Option<String> {
        if let Some(caller) = &self.caller {
            return caller.namespace.clone();
        }
        let cluster = store.manifest().cluster.as_ref()?;
        let (server, namespace) = block_on(self.target().server_and_namespace()).ok()?.ok()?;
        (server == cluster.server).then_some(namespace)
    }
}
