//! The changes of a template that can keep a container from being pulled, started or kept running.

use driftlog_engine::{FieldChange, Kind, ObjectKey, Span};
use serde_json::Value;

use super::Case;
use super::dependencies::Waiting;
use super::pods::{Fault, Pod};
use super::template::TemplateField;
use crate::Edit;
use crate::query::fields::text;
use crate::query::why::Link;
use crate::query::why::evidence::{ROUNDING, SOON, is_about_logging, is_lowered, new_words};
use crate::query::why::inquiry::{Inquiry, Weight};
use crate::query::why::node::NODE;

/// A tight limit or probe can let a pod run for a while. Only a run this long clears it.
const LONG_RUN: Span = Span::minutes(6 * 60);
const UNPROVEN: &str = "no pod has run well with it, and the failure began after it";

const REFUSED_CREDENTIALS: [&str; 8] = [
    "unauthorized",
    "authentication required",
    "authorization failed",
    "403 forbidden",
    "denied",
    "no basic auth",
    "pull secret",
    "invalid username",
];

/// How much a changed field can have to do with a process that crashes or is not ready.
fn bearing_on_crash(field: &TemplateField) -> Option<Weight> {
    let is_addition = field.change.from.is_none();
    match field.section {
        "command" | "args" | "image" | "" => Some(Weight::Likely),
        "env" if is_about_logging(field.change) => Some(Weight::Weak),
        "env" | "envFrom" | "volumeMounts" | "volumes" if is_addition => Some(Weight::Weak),
        "env" | "envFrom" | "volumeMounts" | "volumes" | "securityContext" | "workingDir" => Some(Weight::Likely),
        "lifecycle"
        | "serviceAccountName"
        | "automountServiceAccountToken"
        | "initContainers"
        | "hostNetwork"
        | "dnsPolicy"
        | "dnsConfig"
        | "hostAliases"
        | "runtimeClassName" => Some(Weight::Plausible),
        "ports" => Some(Weight::Weak),
        "resources" if field.path.contains("limits") && is_lowered(field.change) => Some(Weight::Weak),
        _ => None,
    }
}

impl<'a> Inquiry<'_, 'a> {
    /// Blames the template edits that came before the failure. One that the messages quote is proven.
    pub(super) fn blame_template(&mut self, case: &Case, edits: &[Edit], link: &str, weight: impl Fn(&Edit) -> Weight) {
        for edit in edits.iter().filter(|edit| case.complaint.could_follow(edit)) {
            match case.messages().quote_of(&edit.fields) {
                Some(word) => {
                    self.blame(edit, Weight::Proven, link, format!("the failure quotes {word:?} from this change"))
                }
                None => self.blame(edit, weight(edit), link, UNPROVEN),
            }
        }
    }

    pub(super) fn weigh_image_pull(&mut self, case: &Case<'a, '_>) {
        self.advise(
            "Check that the image exists, that the node can reach its registry, and that the pull secret is valid.",
        );
        let is_refused = case.messages().has_any(&REFUSED_CREDENTIALS);
        let is_outage = case.messages().tell_of_outage();
        let has_pulled =
            |pod: &Pod| pod.ran_well() || pod.life.ready_since.is_some() || !pod.life.ready_periods.is_empty();

        let link = "the pods cannot pull the image that it set";
        let images = case.unproven_edits(|field| matches!(field.section, "image" | ""), has_pulled);
        for edit in &images {
            let registry = |image: &Option<Value>| Some(text(image.as_ref()?).split('/').next()?.to_owned());
            let is_same_registry = edit.fields.iter().all(|field| registry(&field.from) == registry(&field.to));
            // A registry refuses a repository that does not exist in the same words as wrong credentials.
            let weight = if is_refused { Weight::Strong } else { Weight::Proven };
            if !(is_outage && is_same_registry) {
                self.blame(edit, weight, link, "no pod has pulled this image");
            }
        }
        if !is_refused && (is_outage || case.messages().has_any(&["not found", "manifest unknown"])) {
            return;
        }

        let weight = if is_refused { Weight::Proven } else { Weight::Likely };
        let sections = ["imagePullSecrets", "serviceAccountName", "imagePullPolicy"];
        let edits = case.unproven_edits(|field| sections.contains(&field.section), has_pulled);
        self.blame_template(case, &edits, "it changed how the pods pull their images", |_| weight);
        self.blame_pull_secrets(case, weight);
    }

    pub(super) fn weigh_setup(&mut self, case: &Case<'a, '_>) {
        self.advise(match case.messages().has_any(&["not found", "non-existent", "couldn't find key"]) {
            true => "Create what the messages say is missing, or take the reference to it out of the template.",
            false => "Look at what the messages name. If they name nothing, read the kubelet's log on the pod's node.",
        });
        self.check_references(case, Waiting::Certain);
        self.blame_removed_keys(case);
        let sections =
            ["env", "envFrom", "volumes", "volumeMounts", "securityContext", "image", "runtimeClassName", ""];
        let edits = case.unproven_edits(|field| sections.contains(&field.section), Pod::ran_well);
        let is_about_user = case.messages().has_any(&["runasnonroot", "runasuser"]);
        self.blame_template(case, &edits, "the kubelet cannot start the pods as it describes them", |edit| {
            let sets_user =
                edit.fields.iter().any(|it| it.path.contains("securityContext") || it.path.ends_with("image"));
            if is_about_user && sets_user { Weight::Strong } else { Weight::Weak }
        });
    }

    pub(super) fn weigh_limits(&mut self, case: &Case<'a, '_>) {
        self.advise("Compare what the pods use with their limits. They may have a leak, or more load than before.");
        let is_evicted = case.containers.is_empty();
        let is_tighter = |field: &TemplateField| {
            let limits: &[&str] = if is_evicted {
                &["limits[\"ephemeral-storage\"]", "limits.ephemeral-storage", "sizeLimit"]
            } else {
                &["limits.memory"]
            };
            limits.iter().any(|limit| field.path.ends_with(limit)) && is_lowered(field.change)
        };
        for edit in case.unproven_edits(is_tighter, |pod| pod.ran_well_for() > LONG_RUN) {
            if case.complaint.could_follow(&edit) {
                let reason = "the pods exceed the new limit, and began to only after this change";
                self.blame(&edit, Weight::Proven, "it lowered the limit for which the pods are stopped", reason);
            }
        }
        if is_evicted {
            return self.blame_node_pressure(case);
        }
        self.blame_scale_down(case);
        self.blame_default_limits(case, "default", "it set the default memory limit for which the pods are killed");

        let edits =
            case.unproven_edits(|field| matches!(field.section, "image" | "command" | "args" | "env"), Pod::ran_well);
        self.blame_template(case, &edits, "the pods have run out of memory since it", |edit| {
            crash_weight(case, edit).min(Weight::Plausible)
        });
        self.blame_configuration(case, Weight::Plausible);
    }

    /// The pods that are left carry the whole load.
    fn blame_scale_down(&mut self, case: &Case) {
        let count = |value: &Option<Value>| value.as_ref().and_then(Value::as_f64);
        let is_halved = |field: &FieldChange| {
            field.path == "spec.replicas"
                && count(&field.to).zip(count(&field.from)).is_some_and(|(to, from)| 2.0 * to <= from)
        };
        for edit in case.edits.iter().filter(|edit| edit.fields.iter().any(is_halved)) {
            if case.complaint.could_follow(edit) && case.complaint.is_recent(edit) {
                let link = "at most half as many pods now carry the load";
                self.blame(edit, Weight::Weak, link, "the pods that are left ran out of memory soon after it");
            }
        }
    }

    /// A node that runs short of something evicts pods, and gets a taint for as long as that lasts.
    fn blame_node_pressure(&mut self, case: &Case) {
        let Some(pod) =
            case.pod.filter(|_| case.messages().has_any(&["the node was low on", "the node had condition"]))
        else {
            return;
        };
        let node = ObjectKey::new(NODE, "", pod.node());
        let adds_taint = |field: &FieldChange| {
            field.path.starts_with("spec.taints") && new_words(field).iter().any(|word| word.ends_with("-pressure"))
        };
        let mut edits = self.past.edits(&node).iter().filter(|edit| edit.fields.iter().any(adds_taint));
        let taint = edits.rfind(|edit| (case.onset() - SOON..case.onset() + SOON).contains(&edit.time));
        self.follow(Link::new(pod.key, "was evicted from", &node).noting("which ran short"), |inquiry| {
            if let Some(taint) = taint {
                inquiry.blame(taint, Weight::Strong, format!("{node} ran short of a resource"), "the eviction says so");
            }
        });
    }

    /// A LimitRange fills in the resources that a container leaves out, and says so in an annotation of the pod.
    pub(super) fn blame_default_limits(&mut self, case: &Case, section: &str, link: &str) {
        let Some(pod) = case.pod else { return };
        if !pod.value["metadata"]["annotations"]["kubernetes.io/limit-ranger"].is_string() {
            return;
        }
        let kind = Kind::fixed("", "LimitRange");
        self.require(&kind, &pod.key.namespace);
        let others = case.pods.iter().filter(|other| other.spec()["containers"] != pod.spec()["containers"]);
        let since = others.filter(|other| other.ran_well()).map(|other| other.life.started).max();
        let since = since.or(case.last_good_start());
        for range in self.past.of_kind(&kind, Some(&pod.key.namespace)) {
            let mut edits = self.past.lasting_edits(range, since);
            edits.retain(|edit| {
                let sets_default =
                    edit.before.is_none() || edit.fields.iter().any(|field| field.path.contains(section));
                sets_default && edit.after.is_some() && edit.earliest <= pod.life.started + ROUNDING && since.is_some()
            });
            self.follow(Link::new(pod.key, "got its resources from", range), |inquiry| {
                let reason = "the pod's annotation says that a LimitRange set its resources";
                edits.iter().for_each(|edit| inquiry.blame(edit, Weight::Strong, link, reason));
            });
        }
    }

    pub(super) fn weigh_crash(&mut self, case: &Case<'a, '_>, fault: Fault) {
        self.advise("Read the container's log, and check what it depends on outside the cluster.");
        self.blame_probes(case, fault);
        let edits = case.unproven_edits(|field| bearing_on_crash(field).is_some(), Pod::ran_well);
        self.blame_template(case, &edits, "the pods that were made from it fail", |edit| crash_weight(case, edit));
        self.blame_configuration(case, Weight::Likely);
        self.blame_deleted_account(case);
        self.blame_lost_rights(case);
        self.blame_egress_policies(case);
        self.follow_called_services(case);
        self.follow_mentions(case.holder(), &case.complaint);
    }

    /// With no pod to say how it fails, only a change just before the failure is worth naming.
    pub(super) fn weigh_without_pod(&mut self, case: &Case<'a, '_>) {
        let mut edits = case.unproven_edits(|field| !matches!(field.section, "annotations" | "labels"), Pod::ran_well);
        edits.retain(|edit| edit.time + SOON + SOON >= case.onset());
        self.blame_template(case, &edits, "the workload has failed since this change of its pods", |_| Weight::Weak);
    }

    fn blame_probes(&mut self, case: &Case, fault: Fault) {
        let probes = [
            ("readinessProbe", "readiness probe"),
            ("livenessProbe", "liveness probe"),
            ("startupProbe", "startup probe"),
        ];
        for (section, name) in probes {
            let has_failed = case.messages().has_any(&[name]);
            let was_killed = self.answer.crashes.iter().any(|crash| [0, 137, 143].contains(&crash.exit_code));
            let could_cause = if section == "readinessProbe" { fault == Fault::Unready } else { was_killed };
            let proof_time = if has_failed && section == "livenessProbe" { LONG_RUN } else { Span::ZERO };
            let edits = case.unproven_edits(|field| field.section == section, |pod| pod.ran_well_for() > proof_time);
            for edit in edits.iter().filter(|edit| case.complaint.could_follow(edit)) {
                let link = format!("it changed the {name}, which the pods fail");
                if has_failed {
                    self.blame(edit, Weight::Strong, link, format!("an Event says that the {name} fails"));
                } else if could_cause {
                    self.blame(edit, Weight::Likely, link, UNPROVEN);
                }
            }
        }
    }
}

fn crash_weight(case: &Case, edit: &Edit) -> Weight {
    edit.fields.iter().filter_map(|change| bearing_on_crash(&case.field(change)?)).max().unwrap_or(Weight::Weak)
}
