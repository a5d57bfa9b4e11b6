//! Finds hosted control planes that do not use the image mirrors of the management cluster's policies.
//!
//! The HyperShift operator copies the mirrors into an environment variable of each control plane. It does not watch the
//! policies, and older versions read them only when they start (OCPBUGS-33117).
//!
//! The rule first triggers a reconcile by annotating the HostedCluster, and then restarts the operator. It never
//! patches the variable, because the operator would revert that and each change restarts pods.

use std::collections::BTreeSet;

use serde_json::json;

use crate::reads::{Reader, Typed};
use crate::redact::without_hashes;
use crate::rules::framework::{Context, Fault, Parameter, Plan, Step, Verdict, count_of, join_limited};
use crate::rules::kubernetes::kinds::Deployment;
use crate::rules::openshift::kinds::config::{DigestMirrorSet, SourcePolicy};
use crate::rules::openshift::kinds::hypershift::{HostedCluster, control_plane_namespace};
use crate::{Id, Impact, Need, Object, Right, RuleInfo, Severity, Span, Time, Verb};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "mirror-overrides",
    version: 2,
    summary: "a hosted control plane does not follow the cluster's mirror policies",
    grace: Span::minutes(2),
    severity: Severity::Warning,
    needs: &[
        Need::subject::<HostedCluster>(),
        Need::of::<DigestMirrorSet>(),
        Need::of::<SourcePolicy>(),
        Need::of::<Deployment>(),
    ],
    evaluate,
    rights: &[Right::to::<HostedCluster>(Verb::Patch), Right::to_named::<Deployment>(Verb::Patch, &OPERATOR)],
    parameters: &[&OPERATOR],
    ..RuleInfo::DEFAULT
};

/// The Deployment of the HyperShift operator, which the rule restarts if a reconcile does not help.
static OPERATOR: Parameter = Parameter {
    key: "operator",
    default: "hypershift/operator",
    validate: |value| match value.split('/').collect::<Vec<_>>()[..] {
        [namespace, name] if !namespace.is_empty() && !name.is_empty() => Ok(()),
        _ => Err("name the Deployment as namespace/name"),
    },
};

const CONTROL_PLANE_OPERATOR: &str = "control-plane-operator";
/// The variable of the control plane operator that holds the mirrors, as `source=mirror,source=mirror`.
pub(super) const OVERRIDES: &str = "OPENSHIFT_IMG_OVERRIDES";
/// The annotation that triggers a reconcile of a HostedCluster. Its value is a hash of the wanted mirrors.
const RECONCILED_FOR: &str = "driftlog/mirrors";
/// The annotation on the operator's Deployment with the hash of the mirrors that it was restarted for.
const RESTARTED_FOR: &str = "driftlog/restarted-for";
/// The note with the hash in the HostedCluster's annotation, and the time when the rule first saw it there.
const ANNOTATED_AT_NOTE: &str = "nudged";

/// The conditions in which the operator says that it cannot read the release image. Older versions use only the second.
const RELEASE_CONDITIONS: [&str; 2] = ["ValidReleaseImage", "ReconciliationSucceeded"];
/// The messages that mean that. The same conditions also report an unsupported version or a missing pull secret.
const RELEASE_LOOKUP_ERRORS: [&str; 3] = [
    "failed to lookup release image",
    "failed to determine if release image multi-arch",
    "failed to look up image metadata",
];

/// Each source repository with one of its mirrors.
pub(crate) type Pairs<'a> = BTreeSet<(&'a str, &'a str)>;

/// The mirrors that the cluster's policies ask for.
pub(crate) struct Wanted<'a> {
    pub pairs: Pairs<'a>,
    /// Both policy kinds are known, so a pair that is not here is surplus.
    pub complete: bool,
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let cluster = cx.parse_as::<HostedCluster>(subject)?;
    let wanted = wanted(cx);
    let Some(mut fault) = stale_overrides(cx, cluster, &wanted).or_else(|| release_unreachable(cx, cluster, &wanted))
    else {
        cx.remove_note(ANNOTATED_AT_NOTE);
        return Some(Verdict::HEALTHY);
    };

    let (advice, plan) = if wanted.complete {
        next_remedy(cx, cluster, &wanted.pairs)
    } else {
        ("Not all mirror policies are known. Compare them with the variable by hand.".into(), None)
    };
    fault.advice = advice;
    Some(fault.remedied_by(plan))
}

pub(crate) fn wanted<'a>(reader: &Reader<'a>) -> Wanted<'a> {
    let mut entries = Vec::new();
    for set in reader.all::<DigestMirrorSet>() {
        entries.extend(&set.fields().spec.image_digest_mirrors);
    }
    for policy in reader.all::<SourcePolicy>() {
        entries.extend(&policy.fields().spec.repository_digest_mirrors);
    }
    let pairs = entries.into_iter().flat_map(|entry| entry.mirrors.iter().map(|mirror| (&*entry.source, &**mirror)));

    // Both calls must run, because each records a kind that is missing.
    let complete = reader.has_complete_list::<DigestMirrorSet>(None) & reader.has_complete_list::<SourcePolicy>(None);
    Wanted { pairs: without_empty(pairs), complete }
}

/// The mirrors that a control plane has. `None` if its Deployment or the variable is missing, so that they are unknown.
pub(crate) fn actual<'a>(reader: &Reader<'a>, cluster: Typed<HostedCluster>) -> Option<Pairs<'a>> {
    let deployment = reader.get::<Deployment>(&control_plane_namespace(cluster.key()), CONTROL_PLANE_OPERATOR)?;
    let value = deployment.fields().variable(CONTROL_PLANE_OPERATOR, OVERRIDES)?;
    Some(without_empty(value.split(',').filter_map(|pair| pair.split_once('='))))
}

fn without_empty<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Pairs<'a> {
    pairs
        .map(|(source, mirror)| (source.trim(), mirror.trim()))
        .filter(|(source, mirror)| !source.is_empty() && !mirror.is_empty())
        .collect()
}

impl Wanted<'_> {
    /// The missing and the surplus pairs, as `source=mirror`.
    pub fn compare(&self, actual: &Pairs) -> [Vec<String>; 2] {
        let to_text = |(source, mirror): &(&str, &str)| format!("{source}={mirror}");
        let surplus = actual.difference(&self.pairs).filter(|_| self.complete);
        [self.pairs.difference(actual).map(to_text).collect(), surplus.map(to_text).collect()]
    }
}

fn stale_overrides(cx: &Context, cluster: Typed<HostedCluster>, wanted: &Wanted) -> Option<Fault> {
    let [missing, surplus] = wanted.compare(&actual(cx, cluster)?);
    let mut problems = Vec::new();
    if !missing.is_empty() {
        problems.push(format!("lacks {}", join_limited(missing, ", ")));
    }
    if !surplus.is_empty() {
        problems.push(format!("still has {}", join_limited(surplus, ", ")));
    }
    if problems.is_empty() {
        return None;
    }

    let namespace = control_plane_namespace(cluster.key());
    let message = format!("{OVERRIDES} of {namespace}/{CONTROL_PLANE_OPERATOR} {}", problems.join(" and "));
    Some(Fault::new("OverridesStale", message, ""))
}

/// In a disconnected cluster, an operator that lacks the mirrors cannot even read the release image. It then never
/// creates the Deployment, so there is no variable to compare.
fn release_unreachable(cx: &Context, cluster: Typed<HostedCluster>, wanted: &Wanted) -> Option<Fault> {
    let condition =
        RELEASE_CONDITIONS.iter().filter_map(|name| cluster.status.conditions.get(name)).find(|condition| {
            *condition.status == "False" && RELEASE_LOOKUP_ERRORS.iter().any(|error| condition.message.contains(error))
        })?;
    let namespace = control_plane_namespace(cluster.key());
    let never_started = cx.get::<Deployment>(&namespace, CONTROL_PLANE_OPERATOR).is_none()
        && cx.has_complete_list::<Deployment>(Some(&namespace));

    let image = &cluster.spec.release.image;
    let covers_image = |source: &str| {
        repository(image).strip_prefix(source).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let mirrors: BTreeSet<&str> =
        wanted.pairs.iter().filter(|(source, _)| covers_image(source)).map(|(_, mirror)| *mirror).collect();
    if !never_started || mirrors.is_empty() {
        return None;
    }

    let mirrors = join_limited(mirrors, ", ");
    let message =
        format!("the operator cannot look up {image} although it is mirrored at {mirrors}: {}", condition.message);
    Some(Fault::new("ReleaseUnreachable", message, "").critical())
}

/// An image without its digest and tag. A colon before the last slash belongs to a port.
fn repository(image: &str) -> &str {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(repository, _)| repository)
}

/// The advice and the plan for the stage that is due: annotate the cluster, wait for the grace period, restart the
/// operator.
fn next_remedy<'a>(cx: &Context<'a>, cluster: Typed<'a, HostedCluster>, wanted: &Pairs) -> (String, Option<Plan>) {
    let pairs: Vec<String> = wanted.iter().map(|(source, mirror)| format!("{source}={mirror}")).collect();
    let hash = Id::of([&*without_hashes(&pairs.join(","))]);

    // A paused cluster is not reconciled, so the wait starts again after a pause.
    if cluster.object.annotation_text(RECONCILED_FOR).as_deref() != Some(hash.as_str()) || cx.is_paused(cluster.object)
    {
        cx.remove_note(ANNOTATED_AT_NOTE);
        let annotate = Step::patch(cluster.object, json!({"metadata": {"annotations": {RECONCILED_FOR: hash}}}));
        let plan = Plan::new("annotate it to trigger a reconcile", &hash, [annotate]).impact(Impact::Routine);
        let advice = "Change any annotation of the HostedCluster to trigger a reconcile. \
                      If that does not help, restart the HyperShift operator.";
        return (advice.into(), Some(plan));
    }

    let noted = cx.note(cluster.object, ANNOTATED_AT_NOTE);
    let annotated_at: Option<Time> = noted.and_then(|note| note.strip_prefix(hash.as_str())?.trim().parse().ok());
    let annotated_at = annotated_at.unwrap_or(cx.now());
    cx.set_note(ANNOTATED_AT_NOTE, format!("{hash} {annotated_at}"));
    let opened_at = cx.fault_seen_at() + cx.grace();
    if !cx.has_passed(annotated_at.max(opened_at) + cx.grace()) {
        return ("A reconcile was triggered. If it does not help, restart the HyperShift operator.".into(), None);
    }
    restart_operator(cx, wanted, &hash)
}

fn restart_operator(cx: &Context, wanted: &Pairs, hash: &Id) -> (String, Option<Plan>) {
    let path = cx.parameter(&OPERATOR);
    let operator = path.split_once('/').and_then(|(namespace, name)| cx.get::<Deployment>(namespace, name));
    let Some(operator) = operator else {
        let advice = format!(
            "A reconcile did not help, and there is no Deployment {path} to restart. \
             Name the HyperShift operator in rules.mirror-overrides.operator."
        );
        return (advice, None);
    };
    if operator.object.annotation_text(RESTARTED_FOR).as_deref() == Some(hash.as_str()) {
        return (format!("{path} was restarted for these mirrors. If the fault stays, read its log."), None);
    }

    // If another cluster has the new mirrors, the operator has read them and a restart may not help.
    let clusters = cx.all::<HostedCluster>();
    let up_to_date = clusters.iter().find(|cluster| actual(cx, **cluster).is_some_and(|actual| actual == *wanted));
    let cost = format!("rolls three Deployments in each of {}", count_of(clusters.len(), "hosted cluster"));
    let caveat = up_to_date.map_or(String::new(), |cluster| {
        format!(" {} already has these mirrors, so the operator may not be the cause.", cluster.key().path())
    });

    let restart = json!({
        "metadata": {"annotations": {RESTARTED_FOR: hash}},
        "spec": {"template": {"metadata": {"annotations": {
            "kubectl.kubernetes.io/restartedAt": cx.now().whole_seconds(),
        }}}},
    });
    let plan = Plan::new(format!("restart it, which {cost}"), hash, [Step::patch(operator.object, restart)])
        .impact(Impact::Disruptive)
        .needs_approval(up_to_date.is_some());
    (format!("A reconcile did not help. Restart {path}, which {cost}.{caveat}"), Some(plan))
}
