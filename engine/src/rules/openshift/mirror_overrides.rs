//! A hosted control plane must use the mirrors of the management cluster's policies. The HyperShift operator
//! does not watch those policies, and older versions read them only at start (OCPBUGS-33117).
//!
//! The variable itself is never patched: the operator would revert it, and each turn restarts pods.

use std::collections::BTreeSet;

use serde_json::json;

use crate::reads::{Reader, Seen};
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
pub(super) const OVERRIDES: &str = "OPENSHIFT_IMG_OVERRIDES";
const NUDGED_FOR: &str = "driftlog/mirrors";
const RESTARTED_FOR: &str = "driftlog/restarted-for";
/// Holds the hash that the cluster was nudged for, and when that was first seen.
const NUDGE_NOTE: &str = "nudged";

/// The conditions in which the operator says that it cannot read the release image. Older versions use only the second.
const RELEASE_CONDITIONS: [&str; 2] = ["ValidReleaseImage", "ReconciliationSucceeded"];
/// Its words for that. The same conditions also report an unsupported version or a missing pull secret.
const RELEASE_UNREAD: [&str; 3] = [
    "failed to lookup release image",
    "failed to determine if release image multi-arch",
    "failed to look up image metadata",
];

/// Sources with their mirrors.
pub(crate) type Pairs<'a> = BTreeSet<(&'a str, &'a str)>;

pub(crate) struct Wanted<'a> {
    pub pairs: Pairs<'a>,
    /// Both policy kinds are known, so a pair that is not here is surplus.
    pub complete: bool,
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let cluster = cx.see::<HostedCluster>(subject)?;
    let wanted = wanted(cx);
    let Some(mut fault) = stale(cx, cluster, &wanted).or_else(|| release_unreachable(cx, cluster, &wanted)) else {
        cx.remove_note(NUDGE_NOTE);
        return Some(Verdict::HEALTHY);
    };
    let (advice, plan) = if wanted.complete {
        climb_ladder(cx, cluster, &wanted.pairs)
    } else {
        ("Not all mirror policies are known. Compare them with the variable by hand.".into(), None)
    };
    fault.advice = advice;
    Some(fault.remedied_by(plan))
}

pub(crate) fn wanted<'a>(reader: &Reader<'a>) -> Wanted<'a> {
    let sets = reader.all::<DigestMirrorSet>().into_iter().flat_map(|set| &set.fields().spec.image_digest_mirrors);
    let policies = reader.all::<SourcePolicy>().into_iter().flat_map(|p| &p.fields().spec.repository_digest_mirrors);
    let pairs =
        sets.chain(policies).flat_map(|entry| entry.mirrors.iter().map(|m| (entry.source.as_str(), m.as_str())));
    let complete = reader.knows::<DigestMirrorSet>(None) & reader.knows::<SourcePolicy>(None);
    Wanted { pairs: without_empty(pairs), complete }
}

/// `None` if the Deployment or its variable is missing, which is not an empty set.
pub(crate) fn actual<'a>(reader: &Reader<'a>, cluster: Seen<HostedCluster>) -> Option<Pairs<'a>> {
    let deployment = reader.get::<Deployment>(&control_plane_namespace(cluster.key()), CONTROL_PLANE_OPERATOR)?;
    let value = deployment.fields().variable(CONTROL_PLANE_OPERATOR, OVERRIDES)?;
    Some(without_empty(value.split(',').filter_map(|pair| pair.split_once('='))))
}

fn without_empty<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Pairs<'a> {
    pairs
        .map(|(source, mirror)| (source.trim(), mirror.trim()))
        .filter(|(s, m)| !s.is_empty() && !m.is_empty())
        .collect()
}

impl Wanted<'_> {
    /// The missing and the surplus pairs, as `source=mirror`.
    pub fn compare(&self, actual: &Pairs) -> [Vec<String>; 2] {
        let spell = |(source, mirror): &(&str, &str)| format!("{source}={mirror}");
        let surplus = actual.difference(&self.pairs).filter(|_| self.complete);
        [self.pairs.difference(actual).map(spell).collect(), surplus.map(spell).collect()]
    }
}

fn stale(cx: &Context, cluster: Seen<HostedCluster>, wanted: &Wanted) -> Option<Fault> {
    let differences = ["lacks", "still has"].into_iter().zip(wanted.compare(&actual(cx, cluster)?));
    let parts: Vec<String> = differences
        .filter(|(_, pairs)| !pairs.is_empty())
        .map(|(verb, pairs)| format!("{verb} {}", join_limited(pairs, ", ")))
        .collect();
    let namespace = control_plane_namespace(cluster.key());
    let message = format!("{OVERRIDES} of {namespace}/{CONTROL_PLANE_OPERATOR} {}", parts.join(" and "));
    (!parts.is_empty()).then(|| Fault::new("OverridesStale", message, ""))
}

/// In a disconnected cluster the operator fails before it creates the Deployment.
fn release_unreachable(cx: &Context, cluster: Seen<HostedCluster>, wanted: &Wanted) -> Option<Fault> {
    let condition =
        RELEASE_CONDITIONS.iter().filter_map(|name| cluster.status.conditions.get(name)).find(|condition| {
            *condition.status == "False" && RELEASE_UNREAD.iter().any(|words| condition.message.contains(words))
        })?;
    let namespace = control_plane_namespace(cluster.key());
    let never_started =
        cx.get::<Deployment>(&namespace, CONTROL_PLANE_OPERATOR).is_none() && cx.knows::<Deployment>(Some(&namespace));
    let image = &cluster.spec.release.image;
    let covers =
        |source: &str| repository(image).strip_prefix(source).is_some_and(|r| r.is_empty() || r.starts_with('/'));
    let mirrors: BTreeSet<&str> = wanted.pairs.iter().filter(|(source, _)| covers(source)).map(|pair| pair.1).collect();
    (never_started && !mirrors.is_empty()).then(|| {
        let (mirrors, words) = (join_limited(mirrors, ", "), &condition.message);
        let message = format!("the operator cannot look up {image} although it is mirrored at {mirrors}: {words}");
        Fault::new("ReleaseUnreachable", message, "").critical()
    })
}

/// An image without its digest and tag. A colon before the last slash is a port.
fn repository(image: &str) -> &str {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(repository, _)| repository)
}

/// The advice and the plan for the rung that is due: nudge the cluster, restart the operator, or only report.
fn climb_ladder<'a>(cx: &Context<'a>, cluster: Seen<'a, HostedCluster>, wanted: &Pairs) -> (String, Option<Plan>) {
    let spelled: Vec<String> = wanted.iter().map(|(source, mirror)| format!("{source}={mirror}")).collect();
    let hash = Id::of([&*without_hashes(&spelled.join(","))]);
    // A paused cluster is not reconciled, so its time since the nudge proves nothing.
    if cluster.meta.annotation(NUDGED_FOR) != Some(hash.as_str()) || cx.is_paused(cluster.object) {
        cx.remove_note(NUDGE_NOTE);
        let nudge = Step::patch(cluster.object, json!({"metadata": {"annotations": {NUDGED_FOR: hash}}}));
        let plan = Plan::new("annotate it to trigger a reconcile", &hash, [nudge]).impact(Impact::Routine);
        let advice = "Change any annotation of the HostedCluster to trigger a reconcile. \
                      If that does not help, restart the HyperShift operator.";
        return (advice.into(), Some(plan));
    }
    let noted = cx.note(cluster.object, NUDGE_NOTE);
    let nudged_at: Option<Time> = noted.and_then(|note| note.strip_prefix(hash.as_str())?.trim().parse().ok());
    let nudged_at = nudged_at.unwrap_or(cx.now());
    cx.set_note(NUDGE_NOTE, format!("{hash} {nudged_at}"));
    let opened_at = cx.fault_seen_at() + cx.grace();
    if !cx.has_passed(nudged_at.max(opened_at) + cx.grace()) {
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
    if operator.meta.annotation(RESTARTED_FOR) == Some(hash.as_str()) {
        return (format!("{path} was restarted for these mirrors. If the fault stays, read its log."), None);
    }
    let clusters = cx.all::<HostedCluster>();
    let in_step = clusters.iter().find(|cluster| actual(cx, **cluster).is_some_and(|actual| actual == *wanted));
    let cost = format!("rolls three Deployments in each of {}", count_of(clusters.len(), "hosted cluster"));
    let doubt = in_step.map_or(String::new(), |cluster| {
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
        .needs_approval(in_step.is_some());
    (format!("A reconcile did not help. Restart {path}, which {cost}.{doubt}"), Some(plan))
}
