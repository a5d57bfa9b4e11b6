//! Resolves the names under `watch:`, and keeps trying those that the cluster does not have yet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use driftlog_engine::{Kind, Name};

use super::Shared;
use super::backoff::Backoff;
use super::supervisor::Signal;
use crate::kubernetes::discovery::Lookup;
use crate::kubernetes::panics;
use crate::kubernetes::resource::Resource;

/// The outcome of one attempt to look up the names that were still unresolved.
#[derive(Default)]
pub(super) struct Resolution {
    /// The revision of the plan that the names are from.
    pub revision: u64,
    pub found: BTreeMap<String, Resource>,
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

/// Looks up the `pending` names until all are found, and signals each attempt to the supervisor. Warns once of each
/// missing name that is among `expected`.
pub(super) async fn resolve(
    shared: Arc<Shared>,
    revision: u64,
    mut pending: BTreeSet<String>,
    mut expected: BTreeSet<String>,
) {
    let mut backoff = Backoff::polling();
    loop {
        let mut resolution = Resolution { revision, ..Resolution::default() };
        for name in &pending {
            match panics::catch(shared.connection.resolve_name(name)).await.flatten() {
                Ok(Lookup::Found(resource)) => _ = resolution.found.insert(name.clone(), resource),
                Ok(Lookup::Missing { unread_groups }) => {
                    resolution.unread_groups.groups.extend(unread_groups);
                    if expected.remove(name) {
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

        pending.retain(|name| !resolution.found.contains_key(name));
        shared.signal(Signal::Resolved(resolution));
        if pending.is_empty() {
            return;
        }
        backoff.wait(None).await;
    }
}
