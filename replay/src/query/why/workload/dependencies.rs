//! The changes of what a pod depends on: its configuration, volumes, credentials and rights.

use driftlog_engine::{Kind, Object, Reference, Relation, Span, references_of};
use serde_json::Value;

use super::Case;
use crate::Edit;
use crate::query::why::Link;
use crate::query::why::evidence::{SOON, is_about_logging, last_key, words_in};
use crate::query::why::inquiry::{Inquiry, Weight};
use crate::query::why::references::{is_used, verb};

const RBAC: &str = "rbac.authorization.k8s.io";
/// The kubelet brings a mounted ConfigMap or Secret up to date within about two minutes.
const RELOAD_TIME: Span = Span::minutes(5);

/// Whether the pods are known to wait for something that they refer to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Waiting {
    /// A deletion of such an object is to blame even if no message names it.
    Certain,
    Unknown,
}

impl Case<'_, '_> {
    fn link(&self, reference: &Reference) -> Link {
        Link::new(self.holder(), verb(reference.relation), &reference.target)
    }

    pub(super) fn configuration(&self) -> impl Iterator<Item = &Reference> {
        self.references.iter().filter(|reference| {
            let is_read = reference
                .container
                .as_ref()
                .is_none_or(|it| self.containers.is_empty() || self.containers.contains(&**it));
            let is_configuration = matches!(&*reference.target.kind.name, "ConfigMap" | "Secret");
            is_read && is_configuration && reference.relation != Relation::PullSecret
        })
    }

    /// `None` if the edit cannot have begun the failure.
    fn weigh_configuration(&self, reference: &Reference, edit: &Edit, most: Weight) -> Option<(Weight, String)> {
        // Without a target that is not optional, the pod would have another fault.
        let comes_or_goes = edit.before.is_none() || edit.after.is_none();
        let is_optional_part = comes_or_goes && reference.is_optional && self.last_good_start().is_some();
        if edit.fields.is_empty() && !is_optional_part || !self.complaint.could_follow(edit) {
            return None;
        }
        if let Some(word) = self.messages().quote_of(&edit.fields) {
            return Some((Weight::Proven, format!("the failure quotes {word:?} from this change")));
        }

        let is_minor = edit.after.is_some() && edit.fields.iter().all(|it| it.from.is_none() || is_about_logging(it));
        let first = self.first_to_fail.filter(|pod| pod.ran_well());
        let is_reloaded = reference.relation == Relation::Volume && edit.time + RELOAD_TIME >= self.onset();
        let (weight, reason) = match first {
            Some(_) if is_minor => return None,
            Some(_) if is_reloaded => {
                (Weight::Plausible, "the running pods failed soon after their mounted copy changed")
            }
            Some(pod) if !pod.has_restarted() => return None,
            Some(_) => (Weight::Weak, "each restart reads it, but it cannot have stopped a container that was running"),
            None if is_minor => (Weight::Weak, "it looks harmless, but no pod has run well since"),
            None if self.last_good_start().is_none() => (most, "no pod is known to have run well with it"),
            None => (most, "the pods from before it ran well, and the first ones to start after it fail"),
        };
        Some((weight, reason.into()))
    }

    fn account(&self) -> Option<&Reference> {
        self.references.iter().find(|reference| reference.target.kind.name == "ServiceAccount")
    }
}

impl<'a> Inquiry<'_, 'a> {
    /// Notes each reference that leads nowhere, and looks into each claim that has trouble.
    pub(super) fn check_references(&mut self, case: &Case, waiting: Waiting) {
        let blocks_pods = waiting == Waiting::Certain;
        for reference in &case.references {
            let target = &reference.target;
            self.relate(target);
            // The API server adds these two to every pod, and its controllers put them back at once.
            let is_automatic = ["kube-root-ca.crt", "openshift-service-ca.crt"].contains(&&*target.name);
            if is_automatic || self.answer.missing.iter().any(|missing| missing.object == *target) {
                continue;
            }
            if !self.is_missing(target) {
                if self.trouble(target).is_some() && blocks_pods {
                    self.follow(case.link(reference), |inquiry| inquiry.examine(target));
                }
                continue;
            }
            if reference.is_optional {
                continue;
            }

            let deletion = self.note_missing(target, case.workload);
            let is_named = case.messages().has_word(&target.name);
            self.follow(case.link(reference).noting("which does not exist"), |inquiry| {
                let link = format!("the pods cannot start without {target}");
                match deletion {
                    Some(deletion) if is_named => inquiry.blame(deletion, Weight::Proven, link, "the failure names it"),
                    Some(deletion) if blocks_pods => {
                        inquiry.blame(deletion, Weight::Likely, link, "they need it, and it has not come back");
                    }
                    _ => {}
                }
            });
        }
    }

    pub(super) fn blame_removed_keys(&mut self, case: &Case) {
        for reference in case.configuration().filter(|it| !it.is_optional && self.past.exists(&it.target)) {
            let intent = self.past.intent(&reference.target);
            let has_key = |value: &Value, key: &str| value["data"].get(key).or(value["binaryData"].get(key)).is_some();
            let Some(key) = reference.keys.iter().find(|key| !has_key(intent, key)) else { continue };
            let removal = self.past.breaking_edit(&reference.target, |version| has_key(&version.intent(), key));
            // If the object was deleted and created again without the key, the new one is what needs mending.
            let recreation = self.past.edits(&reference.target).iter().rfind(|edit| {
                edit.after.is_some() && edit.before.as_ref().is_some_and(|before| has_key(&before.intent(), key))
            });
            self.follow(case.link(reference).noting(format!("which has no key {key}")), |inquiry| {
                if let Some(edit) = recreation.or(removal) {
                    let link = format!("the pods cannot start without the key {key}");
                    inquiry.blame(edit, Weight::Proven, link, "it removed that key, and the key has not come back");
                }
            });
        }
    }

    /// Blames the edits of ConfigMaps and Secrets that no pod has run well with, each by at most `most`.
    pub(super) fn blame_configuration(&mut self, case: &Case, most: Weight) {
        for reference in case.configuration() {
            self.require(&reference.target.kind, &reference.target.namespace);
            for mut edit in self.past.lasting_edits(&reference.target, case.last_good_start()) {
                edit.fields.retain(|field| is_used(field, reference));
                let Some((weight, reason)) = case.weigh_configuration(reference, &edit, most) else { continue };
                let keys = Vec::from_iter(edit.fields.iter().take(3).map(|field| last_key(&field.path))).join(", ");
                let what = if keys.is_empty() { "it".into() } else { format!("{keys} from it") };
                let form = if reference.relation == Relation::Volume { "as a mounted file" } else { "when they start" };
                self.follow(case.link(reference), |inquiry| {
                    inquiry.blame(&edit, weight, format!("the failing containers read {what} {form}"), reason);
                });
            }
        }
    }

    pub(super) fn blame_pull_secrets(&mut self, case: &Case, weight: Weight) {
        let is_pull_secret = |reference: &&Reference| reference.relation == Relation::PullSecret;
        // A node keeps the images that it has pulled, so a pod that ran well proves less here than elsewhere.
        let weigh =
            |edit: &Edit| if case.last_good_start() > Some(edit.time) { Weight::Plausible.min(weight) } else { weight };
        for reference in case.references.iter().filter(is_pull_secret).chain(case.account()) {
            let is_account = reference.relation != Relation::PullSecret;
            let is_missing = !is_account && self.is_missing(&reference.target);
            let mut edits = self.past.lasting_edits(&reference.target, None);
            edits.retain(|edit| {
                let section = if is_account { "imagePullSecrets" } else { "data" };
                let is_relevant = edit.after.is_none() && !is_account
                    || edit.fields.iter().any(|field| field.path.starts_with(section) && field.from.is_some());
                is_relevant && case.complaint.could_follow(edit) && (weight == Weight::Proven || weigh(edit) == weight)
            });
            let mut link = case.link(reference);
            if is_missing {
                self.note_missing(&reference.target, case.workload);
                link = link.noting("which does not exist");
            }
            self.follow(link, |inquiry| {
                let reason = match weight {
                    Weight::Proven => "the registry refuses the credentials",
                    _ => "no pod has pulled an image since",
                };
                let link = "the pods get their credentials for the registry from it";
                edits.iter().for_each(|edit| inquiry.blame(edit, weigh(edit), link, reason));
            });
        }
    }

    /// A token is bound to its ServiceAccount's UID, so a running pod is locked out even if the account comes back.
    pub(super) fn blame_deleted_account(&mut self, case: &Case) {
        let Some((account, pod)) = case.account().zip(case.first_to_fail) else { return };
        let is_refused = case.messages().has_any(&["unauthorized", "must be logged in", "invalid bearer token"]);
        let deletion =
            self.past.edits(&account.target).iter().rfind(|edit| {
                edit.change.removes() && edit.time > pod.life.started && case.complaint.could_follow(edit)
            });
        let Some(deletion) = deletion.filter(|edit| is_refused || case.complaint.is_recent(edit)) else { return };
        let (weight, reason) = match is_refused {
            true => (Weight::Strong, "the failure says that a request is not authenticated"),
            false => (Weight::Weak, "the running pods failed soon after it"),
        };
        let link = "the API server no longer accepts the pods' tokens";
        self.follow(case.link(account), |inquiry| inquiry.blame(deletion, weight, link, reason));
    }

    /// Blames the bindings and roles through which the pod's ServiceAccount has lost something.
    pub(super) fn blame_lost_rights(&mut self, case: &Case) {
        let Some(account) = case.account().map(|reference| &reference.target) else { return };
        let is_forbidden = case.messages().has_any(&["forbidden", "cannot list", "cannot get", "cannot watch"]);
        let binds = |version: &Object| references_of(version).iter().any(|it| it.target == *account);
        let since = if is_forbidden { case.last_good_start().map(|time| time - SOON) } else { case.last_good_start() };
        let (weight, reason) = match is_forbidden {
            true => (Weight::Strong, "the failure says that a request is forbidden"),
            false => (Weight::Weak, "no pod has started well since"),
        };

        for (kind, namespace) in [("RoleBinding", Some(&*account.namespace)), ("ClusterRoleBinding", None)] {
            let kind = Kind::fixed(RBAC, kind);
            if is_forbidden {
                self.require(&kind, namespace.unwrap_or_default());
            }
            for binding in self.past.of_kind(&kind, namespace) {
                let Some(last) = self.past.last_version(binding) else { continue };
                let mut losses = Vec::from_iter(self.past.breaking_edit(binding, binds).cloned());
                if losses.is_empty() && binds(last) {
                    let role = references_of(last).into_iter().next().map(|reference| reference.target);
                    let edits = role.iter().chain([binding]).flat_map(|key| self.past.lasting_edits(key, since));
                    losses.extend(edits.filter(takes_rights_away));
                }
                losses.retain(|edit| case.complaint.could_follow(edit) && since.is_none_or(|since| edit.time > since));
                for edit in losses {
                    let link = format!("{account} lost rights by it");
                    self.follow(Link::new(case.holder(), "has its rights from", &edit.object), |inquiry| {
                        inquiry.blame(&edit, weight, link, reason);
                    });
                }
            }
        }
    }
}

/// Whether a role or a binding was deleted, or lost any word, such as a verb or a resource.
fn takes_rights_away(edit: &Edit) -> bool {
    let mut fields =
        edit.fields.iter().filter(|field| !field.path.starts_with("metadata") && !field.path.starts_with("subjects"));
    edit.after.is_none()
        || fields.any(|field| {
            let has_wildcard = |value: &Option<Value>| value.as_ref().is_some_and(|it| it.to_string().contains('*'));
            !words_in(field.from.as_ref()).is_subset(&words_in(field.to.as_ref()))
                || has_wildcard(&field.from) && !has_wildcard(&field.to)
        })
}
