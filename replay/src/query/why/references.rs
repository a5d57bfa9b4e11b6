//! Follows the references of an object that is not a workload, and blames those that lead nowhere.

use driftlog_engine::{Change, FieldChange, Object, ObjectKey, Reference, Relation, references_of};

use super::evidence::{Complaint, SOON, last_key, words_in};
use super::inquiry::{Inquiry, Weight};
use super::{Investigator, Link};
use crate::Edit;

impl Investigator<'_> {
    /// The object that a reference means. A guessed kind must fit a recorded object of that name, as the field
    /// `sourceQueue` fits a Queue and `issuerRef` a ClusterIssuer. Failing that, as for `parentRefs`, it is another
    /// kind of the holder's own API group.
    pub(super) fn resolve(&self, holder: &ObjectKey, reference: &Reference) -> Option<ObjectKey> {
        let target = &reference.target;
        let singular = |key: &ObjectKey| key.kind.name.to_lowercase().trim_end_matches('s').to_owned();
        let has_fitting_kind = |key: &ObjectKey| match reference.is_guess {
            true => singular(target).ends_with(&singular(key)) || singular(key).ends_with(&singular(target)),
            false => key.kind == target.kind,
        };
        let is_near = |key: &ObjectKey| key.namespace.is_empty() || key.namespace == target.namespace;
        let mut namesakes = self.named(&target.name).iter().copied().filter(|key| is_near(key) && *key != holder);
        let is_sibling = |key: &&ObjectKey| key.kind.group == holder.kind.group && key.kind != holder.kind;
        let fitting = namesakes.clone().find(|key| has_fitting_kind(key));
        fitting.or_else(|| if reference.is_guess { namesakes.find(is_sibling) } else { Some(target) }).cloned()
    }
}

pub(super) fn verb(relation: Relation) -> &'static str {
    match relation {
        Relation::Environment => "takes variables from",
        Relation::Volume => "mounts",
        Relation::PullSecret => "pulls images with",
        Relation::Admission => "needs",
        Relation::Backend => "sends requests to",
        Relation::Grant => "binds",
        _ => "refers to",
    }
}

/// Whether a change is of a key that the reference uses. Labels and annotations are not used.
pub(super) fn is_used(field: &FieldChange, reference: &Reference) -> bool {
    let is_wanted_key = reference.keys.is_empty() || reference.keys.iter().any(|key| key == last_key(&field.path));
    is_wanted_key && !field.path.starts_with("metadata") && field.path != "immutable"
}

impl Inquiry<'_, '_> {
    /// `complaint` is `None` if the object that has the reference shows no failure of its own.
    pub(super) fn examine_reference(&mut self, key: &ObjectKey, reference: &Reference, complaint: Option<&Complaint>) {
        let Some(target) = self.investigator.resolve(key, reference) else { return };
        let link = Link::new(key, verb(reference.relation), &target);
        if self.is_missing(&target) {
            return self.examine_dangling(link, reference, complaint);
        }
        if reference.relation == Relation::Backend && !reference.is_guess {
            self.check_backend_ports(key, &target);
            return self.follow(link, |inquiry| inquiry.examine(&target));
        }

        let Some(complaint) = complaint else { return self.relate(&target) };
        if self.trouble(&target).is_some() || self.investigator.troubled_parts.contains_key(&target) {
            let most = if complaint.messages.has_word(&target.name) { Weight::Strong } else { Weight::Likely };
            return self.follow_loosely(link, most, complaint.onset + SOON);
        }
        let [used, remaining] = [key, &target].map(|object| words_in(self.past.intent(object).get("spec")));
        self.follow(link, |inquiry| {
            for mut edit in inquiry.past.lasting_edits(&target, None) {
                edit.fields.retain(|field| is_used(field, reference));
                let effect = format!("{key} refers to it");
                let mut removed = edit.fields.iter().flat_map(|it| &words_in(it.from.as_ref()) - &remaining);
                if complaint.could_follow(&edit)
                    && complaint.is_recent(&edit)
                    && let Some(word) = removed.find(|word| used.contains(word) && word.contains(char::is_alphabetic))
                {
                    let reason = format!("it took away {word:?}, which {key} still asks for");
                    inquiry.blame(&edit, Weight::Likely, &effect, reason);
                }
                inquiry.blame_by_time(&edit, complaint, &effect);
            }
        });
    }

    fn examine_dangling(&mut self, link: Link, reference: &Reference, complaint: Option<&Complaint>) {
        // Requests that have nowhere to go are a failure even though nothing reports it.
        let is_backend = reference.relation == Relation::Backend && !reference.is_optional;
        if is_backend || self.has_lost_class(&link.from, &link.to) {
            self.mark_failing();
            return self.blame_dangling(link, Weight::Proven, |_| true);
        }

        let is_named = complaint.is_some_and(|complaint| complaint.messages.has_word(&link.to.name));
        let began_it = |edit: &Edit| complaint.is_some_and(|complaint| complaint.could_follow(edit));
        if is_named || !reference.is_optional {
            self.blame_dangling(link, Weight::Proven, began_it);
        } else if self.past.deletion(&link.to).is_some() {
            self.blame_dangling(link, Weight::Likely, began_it);
        }
    }

    /// Some controllers take an Ingress by the name of its class alone. Not so if that class used to be an object.
    fn has_lost_class(&self, ingress: &ObjectKey, class: &ObjectKey) -> bool {
        let was_recorded = |it: Reference| it.target.kind == class.kind && self.past.last_version(&it.target).is_some();
        let versions = self.past.edits(ingress).iter().filter_map(|edit| edit.before.as_ref());
        let mut references = versions.chain(self.past.last_version(ingress)).flat_map(|it| references_of(it));
        class.kind.name == "IngressClass" && references.any(was_recorded)
    }

    /// Blames the deletion of the link's target and the change that began to refer to it, where `counts` accepts them.
    pub(super) fn blame_dangling(&mut self, link: Link, weight: Weight, counts: impl Fn(&Edit) -> bool) {
        let Link { from, relation, to, .. } = link.clone();
        let deletion = self.note_missing(&to, &from);
        let lacks_reference = |version: &Object| references_of(version).iter().all(|it| it.target.name != to.name);
        let new_reference = self.past.breaking_edit(&from, lacks_reference).or_else(|| {
            let creation = self.past.edits(&from).iter().rfind(|edit| edit.change == Change::Added);
            creation.filter(|_| self.past.last_version(&to).is_none())
        });

        let effect = format!("{from} {relation} {to}, which does not exist");
        self.follow(link.noting("which does not exist"), |inquiry| {
            for edit in deletion.into_iter().chain(new_reference).filter(|edit| counts(edit)) {
                inquiry.blame(edit, weight, &effect, "the reference has led nowhere since this change");
            }
        });
    }
}
