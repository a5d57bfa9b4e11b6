//! Finds a workload whose pods still run with the old values of a ConfigMap or a Secret, and proposes to restart it.
//!
//! The kubelet updates a mounted volume, but it sets environment variables and `subPath` files only when a container
//! starts.

mod pods;
mod uses;

use pods::{describe_stale_pods, pod_prefix};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uses::{CONFIG_MAP, SECRET, Use, fingerprint, uses_of};

use super::excuses;
use crate::object::untyped::{field, status_of};
use crate::record::lesson::Moment;
use crate::redact::versions_to_compare;
use crate::rules::framework::{Context, Fault, Plan, Right, SeenEvent, Step, Verdict, join_limited};
use crate::state::Tie;
use crate::{CaseId, Id, Impact, Kind, Name, Object, ObjectKey, RuleInfo, Span, State, Time, Verb};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: NAME,
    summary: "pods still run with the old values of a ConfigMap or Secret that they read through env or subPath",
    grace: Span::minutes(10),
    rights: &[
        Right::to_kind(DEPLOYMENT, Verb::Patch),
        Right::to_kind(STATEFUL_SET, Verb::Patch),
        Right::to_kind(DAEMON_SET, Verb::Patch),
    ],
    evaluate,
    prefilter: Some(|_, _| false),
    router: Some(route),
    ..RuleInfo::DEFAULT
};

const NAME: &str = "stale-config";
const DEPLOYMENT: Kind = Kind::fixed("apps", "Deployment");
const STATEFUL_SET: Kind = Kind::fixed("apps", "StatefulSet");
const DAEMON_SET: Kind = Kind::fixed("apps", "DaemonSet");
const WORKLOADS: [Kind; 3] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET];

const NOTE: &str = "sources";
/// How many changes of one source are kept. The first and the latest ones say what most containers started with.
const MAX_CHANGES: usize = 4;

/// A ConfigMap or Secret that changed while the workload's pods were running.
#[derive(Serialize, Deserialize)]
struct Source {
    /// Oldest first.
    changes: Vec<SourceChange>,
    /// The fingerprint of the values that it has now.
    current: Id,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceChange {
    event: Moment,
    /// When it was written, in whole seconds like the start of a container.
    written_at: Time,
    /// The fingerprint of the values before it.
    before: Id,
}

impl Source {
    fn key(&self) -> Option<&ObjectKey> {
        self.changes.first().map(|change| &change.event.object)
    }

    /// The change that a container which started at this time has missed, unless a later one took it back.
    fn missed_since(&self, started_at: Time) -> Option<&SourceChange> {
        self.changes.iter().find(|change| started_at < change.written_at).filter(|change| change.before != self.current)
    }
}

/// A change of a source goes to the workloads that name it. A pod goes to the workloads that have old pods.
fn route(state: &State, event: &SeenEvent, _: &dyn Fn(&ObjectKey) -> bool) -> Vec<ObjectKey> {
    let key = event.object.key();
    if key.kind == Kind::POD {
        let in_namespace = WORKLOADS.into_iter().flat_map(|kind| {
            let first = CaseId::new(NAME, &ObjectKey::new(kind, &key.namespace, ""));
            let cases = state.ledger.cases.range(first.clone()..).map(|(id, _)| id);
            cases.take_while(move |id| {
                id.rule == NAME && id.subject.kind == first.subject.kind && id.subject.namespace == key.namespace
            })
        });
        return in_namespace.map(|id| &id.subject).filter(|it| key.name.starts_with(pod_prefix(it))).cloned().collect();
    }

    let data_of = |source: &Object| ["data", "binaryData"].map(|section| field::<Value>(source, &[section]));
    let is_source = key.kind == CONFIG_MAP || key.kind == SECRET;
    if !event.updated_from().is_some_and(|old| is_source && data_of(old) != data_of(&event.object)) {
        return Vec::new();
    }
    let readers = state.tied(Tie::Uses(key.kind.clone(), key.name.clone()), Some(&key.namespace));
    readers.map(|version| version.object.key().clone()).collect()
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let mut sources: Vec<Source> = cx.load(NOTE).unwrap_or_default();
    let spec: Value = field(subject, &["spec"]).unwrap_or_default();
    let template = &spec["template"]["spec"];
    for event in cx.routed().iter().filter(|event| event.object.key().kind != Kind::POD) {
        track_change(cx, event, &uses_of(template, event.object.key()), &mut sources);
    }
    // A rollout replaces the pods anyway. Not looking at them meanwhile also keeps each of its events cheap.
    let is_waiting = !sources.is_empty() && is_rolling_out(subject, &spec);
    let mut sentences = Vec::new();
    if !is_waiting {
        sources.retain(|source| describe_stale_pods(cx, subject, &spec, source).map(|it| sentences.push(it)).is_some());
    }
    cx.store(NOTE, Some(&sources).filter(|sources| !sources.is_empty()));

    let pods = ObjectKey::new(Kind::POD, &subject.key().namespace, "");
    let changed_at = sources.iter().flat_map(|source| &source.changes).map(|change| change.event.time).max()?;
    let is_certain = cx.has_open_finding() || excuses::is_current_since(cx, &pods, changed_at);
    if sentences.is_empty() || !is_certain || excuses::is_paused(cx, subject) || excuses::has_paused_owner(cx, subject)
    {
        return None;
    }
    cx.cite(sources.iter().flat_map(|source| &source.changes).map(|change| change.event.cited("its data changed")));

    let plan = restart(cx, subject, &spec, &sources);
    let advice = match plan {
        Some(_) => "Restart the pods, once you know that the new values are right.",
        None => "Delete the pods one by one, once you know that the new values are right. Its strategy is OnDelete.",
    };
    Some(Fault::new("PodsHaveOldConfig", join_limited(sentences, " "), advice).remedied_by(plan))
}

fn track_change(cx: &Context, event: &SeenEvent, uses: &[Use], sources: &mut Vec<Source>) {
    let Some(versions) = event.updated_from().and_then(|old| versions_to_compare(old, &event.object)) else { return };
    let [before, current] = versions.each_ref().map(|version| fingerprint(version, uses));
    let [old_time, new_time] = versions.each_ref().map(|version| version.written_at());
    let is_seen_live = excuses::is_seen_live(cx, event.object.key());
    // Removing a key may leave no time. If that happened in a gap, a pod may have started since.
    let written_at = new_time.filter(|_| new_time != old_time).or(is_seen_live.then(|| cx.now().whole_seconds()));
    if before == current {
        return;
    }

    let known = sources.iter().position(|source| source.key() == Some(event.object.key()));
    let mut changes = known.map(|at| sources.remove(at).changes).unwrap_or_default();
    let Some(written_at) = written_at else { return };
    if changes.len() == MAX_CHANGES {
        changes.remove(1);
    }
    changes.push(SourceChange { event: event.moment(cx.now()), written_at, before });
    sources.push(Source { changes, current });
}

/// Whether pods are being replaced, or are about to be.
fn is_rolling_out(workload: &Object, spec: &Value) -> bool {
    let status = status_of(workload);
    let count = |name: &str| status[name].as_u64().unwrap_or_default();
    let is_held = spec["updateStrategy"]["type"] == "OnDelete";
    let has_old_pods = match workload.key().kind.name.as_str() {
        "DaemonSet" => count("updatedNumberScheduled") < count("currentNumberScheduled"),
        _ => count("updatedReplicas") < count("replicas"),
    };
    workload.scan().max_lag > 0 || has_old_pods && !is_held
}

/// The same patch as `kubectl rollout restart`. It does nothing to a workload whose pods are replaced by hand.
fn restart(cx: &Context, workload: &Object, spec: &Value, sources: &[Source]) -> Option<Plan> {
    if spec["updateStrategy"]["type"] == "OnDelete" {
        return None;
    }
    let annotations = json!({"kubectl.kubernetes.io/restartedAt": cx.now().whole_seconds()});
    let patch = Step::patch(workload, json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}));
    let intent =
        Vec::from_iter(sources.iter().flat_map(|source| source.changes.last()).map(|change| change.written_at));
    let mut plan =
        Plan::new("restart its pods", json!(intent), [patch]).impact(Impact::Disruptive).needs_approval(true);

    if spec["strategy"]["type"] == "Recreate" || workload.key().kind == STATEFUL_SET && spec["replicas"] == 1 {
        plan.warnings.push("No pod will be running between the old ones stopping and the new ones starting.".into());
    }
    if spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64().is_some_and(|partition| partition > 0) {
        plan.warnings.push("The pods below its partition will not be restarted.".into());
    }
    let owner: Option<Name> = workload.owner_references().into_iter().next().map(|owner| owner.kind.name);
    plan.warnings.extend(
        owner.map(|kind| format!("The operator of its {kind} may undo the patch, which restarts the pods again.")),
    );
    Some(plan)
}
