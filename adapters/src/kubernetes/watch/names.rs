//! Finds the resources that `watch:` asks for. It keeps trying the names that the cluster does not have yet, and for
//! patterns it keeps reading the catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use driftlog_engine::{Kind, Name, WatchList};

use super::Shared;
use super::backoff::Backoff;
use super::supervisor::Signal;
use crate::Catalog;
use crate::kubernetes::discovery::Lookup;
use crate::kubernetes::panics;
use crate::kubernetes::plan::Selection;
use crate::kubernetes::resource::Resource;

/// Discovery follows a new CustomResourceDefinition after a moment, and an operator installs many of them at once.
const SETTLE_TIME: Duration = Duration::from_millis(500);

/// The outcome of one attempt to look up the names that were still unresolved.
#[derive(Default)]
pub(super) struct Resolution {
    /// The revision of the plan that the names are from.
    pub revision: u64,
    pub found: BTreeMap<String, Resource>,
    /// `None` if it was not needed, or could not be read.
    pub catalog: Option<Catalog>,
    pub unread_groups: UnreadGroups,
}

/// The API groups that could not be read. An unresolved name may stand for any kind in them.
#[derive(Default)]
pub(super) struct UnreadGroups {
    /// A lookup failed as a whole, so nothing is known of any group.
    all: bool,
    groups: BTreeSet<Name>,
}

impl UnreadGroups {
    pub fn may_contain(&self, kind: &Kind) -> bool {
        self.all || self.groups.contains(&kind.group)
    }
}

pub(super) struct Resolver {
    shared: Arc<Shared>,
    revision: u64,
    list: WatchList,
    namespaces: Vec<String>,
    needs_catalog: bool,
    pending: BTreeSet<String>,
    /// The names to warn of, once, if they are missing.
    expected: BTreeSet<String>,
    /// The API groups that have been logged as down, and still are.
    down_groups: BTreeSet<Name>,
}

impl Resolver {
    pub fn new(shared: Arc<Shared>, revision: u64, selection: &Selection) -> Resolver {
        Resolver {
            shared,
            revision,
            list: selection.list.clone(),
            namespaces: selection.namespaces.clone(),
            needs_catalog: selection.needs_catalog(),
            pending: selection.unresolved_names().cloned().collect(),
            expected: selection.list.names().iter().cloned().collect(),
            down_groups: BTreeSet::new(),
        }
    }

    /// Signals each attempt to the supervisor, until nothing is left to find.
    pub async fn run(mut self) {
        let mut backoff = Backoff::polling();
        loop {
            let mut resolution = Resolution { revision: self.revision, ..Resolution::default() };
            if self.needs_catalog {
                resolution.catalog = self.read_catalog().await;
                resolution.unread_groups.all = resolution.catalog.is_none();
            }
            self.look_up_names(&mut resolution).await;
            backoff.set_patient(self.pending.is_empty() && resolution.catalog.is_some());
            self.shared.signal(Signal::Resolved(resolution));
            self.warn_of_missing_namespaces().await;
            if self.pending.is_empty() && !self.needs_catalog {
                return;
            }

            tokio::select! {
                () = backoff.wait(None) => {}
                () = self.shared.kinds_changed.notified() => {
                    backoff = Backoff::polling();
                    tokio::time::sleep(SETTLE_TIME).await;
                }
            }
        }
    }

    async fn read_catalog(&mut self) -> Option<Catalog> {
        let catalog = panics::catch(self.shared.connection.catalog()).await.flatten();
        let catalog = catalog.inspect_err(|error| tracing::debug!("cannot read the cluster's kinds: {error}")).ok()?;

        let down = BTreeSet::from_iter(catalog.unread_groups.iter().filter(|it| self.list.covers_group(it)).cloned());
        let new = Vec::from_iter(down.difference(&self.down_groups).map(Name::as_str));
        // Every aggregated API is out of reach for a moment after the server has started.
        if !new.is_empty() && !self.shared.pacer.is_in_outage() {
            tracing::warn!("these API groups do not answer, and are recorded once they do: {}", new.join(", "));
            self.down_groups = down;
        } else {
            self.down_groups.retain(|group| down.contains(group));
        }
        Some(catalog)
    }

    async fn look_up_names(&mut self, resolution: &mut Resolution) {
        for name in &self.pending {
            match panics::catch(self.shared.connection.resolve_name(name)).await.flatten() {
                Ok(Lookup::Found(resource)) => _ = resolution.found.insert(name.clone(), resource),
                Ok(Lookup::Missing { unread_groups }) => {
                    resolution.unread_groups.groups.extend(unread_groups);
                    if self.expected.remove(name) {
                        tracing::warn!("the cluster has no resource `{name}` to watch; it is recorded once it appears");
                    }
                }
                // The reflectors log an outage, so this need not.
                Err(error) => {
                    tracing::debug!("cannot look up `{name}`: {error}");
                    resolution.unread_groups.all = true;
                    if error.is_outage() {
                        break;
                    }
                }
            }
        }
        self.pending.retain(|name| !resolution.found.contains_key(name));
    }

    /// A list in a misspelt namespace succeeds, and is empty.
    async fn warn_of_missing_namespaces(&mut self) {
        for name in std::mem::take(&mut self.namespaces) {
            if let Ok(false) = self.shared.connection.has_namespace(&name).await {
                tracing::warn!("the cluster has no namespace `{name}`; it is recorded once it appears");
            }
        }
    }
}
