//! Finds the change that used up a quota or the room on some nodes.

use std::collections::BTreeSet;

use driftlog_engine::{Kind, Object, ObjectKey, Span, Time};
use serde_json::Value;

use super::pods::Pod;
use super::{Case, WORKLOAD_KINDS, template_of};
use crate::Edit;
use crate::query::fields::items;
use crate::query::why::Link;
use crate::query::why::evidence::quantity;
use crate::query::why::inquiry::{Inquiry, Weight};

const CLAIM: Kind = Kind::fixed("", "PersistentVolumeClaim");
/// The first pods of a scale-up still fit, so a pod that started this shortly before the failure proves nothing.
const SAME_WAVE: Span = Span::seconds(5);

impl Case<'_, '_> {
    /// When the last pod was created before the wave in which the failure began.
    pub(super) fn last_admission(&self) -> Option<Time> {
        self.pods.iter().map(|pod| pod.life.started).filter(|started| *started + SAME_WAVE < self.onset()).max()
    }
}

/// How much of a resource one pod takes. The name is as in a quota, such as `cpu`, `limits.memory` or `pods`.
fn demand_of_pod(spec: &Value, resource: &str) -> f64 {
    if resource.ends_with("pods") {
        return 1.0;
    }
    let (section, name) = match resource.strip_prefix("limits.") {
        Some(name) => ("limits", name),
        None => ("requests", resource.trim_start_matches("requests.")),
    };
    // A container that has only a limit requests as much.
    let of = |container: &Value| {
        quantity(&container["resources"][section][name]).or(quantity(&container["resources"]["limits"][name]))
    };
    items(&spec["containers"]).filter_map(of).sum()
}

/// The resource may be that of one class, such as `fast.storageclass.storage.k8s.io/requests.storage`.
fn demand_of_claim(spec: &Value, resource: &str) -> f64 {
    if resource.ends_with("requests.storage") {
        return quantity(&spec["resources"]["requests"]["storage"]).unwrap_or_default();
    }
    resource.ends_with("persistentvolumeclaims").into()
}

/// By how much an edit raised what one pod takes, and what all of them take.
fn growth(edit: &Edit, resource: &str) -> [f64; 2] {
    let demand = |version: Option<&Object>| {
        let Some(version) = version else { return [0.0; 2] };
        let spec = &version.intent()["spec"];
        let count = spec["replicas"].as_f64().or(spec["parallelism"].as_f64()).unwrap_or(1.0);
        let claims = items(&spec["volumeClaimTemplates"]).map(|claim| demand_of_claim(&claim["spec"], resource));
        let each = match version.key().kind == CLAIM {
            true => demand_of_claim(spec, resource),
            false => demand_of_pod(&template_of(version)["spec"], resource) + claims.sum::<f64>(),
        };
        [each, each * count]
    };
    let [before, after] = [&edit.before, &edit.after].map(|version| demand(version.as_deref()));
    [after[0] - before[0], after[1] - before[1]]
}

impl Inquiry<'_, '_> {
    /// Blames the workload's own larger pods, or else the largest growth among those that share the shortage. They are
    /// the workloads with a pod on one of `nodes`, or without `nodes` those in the same namespace.
    pub(super) fn blame_growth(&mut self, case: &Case, resource: &str, nodes: Option<&[&ObjectKey]>, shortage: &str) {
        let is_before_onset = |edit: &&Edit| case.complaint.could_follow(edit);
        let has_fitted = |pod: &Pod| pod.was_scheduled() && pod.life.started + SAME_WAVE < case.onset();
        let larger = case.unproven_edits(|field| matches!(field.section, "resources" | ""), has_fitted);
        for edit in larger.iter().filter(is_before_onset).filter(|edit| growth(edit, resource)[0] > 0.0) {
            let link = format!("it raised the {resource} that each pod asks for, and {shortage} for that");
            self.blame(edit, Weight::Strong, link, format!("the failure names {resource}, and the pods fitted before"));
        }

        let Some(since) = case.last_admission() else { return };
        let namespace = nodes.is_none().then_some(&*case.workload.namespace);
        let workloads = WORKLOAD_KINDS.into_iter().chain([CLAIM]).flat_map(|kind| self.past.of_kind(&kind, namespace));
        let workloads = workloads.filter(|key| self.past.was_seen_since(key, since) && self.past.exists(key));
        let mut edits = Vec::new();
        for workload in workloads.filter(|key| resource != "pods" || nodes.is_none() || *key == case.workload) {
            let lasting = self.past.lasting_edits(workload, Some(since));
            let grown =
                lasting.into_iter().filter(|edit| is_before_onset(&edit)).map(|it| (growth(&it, resource)[1], it));
            let grown = Vec::from_iter(grown.filter(|(growth, _)| *growth > 0.0));
            if !grown.is_empty() && (workload == case.workload || nodes.is_none_or(|it| self.runs_on(workload, it))) {
                edits.extend(grown);
            }
        }
        let Some((_, edit)) = edits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) else { return };
        let link = format!("it raised the total of {resource}, and {shortage} for more");
        let reason = "it is the largest growth since the last pod that fitted";
        if edit.object == *case.workload {
            self.blame(&edit, Weight::Likely, link, reason);
        } else {
            let to_rival = Link::new(case.holder(), "competes with", &edit.object);
            self.follow(to_rival, |inquiry| inquiry.blame(&edit, Weight::Plausible, link, reason));
        }
    }

    fn runs_on(&self, workload: &ObjectKey, nodes: &[&ObjectKey]) -> bool {
        let nodes = BTreeSet::from_iter(nodes.iter().map(|node| node.name.as_str()));
        let pods = self.investigator.pods_in(&workload.namespace);
        pods.get(workload).into_iter().flatten().any(|pod| pod.is_live() && nodes.contains(pod.node()))
    }
}
