//! The changes for which the API server refuses a workload's pods. Its message names what refused them.

use std::sync::LazyLock;

use driftlog_engine::{Kind, ObjectKey, Relation, UnhealthyResource, references_of};
use regex::Regex;
use serde_json::Value;

use super::Case;
use super::dependencies::Waiting;
use crate::Edit;
use crate::query::edits::namespace_of;
use crate::query::fields::{items, text};
use crate::query::why::Link;
use crate::query::why::evidence::{Messages, is_lowered, last_key, quantity, words_in};
use crate::query::why::inquiry::{Inquiry, Weight};

const ADMISSION: &str = "admissionregistration.k8s.io";
const REFUSED_TEMPLATE: &str = "the API server refuses the pods as it describes them";
const RESOURCE_SECTIONS: [&str; 3] = ["resources", "initContainers", ""];
const SECURITY_SECTIONS: [&str; 9] = [
    "securityContext",
    "hostNetwork",
    "hostPID",
    "hostIPC",
    "volumes",
    "ports",
    "serviceAccountName",
    "initContainers",
    "",
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

static QUOTA: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:exceeded|failed) quota: ([a-z0-9.-]+)"));
static AMOUNTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"requested: (?<resource>[^=\s]+)=(?<each>[^,\s]+).*?used: [^=\s]+=(?<used>[^,\s]+)"));
static WEBHOOK: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:admission|calling) webhook "([^"]+)""#));
static LIMIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:usage|request ratio) per (?:Container|Pod)|must be less than or equal to"));

impl<'a> Inquiry<'_, 'a> {
    /// Returns false if no pod was refused. An Event outlives its refusal, so it counts only if no pod is failing.
    pub(super) fn examine_refusal(
        &mut self,
        whole: &Case<'a, '_>,
        resource: &UnhealthyResource,
        trusts_events: bool,
    ) -> bool {
        let symptoms = resource.symptoms.iter().map(|(_, symptom)| symptom).filter(|it| it.reason == "FailedCreate");
        let symptoms = Vec::from_iter(symptoms);
        let event = resource.events.iter().find(|event| event.reason == "FailedCreate" && trusts_events);
        let Some(message) = symptoms.first().map(|it| &it.message).or(event.map(|it| &it.message)) else {
            return false;
        };

        let onset = symptoms.first().and_then(|it| it.since).or(event.and_then(|it| it.last_seen));
        let case = whole.with_complaint(Messages::from_iter([message]), onset.unwrap_or(self.investigator.now));
        self.advise("The API server's message names what refuses the pods. Change either that or the pod template.");
        self.weigh_refusal(&case);
        true
    }

    fn weigh_refusal(&mut self, case: &Case<'a, '_>) {
        let messages = case.messages();
        let namespace = &*case.workload.namespace;
        if let Some(found) = QUOTA.captures(&messages.text) {
            self.blame_quota(case, &ObjectKey::new(Kind::fixed("", "ResourceQuota"), namespace, &found[1]));
            if messages.has_any(&["must specify"]) {
                self.blame_refused_sections(case, &RESOURCE_SECTIONS);
            }
        } else if LIMIT.is_match(&messages.text) {
            self.blame_all_of_kind(case, &Kind::fixed("", "LimitRange"), namespace);
            self.blame_refused_sections(case, &RESOURCE_SECTIONS);
        } else if messages.has_any(&["violates podsecurity"]) {
            self.blame_namespace_labels(case, |label| label.starts_with("pod-security.kubernetes.io/enforce"));
            self.blame_refused_sections(case, &SECURITY_SECTIONS);
        } else if messages.has_any(&["security context constraint"]) {
            self.blame_all_of_kind(case, &Kind::fixed("security.openshift.io", "SecurityContextConstraints"), "");
            self.blame_lost_rights(case);
            self.blame_refused_sections(case, &SECURITY_SECTIONS);
        } else if messages.has_any(&["failed calling webhook"]) {
            self.blame_webhook(case);
        } else {
            self.check_references(case, Waiting::Unknown);
            self.blame_webhook(case);
            self.blame_named_policies(case);
            self.blame_refused_template(case);
        }
    }

    /// Blames the edits of these sections of the template with which no pod has been admitted.
    fn blame_refused_sections(&mut self, case: &Case, sections: &[&str]) {
        let edits = case.unproven_edits(|field| sections.contains(&field.section), |_| true);
        self.blame_template(case, &edits, REFUSED_TEMPLATE, |_| Weight::Strong);
    }

    /// A policy may object to any field. If an object was not found, only the edit that named it is to blame.
    fn blame_refused_template(&mut self, case: &Case) {
        let mut edits = case.unproven_edits(|field| field.section != "annotations", |_| true);
        if case.messages().has_any(&["not found", "was found"]) {
            edits.retain(|edit| case.messages().quote_of(&edit.fields).is_some());
        }
        self.blame_template(case, &edits, REFUSED_TEMPLATE, |_| Weight::Likely);
    }

    /// Blames the edits of something that governs the pods, if no pod has been admitted since.
    fn blame_governor(&mut self, case: &Case, governor: &ObjectKey, is_relevant: impl Fn(&Edit) -> bool) {
        let created_at = self.past.last_version(case.workload).and_then(|workload| workload.created_at());
        let mut edits = self.past.lasting_edits(governor, case.last_admission().or(created_at));
        edits.retain(|edit| is_relevant(edit) && case.complaint.could_follow(edit));
        let link = Link::new(case.workload, "has its pods refused by", governor);
        self.follow(link, |inquiry| {
            let reason = "the refusal points at it, and no pod has been admitted since this change";
            edits
                .iter()
                .for_each(|edit| inquiry.blame(edit, Weight::Strong, format!("{governor} refuses the pods"), reason));
        });
    }

    fn blame_all_of_kind(&mut self, case: &Case, kind: &Kind, namespace: &str) {
        self.require(kind, namespace);
        for governor in self.past.of_kind(kind, Some(namespace)) {
            self.blame_governor(case, governor, |edit| {
                changes_rules(edit) && (edit.after.is_some() || namespace.is_empty())
            });
        }
    }

    fn blame_namespace_labels(&mut self, case: &Case, is_relevant: impl Fn(&str) -> bool) {
        let namespace = namespace_of(case.workload);
        self.require(&namespace.kind, "");
        self.blame_governor(case, &namespace, |edit| {
            edit.fields
                .iter()
                .any(|field| field.path.starts_with("metadata.labels") && is_relevant(last_key(&field.path)))
        });
    }

    fn blame_quota(&mut self, case: &Case, quota: &ObjectKey) {
        self.require(&quota.kind, &quota.namespace);
        let Some(found) = AMOUNTS.captures(&case.messages().text) else {
            return self.blame_governor(case, quota, |edit| {
                edit.before.is_none() || edit.fields.iter().any(|it| it.from.is_none() && it.path.starts_with("spec"))
            });
        };
        let resource = &found["resource"];
        let amount = |name: &str| quantity(&Value::from(&found[name])).unwrap_or_default();
        let wanted = self.past.intent(case.workload)["spec"]["replicas"].as_f64().unwrap_or(1.0);
        let lacking = (wanted - case.pods.iter().filter(|pod| pod.is_live()).count() as f64).max(1.0);
        let needed = amount("used") + lacking * amount("each");

        let link = format!("the workload needs more {resource} than the quota allows");
        let lowered = self.past.lasting_edits(quota, None).into_iter().filter_map(|mut edit| {
            edit.fields.retain(|field| last_key(&field.path) == resource && is_lowered(field));
            let old_limit = edit.fields.first()?.from.as_ref().and_then(quantity);
            Some((old_limit.is_none_or(|limit| limit >= needed), edit))
        });
        let lowered = Vec::from_iter(lowered);
        let note = format!("which allows no more {resource}");
        self.follow(Link::new(case.workload, "has its pods refused by", quota).noting(note), |inquiry| {
            for (had_room, edit) in &lowered {
                match had_room {
                    true => {
                        inquiry.blame(edit, Weight::Proven, &link, "the refusal names it, and the old limit had room")
                    }
                    false => {
                        inquiry.blame(edit, Weight::Weak, &link, "the old limit would not have been enough either")
                    }
                }
            }
        });
        self.blame_governor(case, quota, |edit| edit.before.is_none());
        self.blame_growth(case, resource, None, "the quota has no room");
    }

    fn blame_webhook(&mut self, case: &Case) {
        let Some(found) = WEBHOOK.captures(&case.messages().text) else { return };
        for kind in
            ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"].map(|it| Kind::fixed(ADMISSION, it))
        {
            self.require(&kind, "");
            for configuration in self.past.of_kind(&kind, None) {
                let mut webhooks = items(&self.past.intent(configuration)["webhooks"]);
                let Some(webhook) = webhooks.find(|webhook| webhook["name"] == found[1]) else { continue };
                self.blame_governor(case, configuration, changes_rules);
                self.blame_opt_in(case, &webhook["namespaceSelector"]);

                let service = &webhook["clientConfig"]["service"];
                let service =
                    ObjectKey::new(Kind::fixed("", "Service"), text(&service["namespace"]), text(&service["name"]));
                if case.messages().has_any(&["failed calling webhook"]) && self.past.last_version(&service).is_some() {
                    self.follow(Link::new(case.workload, "has its pods refused by", configuration), |inquiry| {
                        let link = Link::new(configuration, "sends requests to", &service);
                        inquiry.follow_loosely(link, Weight::Proven, case.onset());
                    });
                }
            }
        }
    }

    /// A label of the namespace can bring it under a webhook or a policy that did not change itself.
    fn blame_opt_in(&mut self, case: &Case, selector: &Value) {
        let mut labels = words_in(selector.get("matchExpressions"));
        let keys = selector["matchLabels"].as_object().into_iter().flatten().map(|(key, _)| key.as_str());
        labels.extend(keys.chain(items(&selector["matchExpressions"]).map(|it| text(&it["key"]))).map(String::from));
        if !labels.is_empty() {
            self.blame_namespace_labels(case, |label| labels.contains(label));
        }
    }

    /// A ValidatingAdmissionPolicy, its binding, and the policies of engines such as Kyverno are named in a refusal.
    fn blame_named_policies(&mut self, case: &Case) {
        if case.messages().has_any(&["validatingadmissionpolicy"]) {
            self.require(&Kind::fixed(ADMISSION, "ValidatingAdmissionPolicy"), "");
            self.require(&Kind::fixed(ADMISSION, "ValidatingAdmissionPolicyBinding"), "");
        }
        let named = Vec::from_iter(case.messages().words().flat_map(|word| self.investigator.named(word)));
        for policy in named {
            let is_near = policy.namespace.is_empty() || policy.namespace == case.workload.namespace;
            let is_engine = policy.kind.name.contains("Policy") || policy.kind.group.starts_with("constraints.");
            if !is_near || !is_engine || policy.kind.name == "NetworkPolicy" || !self.past.exists(policy) {
                continue;
            }
            self.blame_governor(case, policy, changes_rules);
            self.blame_opt_in(case, &self.past.intent(policy)["spec"]["matchResources"]["namespaceSelector"]);
            let references = self.past.last_version(policy).into_iter().flat_map(|object| references_of(object));
            for mut parameters in
                references.filter(|it| it.is_guess && it.relation == Relation::Named && policy.kind.group == ADMISSION)
            {
                if parameters.target.namespace.is_empty() {
                    parameters.target.namespace = case.workload.namespace.clone();
                }
                self.blame_governor(case, &parameters.target, changes_rules);
            }
        }
    }
}

/// Whether an edit created or deleted its object, or changed more than labels and annotations.
fn changes_rules(edit: &Edit) -> bool {
    edit.fields.is_empty() || edit.fields.iter().any(|field| !field.path.starts_with("metadata"))
}
