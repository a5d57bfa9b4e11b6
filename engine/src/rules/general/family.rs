//! Finds the children of an object, and the parents of a child.
//!
//! Most children name their owner. One that does not is linked by its writer and by timing: the controller that writes
//! the parent's status wrote it, either just after the parent was created or in answer to a change of the parent.
//!
//! These lookups are not recorded as reads. A rule hears of changes to children through its router.

use std::collections::BTreeSet;

use crate::object::json::Json;
use crate::object::untyped::field;
use crate::rules::framework::SeenEvent;
use crate::state::Tie;
use crate::{Change, Kind, Object, ObjectKey, Span, State, Version, owners_of, pod_template_pointer};

/// An object with more children than this is not judged, since each judgement reads them all.
const MAX_CHILDREN: usize = 200;
/// If a controller has more objects than this within reach of a child, timing cannot tell whose child it is.
const MAX_POSSIBLE_PARENTS: usize = 64;
/// An operator makes the first children of a new object within this time.
const CREATED_TOGETHER: Span = Span::minutes(1);

/// A spec that nests deeper than this is not empty.
const MAX_SEARCH_DEPTH: usize = 4;

fn object_of(version: &Version) -> &Object {
    &version.object
}

/// The objects that name the subject as an owner. It is `None` if there are too many.
pub(super) fn owned<'a>(state: &'a State, subject: &Object) -> Option<Vec<&'a Object>> {
    let owned = Vec::from_iter(state.tied(Tie::Owner(subject.uid().into()), None).take(MAX_CHILDREN + 1));
    (owned.len() <= MAX_CHILDREN).then(|| owned.into_iter().map(object_of).collect())
}

/// The owned and the linked children. It is `None` if there are too many.
pub(super) fn children<'a>(state: &'a State, subject: &Object) -> Option<Vec<&'a Object>> {
    let mut children = owned(state, subject)?;
    let mut unowned = unowned_by_same_controller(state, subject).peekable();
    if unowned.peek().is_some_and(|child| !possible_parents(state, child).is_empty()) && has_spec(subject) {
        let link = Link::to(state, subject);
        let is_linked =
            |child: &&Object| linked_parent(state, child).is_some_and(|parent| parent.key() == subject.key());
        children.extend(unowned.filter(|child| link.holds_for(child)).filter(is_linked));
    }
    Some(children)
}

/// The first objects that the subject owns, and those that its controller has written and that could be its children.
pub(super) fn possible_children<'a>(state: &'a State, subject: &Object) -> impl Iterator<Item = &'a Object> {
    let owned = state.tied(Tie::Owner(subject.uid().into()), None).take(MAX_CHILDREN).map(object_of);
    owned.chain(unowned_by_same_controller(state, subject))
}

pub(super) fn may_have_children(state: &State, subject: &Object) -> bool {
    possible_children(state, subject).next().is_some()
}

fn unowned_by_same_controller<'a>(state: &'a State, subject: &Object) -> impl Iterator<Item = &'a Object> {
    let key = subject.key();
    let controller = subject.status_writer().filter(|_| key.kind.is_custom());
    let namespace = Some(key.namespace.as_str()).filter(|namespace| !namespace.is_empty());
    let written = controller.into_iter().flat_map(move |name| state.tied(Tie::Writer(name.into()), namespace));
    written.take(MAX_CHILDREN).map(object_of).filter(|other| other.key().kind != key.kind)
}

/// The owners of an object that exist.
pub(super) fn owners<'a>(state: &'a State, child: &Object) -> Vec<&'a Object> {
    let scan = child.scan();
    if scan.owners_hash.is_none() || child.key().kind == Kind::POD && !scan.has_custom_owner {
        return Vec::new();
    }
    // A reference does not say whether the owner has a namespace.
    let existing = owners_of(child).into_iter().filter_map(|owner| {
        let cluster_scoped = || state.get(&ObjectKey::new(owner.key.kind.clone(), "", &owner.key.name));
        state.get(&owner.key).or_else(cluster_scoped).map(object_of).filter(|found| found.uid() == owner.uid)
    });
    existing.collect()
}

/// The owners of an object or, if it has none, every object for which its writer may have written it.
pub(super) fn possible_parents<'a>(state: &'a State, child: &Object) -> Vec<&'a Object> {
    let key = child.key();
    if child.scan().owners_hash.is_some() || key.kind == Kind::POD {
        return owners(state, child);
    }
    let reach: &[Option<&str>] = if key.namespace.is_empty() { &[None] } else { &[Some(&key.namespace), Some("")] };
    let writers = BTreeSet::from_iter(child.writers().map(|(manager, _)| manager));
    let reconciled = writers
        .into_iter()
        .flat_map(|writer| reach.iter().flat_map(move |within| state.tied(Tie::Controller(writer.into()), *within)));
    let mut parents = Vec::from_iter(reconciled.take(MAX_POSSIBLE_PARENTS + 1).map(object_of));
    if parents.len() > MAX_POSSIBLE_PARENTS {
        parents.clear();
    }
    parents.retain(|parent| parent.key().kind != key.kind);
    parents
}

/// The owners of an object or, if it has none, the one object that it is linked to.
pub(super) fn parents<'a>(state: &'a State, child: &Object) -> Vec<&'a Object> {
    if child.scan().owners_hash.is_some() { owners(state, child) } else { Vec::from_iter(linked_parent(state, child)) }
}

/// Of several objects that were created together, only one whose change the child has answered counts.
fn linked_parent<'a>(state: &'a State, child: &Object) -> Option<&'a Object> {
    let mut linked = possible_parents(state, child);
    linked.retain(|parent| Link::to(state, parent).holds_for(child) && has_spec(parent));
    if linked.len() > 1 {
        linked.retain(|parent| Link::to(state, parent).answers.contains(child.key()));
    }
    (linked.len() == 1).then(|| linked[0])
}

/// An object with an empty spec, such as a ClusterOperator, only reports, and wants no children.
pub(super) fn has_spec(object: &Object) -> bool {
    object.text().root().get("spec").is_some_and(|spec| has_value(spec, MAX_SEARCH_DEPTH))
}

fn has_value(json: Json, depth: usize) -> bool {
    if json.is_map() && depth > 0 {
        return json.fields().any(|(_, value)| has_value(value, depth - 1));
    }
    !json.is_null() && json.parse::<String>().is_none_or(|text| !text.is_empty())
}

/// The timing that ties unowned objects to one parent.
struct Link<'a> {
    parent: &'a Object,
    /// The objects that were written in answer to its changes, as far as the precedents have them.
    answers: BTreeSet<&'a ObjectKey>,
}

impl<'a> Link<'a> {
    fn to(state: &'a State, parent: &'a Object) -> Link<'a> {
        let learned = state.ledger.expectations.of_kind(super::ignored_change::RULE.name, &parent.key().kind);
        let precedents = learned.flat_map(|(_, expectation)| &expectation.precedents);
        let answers = precedents.filter(|it| it.cause.object == *parent.key()).map(|it| &it.effect.object);
        Link { parent, answers: answers.collect() }
    }

    fn holds_for(&self, child: &Object) -> bool {
        self.answers.contains(child.key()) || is_created_with(self.parent, child)
    }
}

pub(super) fn is_created_with(parent: &Object, child: &Object) -> bool {
    let created = parent.created_at().zip(child.created_at());
    created.is_some_and(|(parent, child)| (parent..=parent + CREATED_TOGETHER).contains(&child))
}

/// Whether the event created or deleted an object, or changed more of it than its status.
pub(super) fn is_write(event: &SeenEvent) -> bool {
    event.change != Change::Forgotten
        && event.updated_from().is_none_or(|old| !old.differs_only_in_status(&event.object))
}

/// Whether objects of this kind keep pods running.
pub(super) fn is_workload(kind: &Kind) -> bool {
    pod_template_pointer(kind) == Some("/spec/template") && kind.name != "Job"
}

/// Whether the object is a workload that wants at least one pod.
pub(super) fn runs_pods(object: &Object) -> bool {
    is_workload(&object.key().kind) && field::<u64>(object, &["spec", "replicas"]) != Some(0)
}

/// A quick test, which may also pass two versions with the same spec.
pub(super) fn may_differ_in_spec(before: &Object, after: &Object) -> bool {
    match (before.scan().generation, after.scan().generation) {
        (Some(old), Some(new)) => old != new,
        _ => has_new_spec(before, after),
    }
}

/// Whether both versions have a spec, and its text differs.
pub(super) fn has_new_spec(before: &Object, after: &Object) -> bool {
    let texts = [before, after].map(Object::text);
    let [old, new] = texts.each_ref().map(|text| text.root().get("spec"));
    old.zip(new).is_some_and(|(old, new)| !old.is_identical(new))
}

/// Whether objects of this kind run once and are then history.
pub(super) fn runs_once(object: &Object) -> bool {
    let kind = &object.key().kind;
    let restart_policy = || field::<String>(object, &["spec", "restartPolicy"]);
    kind.group == "batch" && kind.name == "Job"
        || *kind == Kind::POD && restart_policy().is_some_and(|it| it != "Always")
}

/// A child's kind and name, with its namespace only if that is not the parent's.
pub(super) fn name_within(parent: &Object, child: &ObjectKey) -> String {
    if child.namespace == parent.key().namespace {
        format!("{} {}", child.kind.name, child.name)
    } else {
        child.to_string()
    }
}
