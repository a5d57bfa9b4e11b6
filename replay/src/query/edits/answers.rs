//! Tells the changes that controllers make in answer to others from those that began something.

use driftlog_engine::{Change, Kind, Name, Object, ObjectKey, Span, Time, is_manual_tool, owners_of};
use foldhash::{HashMap, HashSet};

use super::{Edit, is_person, namespace_of, template_owner};
use crate::Revision;

/// An operator may take this long to carry a change of an object down to what that object owns.
const OWNER_WINDOW: Span = Span::minutes(10);
/// Without an owner to link them, two changes belong together only if they are this close.
const DIRECT_WINDOW: Span = Span::seconds(30);
/// Two watches can deliver a change and its answer in the wrong order.
const WATCH_SKEW: Span = Span::seconds(2);
const MAX_TIMES: usize = 32;

const BUILT_IN_MANAGERS: [&str; 9] = [
    "clusterrole-aggregation-controller",
    "kube-controller-manager",
    "kube-scheduler",
    "kube-apiserver",
    "kubelet",
    "k3s",
    "cloud-controller-manager",
    "openshift-controller-manager",
    "cluster-policy-controller",
];

/// How the users of the controllers' own ServiceAccounts begin.
const CONTROLLER_NAMESPACES: [&str; 2] =
    ["system:serviceaccount:kube-system:", "system:serviceaccount:openshift-infra:"];

/// When objects last changed, for as long as something could still be an answer to that.
#[derive(Clone, Default)]
pub(super) struct Prompts {
    of_objects: HashMap<ObjectKey, Vec<Time>>,
    /// The changes of the objects whose status a field manager writes, by that manager.
    of_operators: HashMap<Name, Vec<Time>>,
    deleted_at: HashMap<ObjectKey, Time>,
    /// The users as whom the controller manager has written. A small cluster may run it as its administrator.
    controller_users: HashSet<Name>,
}

impl Prompts {
    /// Takes a revision that changed more than the status.
    pub fn note(&mut self, revision: &Revision) {
        let object = &revision.object;
        let remember = |times: &mut Vec<Time>| {
            times.push(revision.time);
            times.drain(..times.len().saturating_sub(MAX_TIMES));
        };
        remember(self.of_objects.entry(object.key().clone()).or_default());
        if let Some(operator) = object.status_writer().filter(|manager| !BUILT_IN_MANAGERS.contains(manager)) {
            remember(self.of_operators.entry(operator.into()).or_default());
        }
        if revision.change.removes() || object.deleted_at().is_some() {
            self.deleted_at.entry(object.key().clone()).or_insert(revision.time);
        } else {
            self.deleted_at.remove(object.key());
        }
    }

    /// Takes a revision whose user is known.
    pub fn note_user(&mut self, revision: &Revision) {
        let Some(user) = revision.user.as_ref().filter(|user| !self.is_controller(user)) else { return };
        if !revision.change.removes() && revision.managers() == ["kube-controller-manager"] {
            self.controller_users.insert(user.clone());
        }
    }

    /// Whether Kubernetes' own controllers act as this user.
    fn is_controller(&self, user: &Name) -> bool {
        let mut accounts = CONTROLLER_NAMESPACES.iter().filter_map(|prefix| user.strip_prefix(prefix));
        is_component(user)
            || accounts.any(|name| name.ends_with("-controller") || name.ends_with("-garbage-collector"))
            || self.controller_users.contains(user)
    }

    /// Forgets the changes that nothing after `time` can be an answer to.
    pub fn forget_before(&mut self, time: Time) {
        let is_needed = |last: Option<&Time>| last.is_some_and(|last| *last + OWNER_WINDOW >= time);
        self.of_objects.retain(|_, times| is_needed(times.last()));
        self.deleted_at.retain(|_, deleted_at| is_needed(Some(deleted_at)));
    }

    /// Whether a workload's controller did this to something that it made from its template. That is most revisions,
    /// so it is decided without parsing them.
    pub fn is_routine(&self, revision: &Revision) -> bool {
        let object = &revision.object;
        let Some(owner) = template_owner(object) else { return is_derived(&object.key().kind) && is_built_in(object) };
        let outsider = revision.user.as_ref().filter(|user| !self.is_controller(user));
        if revision.change.removes() || object.deleted_at().is_some() {
            if outsider.is_some() {
                return false;
            }
            // A ReplicaSet deletes its surplus at once, other workloads take their time, and Jobs tidy up at any time.
            let window = if owner.kind.name == "ReplicaSet" { DIRECT_WINDOW } else { OWNER_WINDOW };
            return owner.kind.group == "batch"
                || was_within(self.of_objects.get(&owner), revision.time, window)
                || self.went_with_namespace(object.key(), revision.time)
                || has_ended(object);
        }
        !outsider.is_some_and(is_person) && !object.writers().any(|(manager, _)| is_manual_tool(manager))
    }

    pub fn is_answer(&self, edit: &Edit) -> bool {
        let Some(object) = edit.after.as_ref().or(edit.before.as_ref()) else { return false };
        let owners = owners_of(object);
        let has_changed_owner =
            |window| owners.iter().any(|owner| was_within(self.of_objects.get(&owner.key), edit.time, window));
        if edit.change.removes() {
            let has_lost_owner = owners.iter().any(|owner| self.was_deleted(&owner.key, edit.time));
            // Only its own controller removes a workload's pods in answer to a change of that workload.
            let is_unprompted =
                |user: &Name| !self.is_controller(user) && (is_person(user) || template_owner(object).is_some());
            return has_lost_owner
                || has_changed_owner(DIRECT_WINDOW) && !edit.user.as_ref().is_some_and(is_unprompted)
                || self.went_with_namespace(&edit.object, edit.time);
        }
        if edit.is_by_person() {
            return false;
        }

        if edit.is_by_built_in_controller() {
            let is_autoscaling = edit.fields.iter().any(|field| field.path == "spec.replicas");
            let is_new_node = edit.change == Change::Added && edit.object.kind.name == "Node";
            return !is_autoscaling && !is_new_node;
        }
        // The object's own change is among those of its operator, so that is left out by its time.
        let follows_operator = |manager: &String| {
            let times = self.of_operators.get(manager.as_str()).into_iter().flatten();
            times.filter(|time| **time != edit.time).any(|time| is_shortly_before(*time, edit.time, DIRECT_WINDOW))
        };
        has_changed_owner(OWNER_WINDOW) || edit.managers.iter().any(follows_operator)
    }

    fn was_deleted(&self, key: &ObjectKey, by: Time) -> bool {
        self.deleted_at.get(key).is_some_and(|time| *time <= by + WATCH_SKEW)
    }

    fn went_with_namespace(&self, key: &ObjectKey, time: Time) -> bool {
        self.was_deleted(&namespace_of(key), time)
    }
}

fn was_within(prompts: Option<&Vec<Time>>, answer: Time, window: Span) -> bool {
    prompts.into_iter().flatten().any(|prompt| is_shortly_before(*prompt, answer, window))
}

fn is_shortly_before(prompt: Time, answer: Time, window: Span) -> bool {
    (answer - window..=answer + WATCH_SKEW).contains(&prompt)
}

/// Whether a controller keeps objects of this kind as a copy of facts about other objects.
fn is_derived(kind: &Kind) -> bool {
    matches!((kind.group.as_str(), kind.name.as_str()), ("", "Endpoints") | ("discovery.k8s.io", "EndpointSlice"))
}

fn is_built_in(object: &Object) -> bool {
    object.writers().all(|(manager, _)| BUILT_IN_MANAGERS.contains(&manager))
}

fn is_component(user: &Name) -> bool {
    user.starts_with("system:kube-") || user.starts_with("system:node:")
}

/// The garbage collector deletes pods that have ended.
fn has_ended(pod: &Object) -> bool {
    pod.condition("Ready").is_some_and(|ready| ready["reason"] == "PodCompleted" || ready["reason"] == "PodFailed")
}

impl Edit {
    pub(crate) fn is_by_built_in_controller(&self) -> bool {
        let has_built_in_managers = self.managers.iter().all(|manager| BUILT_IN_MANAGERS.contains(&manager.as_str()));
        let has_built_in_user = self.user.as_ref().is_some_and(is_component);
        // Every namespace gets this account. It has no fields, and so no field manager.
        let is_default_account =
            self.change == Change::Added && self.object.kind.name == "ServiceAccount" && self.object.name == "default";
        has_built_in_user || has_built_in_managers && (!self.managers.is_empty() || is_default_account)
    }
}
