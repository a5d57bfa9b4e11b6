//! Which cluster and which store a command is about.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use driftlog_adapters::Target;
use driftlog_engine::Span;
use driftlog_store::Store;

use crate::cli::archive;
use crate::cli::exit::Environment;
use crate::render::terminal::{quoted, tell};

#[derive(clap::Args)]
#[command(next_help_heading = "Store and cluster")]
pub struct GlobalArgs {
    /// The store's folder, or its s3:// archive [default: $DRIFTLOG_STORE, else the cluster's own in the user's data directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// How long to wait for one answer from the API server [default: 30s]
    #[arg(long, global = true, value_name = "DURATION")]
    request_timeout: Option<Span>,
}

impl GlobalArgs {
    pub fn target(&self) -> Target {
        let mut target = Target::default();
        (target.kubeconfig, target.context) = (self.kubeconfig.clone(), self.context.clone());
        target.request_timeout = self.request_timeout.map(Into::into);
        target
    }

    fn chosen_store(&self) -> Option<PathBuf> {
        let from_environment = || std::env::var_os("DRIFTLOG_STORE").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        self.store.clone().or_else(from_environment)
    }

    /// The store that the user chose, or else the one of this name in the data directory.
    pub fn store_or(&self, name: &str) -> Result<PathBuf> {
        if self.chosen_store().is_some_and(|dir| archive::is_url(&dir)) {
            bail!("an archive can only be read: give --store a folder, and `run --archive` the URL");
        }
        let safe = name.replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_");
        self.chosen_store().map_or_else(|| Ok(data_dir()?.join(safe)), Ok)
    }

    pub fn store_of_server(&self, server: &str) -> Result<PathBuf> {
        self.store_or(server.split_once("://").map_or(server, |(_, address)| address))
    }

    /// The store to read: the chosen one, the current cluster's, or the only one if no cluster is configured.
    pub fn open_store(&self) -> Result<Store> {
        if let Some(dir) = self.chosen_store() {
            return open_store_at(&dir);
        }
        let existing = stores_in(&data_dir()?);
        let lack = match (block_on(self.target().server_and_namespace())?, existing.as_slice()) {
            (Ok((server, _)), _) => match self.store_of_server(&server)? {
                dir if existing.contains(&dir) => return Ok(Store::open(&dir)?),
                _ => format!("nothing has been recorded of {server}"),
            },
            (Err(error), _) if self.kubeconfig.is_some() || self.context.is_some() => return Err(error.into()),
            (Err(_), [only]) => {
                tell(format_args!("Reading the store {}", only.display()));
                return Ok(Store::open(only)?);
            }
            (Err(_), _) => "no store is chosen".into(),
        };
        if existing.is_empty() {
            bail!("{lack}; record with `driftlog run`, read a capture with -f FILE, or try `driftlog demo`");
        }
        let choices: Vec<String> = existing.iter().map(|dir| store_flag(dir)).collect();
        bail!("{lack}; pass {}", choices.join(" or "))
    }

    /// The namespace that kubectl would use, if its context is for the store's cluster.
    pub fn namespace_for(&self, store: &Store) -> Option<String> {
        let cluster = store.manifest().cluster.as_ref()?;
        let (server, namespace) = block_on(self.target().server_and_namespace()).ok()?.ok()?;
        (server == cluster.server).then_some(namespace)
    }
}

/// The flag that selects a store, ready to paste into a shell.
pub fn store_flag(dir: &Path) -> String {
    format!("--store {}", quoted(&dir.to_string_lossy()))
}

pub fn open_store_at(path: &Path) -> Result<Store> {
    if archive::is_url(path) { archive::open(&path.to_string_lossy()) } else { Ok(Store::open(path)?) }
}

pub fn is_store(path: &Path) -> bool {
    // An import that was killed while it replaced the log leaves that as `log.replaced`.
    let has_log = || ["log", "log.replaced"].iter().any(|name| path.join(name).is_dir());
    archive::is_url(path) || path.join("store.json").is_file() && has_log()
}

fn data_dir() -> Result<PathBuf> {
    Ok(dirs::data_dir().context("there is no home folder to keep a store in; pass --store DIR")?.join("driftlog"))
}

fn stores_in(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let mut stores: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(|path| is_store(path)).collect();
    stores.sort();
    stores
}

pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_current_thread().enable_all().build();
    built.context(Environment("cannot start the network runtime".into()))
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    Ok(runtime()?.block_on(work))
}
