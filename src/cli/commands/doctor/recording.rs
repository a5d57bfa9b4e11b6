//! What `run` would record of this cluster, what it would leave out, and why.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use driftlog_adapters::{Catalog, Connection, Permission, ServedKind};
use driftlog_engine::{Kind, LeftOut, Settings, WatchList, needs};

use super::Checklist;
use crate::render::text::count;

/// A reason that covers more resources than this names only the first few.
const MAX_NAMED: usize = 12;

impl Checklist {
    pub(super) async fn check_namespaces(&mut self, connection: &Connection, settings: &Settings) {
        for name in &settings.namespaces {
            if let Ok(false) = connection.has_namespace(name).await {
                self.fail("kinds", format!("the cluster has no namespace {name}"));
            }
        }
    }

    /// Nothing here fails the check: a daemon works without the kinds that only a pattern asks for.
    pub(super) async fn describe_recording(
        &mut self,
        connection: &Connection,
        settings: &Settings,
        catalog: &Catalog,
    ) -> Result<()> {
        let list = WatchList::new(&settings.watch);
        let mut named = BTreeSet::new();
        for name in list.names() {
            named.extend(connection.kind_named(name).await?);
        }

        let mut recorded = 0;
        let mut left_out = BTreeMap::<&str, Vec<String>>::new();
        for (kind, served) in &catalog.kinds {
            let is_read = needs(settings).any(|need| need.kind == *kind && need.namespace.is_none());
            let reason = match why_left_out(kind, served, settings, &list, is_read).filter(|_| !named.contains(kind)) {
                Some(reason) => reason,
                None if may_watch(connection, settings, kind, served).await? => {
                    recorded += 1;
                    continue;
                }
                None => "they are forbidden; apply what `driftlog rbac` prints to record them",
            };
            let resource = format!("{}.{}", served.plural, kind.group);
            left_out.entry(reason).or_default().push(resource.trim_end_matches('.').into());
        }

        self.pass("records", format!("{recorded} of the cluster's {}", count(catalog.kinds.len(), "kind")));
        for (reason, resources) in left_out {
            self.pass("omits", format!("{}: {reason}", name_some(&resources)));
        }
        let down = catalog.unread_groups.iter().filter(|group| list.covers_group(group));
        for group in down {
            self.pass("omits", format!("the API group {group}: it does not answer"));
        }
        for excluded in list.exclusions() {
            let only_this = WatchList::new(&[format!("!{excluded}")]);
            if catalog.kinds.iter().all(|(kind, served)| only_this.exclusion_of(kind, &served.plural).is_none()) {
                self.pass("records", format!("`!{excluded}` in `watch` matches none of the cluster's kinds"));
            }
        }
        for warning in settings.overridden_exclusions() {
            self.pass("records", warning);
        }
        Ok(())
    }
}

/// For a kind that `watch` does not name. `is_read` says whether a rule reads it in every namespace.
fn why_left_out(
    kind: &Kind,
    served: &ServedKind,
    settings: &Settings,
    list: &WatchList,
    is_read: bool,
) -> Option<&'static str> {
    if !settings.namespaces.is_empty() && !served.is_namespaced {
        Some("they are in no namespace")
    } else if is_read {
        None
    } else if let Some(row) = LeftOut::of(&kind.group, &served.plural) {
        Some(row.reason)
    } else if !served.can_be_watched {
        Some("the server cannot list and watch them")
    } else {
        (!list.matches(kind, &served.plural)).then_some("the `watch` setting leaves them out")
    }
}

async fn may_watch(connection: &Connection, settings: &Settings, kind: &Kind, served: &ServedKind) -> Result<bool> {
    let mut permission = Permission::default();
    permission.verb = "watch";
    permission.group = kind.group.to_string();
    permission.resource = served.plural.to_string();
    if settings.namespaces.is_empty() || !served.is_namespaced {
        return Ok(connection.is_allowed(&permission).await?);
    }
    for namespace in &settings.namespaces {
        permission.namespace = Some(namespace.clone());
        if !connection.is_allowed(&permission).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn name_some(resources: &[String]) -> String {
    match resources.split_at_checked(MAX_NAMED) {
        Some((named, others)) if !others.is_empty() => format!("{} and {} more", named.join(", "), others.len()),
        _ => resources.join(", "),
    }
}
