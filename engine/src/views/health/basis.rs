//! What a health report rests on, so that "nothing is failing" never claims more than was seen.

use std::collections::{BTreeMap, BTreeSet};

use super::report::Health;
use super::sign::HealthStatus;
use crate::Kind;
use crate::views::StateSummary;
use crate::views::definition::POD;

/// Every cluster has these kinds, so it is worth saying that a recording lacks one.
const OF_KUBERNETES: [Kind; 10] = [
    Kind::fixed("", "Node"),
    POD,
    Kind::fixed("apps", "Deployment"),
    Kind::fixed("apps", "StatefulSet"),
    Kind::fixed("apps", "DaemonSet"),
    Kind::fixed("batch", "Job"),
    Kind::fixed("", "Service"),
    Kind::fixed("", "PersistentVolumeClaim"),
    Kind::fixed("policy", "PodDisruptionBudget"),
    Kind::fixed("", "Event"),
];
/// A cluster that has one of these has them all.
const OF_OPENSHIFT: [Kind; 2] =
    [Kind::fixed("config.openshift.io", "ClusterVersion"), Kind::fixed("config.openshift.io", "ClusterOperator")];

/// These kinds have no health of their own, but are read to judge others.
const EVIDENCE: [&str; 3] = ["Event", "EndpointSlice", "Endpoints"];

/// What a [`Health`] report has counted, and what it could not tell.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct HealthBasis {
    /// How many objects have each status. Kinds that have no health, such as ConfigMap, are not counted.
    pub objects: BTreeMap<HealthStatus, u64>,
    /// How many objects of each kind say nothing about their health.
    pub not_judged: BTreeMap<String, u64>,
    /// The kinds that every such cluster has or that the settings have a check for, and that the recording does not.
    pub not_recorded: Vec<String>,
    /// What narrowed the recording or the report, as phrases such as `only the namespace shop`.
    pub filters: Vec<String>,
    /// The only namespace whose objects are listed, if [`Health::retain_namespace`] has chosen one.
    pub namespace: Option<String>,
    /// A line for each object on which a check in CEL failed to run.
    pub check_errors: Vec<String>,
    /// How many findings of the rules are open.
    pub open_findings: u64,
    /// How many findings of the rules are still in their grace period.
    pub pending_findings: u64,
}

/// For each kind, how many objects there are, and how many of them have a status other than unknown.
pub(super) struct KindTally<'a>(BTreeMap<&'a Kind, Counts>);

struct Counts {
    all: u64,
    judged: u64,
    has_health: bool,
}

impl<'a> KindTally<'a> {
    pub fn new(summary: &'a StateSummary) -> KindTally<'a> {
        let counts = summary.kinds.iter().map(|of| {
            let judged = if of.has_health { of.objects } else { 0 };
            (&of.kind, Counts { all: of.objects, judged, has_health: of.has_health })
        });
        KindTally(counts.collect())
    }

    pub fn add_unknown(&mut self, kind: &Kind) {
        if let Some(counts) = self.0.get_mut(kind) {
            counts.judged = counts.judged.saturating_sub(1);
        }
    }

    pub fn judged(&self, kind: &Kind) -> u64 {
        self.0.get(kind).map_or(0, |counts| counts.judged)
    }

    /// The kind's name, with its group if another kind has the same name and this is not Kubernetes' own.
    fn label(&self, kind: &Kind) -> String {
        let is_ambiguous = self.0.keys().any(|other| other.name == kind.name && *other != kind);
        if is_ambiguous && kind.group.contains('.') { kind.to_string() } else { kind.name.to_string() }
    }
}

/// Fills in all that the rows alone do not say.
pub(super) fn complete(health: &mut Health, tally: &KindTally, summary: &StateSummary) {
    let basis = &mut health.basis;
    let mut unknown = 0;
    for (kind, Counts { all, judged, has_health }) in &tally.0 {
        if *judged > 0 {
            health.checked.insert(tally.label(kind), *judged);
        }
        if judged < all && !EVIDENCE.contains(&kind.name.as_str()) {
            basis.not_judged.insert(tally.label(kind), all - judged);
            unknown += if *has_health { all - judged } else { 0 };
        }
    }
    let healthy = health.checked.values().sum::<u64>().saturating_sub(basis.objects.values().sum());
    basis.objects.extend([(HealthStatus::Healthy, healthy), (HealthStatus::Unknown, unknown)]);
    basis.open_findings = summary.open_findings;
    basis.pending_findings = summary.pending_findings;
    basis.filters.clone_from(&summary.filters);

    let ledger = &summary.ledger;
    health.unseen.clone_from(&summary.unseen);

    let listed = ledger.coverage().filter(|(_, coverage)| coverage.known).map(|(scope, _)| &scope.kind);
    let unseen_kinds = health.unseen.iter().map(|scope| &scope.kind);
    let accounted_for: BTreeSet<&Kind> = listed.chain(tally.0.keys().copied()).chain(unseen_kinds).collect();
    let is_openshift = OF_OPENSHIFT.iter().any(|kind| tally.0.contains_key(kind));
    let expected = OF_KUBERNETES.into_iter().chain(OF_OPENSHIFT.into_iter().filter(|_| is_openshift));
    basis.not_recorded = expected.filter(|kind| !accounted_for.contains(kind)).map(|it| it.name.to_string()).collect();
    basis.not_recorded.extend(summary.unused_checks.iter().cloned());
    if tally.0.contains_key(&POD) && !ledger.knows(&POD, None) && basis.filters.is_empty() {
        basis.filters.push("the recording may hold only some of the cluster's pods".into());
    }
}
