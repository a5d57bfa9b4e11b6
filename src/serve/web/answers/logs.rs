//! The log of one container among the pods of an object, from a capture that has logs.

use anyhow::Result;
use driftlog_engine::{ObjectKey, Time, shortened};
use serde_json::{Value, json};

use crate::render::lanes::{failures, lane_id, owners};
use crate::render::text::{plain, printable, shell_quoted};
use crate::serve::web::Timeline;
use crate::serve::web::index::Index;
use crate::serve::web::parameters::Parameters;
use crate::serve::web::summaries::name;

const MAX_PODS: usize = 50;
const MAX_LINES: usize = 500;
const MAX_LINE_CHARS: usize = 1000;

/// Without `pod`, `container` or `previous`, it takes the log that is most likely to say why the object fails.
pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let head = asked.object("id")?;
    let (pods, chosen) = site.with_index(|index| {
        let pods = pods_of(index, &head);
        let pod = pods.iter().find(|pod| Some(lane_id(pod).as_str()) == asked.text("pod")).or(pods.first()).cloned();
        let chosen = pod.map(|pod| (containers_of(index, &pod), pod));
        Ok((pods, chosen))
    })?;
    let Some((containers, pod)) = chosen else { return Ok(json!({"pods": []})) };
    let container = containers.iter().find(|it| Some(it.as_str()) == asked.text("container")).or(containers.first());
    let container = container.map_or("", String::as_str);

    let captures = site.store.source.captures.as_ref();
    let read = |is_previous| -> Result<Option<String>> {
        let log = captures.map(|captures| captures.log(&pod.namespace, &pod.name, container, is_previous));
        Ok(log.transpose()?.flatten().filter(|log| !log.trim().is_empty()))
    };
    let asked_run = asked.optional::<bool>("previous")?;
    let mut is_previous = asked_run.unwrap_or(false);
    let mut log = read(is_previous)?;
    if log.is_none() && asked_run.is_none() {
        log = read(true)?;
        is_previous = log.is_some();
    }

    let lines = Vec::from_iter(log.iter().flat_map(|log| log.lines()));
    let omitted = lines.len().saturating_sub(MAX_LINES);
    let shown = lines[omitted..].iter().map(|line| printable(&shortened(line, MAX_LINE_CHARS)).into_owned());
    let [pod_name, namespace, container_name] = [&pod.name, &pod.namespace, container].map(shell_quoted);
    let run = if is_previous { " --previous" } else { "" };
    Ok(json!({
        "pods": Vec::from_iter(pods.iter().map(name)),
        "pod": lane_id(&pod),
        "containers": Vec::from_iter(containers.iter().map(|container| printable(container))),
        "container": printable(container),
        "isPrevious": is_previous,
        "isCapture": captures.is_some(),
        "lines": Vec::from_iter(shown),
        "omitted": omitted,
        "command": printable(&format!("kubectl logs pod/{pod_name} -n {namespace} --container={container_name}{run}")),
    }))
}

/// The pods that exist at the end of the recording, with the failing ones first.
fn pods_of(index: &Index, head: &ObjectKey) -> Vec<ObjectKey> {
    let is_live_pod = |key: &&ObjectKey| key.kind.name == "Pod" && index.latest.state().get(key).is_some();
    let mut pods = Vec::from_iter(owners::family(&index.chart, head).filter(is_live_pod));
    pods.sort_by_key(|pod| !index.chart.lanes().get(pod).is_some_and(|lane| failures::is_failing(lane, Time::MAX)));
    pods.into_iter().take(MAX_PODS).cloned().collect()
}

/// The names of a pod's containers. Those that have restarted or are not ready come first.
fn containers_of(index: &Index, pod: &ObjectKey) -> Vec<String> {
    let pod = index.latest.state().get(pod).and_then(|version| version.object.value().ok()).unwrap_or_default();
    let items = |part: &str, lists: [&str; 2]| -> Vec<&Value> {
        lists.into_iter().filter_map(|list| pod[part][list].as_array()).flatten().collect()
    };
    let statuses = items("status", ["containerStatuses", "initContainerStatuses"]);
    let mut names = Vec::from_iter(items("spec", ["containers", "initContainers"]).iter().map(|it| plain(&it["name"])));
    names.sort_by_key(|name| {
        let status = statuses.iter().find(|status| status["name"] == *name);
        status.map_or((true, true), |status| (status["ready"] != false, status["restartCount"] == 0))
    });
    names
}
