//! Captures from real clusters give the known objects, findings and symptoms.

use std::collections::BTreeSet;

use driftlog_engine::{UnhealthyResource, health};
use driftlog_replay::{Captures, ExportFilter};
use serde_json::json;

use crate::support::{Folder, Replayed, captures, globs, read_error, shared};

fn sample(name: &str) -> Option<Captures> {
    shared(&format!("captures/{name}")).map(|path| captures([path]))
}

/// Reads strictly, since no sample has a broken file.
fn read(mut captures: Captures) -> Replayed {
    captures.options.strict = true;
    Replayed::of(captures).unwrap()
}

fn count(replayed: &Replayed, kind: &str) -> usize {
    replayed.result.state.objects().filter(|version| version.object.key().kind.to_string() == kind).count()
}

fn unhealthy(replayed: &Replayed) -> Vec<UnhealthyResource> {
    health(&replayed.result.state, replayed.result.state.time()).ailments
}

fn symptoms(replayed: &Replayed) -> BTreeSet<String> {
    let symptoms = unhealthy(replayed).into_iter().flat_map(|resource| resource.symptoms);
    symptoms.map(|(key, symptom)| format!("{key} {}", symptom.state)).collect()
}

#[test]
fn must_gather() {
    let Some(replayed) = sample("must-gather.tar.gz").map(read) else { return };
    let kinds = [
        "Pod",
        "Deployment.apps",
        "Node",
        "ClusterOperator.config.openshift.io",
        "ClusterServiceVersion.operators.coreos.com",
    ];
    assert_eq!((replayed.result.objects, kinds.map(|kind| count(&replayed, kind))), (1396, [234, 55, 6, 32, 135]));
    let expected = [
        "open 2021-09-14T14:44:13.399177 operator-upgrade \
         ClusterServiceVersion cfe-test-namespace/image-caching-operator.v0.0.1 InstallPlanFailed",
        "pending - operator-upgrade ClusterServiceVersion cfe-test-namespace/projectrequestlimits.v0.0.1 Stalled",
    ];
    assert_eq!(replayed.findings(), expected);
    assert!(replayed.report.findings()[0].message.contains("Role"));
    let failing = [
        "InstallPlan cfe-test-namespace/install-b8pzk Installed=False",
        "InstallPlan cfe-test-namespace/install-b8pzk phase=Failed",
        "Subscription cfe-test-namespace/image-caching-operator-v0-0-1-sub InstallPlanFailed=True",
    ];
    assert_eq!(symptoms(&replayed), failing.map(String::from).into());
    assert!(replayed.summary().ends_in_snapshot());
}

#[test]
fn support_bundle() {
    let Some(replayed) = sample("support-bundle.tar.gz").map(read) else { return };
    assert_eq!(
        ["Pod", "Deployment.apps", "Node", "Node.longhorn.io"].map(|kind| count(&replayed, kind)),
        [58, 12, 3, 3]
    );
    let hides = |object: &&serde_json::Value| {
        object["apiVersion"].to_string().contains("longhorn") && object.to_string().contains("***HIDDEN***")
    };
    let hiding: BTreeSet<_> =
        replayed.objects().iter().filter(hides).map(|object| object["kind"].to_string()).collect();
    assert_eq!(hiding.len(), 3, "{hiding:?}");
    let velero =
        unhealthy(&replayed).into_iter().find(|it| it.owner.to_string() == "Deployment velero/velero").unwrap();
    assert!(
        velero.symptoms.iter().any(|(key, symptom)| key.kind.name == "Pod" && symptom.reason == "CrashLoopBackOff")
    );
    let [change] = &velero.rollout.unwrap().changes[..] else { panic!("one field differs") };
    assert_eq!(change.path, "spec.containers[name=velero].args");
    assert_eq!(
        [&change.from, &change.to].map(|args| args.as_ref().unwrap()[0].clone()),
        [json!("server"), json!("server-junk")]
    );
}

#[test]
fn insights_archive() {
    let Some(replayed) = sample("insights-2024-05-01-120000.tar.gz").map(read) else { return };
    let kinds = ["Node", "ClusterOperator.config.openshift.io", "Config.imageregistry.operator.openshift.io"];
    assert_eq!(kinds.map(|kind| count(&replayed, kind)), [2, 31, 1]);
    assert_eq!(replayed.result.last.unwrap().to_string(), "2024-05-01T12:00:00Z");
    assert!(symptoms(&replayed).contains("ClusterOperator ingress Degraded=True"));
    let failing = BTreeSet::from_iter(unhealthy(&replayed).into_iter().map(|it| it.owner.kind.name.to_string()));
    let expected = ["ClusterLogging", "ClusterOperator", "DataHub", "Deployment", "Job", "LokiStack", "StorageCluster"];
    assert_eq!(failing, expected.map(String::from).into());

    let firing = &replayed.result.alerts().unwrap().firing;
    assert_eq!([firing.len(), firing.iter().filter(|alert| alert.is_urgent()).count()], [10, 8]);
    assert_eq!(firing[0].name, "ClusterVersionOperatorDown");
}

#[test]
fn a_real_capture_survives_two_imports_and_an_export() {
    let Some(captures) = sample("insights-2024-05-01-120000.tar.gz") else { return };
    let folder = Folder::new();
    let first = folder.import(&captures).unwrap().head;
    let stored = Replayed::of(folder.store()).unwrap();
    assert_eq!(folder.import(&captures).unwrap().head, first);
    let exported = Replayed::of(folder.export(&folder.store(), &ExportFilter::default())).unwrap();
    assert_eq!((exported.objects(), exported.findings()), (stored.objects(), stored.findings()));
    assert_eq!((exported.covers, exported.result.objects), (stored.covers, 140));
}

#[test]
fn upgrade_snapshots() {
    let Some(all) = sample("upgrade-snapshots.tar.gz") else { return };
    let of = |pattern| {
        let mut one = all.clone();
        one.options.include = globs(pattern);
        Vec::from_iter(symptoms(&read(one)))
    };
    let first = [
        "ClusterOperator control-plane-machine-set Available=False",
        "ClusterOperator etcd Degraded=True",
        "ClusterOperator kube-apiserver Degraded=True",
        "ClusterOperator kube-controller-manager Degraded=True",
        "ClusterOperator kube-scheduler Degraded=True",
        "ClusterOperator machine-config Progressing=True for over 4h",
        "ClusterOperator network Progressing=True for over 4h",
        "ClusterVersion version Failing=True",
        "ClusterVersion version UpgradeHung",
    ];
    let second = [
        "ClusterOperator machine-config Degraded=True",
        "ClusterVersion version Failing=True",
        "ClusterVersion version UpgradeHung",
        "MachineConfigPool worker Degraded=True",
        "MachineConfigPool worker NodeDegraded=True",
        "Node build0-gstfj-ci-tests-worker-b-d9vz2 Ready=False",
    ];
    let (undrained, others): (Vec<_>, Vec<_>) =
        of("4.16.0-*").into_iter().partition(|symptom| symptom.ends_with("machine config Degraded"));
    assert_eq!(of("4.14.1-*"), first);
    assert_eq!(others, second);
    assert_eq!(undrained.len(), 7);
    let message = read_error(&Folder::new(), all.clone());
    assert_eq!(of("to-multi-arch-*"), [""; 0]);
    assert!(
        message.contains("are from different clusters") && message.contains("--include 'to-multi-arch-*'"),
        "{message}"
    );
}

#[test]
fn subscriptions() {
    let Some(folder) = shared("captures/subscriptions") else { return };
    let files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let faulty = files.iter().filter(|path| !read(captures([path.into()])).findings().is_empty());
    let names: BTreeSet<_> = faulty.map(|path| path.file_stem().unwrap().to_str().unwrap()).collect();
    assert_eq!(
        (files.len(), names),
        (9, ["catalog_sources_unhealthy", "install_plan_failed", "resolution_failed"].into())
    );
}

#[test]
fn audit_events() {
    let Some(replayed) = sample("audit").map(read) else { return };
    let untimed = replayed.events.iter().map(|event| event.split_once(' ').unwrap().1);
    let deleted: Vec<_> =
        untimed.clone().filter(|event| event.starts_with("Deleted") && event.ends_with("by system:admin")).collect();
    let written: BTreeSet<_> = untimed.filter(|event| !event.starts_with("Deleted")).collect();
    let expected = [
        "Added Flunder default/aggregated-shallow-flunder 456 by jane@acme.com",
        "Modified Addon kube-system/ccm 281",
        "Modified ConfigMap new-config-ns/test-config3 13772844 by system:admin",
    ];
    assert_eq!((deleted.len(), written, replayed.result.objects), (8, expected.into(), 3));
    let message = read_error(&Folder::new(), sample("audit/metadata-level.log").unwrap());
    assert!(message.contains("only for writes logged at level RequestResponse"), "{message}");
}
