//! Decides whether a change should have had an effect that it has not had, and says why.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::super::breach::{Breach, precedents};
use super::super::leaves::leaves_of;
use super::super::{excuses, family};
use super::edit::{Doubt, Edit};
use super::pending::Pending;
use super::search::Needle;
use super::{is_always_answered, pod_settings};
use crate::object::untyped::status_of;
use crate::rules::framework::Context;
use crate::views::Stage;
use crate::{Object, ObjectKey};

/// After this many changes with an effect, the words of a field are taken to differ in meaning.
const PRECEDENTS_FOR_A_WORD: u32 = 5;

/// What shows that a change was ignored. The fault lasts for as long as this does.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Sign {
    OldValueInChild(ObjectKey),
    OldValueInStatus,
    /// This child should have been written, and no child has been.
    NoWrite(ObjectKey),
}

/// The old value that the status still has, if it does not have the new one too, as a history would.
pub(super) fn old_value_in_status<'e>(subject: &Object, edit: &'e Edit) -> Option<&'e Needle> {
    // The status of Kubernetes' own kinds counts what exists, and mirrors nothing.
    if edit.old.is_empty() || !subject.key().kind.is_custom() {
        return None;
    }
    let status = status_of(subject);
    let mut leaves = leaves_of(&status);
    leaves.retain(|leaf| !leaf.keys.iter().any(|key| key.ends_with("onditions") || key.ends_with("essage")));
    let has_new = edit.new.as_ref().is_some_and(|new| leaves.iter().any(|leaf| new.may_be_in(leaf)));
    // These parts tell of the past, or of a cloud service that may apply a change in its own time.
    let is_no_mirror = |key: &&str| key.ends_with("istory") || key.starts_with("previous") || *key == "atProvider";
    leaves.retain(|leaf| !leaf.keys.iter().any(is_no_mirror));
    let is_mirrored = |old: &&Needle| leaves.iter().any(|leaf| old.is_copied_in(leaf));
    edit.old.iter().filter(|_| !has_new).filter(is_mirrored).find(|old| has_left(subject, old))
}

/// The old value that this child still has.
pub(super) fn old_value_in<'e>(child: &Object, edit: &'e Edit) -> Option<&'e Needle> {
    let intent = child.intent();
    let leaves = leaves_of(&intent);
    edit.old.iter().find(|old| leaves.iter().any(|leaf| old.is_copied_in(leaf)))
}

pub(super) fn has_new_value(child: &Object, edit: &Edit) -> bool {
    edit.new.as_ref().is_some_and(|new| leaves_of(&child.intent()).iter().any(|leaf| new.may_be_in(leaf)))
}

/// Whether the subject no longer has the value anywhere. Otherwise a child may have it from that other place.
fn has_left(subject: &Object, old: &Needle) -> bool {
    let mut own = subject.intent();
    own["metadata"]["names"] = Value::from([&subject.key().namespace, &subject.key().name].map(|name| name.as_str()));
    !leaves_of(&own).iter().any(|leaf| old.is_copied_in(leaf))
}

/// Returns `None` if nothing says that the change should have had an effect.
pub(super) fn find(cx: &Context, subject: &Object, children: &[&Object], change: &Pending) -> Option<(Sign, Breach)> {
    let edit = &change.edit;
    let (sign, what_is_wrong) = in_children(cx, subject, children, change).or_else(|| in_status(subject, change))?;

    let mut message = format!("{} at {}. {what_is_wrong}", edit.describe(), change.cause.time.whole_seconds());
    let mut history = vec![change.cause.cited(edit.describe())];
    let is_in_status = matches!(sign, Sign::OldValueInStatus);
    if let Some(learned) = cx.expectation(&edit.field).filter(|it| it.met > 0 && !is_in_status) {
        message += " ";
        message += &precedents(learned.met, "change", "reached a child", learned.within());
        history.extend(learned.cite(&format!("{} changed", edit.field), "it was written in answer"));
    }
    let reason = match sign {
        Sign::OldValueInChild(_) => "OldValueInChild",
        Sign::OldValueInStatus => "OldValueInStatus",
        Sign::NoWrite(_) => "NoChildWritten",
    };
    Some((sign, Breach::new(cx, &edit.field, reason, message).citing(history)))
}

fn in_status(subject: &Object, change: &Pending) -> Option<(Sign, String)> {
    let old = old_value_in_status(subject, &change.edit).filter(|_| change.is_mirrored_in_status)?;
    Some((Sign::OldValueInStatus, format!("Its status still has {old}.")))
}

fn in_children(cx: &Context, subject: &Object, children: &[&Object], change: &Pending) -> Option<(Sign, String)> {
    let edit = &change.edit;
    let is_autoscaled = |child: &&Object| edit.path.ends_with("eplicas") && excuses::is_autoscaled(cx, child.key());
    let is_left_alone = |child: &&Object| is_autoscaled(child) || excuses::is_paused(cx, child);
    if children.iter().any(is_left_alone) {
        return None;
    }
    let is_new_value_elsewhere = children.iter().any(|child| has_new_value(child, edit));

    let learned = cx.expectation(&edit.field);
    let has_never_had_effect = learned.is_some_and(|it| it.met == 0 && it.unmet > 0);
    // An object that is made from a template keeps it. Only workloads are known to be updated from theirs.
    let is_for_new_children = edit.field.to_lowercase().contains("template") && learned.is_none_or(|it| it.met == 0);
    let holders = children.iter().filter(|child| {
        let is_exempt =
            is_for_new_children && subject.key().kind.is_custom() && !family::is_workload(&child.key().kind);
        !is_exempt
            && !is_kept_as_it_was(subject, child)
            && (!is_new_value_elsewhere || is_left_out(subject, child, edit))
    });
    let holder = holders.into_iter().find_map(|child| {
        let old = old_value_in(child, edit).filter(|old| has_left(subject, old))?;
        // A short value can be there by chance, which a write that left it there makes likely.
        let is_proof = old.is_distinctive() || !change.is_answered && !has_never_had_effect;
        is_proof.then_some((child.key(), old))
    });
    if let Some((child, old)) = holder {
        let name = family::name_within(subject, child);
        return Some((Sign::OldValueInChild(child.clone()), format!("{name} still has {old}.")));
    }
    if change.is_answered || is_new_value_elsewhere {
        return None;
    }

    let child = usual_target(cx, children, edit)
        .or_else(|| pod_settings::child_meant(subject, children, edit).filter(|_| !has_never_had_effect))?;
    let name = family::name_within(subject, child);
    let lack = if edit.new.is_some() {
        "does not have that, and has not been written since"
    } else {
        "has not been written since"
    };
    Some((Sign::NoWrite(child.clone()), format!("{name} {lack}.")))
}

/// Whether an operator keeps this child with its old values on purpose: a finished run, an old revision, or a volume.
fn is_kept_as_it_was(subject: &Object, child: &Object) -> bool {
    let is_record = match child.key().kind.name.as_str() {
        "PersistentVolumeClaim" | "ControllerRevision" => true,
        "ReplicaSet" | "ReplicationController" => !family::runs_pods(child),
        _ => {
            child.key().kind.is_custom() && !matches!(Stage::of(child), stage if stage.is_at_rest() && !stage.has_ended)
        }
    };
    is_record && subject.key().kind.is_custom()
}

/// Whether this workload runs with an unusual old value and lacks the new one, whatever its siblings have. An operator
/// can update one of its workloads and forget another.
pub(super) fn is_left_out(subject: &Object, child: &Object, edit: &Edit) -> bool {
    let is_revision = child.key().kind.name.starts_with("Replica");
    subject.key().kind.is_custom()
        && !is_revision
        && family::runs_pods(child)
        && old_value_in(child, edit).is_some_and(Needle::is_distinctive)
        && !has_new_value(child, edit)
}

/// A child of the kind that has always been written after a change of this field.
fn usual_target<'a>(cx: &Context, children: &[&'a Object], edit: &Edit) -> Option<&'a ObjectKey> {
    let is_expected = is_always_answered(&cx.state.ledger.expectations, &cx.topic(&edit.field));
    let learned = cx.expectation(&edit.field).filter(|learned| match edit.doubt {
        None => is_expected,
        Some(Doubt::Synonym) => is_expected && learned.met >= PRECEDENTS_FOR_A_WORD,
        Some(Doubt::Implied) => false,
    })?;
    let written = &learned.precedents.back()?.effect.object;
    let of_kind = children.iter().map(|child| child.key()).filter(|child| child.kind == written.kind);
    // Among several of that kind, the name that ends most like the precedent's is the likely one.
    let shared_ending =
        |name: &str| name.chars().rev().zip(written.name.chars().rev()).take_while(|(a, b)| a == b).count();
    of_kind.max_by_key(|child| shared_ending(&child.name))
}
