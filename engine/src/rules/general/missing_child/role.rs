//! Names the part that a child plays for its parent, so that the children of different parents can be compared.

use crate::{Name, ObjectKey};

/// Stands for the parent's name in a role.
const PARENT: &str = "{name}";

/// Such as `Service {name}-headless`, for the Service `db-headless` of `db`.
pub(super) fn role_of(parent: &ObjectKey, child: &ObjectKey) -> Name {
    let is_separator = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric());
    let name = child.name.as_str();
    let mut places =
        name.rmatch_indices(parent.name.as_str()).map(|(at, found)| (&name[..at], &name[at + found.len()..]));
    match places.find(|(before, after)| is_separator(before.chars().last()) && is_separator(after.chars().next())) {
        Some((before, after)) => format!("{} {before}{PARENT}{after}", child.kind.name).into(),
        None => format!("{} {name}", child.kind.name).into(),
    }
}

/// The key that the child with this role has under `parent`. `example` is the child that has it under `peer`.
pub(super) fn key_for(parent: &ObjectKey, role: &str, peer: &ObjectKey, example: &ObjectKey) -> ObjectKey {
    let name = role.split_once(' ').map_or(role, |(_, name)| name).replace(PARENT, &parent.name);
    let namespace = if example.namespace == peer.namespace { &parent.namespace } else { &example.namespace };
    ObjectKey::new(example.kind.clone(), namespace, &name)
}

pub(super) fn is_named_after_parent(role: &str) -> bool {
    role.contains(PARENT)
}

/// Whether it is one of a series, such as a replica or a revision, of which a parent can have any number.
pub(super) fn is_numbered(role: &str) -> bool {
    role.ends_with(|c: char| c.is_ascii_digit())
}
