//! Sums up the upgrade of an OpenShift or hosted cluster, and decides whether it has hung.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sign::HealthStatus;
use super::status::{Subject, condition, field, items, label, status_of, text, time};
use super::{assess, kinds};
use crate::object::typed::Projection;
use crate::rules::kubernetes::kinds::Node;
use crate::rules::openshift::kinds::config::ClusterVersion;
use crate::rules::openshift::kinds::hypershift::{Component, HostedCluster, control_plane_namespace};
use crate::views::definition::{POD, RowContext};
use crate::{Kind, Object, ObjectKey, Query, Span, Time};

const CLUSTER_OPERATOR: Kind = Kind::fixed("config.openshift.io", "ClusterOperator");
const MACHINE_CONFIG_POOL: Kind = Kind::fixed("machineconfiguration.openshift.io", "MachineConfigPool");
const NODE_POOL: Kind = Kind::fixed("hypershift.openshift.io", "NodePool");
const DISRUPTION_BUDGET: Kind = Kind::fixed("policy", "PodDisruptionBudget");

/// A control plane usually updates in one to two hours. It has hung if no operator finishes for this long.
const STEP_LIMIT: Span = Span::minutes(2 * 60);
/// The limit for the whole control plane if its steps cannot be seen.
const BLIND_LIMIT: Span = Span::minutes(4 * 60);
/// The limit for the whole control plane, since an operator that flaps looks like progress.
const TOTAL_LIMIT: Span = Span::minutes(12 * 60);

/// An upgrade that is under way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Upgrade {
    /// The ClusterVersion or the HostedCluster.
    pub cluster: ObjectKey,
    /// The last version that was completed.
    pub from: String,
    /// The version that is being installed.
    pub to: String,
    /// When the upgrade began.
    pub since: Time,
    /// When the control plane was done, if only nodes are left.
    pub control_plane_done_at: Option<Time>,
    /// Why the upgrade counts as hung, if it does.
    pub hung: Option<String>,
    /// The cluster operators, or the components of a hosted control plane, that do not have the new version yet.
    pub lagging_operators: Vec<String>,
    /// The pools that have nodes left to update.
    pub lagging_pools: Vec<LaggingPool>,
    /// The nodes that take no new pods. Those of a hosted cluster are not visible.
    pub cordoned_nodes: Vec<String>,
    /// The PodDisruptionBudgets that allow no disruption and may cover a pod on a cordoned node.
    pub blocking_budgets: Vec<BlockingBudget>,
}

/// A MachineConfigPool or a NodePool that an upgrade waits for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LaggingPool {
    /// The pool's name.
    pub name: String,
    /// How far it is, such as `23 of 59 nodes updated`.
    pub progress: String,
    /// Its own health.
    pub status: HealthStatus,
}

/// A PodDisruptionBudget that keeps a node from being drained.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BlockingBudget {
    /// The budget.
    pub budget: ObjectKey,
    /// A cordoned node with a pod that it covers. `None` if the pods were not recorded, so that it only may block.
    pub node: Option<String>,
}

/// `None` unless the subject is a cluster that is being upgraded. An installation is no upgrade.
pub(super) fn of(cluster: &Subject) -> Option<Upgrade> {
    let key = cluster.object.key();
    let history = match &key.kind {
        kind if *kind == ClusterVersion::KIND => &cluster.status["history"],
        kind if *kind == HostedCluster::KIND => &cluster.status["version"]["history"],
        _ => return None,
    };
    let latest = &history[0];
    let completed = items(history).skip(1).find(|entry| entry["state"] == "Completed")?;
    let mut upgrade = Upgrade {
        cluster: key.clone(),
        from: text(&completed["version"]).into(),
        to: text(&latest["version"]).into(),
        since: time(&latest["startedTime"])?,
        control_plane_done_at: time(&latest["completionTime"]).filter(|_| latest["state"] == "Completed"),
        hung: None,
        lagging_operators: Vec::new(),
        lagging_pools: Vec::new(),
        cordoned_nodes: Vec::new(),
        blocking_budgets: Vec::new(),
    };

    let cx = cluster.cx;
    let is_hosted = key.kind == HostedCluster::KIND;
    upgrade.lagging_pools = if is_hosted { node_pools(cx, &upgrade) } else { machine_config_pools(cx, &upgrade) };
    if latest["state"] == "Completed" {
        upgrade.lagging_pools.first()?;
    } else {
        let last_step = if is_hosted { add_components(cx, &mut upgrade) } else { add_operators(cx, &mut upgrade) };
        upgrade.hung = why_control_plane_hung(cx, upgrade.since, last_step);
    }
    let failing_pool = upgrade.lagging_pools.iter().find(|pool| pool.status == HealthStatus::Failing);
    upgrade.hung = upgrade.hung.take().or(failing_pool.map(|pool| format!("the pool {} is failing", pool.name)));

    if !is_hosted {
        let cordoned =
            cx.objects(Node::KIND, None).filter(|node| field(node, &["spec", "unschedulable"]) == Some(true));
        upgrade.cordoned_nodes = cordoned.map(|node| node.key().name.to_string()).collect();
        upgrade.blocking_budgets = blocking_budgets(cx, &upgrade.cordoned_nodes);
    }
    Some(upgrade)
}

fn why_control_plane_hung(cx: &RowContext, since: Time, last_step: Option<Time>) -> Option<String> {
    let limit = if last_step.is_some() { TOTAL_LIMIT } else { BLIND_LIMIT };
    if last_step.is_some_and(|time| cx.has_lasted(time, STEP_LIMIT)) {
        return Some(format!("no operator has finished for over {STEP_LIMIT}"));
    }
    cx.has_lasted(since, limit).then(|| format!("the control plane has taken over {limit}"))
}

/// Adds the operators that lag. Returns when the upgrade last made a step, or `None` if no operator was recorded.
fn add_operators(cx: &RowContext, upgrade: &mut Upgrade) -> Option<Time> {
    let mut last_step = None;
    for operator in cx.objects(CLUSTER_OPERATOR, None) {
        let status = status_of(operator);
        let progressing = condition(&status, "Progressing").unwrap_or(&Value::Null);
        let version = items(&status["versions"]).find(|version| version["name"] == "operator");
        // A move to another architecture keeps the version, so only the condition tells who is still at work.
        let is_at_work = upgrade.from == upgrade.to && progressing["status"] == "True";
        let mut finished_at = None;
        if is_at_work || version.is_some_and(|version| version["version"] != *upgrade.to) {
            upgrade.lagging_operators.push(operator.key().name.to_string());
        } else {
            finished_at = time(&progressing["lastTransitionTime"]);
        }
        last_step = last_step.max(finished_at).max(Some(upgrade.since));
    }
    last_step
}

/// Adds the components that lag. Their rollouts are only the first part of an upgrade, so they give no last step.
fn add_components(cx: &RowContext, upgrade: &mut Upgrade) -> Option<Time> {
    let namespace = control_plane_namespace(&upgrade.cluster);
    let components = cx.objects(Component::KIND, Some(&namespace));
    let lagging =
        components.filter(|it| field::<String>(it, &["status", "version"]).is_some_and(|it| it != upgrade.to));
    upgrade.lagging_operators = lagging.map(|component| component.key().name.to_string()).collect();
    None
}

fn machine_config_pools(cx: &RowContext, upgrade: &Upgrade) -> Vec<LaggingPool> {
    let pools = cx.objects(MACHINE_CONFIG_POOL, None).map(|pool| Subject::new(cx, pool));
    let lagging =
        pools.filter(|pool| kinds::pool_is_updating(&pool.status) && fell_behind_in(upgrade, pool, "Updated"));
    let described = lagging.map(|pool| {
        let progress = format!("{} of {} nodes updated", pool.count("updatedMachineCount"), pool.count("machineCount"));
        lagging_pool(&pool, progress)
    });
    described.collect()
}

/// Whether the condition last changed during the upgrade. A pool that fell behind later is taking another change.
fn fell_behind_in(upgrade: &Upgrade, pool: &Subject, name: &str) -> bool {
    let changed_at = pool.condition(name).and_then(|condition| time(&condition["lastTransitionTime"]));
    upgrade.control_plane_done_at.is_none_or(|done_at| changed_at.is_some_and(|time| time <= done_at))
}

/// A NodePool has a release of its own, and may stay behind on purpose. After the control plane is done, only one that
/// is being updated counts.
fn node_pools(cx: &RowContext, upgrade: &Upgrade) -> Vec<LaggingPool> {
    let pools = cx.objects(NODE_POOL, Some(&upgrade.cluster.namespace));
    let own = pools.filter(|pool| field(pool, &["spec", "clusterName"]).as_ref() == Some(&upgrade.cluster.name));
    let lagging = own.map(|pool| Subject::new(cx, pool)).filter(|pool| {
        let is_updating = pool.condition("UpdatingVersion").is_some_and(|condition| condition["status"] == "True");
        is_updating || upgrade.control_plane_done_at.is_none() && pool.status["version"] != *upgrade.to
    });
    let progress = |pool: &Subject| format!("at {}", pool.status["version"].as_str().unwrap_or("no version"));
    lagging.map(|pool| lagging_pool(&pool, progress(&pool))).collect()
}

fn lagging_pool(pool: &Subject, progress: String) -> LaggingPool {
    let status = assess(pool).0.map_or(HealthStatus::Unknown, |assessment| assessment.status);
    LaggingPool { name: pool.object.key().name.to_string(), progress, status }
}

fn blocking_budgets(cx: &RowContext, cordoned_nodes: &[String]) -> Vec<BlockingBudget> {
    if cordoned_nodes.is_empty() {
        return Vec::new();
    }
    let budgets = cx.objects(DISRUPTION_BUDGET, None).map(|budget| Subject::new(cx, budget));
    let exhausted =
        budgets.filter(|budget| budget.count("disruptionsAllowed") == 0 && budget.count("expectedPods") > 0);
    let blocking = exhausted.filter_map(|budget| {
        let selector = budget.spec("selector");
        let labels = selector["matchLabels"].as_object().into_iter().flatten();
        let labels = labels.map(|(name, value)| (name.into(), text(value).into())).collect();
        let in_namespace = Query::all(POD, Some(budget.namespace()));
        cx.note_query(in_namespace.clone());

        let mut pods = cx.state.select(&in_namespace.with_labels(labels));
        pods.retain(|pod| items(&selector["matchExpressions"]).all(|expression| meets(&pod.object, expression)));
        let mut nodes = pods.iter().filter_map(|pod| field::<String>(&pod.object, &["spec", "nodeName"]));
        let node = nodes.find(|node| cordoned_nodes.binary_search(node).is_ok());
        let are_all_pods_seen = pods.len() as u64 >= budget.count("expectedPods");
        let may_block = !are_all_pods_seen && !cx.is_listed(&POD, budget.namespace());
        (node.is_some() || may_block).then(|| BlockingBudget { budget: budget.object.key().clone(), node })
    });
    blocking.collect()
}

/// Whether the pod meets one of a selector's `matchExpressions`.
fn meets(pod: &Object, expression: &Value) -> bool {
    let value = label(pod, text(&expression["key"]));
    let is_listed = value.is_some_and(|value| items(&expression["values"]).any(|listed| listed == value));
    match text(&expression["operator"]) {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        _ => value.is_none(),
    }
}
