//! Finds the pods of a workload that started before a source changed.

use serde_json::Value;

use super::uses::{Use, uses_of};
use super::{DEPLOYMENT, Source, SourceChange};
use crate::object::untyped::{items, status_of};
use crate::rules::framework::Context;
use crate::{Kind, Object, ObjectKey};

/// A finding names this many of the pods.
const MAX_NAMED_PODS: usize = 3;
/// Kubernetes cuts a workload's name to make room for the suffixes of its pods, but never shorter than this.
const KEPT_NAME_CHARS: usize = 40;

pub(super) fn pod_prefix(workload: &ObjectKey) -> &str {
    workload.name.get(..KEPT_NAME_CHARS).unwrap_or(&workload.name)
}

/// Says which pods have old values of this source. It is `None` if there are none.
pub(super) fn describe_stale_pods(cx: &Context, workload: &Object, spec: &Value, source: &Source) -> Option<String> {
    let key = source.key()?;
    let uses = uses_of(&spec["template"]["spec"], key);
    // A pod that starts without its source fails, so a restart would do harm.
    cx.object(key).filter(|_| !uses.is_empty())?;

    let prefix = ObjectKey::new(Kind::POD, &key.namespace, pod_prefix(workload.key()));
    let pods = cx.state.with_name_prefix(&prefix).into_iter().map(|version| &*version.object);
    let stale =
        pods.filter(|pod| belongs_to(pod, workload)).filter_map(|pod| Some((pod, missed_change(pod, &uses, source)?)));
    let stale = Vec::from_iter(stale.take(MAX_NAMED_PODS + 1));
    let (_, missed) = stale.first()?;

    let named = stale
        .iter()
        .take(MAX_NAMED_PODS)
        .filter_map(|(pod, _)| cx.object(pod.key()))
        .map(|pod| pod.key().name.as_str());
    let names = Vec::from_iter(named.chain((stale.len() > MAX_NAMED_PODS).then_some("and more"))).join(", ");
    let pods = if stale.len() == 1 { format!("Pod {names} started") } else { format!("Pods {names} started") };
    let (kind, name, through) = (&key.kind.name, &key.name, uses[0].through);
    Some(format!(
        "{kind} {name} changed at {}. {pods} before that, and {through} is read only at a start.",
        missed.written_at
    ))
}

/// A Deployment owns its pods through ReplicaSets, whose names are its own and one suffix.
fn belongs_to(pod: &Object, workload: &Object) -> bool {
    pod.owner_references().iter().any(|owner| match owner.kind.name.as_str() {
        "ReplicaSet" => {
            workload.key().kind == DEPLOYMENT
                && owner.name.rsplit_once('-').is_some_and(|(name, _)| name == workload.key().name)
        }
        _ => owner.uid == workload.uid(),
    })
}

fn missed_change<'s>(pod: &Object, uses: &[Use], source: &'s Source) -> Option<&'s SourceChange> {
    let status = status_of(pod);
    let containers = items(&status["containerStatuses"]).chain(items(&status["initContainerStatuses"]));
    let users = containers.filter(|container| uses.iter().any(|it| container["name"] == it.container));
    let of_containers = users.map(|container| &container["state"]["running"]["startedAt"]);
    let of_pod =
        (status["containerStatuses"].is_null() && status["phase"] == "Running").then_some(&status["startTime"]);
    let mut started = of_containers.chain(of_pod).filter_map(|time| time.as_str()?.parse().ok());
    started.find_map(|time| source.missed_since(time)).filter(|_| pod.deleted_at().is_none())
}
