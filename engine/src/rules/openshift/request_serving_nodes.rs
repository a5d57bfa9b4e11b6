//! Finds hosted clusters that have fewer than their two dedicated request-serving nodes.
//!
//! Such a cluster needs two nodes in two zones. When one is replaced, nothing labels the new node, and a kube-apiserver
//! pod stays Pending (OCPBUGS-20105). The rule labels and taints the new node.
//!
//! It is strict about which node it takes, because mistakes are costly. HyperShift deletes a node that has the cluster
//! label without the name and namespace labels, and stops scheduling if a cluster has three labelled nodes. If a
//! cluster's nodes are from different pairs, it may scale a MachineSet to zero.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::object::typed::{Strings, projection};
use crate::reads::Typed;
use crate::rules::framework::{Context, Fault, Plan, Step, Verdict, join_limited, with_item};
use crate::rules::kubernetes::kinds::{Node, ZONE};
use crate::rules::openshift::kinds::hypershift::{CLUSTER, HostedCluster, NODE_SIZE, PAIR, REQUEST_SERVING};
use crate::{Need, Object, Right, RuleInfo, Severity, Span, Verb};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "request-serving-nodes",
    version: 2,
    summary: "a hosted cluster has fewer than its two dedicated nodes",
    grace: Span::minutes(1),
    severity: Severity::Critical,
    needs: &[Need::subject::<HostedCluster>(), Need::by_label::<Node>(), Need::within::<Placeholder>(PLACEHOLDERS)],
    evaluate,
    rights: &[Right::to::<Node>(Verb::Patch)],
    ..RuleInfo::DEFAULT
};

/// The namespace of the ConfigMaps with which HyperShift reserves a pair of nodes. Each is named after its pair.
pub(super) const PLACEHOLDERS: &str = "hypershift-request-serving-node-placeholders";
/// The keys in such a ConfigMap that name the cluster which the pair is reserved for.
pub(super) const RESERVED_NAMESPACE: &str = "clusterNamespace";
pub(super) const RESERVED_NAME: &str = "clusterName";
/// The note with the pairs of a cluster's nodes. It is kept only if they are from more than one pair.
const MIXED_PAIRS_NOTE: &str = "mixed-pairs";
/// A fleet keeps many free nodes for new clusters, and a message names only this many.
const MAX_FREE_NODES_NAMED: usize = 10;

projection! {
    /// A ConfigMap in [`PLACEHOLDERS`].
    struct Placeholder as ("", "v1", "ConfigMap") { data: Strings }
}

type Cluster<'a> = Typed<'a, HostedCluster>;
type Nodes<'a> = Vec<Typed<'a, Node>>;

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let cluster = cx.parse_as::<HostedCluster>(subject).filter(has_dedicated_nodes)?;
    let own = nodes_of(cx, cluster);
    note_mixed_pairs(cx, &own);
    if !cx.has_complete_list::<Node>(None) || own.iter().filter(|node| !node.meta.is_terminating()).count() >= 2 {
        return Some(Verdict::HEALTHY);
    }

    // The second node must come from the surviving node's pair, or else from the pair that is reserved for the cluster.
    let survivor = own.iter().min_by_key(|node| node.meta.is_terminating());
    let pair = match survivor {
        Some(survivor) => survivor.meta.label(PAIR),
        None => reserved_pair(cx, cluster),
    };
    let mut spares = if survivor.is_some() || pair.is_some() { pool(cx, pair) } else { Vec::new() };
    spares.retain(|node| node.meta.label(CLUSTER) != Some(&label_value(cluster)) || !serves_requests(node));

    let taken = taken_by_earlier_clusters(cx, cluster, &spares);
    let why_not = |node: &Typed<Node>| {
        why_not_candidate(cx, cluster, &own, node)
            .or_else(|| taken.get(node.name()).map(|other| format!("goes to {other}")))
    };
    let shortage = describe_shortage(&own);
    if let Some(node) = spares.iter().find(|node| why_not(node).is_none()) {
        let message = format!("{shortage}; {} could be the second but lacks its labels", node.name());
        let advice = format!("Give {} the three cluster labels and the cluster taint in one change.", node.name());
        return Some(Fault::new("NodeUnlabelled", message, advice).remedied_by(Some(assign_node(cluster, *node))));
    }

    // The message says why each spare was refused. Nodes that serve other clusters may be many, so they come last.
    spares.sort_by_key(|node| node.meta.label(CLUSTER).is_some());
    let mut details = pair.map_or(String::new(), |pair| format!(" in pair {pair}"));
    if survivor.is_some() {
        details += " can join it";
    }
    if !spares.is_empty() {
        let refusals = spares.iter().filter_map(|node| Some(format!("{} {}", node.name(), why_not(node)?)));
        details += &format!(": {}", join_limited(refusals, "; "));
    }

    let fault = match survivor {
        Some(survivor) => no_second_node(cx, cluster, survivor, format!("{shortage}, and no node{details}")),
        None if pair.is_some() => no_nodes(cx, cluster, format!("{shortage}, and a place is reserved for it{details}")),
        None => no_nodes(cx, cluster, shortage),
    };
    Some(fault.report_only())
}

const CHECK_MACHINE_SETS: &str =
    "Check the MachineSets of its request-serving nodes: it needs two Ready nodes of one pair in two zones.";

/// The fault of a cluster that has one node and no candidate for the second. It adds to `message` any free nodes that
/// a person might be tempted to use.
fn no_second_node(cx: &Context, cluster: Cluster, survivor: &Typed<Node>, message: String) -> Fault {
    let mut fault = Fault::new("NoCandidate", message, CHECK_MACHINE_SETS);
    if let Some(others) = replacements_in_other_pairs(cx, cluster, survivor) {
        fault.message += &format!("; {others}");
        fault.advice += " Do not label a node of another pair: mixed pairs can get a MachineSet scaled to zero.";
    }
    fault
}

/// The fault of a cluster that has no node at all. It adds to `message` the free pairs that a person can choose from.
fn no_nodes(cx: &Context, cluster: Cluster, message: String) -> Fault {
    let Some(free) = free_pairs(cx, cluster) else {
        let message = format!("{message}; no request-serving node is Ready and free");
        return Fault::new("NoCandidate", message, CHECK_MACHINE_SETS);
    };
    let advice = "Give two free nodes of one pair, in two zones, the three cluster labels and the cluster taint, \
                  each in one change. driftlog does not choose a pair.";
    Fault::new("NoCandidate", format!("{message}; Ready and free: {free}"), advice)
}

/// Once a node is deleted, only this note says which pair it was in.
fn note_mixed_pairs(cx: &Context, own: &Nodes) {
    let pairs: BTreeSet<&str> = own.iter().filter_map(|node| node.meta.label(PAIR)).collect();
    if pairs.len() > 1 {
        cx.set_note(MIXED_PAIRS_NOTE, Vec::from_iter(pairs).join(" "));
    } else if own.len() > 1 {
        cx.remove_note(MIXED_PAIRS_NOTE);
    }
}

/// The usable nodes that no cluster has, whatever their pair, unless that pair is reserved for another cluster.
fn free_nodes<'a>(cx: &Context<'a>, cluster: Cluster) -> Nodes<'a> {
    let is_reserved_for_another = |node: &Typed<Node>| {
        let holder = node.meta.label(PAIR).and_then(|pair| reserved_for(cx.get(PLACEHOLDERS, pair)?));
        holder.is_some_and(|holder| holder != (cluster.namespace(), cluster.name()))
    };
    let mut nodes = cx.labelled::<Node>(REQUEST_SERVING, None);
    nodes.retain(|node| {
        node.meta.label(CLUSTER).is_none() && why_unusable(node).is_none() && !is_reserved_for_another(node)
    });
    nodes
}

/// The free nodes by pair, for a cluster that has none left. Pairs that span two zones come first.
fn free_pairs(cx: &Context, cluster: Cluster) -> Option<String> {
    let mut by_pair: BTreeMap<Option<&str>, Nodes> = BTreeMap::new();
    for node in free_nodes(cx, cluster) {
        by_pair.entry(node.meta.label(PAIR)).or_default().push(node);
    }
    let zones = |nodes: &Nodes| BTreeSet::from_iter(nodes.iter().filter_map(|node| node.meta.label(ZONE))).len();
    let mut pairs = Vec::from_iter(by_pair);
    pairs.sort_by_key(|(_, nodes)| zones(nodes) < 2);
    let described = pairs.iter().map(|(pair, nodes)| {
        let caveat = if zones(nodes) < 2 { ", not in two zones" } else { "" };
        format!("{} ({}{caveat})", join_limited(nodes.iter().map(Typed::name), " and "), pair_name(*pair))
    });
    (!pairs.is_empty()).then(|| join_limited(described, ", "))
}

/// Describes the free nodes that could be the replacement, but are in another pair than the surviving node. HyperShift's
/// request-serving scheduler can take a cluster's nodes from two pairs, and a replacement is then created in the lost node's pair.
fn replacements_in_other_pairs(cx: &Context, cluster: Cluster, survivor: &Typed<Node>) -> Option<String> {
    let pair = survivor.meta.label(PAIR);
    let mut nodes = free_nodes(cx, cluster);
    nodes.retain(|node| node.meta.label(PAIR) != pair && node.meta.label(ZONE) != survivor.meta.label(ZONE));
    let mixed = cx.note(cluster.object, MIXED_PAIRS_NOTE).unwrap_or_default();
    let is_of_lost_pair = |node: &Typed<Node>| mixed.split(' ').any(|pair| node.meta.label(PAIR) == Some(pair));
    let whose = if nodes.iter().any(is_of_lost_pair) {
        nodes.retain(is_of_lost_pair);
        "the lost node's pair and not the survivor's"
    } else {
        "another pair than the survivor's, perhaps the lost node's"
    };
    // The replacement is likely to be among the newest nodes.
    nodes.sort_by_key(|node| Reverse(node.meta.creation_timestamp));
    let named = nodes.iter().take(MAX_FREE_NODES_NAMED);
    let named = named.map(|node| format!("{} ({})", node.name(), pair_name(node.meta.label(PAIR))));
    (!nodes.is_empty()).then(|| format!("Ready and free, but in {whose}: {}", join_limited(named, ", ")))
}

fn pair_name(pair: Option<&str>) -> String {
    pair.map_or("no pair".into(), |pair| format!("pair {pair}"))
}

fn has_dedicated_nodes(cluster: &Cluster) -> bool {
    cluster.object.annotation_text("hypershift.openshift.io/topology").as_deref()
        == Some("dedicated-request-serving-components")
        && cluster.object.annotation_text("hypershift.openshift.io/cluster-scheduled").as_deref() == Some("true")
        && !cluster.meta.is_terminating()
}

/// The value of the cluster label on this cluster's nodes.
fn label_value(cluster: Cluster) -> String {
    format!("{}-{}", cluster.namespace(), cluster.name())
}

fn serves_requests(node: &Typed<Node>) -> bool {
    node.meta.label(REQUEST_SERVING).is_some()
}

fn nodes_of<'a>(cx: &Context<'a>, cluster: Cluster) -> Nodes<'a> {
    cx.labelled::<Node>(CLUSTER, Some(&label_value(cluster))).into_iter().filter(serves_requests).collect()
}

/// The nodes of a pair. Older HyperShift versions have no pairs, so the nodes without a pair form a pool too.
fn pool<'a>(cx: &Context<'a>, pair: Option<&str>) -> Nodes<'a> {
    let nodes = if pair.is_some() { cx.labelled::<Node>(PAIR, pair) } else { cx.labelled(REQUEST_SERVING, None) };
    nodes.into_iter().filter(|node| node.meta.label(PAIR) == pair).collect()
}

/// The namespace and name of the cluster that a placeholder ConfigMap reserves its pair for.
fn reserved_for<'a>(placeholder: Typed<'a, Placeholder>) -> Option<(&'a str, &'a str)> {
    let field = |name| placeholder.fields().data.get(name).map_or("", |value| value.as_str());
    Some((field(RESERVED_NAMESPACE), field(RESERVED_NAME))).filter(|cluster| *cluster != ("", ""))
}

/// The pair that a placeholder reserves for this cluster.
fn reserved_pair<'a>(cx: &Context<'a>, cluster: Cluster) -> Option<&'a str> {
    let ours = Some((cluster.namespace(), cluster.name()));
    cx.within::<Placeholder>(PLACEHOLDERS)
        .into_iter()
        .find(|found| reserved_for(*found) == ours)
        .map(|found| found.name())
}

/// Why a node cannot serve any cluster, or `None` if it can.
fn why_unusable(node: &Typed<Node>) -> Option<&'static str> {
    if !serves_requests(node) {
        Some("is not a request-serving node")
    } else if node.meta.is_terminating() {
        Some("is terminating")
    } else if node.spec.unschedulable {
        Some("is cordoned")
    } else if !node.status.conditions.is_true("Ready") {
        Some("is not Ready")
    } else {
        None
    }
}

/// Why a node of the cluster's pair cannot become its second one, or `None` for a candidate.
fn why_not_candidate(cx: &Context, cluster: Cluster, own: &Nodes, node: &Typed<Node>) -> Option<String> {
    if let Some(owner) = node.meta.label(CLUSTER).filter(|_| serves_requests(node)) {
        return Some(format!("belongs to {owner}"));
    }
    if let Some(why) = why_unusable(node) {
        return Some(why.into());
    }

    let survivor = match own.as_slice() {
        [survivor] if !survivor.meta.is_terminating() => survivor,
        [] => return Some("has no surviving node to pair with".into()),
        _ => return Some("must wait until the terminating node is gone".into()),
    };
    match (node.meta.label(ZONE), survivor.meta.label(ZONE)) {
        (Some(zone), Some(taken)) if zone == taken => return Some(format!("is in the same zone, {zone}")),
        (None, _) | (_, None) => return Some("is not known to be in another zone".into()),
        _ => {}
    }

    let size = node.meta.label(NODE_SIZE);
    if let Some(wanted) = cluster.meta.label("hypershift.openshift.io/hosted-cluster-size").filter(|w| size != Some(w))
    {
        return Some(format!("has size {}, not {wanted}", size.unwrap_or("unset")));
    }

    let pair = node.meta.label(PAIR)?;
    match cx.get::<Placeholder>(PLACEHOLDERS, pair).map(reserved_for) {
        Some(Some((namespace, name))) if (namespace, name) != (cluster.namespace(), cluster.name()) => {
            Some(format!("is in a pair reserved for {namespace}/{name}"))
        }
        None if !cx.has_complete_list::<Placeholder>(Some(PLACEHOLDERS)) => {
            Some("may be reserved for another cluster, since ConfigMaps are not known".into())
        }
        _ => None,
    }
}

/// The nodes of the pool that other clusters will take, each with that cluster's name. Clusters choose in the order of
/// their namespaces and names, so that no node is given to two.
fn taken_by_earlier_clusters<'a>(cx: &Context<'a>, cluster: Cluster, pool: &Nodes<'a>) -> BTreeMap<&'a str, String> {
    // Only a cluster with exactly one node in the pool is looking for a second one there.
    let mut node_counts: BTreeMap<&str, usize> = BTreeMap::new();
    for owner in pool.iter().filter(|node| serves_requests(node)).filter_map(|node| node.meta.label(CLUSTER)) {
        *node_counts.entry(owner).or_default() += 1;
    }
    node_counts.retain(|_, nodes| *nodes == 1);
    let mut taken = BTreeMap::new();
    if node_counts.is_empty() {
        return taken;
    }

    let earlier = cx.all::<HostedCluster>().into_iter().take_while(|other| other.key() < cluster.key());
    for rival in
        earlier.filter(|other| has_dedicated_nodes(other) && node_counts.contains_key(label_value(*other).as_str()))
    {
        let own = nodes_of(cx, rival);
        let free = |node: &&Typed<Node>| {
            !taken.contains_key(node.name()) && why_not_candidate(cx, rival, &own, node).is_none()
        };
        if let Some(node) = pool.iter().find(free) {
            taken.insert(node.name(), rival.key().path());
        }
    }
    taken
}

fn describe_shortage(own: &Nodes) -> String {
    let describe = |node: &Typed<Node>| {
        format!("{}{}", node.name(), if node.meta.is_terminating() { " (terminating)" } else { "" })
    };
    if own.is_empty() {
        return "it has no request-serving node".into();
    }
    format!("it needs two request-serving nodes but has only {}", join_limited(own.iter().map(describe), ", "))
}

/// The patch that gives a node the cluster's three labels and its taint, all in one write.
fn assign_node(cluster: Cluster, node: Typed<Node>) -> Plan {
    let value = label_value(cluster);
    let labels = json!({
        CLUSTER: value,
        "hypershift.openshift.io/cluster-name": cluster.name(),
        "hypershift.openshift.io/cluster-namespace": cluster.namespace(),
    });
    let taint = json!({"key": CLUSTER, "value": value, "effect": "NoSchedule"});
    let taints = with_item(&node.spec.taints, &["key", "effect"], taint);
    let patch = Step::patch(node.object, json!({"metadata": {"labels": labels}, "spec": {"taints": taints}}));
    Plan::new(format!("label and taint it for {}", cluster.key().path()), cluster.key().path(), [patch])
}
