//! An index across all kinds, by the ties that can make one object the child of another.

use std::collections::BTreeSet;

use crate::{Kind, Name, Object, ObjectKey, is_manual_tool};

/// What an object is listed under.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tie {
    /// It has an owner with this uid.
    Owner(Name),
    /// It has no owner, and this field manager writes it.
    Writer(Name),
    /// It is a custom resource, and this field manager writes its status.
    Controller(Name),
}

impl Tie {
    /// The pods of Kubernetes' own workloads have no ties. They are most of a cluster, and no rule asks for them here.
    pub fn all_of(object: &Object) -> Vec<Tie> {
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
#[derive(Debug, Clone, Default)]
pub(super) struct Parentage(BTreeSet<(Tie, Name, Kind, Name)>);

fn entries(object: &Object) -> impl Iterator<Item = (Tie, Name, Kind, Name)> {
    let ObjectKey { kind, namespace, name } = object.key();
    Tie::all_of(object).into_iter().map(|tie| (tie, namespace.clone(), kind.clone(), name.clone()))
}

impl Parentage {
    pub fn of<'a>(objects: impl Iterator<Item = &'a Object>) -> Parentage {
        Parentage(objects.flat_map(entries).collect())
    }

    /// Follows the change of one object from `old` to `new`.
    pub fn update(&mut self, old: Option<&Object>, new: Option<&Object>) {
        if old.zip(new).is_some_and(|(old, new)| has_same_ties(old, new)) {
            return;
        }
        for entry in old.into_iter().flat_map(entries) {
            self.0.remove(&entry);
        }
        self.0.extend(new.into_iter().flat_map(entries));
    }

    /// The objects with this tie, in one namespace or in all.
    pub fn keys(&self, tie: Tie, namespace: Option<Name>) -> impl Iterator<Item = ObjectKey> {
        let first = (tie.clone(), namespace.clone().unwrap_or_default(), Kind::fixed("", ""), Name::default());
        let found = self.0.range(first..).take_while(move |(found_tie, found_namespace, ..)| {
            *found_tie == tie && namespace.as_ref().is_none_or(|wanted| wanted == found_namespace)
        });
        found.map(|(_, namespace, kind, name)| ObjectKey::new(kind.clone(), namespace, name))
    }
}

/// This runs for every event, so it compares what the scans hold and parses nothing.
fn has_same_ties(old: &Object, new: &Object) -> bool {
    old.scan().owners_hash == new.scan().owners_hash
        && old.status_writer() == new.status_writer()
        && old.writers().map(|(manager, _)| manager).eq(new.writers().map(|(manager, _)| manager))
}
