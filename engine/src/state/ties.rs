//! Indexes across all kinds, by what ties one object to another.

use std::collections::BTreeSet;

use crate::{Kind, Name, Object, ObjectKey, is_manual_tool, references_of};

/// What an object is listed under.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tie {
    /// It has an owner with this uid.
    Owner(Name),
    /// It has no owner, and this field manager writes it.
    Writer(Name),
    /// It is a custom resource, and this field manager writes its status.
    Controller(Name),
    /// It is a workload whose pods use an object of this kind and name.
    Uses(Kind, Name),
}

/// Which ties an index has. Each index is built only when a rule first asks for it.
#[derive(Debug, Clone, Copy)]
pub(super) enum Ties {
    OfChildren,
    OfWorkloads,
}

impl Ties {
    fn of(self, object: &Object) -> Vec<Tie> {
        match self {
            Ties::OfChildren => Tie::of_child(object),
            Ties::OfWorkloads if !is_workload(object) => Vec::new(),
            Ties::OfWorkloads => {
                references_of(object).into_iter().map(|it| Tie::Uses(it.target.kind, it.target.name)).collect()
            }
        }
    }

    /// This runs for every event, so it compares what the scans hold and parses nothing.
    fn are_same(self, old: &Object, new: &Object) -> bool {
        match self {
            Ties::OfChildren => {
                old.scan().owners_hash == new.scan().owners_hash
                    && old.status_writer() == new.status_writer()
                    && old.writers().map(|(manager, _)| manager).eq(new.writers().map(|(manager, _)| manager))
            }
            Ties::OfWorkloads => {
                let generation = old.scan().generation;
                !is_workload(old)
                    || generation.is_some() && generation == new.scan().generation && old.uid() == new.uid()
            }
        }
    }

    fn entries(self, object: &Object) -> impl Iterator<Item = (Tie, Name, Kind, Name)> {
        let ObjectKey { kind, namespace, name } = object.key();
        self.of(object).into_iter().map(|tie| (tie, namespace.clone(), kind.clone(), name.clone()))
    }
}

fn is_workload(object: &Object) -> bool {
    let kind = &object.key().kind;
    kind.group == "apps" && ["Deployment", "StatefulSet", "DaemonSet"].contains(&kind.name.as_str())
}

impl Tie {
    /// The pods of Kubernetes' own workloads have no ties. They are most of a cluster, and no rule asks for them here.
    fn of_child(object: &Object) -> Vec<Tie> {
        let kind = &object.key().kind;
        let scan = object.scan();
        let mut ties = Vec::new();
        if scan.owners_hash.is_none() && *kind != Kind::POD {
            let writers = object.writers().map(|(manager, _)| manager).filter(|manager| !is_manual_tool(manager));
            ties.extend(writers.map(|manager| Tie::Writer(manager.into())));
        } else if *kind != Kind::POD || scan.has_custom_owner {
            let owners = object.owner_references().into_iter().filter(|owner| !owner.uid.is_empty());
            ties.extend(owners.map(|owner| Tie::Owner(owner.uid)));
        }
        ties.extend(object.status_writer().filter(|_| kind.is_custom()).map(|manager| Tie::Controller(manager.into())));
        ties
    }
}

/// The entries of one tie are ordered by namespace first.
#[derive(Debug, Clone)]
pub(super) struct TieIndex {
    ties: Ties,
    entries: BTreeSet<(Tie, Name, Kind, Name)>,
}

impl TieIndex {
    pub fn of<'a>(ties: Ties, objects: impl Iterator<Item = &'a Object>) -> TieIndex {
        TieIndex { ties, entries: objects.flat_map(|object| ties.entries(object)).collect() }
    }

    /// Follows the change of one object from `old` to `new`.
    pub fn update(&mut self, old: Option<&Object>, new: Option<&Object>) {
        if old.zip(new).is_some_and(|(old, new)| self.ties.are_same(old, new)) {
            return;
        }
        for entry in old.into_iter().flat_map(|object| self.ties.entries(object)) {
            self.entries.remove(&entry);
        }
        self.entries.extend(new.into_iter().flat_map(|object| self.ties.entries(object)));
    }

    /// The objects with this tie, in one namespace or in all.
    pub fn keys(&self, tie: Tie, namespace: Option<Name>) -> impl Iterator<Item = ObjectKey> {
        let first = (tie.clone(), namespace.clone().unwrap_or_default(), Kind::fixed("", ""), Name::default());
        let found = self.entries.range(first..).take_while(move |(found_tie, found_namespace, ..)| {
            *found_tie == tie && namespace.as_ref().is_none_or(|wanted| wanted == found_namespace)
        });
        found.map(|(_, namespace, kind, name)| ObjectKey::new(kind.clone(), namespace, name))
    }
}
