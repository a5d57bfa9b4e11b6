//! The kinds whose health is checked, and which of their conditions mean a failure.

use crate::Kind;

pub(super) struct CheckedKind {
    group: &'static str,
    name: &'static str,
    pub bad_if_true: &'static [&'static str],
    pub bad_unless_true: &'static [&'static str],
}

const KUBERNETES: &[CheckedKind] = &[
    CheckedKind { group: "", name: "Pod", bad_if_true: &[], bad_unless_true: &["PodScheduled"] },
    CheckedKind {
        group: "",
        name: "Node",
        bad_if_true: &["MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"],
        bad_unless_true: &["Ready"],
    },
    CheckedKind {
        group: "apps",
        name: "Deployment",
        bad_if_true: &["ReplicaFailure"],
        bad_unless_true: &["Available", "Progressing"],
    },
    CheckedKind { group: "apps", name: "StatefulSet", bad_if_true: &[], bad_unless_true: &[] },
    CheckedKind { group: "apps", name: "DaemonSet", bad_if_true: &[], bad_unless_true: &[] },
    CheckedKind { group: "batch", name: "Job", bad_if_true: &["Failed"], bad_unless_true: &[] },
    CheckedKind {
        group: "apiregistration.k8s.io",
        name: "APIService",
        bad_if_true: &[],
        bad_unless_true: &["Available"],
    },
];

const OPENSHIFT: &[CheckedKind] = &[
    CheckedKind {
        group: "config.openshift.io",
        name: "ClusterVersion",
        bad_if_true: &["Failing"],
        bad_unless_true: &["Available", "ReleaseAccepted"],
    },
    CheckedKind {
        group: "config.openshift.io",
        name: "ClusterOperator",
        bad_if_true: &["Degraded"],
        bad_unless_true: &["Available"],
    },
    CheckedKind {
        group: "machineconfiguration.openshift.io",
        name: "MachineConfigPool",
        bad_if_true: &["Degraded", "NodeDegraded", "RenderDegraded"],
        bad_unless_true: &[],
    },
    CheckedKind {
        group: "hypershift.openshift.io",
        name: "HostedCluster",
        bad_if_true: &["Degraded"],
        bad_unless_true: &["Available", "ReconciliationSucceeded", "ValidConfiguration"],
    },
    CheckedKind {
        group: "hypershift.openshift.io",
        name: "ControlPlaneComponent",
        bad_if_true: &[],
        bad_unless_true: &["Available"],
    },
];

fn all() -> impl Iterator<Item = &'static CheckedKind> {
    KUBERNETES.iter().chain(OPENSHIFT)
}

pub(super) fn of(kind: &Kind) -> Option<&'static CheckedKind> {
    all().find(|checked| kind.name == checked.name && kind.group == checked.group)
}

pub(super) fn is_checked(kind: &Kind) -> bool {
    of(kind).is_some()
}

pub(in crate::views) fn checked_kinds() -> impl Iterator<Item = Kind> {
    all().map(|checked| Kind::fixed(checked.group, checked.name))
}
