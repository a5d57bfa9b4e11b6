//! Finds the Lease and the pods of a controller, from the name of its field manager.

use super::backlog::Controller;
use crate::object::untyped::field;
use crate::rules::framework::Context;
use crate::views::Stage;
use crate::{Kind, Name, Object, ObjectKey, Query};

const MAX_PODS: usize = 3;

/// Sentences about the Lease and the pods, as they are now. It is empty if the recording shows neither.
pub(super) fn describe(cx: &Context, controller: &Controller) -> (String, Vec<ObjectKey>) {
    let lease = lease_of(cx, controller);
    let holder = lease.and_then(|lease| field::<Name>(lease, &["spec", "holderIdentity"])).filter(|it| !it.is_empty());
    let pods = pods_of(cx, controller, lease, holder.as_deref());

    let mut text = String::new();
    if let Some(lease) = lease {
        let state = match (&holder, cx.state.lease_lapsed_since(lease)) {
            (None, _) => "has no holder".into(),
            (Some(holder), Some(since)) => format!("ran out at {}, held by {holder}", since.whole_seconds()),
            (Some(holder), None) => format!("is held by {holder}"),
        };
        text += &format!(" Its {} {state}.", lease.key());
    }
    for pod in &pods {
        text += &format!(" Its {} is {}.", pod.key(), Stage::of(pod).status);
    }
    (text, lease.into_iter().chain(pods).map(|object| object.key().clone()).collect())
}

/// A program writes its Lease under the same field manager as all else. A default name says nothing, so the Lease must
/// then also have the API group's domain in its name, as Kubebuilder's do.
fn lease_of<'a>(cx: &Context<'a>, Controller { manager, group }: &Controller) -> Option<&'a Object> {
    let domain = group.split_once('.').map_or(group.as_str(), |(_, domain)| domain);
    let leases = cx.state.select(&Query::all(Kind::LEASE, None)).into_iter().map(|version| &*version.object);
    let fitting = leases.filter(|lease| {
        let name = &lease.key().name;
        let is_writer = || lease.text().managed_fields().iter().any(|entry| entry.manager.as_ref() == Some(manager));
        name.contains(domain) && (group.is_empty() && has_name(name, manager) || is_writer())
    });
    // Several fit if the name is a common one, or if each node has one.
    let fitting = Vec::from_iter(fitting.take(2));
    (fitting.len() == 1).then(|| fitting[0])
}

/// A holder's identity begins with its host name, which is the name of its pod. Its replicas have the same stem.
fn pods_of<'a>(
    cx: &Context<'a>,
    controller: &Controller,
    lease: Option<&Object>,
    holder: Option<&str>,
) -> Vec<&'a Object> {
    let holder = lease.zip(holder).map(|(lease, holder)| {
        ObjectKey::new(Kind::POD, &lease.key().namespace, holder.split('_').next().unwrap_or(holder))
    });
    let is_like_holder =
        |pod: &ObjectKey| holder.as_ref().is_some_and(|it| it.namespace == pod.namespace && it.stem() == pod.stem());
    let is_named = |pod: &ObjectKey| controller.group.is_empty() && has_name(pod.stem(), &controller.manager);
    let pods = cx.state.select(&Query::all(Kind::POD, None)).into_iter().map(|version| &*version.object);
    pods.filter(|pod| is_like_holder(pod.key()) || is_named(pod.key())).take(MAX_PODS).collect()
}

/// `prometheus-operator-lock` has the name `PrometheusOperator`.
fn has_name(text: &str, name: &str) -> bool {
    let letters = |text: &str| text.replace(['-', '_', '.'], "").to_lowercase();
    !name.is_empty() && letters(text).starts_with(&letters(name))
}
