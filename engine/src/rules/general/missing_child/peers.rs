//! Compares an object's children with those of the other objects of its kind.

use std::collections::BTreeMap;

use super::super::{excuses, family};
use super::role::{is_numbered, key_for, role_of};
use super::switches::Settings;
use crate::rules::framework::Context;
use crate::views::Stage;
use crate::{Name, Object, ObjectKey, Query, Span};

/// Only this many objects of the kind are read, so that comparing each of them costs no more for a large kind.
const MAX_PEERS: usize = 30;
/// A younger object may not have all its children yet.
pub(super) const MIN_AGE: Span = Span::minutes(2);

/// Some other objects of the subject's kind, each with its children by role.
pub(super) struct Peers<'a>(Vec<(&'a Object, BTreeMap<Name, &'a ObjectKey>)>);

/// A child that all the peers have.
pub(super) struct Usual {
    pub role: Name,
    /// The key that it would have under the subject.
    pub key: ObjectKey,
}

impl<'a> Peers<'a> {
    /// Those that are at rest. An object that is paused, starting or failing may lack children for that reason.
    pub fn of(cx: &Context<'a>, subject: &Object) -> Peers<'a> {
        let of_kind = cx.state.select_first(&Query::all(subject.key().kind.clone(), None), MAX_PEERS + 1);
        let others = of_kind.into_iter().map(|version| &*version.object).filter(|peer| peer.key() != subject.key());
        let mut peers = Vec::new();
        for peer in others.filter(|peer| peer.deleted_at().is_none()) {
            let children = family::owned(cx.state, peer).unwrap_or_default();
            let is_new = || peer.created_at().is_some_and(|time| cx.now() < time + MIN_AGE);
            if children.is_empty() && !is_new() && Stage::of(peer).is_at_rest() {
                // No child is common to all, whatever the other peers have.
                return Peers(Vec::new());
            }
            let lasting = children.into_iter().filter(|child| !family::runs_once(child)).map(Object::key);
            let roles = BTreeMap::from_iter(lasting.map(|child| (role_of(peer.key(), child), child)));
            peers.extend((!roles.is_empty()).then_some((peer, roles)));
        }
        Peers(peers)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn all_have(&self, role: &str) -> bool {
        !is_numbered(role) && self.0.iter().all(|(_, roles)| roles.contains_key(role))
    }

    /// Whether the subject's spec differs from theirs in a way that may call for fewer children.
    pub fn differ_in_a_switch(&self, subject: &Object) -> bool {
        Settings::of(subject).may_turn_off(&Vec::from_iter(self.0.iter().map(|(peer, _)| Settings::of(peer))))
    }

    /// The children that all the peers have and the subject lacks. A child with another name counts as present, so the
    /// subject must also have fewer of that kind than any peer.
    pub fn lacked_by(&self, cx: &Context, subject: &Object, children: &[&Object]) -> Vec<Usual> {
        let Some((first, roles)) = self.0.first() else { return Vec::new() };
        let common = roles.iter().filter(|(role, _)| self.all_have(role));
        let usual = common
            .map(|(role, child)| Usual { role: role.clone(), key: key_for(subject.key(), role, first.key(), child) });
        let is_lacking = |Usual { key, .. }: &Usual| {
            let own = children.iter().filter(|child| child.key().kind == key.kind).count();
            cx.state.get(key).is_none()
                && excuses::is_known_in_full(cx, key)
                && self.0.iter().all(|(_, roles)| roles.values().filter(|child| child.kind == key.kind).count() > own)
        };
        usual.filter(is_lacking).collect()
    }
}
