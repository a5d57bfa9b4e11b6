//! The changes of a workload's pod template: the recorded ones, and earlier ones that its old revisions give away.

use std::sync::Arc;

use driftlog_engine::{
    Change, FieldChange, FieldPath, Kind, Noise, Object, ObjectKey, Span, Time, differences, pod_template_pointer,
};
use serde_json::Value;

use super::Case;
use super::pods::Pod;
use crate::Edit;
use crate::query::edits::{template_owner, writers_of_intent};
use crate::query::fields::text;
use crate::query::why::inquiry::Inquiry;

const ROLLOUT_TIME: Span = Span::minutes(60);
const HASH_LABEL: &str = "pod-template-hash";

/// One changed field of a pod template.
pub(super) struct TemplateField<'a> {
    pub change: &'a FieldChange,
    /// Its path in a pod, such as `spec.containers[name=web].image`.
    pub path: &'a str,
    /// The container that it is in, or is.
    pub container: Option<&'a str>,
    /// The field of the container or of the pod's spec that it is in, such as `image`. It is empty for a whole
    /// container, and `labels` or `annotations` for metadata.
    pub section: &'a str,
}

impl<'a> TemplateField<'a> {
    /// `None` for a field outside the template, such as `spec.replicas`.
    fn of(change: &'a FieldChange, workload: &Kind) -> Option<TemplateField<'a>> {
        let prefix = pod_template_pointer(workload)?.trim_start_matches('/').replace('/', ".");
        let path = change.path.strip_prefix(&prefix)?.trim_start_matches('.');
        let (_, rest) = path.split_once('.')?;
        let in_container = ["containers[name=", "initContainers[name="].iter().find_map(|list| rest.strip_prefix(list));
        let (container, rest) = match in_container.and_then(|rest| rest.split_once(']')) {
            Some((name, rest)) => (Some(name), rest.trim_start_matches('.')),
            None => (None, rest),
        };
        let section = rest.split(['.', '[']).next().unwrap_or_default();
        Some(TemplateField { change, path, container, section })
    }

    fn value_in<'p>(&self, pod: &'p Pod) -> Option<&'p Value> {
        Some(self.path.parse::<FieldPath>().ok()?.select(&pod.value).first()?.1)
    }

    /// Whether the pod was made with this change. Admission adds to lists such as the volumes, so for a field that
    /// was absent before, any value will do.
    fn is_in(&self, pod: &Pod) -> bool {
        let value = self.value_in(pod);
        value == self.change.to.as_ref() || value.is_some() && self.change.from.is_none()
    }

    /// Whether the pod was made before this change, or after the change was put back.
    fn is_unknown_to(&self, pod: &Pod) -> bool {
        self.value_in(pod) == self.change.from.as_ref()
    }
}

impl<'a, 'b> Case<'a, 'b> {
    /// The edits that changed a wanted field of the template, newest first, each narrowed to those fields. A field is
    /// left out if `proves` accepts a pod that has its new value, or if the failing pod does not have that value.
    pub(super) fn unproven_edits(
        &self,
        is_wanted: impl Fn(&TemplateField) -> bool,
        proves: impl Fn(&Pod<'a>) -> bool,
    ) -> Vec<Edit> {
        let proofs = Vec::from_iter(self.pods.iter().filter(|pod| proves(pod)));
        let is_suspect = |change: &FieldChange| {
            let Some(field) = self.field(change) else { return false };
            let is_elsewhere =
                field.container.is_some_and(|it| !self.containers.is_empty() && !self.containers.contains(it));
            let has_missed_pod = self.pod.is_some_and(|pod| field.is_unknown_to(pod));
            let is_cleared = || proofs.iter().any(|pod| field.is_in(pod));
            is_wanted(&field) && !is_elsewhere && !has_missed_pod && !is_cleared()
        };
        let mut edits = self.edits.to_vec();
        edits.iter_mut().for_each(|edit| edit.fields.retain(is_suspect));
        edits.retain(|edit| !edit.fields.is_empty() && !self.may_have_worked_unseen(edit));
        edits
    }

    /// Pods may have run well for months with a rollout from before the recording. It stays a suspect only if the
    /// failure began with it, or if it is stuck, which a pod of an older revision that still runs well shows.
    fn may_have_worked_unseen(&self, edit: &Edit) -> bool {
        let is_older = |pod: &Pod| edit.fields.iter().filter_map(|it| self.field(it)).all(|it| it.is_unknown_to(pod));
        let is_stuck = || self.pods.iter().any(|pod| pod.is_live() && pod.ran_well() && is_older(pod));
        edit.seq.is_none() && edit.time + ROLLOUT_TIME < self.onset() && !is_stuck()
    }

    pub(super) fn field<'c>(&self, change: &'c FieldChange) -> Option<TemplateField<'c>> {
        TemplateField::of(change, &self.workload.kind)
    }
}

impl Inquiry<'_, '_> {
    /// The edits of a workload that are still in effect, newest first.
    pub(super) fn template_edits(&self, workload: &ObjectKey, pods: &[Pod]) -> Vec<Edit> {
        let mut edits = self.past.lasting_edits(workload, None);
        let inferred = self.inferred_edits(workload, pods).into_iter().rev();
        edits.extend(inferred.filter_map(|edit| self.past.lasting_part(&edit, edit.before.as_ref())));
        edits
    }

    /// The differences between the revisions that a workload had before the recording began, oldest first.
    pub(in crate::query::why) fn inferred_edits(&self, workload: &ObjectKey, pods: &[Pod]) -> Vec<Edit> {
        let recorded_since = self.past.recorded_since().unwrap_or(Time::MAX);
        let first_edit = self.past.edits(workload).iter().find_map(|edit| edit.before.as_ref());
        let Some(oldest) = first_edit.or(self.past.last_version(workload)) else { return Vec::new() };
        let mut revisions = self.revisions_of(workload, pods);
        revisions.retain(|revision| revision.time <= recorded_since);

        let version = |revision: &OldRevision| {
            let mut value = oldest.value().ok()?;
            *value.pointer_mut("/spec/template")? = revision.template.clone();
            Some(Arc::new(Object::from_store(workload.clone(), serde_json::to_vec(&value).ok()?.into())))
        };
        let pairs = revisions.windows(2).enumerate().filter_map(|(index, pair)| {
            let (before, after) = (version(&pair[0])?, version(&pair[1])?);
            // managedFields say who wrote the present values only.
            let is_newest = index + 2 == revisions.len();
            let intents = [before.intent(), after.intent()];
            let fields = differences(&intents[0], &intents[1], Noise::Hidden);
            Some(Edit {
                object: workload.clone(),
                change: Change::Modified,
                time: pair[1].time,
                seq: None,
                managers: if is_newest { writers_of_intent([&before, &after], intents) } else { Vec::new() },
                user: None,
                fields,
                is_answer: false,
                earliest: pair[1].time,
                before: Some(before),
                after: Some(after),
            })
        });
        pairs.collect()
    }

    fn revisions_of(&self, workload: &ObjectKey, pods: &[Pod]) -> Vec<OldRevision> {
        let kind = match workload.kind.name.as_str() {
            "Deployment" => Kind::fixed("apps", "ReplicaSet"),
            "StatefulSet" | "DaemonSet" => Kind::fixed("apps", "ControllerRevision"),
            _ => return Vec::new(),
        };
        let keys = self.past.of_kind(&kind, Some(&workload.namespace)).into_iter();
        let objects =
            keys.filter(|key| key.name.starts_with(&*workload.name)).filter_map(|key| self.past.last_version(key));
        let own = objects.filter(|object| template_owner(object).as_ref() == Some(workload));
        let mut revisions = Vec::from_iter(own.filter_map(|object| OldRevision::of(object, pods)));
        revisions.sort_by_key(|revision| revision.number);
        revisions
    }
}

struct OldRevision {
    number: u64,
    time: Time,
    template: Value,
}

impl OldRevision {
    fn of(object: &Object, pods: &[Pod]) -> Option<OldRevision> {
        let mut value = object.plain_value().ok()?;
        let annotations = &value["metadata"]["annotations"];
        let number =
            value["revision"].as_u64().or(text(&annotations["deployment.kubernetes.io/revision"]).parse().ok())?;

        // A rollback uses an old ReplicaSet again, so the time of that revision is when its present pods began.
        let is_reused = annotations["deployment.kubernetes.io/revision-history"].is_string();
        let is_own = |pod: &&Pod| pod.is_live() && template_owner(&pod.life.last).as_ref() == Some(object.key());
        let reused_at = pods.iter().filter(is_own).map(|pod| pod.life.started).min().filter(|_| is_reused);

        let holder = if value["data"].is_object() { &mut value["data"] } else { &mut value };
        let mut template = holder.pointer_mut("/spec/template")?.take();
        template.as_object_mut()?.remove("$patch");
        if let Some(labels) = template.pointer_mut("/metadata/labels").and_then(Value::as_object_mut) {
            labels.remove(HASH_LABEL);
        }
        Some(OldRevision { number, time: reused_at.or(object.created_at())?, template })
    }
}
