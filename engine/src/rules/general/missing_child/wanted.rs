//! Looks for a sign that an owner still wants a child that was deleted. A watch does not say who deleted it, and
//! operators remove their own children all the time, so there is no finding without such a sign.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::super::breach::precedents;
use super::super::family;
use super::super::leaves::{Leaf, leaves_of};
use super::peers::Peers;
use super::role;
use crate::object::untyped::{field, status_of};
use crate::rules::framework::Context;
use crate::{Object, ObjectKey, Span, Time, references_of};

/// With fewer peers than this, what they all have says too little, even about a child that the subject has had.
const MIN_PEERS: usize = 2;
/// An operator that removes a child of its own accord reports something within this time before.
const QUIET: Span = Span::minutes(1);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Wanted {
    /// Another child cannot work without it.
    UsedBy(ObjectKey),
    NamedInStatus,
    /// The owner now runs no pods at all.
    OnlyWorkload,
    AlwaysReplaced,
    /// This many other objects of the owner's kind have one, which is all of them.
    AllPeersHave(usize),
    /// See [`is_original_part`].
    OriginalPart,
}

impl Wanted {
    /// The signs that the objects show themselves. They hold whatever has changed in the owner's spec.
    pub fn by_reference(subject: &Object, siblings: &[&Object], child: &ObjectKey) -> Option<Wanted> {
        let user = siblings.iter().find(|sibling| !family::runs_once(sibling) && needs(sibling, child));
        let is_named = || is_named_in_status(subject, child).then_some(Wanted::NamedInStatus);
        user.map(|user| Wanted::UsedBy(user.key().clone())).or_else(is_named)
    }

    /// The signs that come from what is usual.
    pub fn by_habit(
        cx: &Context,
        subject: &Object,
        siblings: &[&Object],
        role: &str,
        ran_pods: bool,
    ) -> Option<Wanted> {
        if ran_pods && !siblings.iter().any(|sibling| family::runs_pods(sibling)) {
            return Some(Wanted::OnlyWorkload);
        }
        if !subject.key().kind.is_custom() {
            return None;
        }
        if cx.expectation(role).is_some_and(|learned| learned.met > 0) {
            return Some(Wanted::AlwaysReplaced);
        }
        let peers = Peers::of(cx, subject);
        let is_usual = peers.count() >= MIN_PEERS && peers.all_have(role) && !peers.differ_in_a_switch(subject);
        is_usual.then_some(Wanted::AllPeersHave(peers.count()))
    }

    pub fn is_by_reference(&self) -> bool {
        matches!(self, Wanted::UsedBy(_) | Wanted::NamedInStatus)
    }

    /// Whether the sign is still there. A habit is judged only once.
    pub fn still_holds(&self, cx: &Context, subject: &Object, child: &ObjectKey) -> bool {
        match self {
            Wanted::UsedBy(user) => cx.object(user).is_some_and(|user| needs(user, child)),
            Wanted::NamedInStatus => is_named_in_status(subject, child),
            _ => true,
        }
    }

    /// The sentences that give this sign, and the precedents if there are any.
    pub fn describe(&self, cx: &Context, subject: &Object, role: &str) -> String {
        let sign = match self {
            Wanted::UsedBy(user) => Some(format!("{} still refers to it.", family::name_within(subject, user))),
            Wanted::NamedInStatus => Some("The status still names it.".into()),
            Wanted::OnlyWorkload => Some("Nothing else runs its pods.".into()),
            Wanted::AlwaysReplaced => None,
            Wanted::OriginalPart => {
                Some("It was made with its owner, which has not changed since before the deletion.".into())
            }
            Wanted::AllPeersHave(count) => {
                Some(format!("All {count} others of this kind that were compared have one."))
            }
        };
        let learned = cx.expectation(role).filter(|learned| learned.met > 0);
        let habit = learned.map(|learned| precedents(learned.met, "deletion", "had a replacement", learned.within()));
        Vec::from_iter(sign.into_iter().chain(habit)).join(" ")
    }
}

fn needs(user: &Object, child: &ObjectKey) -> bool {
    let is_idle = family::is_workload(&user.key().kind) && !family::runs_pods(user);
    let is_serving = child.kind.name == "Service" && field(user, &["spec", "serviceName"]) == Some(child.name.clone());
    let is_needed = || references_of(user).iter().any(|it| it.target == *child && !it.is_optional && !it.is_guess);
    !is_idle && user.deleted_at().is_none() && (is_serving || is_needed())
}

/// The name alone could be that of another object, so the status must also give the kind, in a key or in a value.
fn is_named_in_status(subject: &Object, child: &ObjectKey) -> bool {
    let status = status_of(subject);
    let leaves = leaves_of(&status);
    let kind = child.kind.name.to_lowercase();
    let is_kind = |text: &str| text.eq_ignore_ascii_case(&kind) || text == child.kind.plural();
    let holder_of = |leaf: &Leaf| leaf.keys[..leaf.keys.len().saturating_sub(1)].join(".");
    let give_kind =
        BTreeSet::from_iter(leaves.iter().filter(|it| it.value.as_str().is_some_and(is_kind)).map(holder_of));
    leaves.iter().filter(|leaf| *leaf.value == child.name.as_str()).any(|name| {
        let path = name.keys.join(".").to_lowercase();
        let is_past = ["last", "previous", "history", "old"].iter().any(|word| path.contains(word));
        !is_past && (path.contains(&kind) || give_kind.contains(&holder_of(name)))
    })
}

/// Whether this is a lasting part that was made with its owner and named after it, and the owner has had no news that
/// could be the end of a need for it.
pub(super) fn is_original_part(subject: &Object, child: &Object, role: &str, now: Time) -> bool {
    let kind = &child.key().kind;
    let is_lasting_kind = family::is_workload(kind) || ["Service", "ConfigMap"].contains(&kind.name.as_str());
    let is_temporary =
        ["init", "bootstrap", "temp", "tmp", "migrat", "canary", "preview"].iter().any(|word| role.contains(word));
    let is_quiet = subject.last_written_at().max(child.created_at()).is_some_and(|time| time + QUIET <= now);
    is_lasting_kind
        && role::is_named_after_parent(role)
        && !role::is_numbered(role)
        && !is_temporary
        && family::is_created_with(subject, child)
        && is_quiet
}
