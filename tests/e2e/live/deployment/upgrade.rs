//! Upgrading an installation of the released chart, and growing its volume.

use driftlog_tests::fixtures::object;
use driftlog_tests::wait_until;
use serde_json::json;

use super::helm::{Helm, RELEASED_CHART};
use super::{installed, prepare_for_chart, start_controllers};
use crate::live::assert_says;

const UPGRADE: &str = "upgrade driftlog CHART --reset-then-reuse-values";

#[test]
fn the_released_chart_upgrades_to_two_replicas_and_a_larger_volume() {
    let Some((helm, plane)) = Helm::with_cluster() else { return };
    let _controllers = start_controllers(&plane, "statefulset,garbagecollector");
    prepare_for_chart(&plane);
    let class = json!({"provisioner": "example.com/disks", "allowVolumeExpansion": true});
    let class = object("storage.k8s.io/v1", "StorageClass", "disks", class);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, class.to_string()).unwrap();
    plane.kubectl(&["create", "-f", file.path().to_str().unwrap()]);
    let stateful_set = installed("apps/v1", "StatefulSet", "driftlog");
    let pod = installed("v1", "Pod", "driftlog-0");
    let claim = installed("v1", "PersistentVolumeClaim", "store-driftlog-0");

    // The server stores this size as 1536Mi, which must not look like a change.
    helm.run(
        &format!("install driftlog {RELEASED_CHART}"),
        "{config: {mode: enforce}, storage: {size: 1.5Gi, className: disks}}",
    );
    wait_until("the pod", || plane.exists(&pod));
    assert_says(&helm.try_run("upgrade driftlog CHART --reuse-values", "").stderr, &["use --reset-then-reuse-values"]);
    helm.run(UPGRADE, "{replicas: 2, config: {rules: {stale-config: {grace: 9m}}}}");
    let upgraded = plane.get(&stateful_set);
    assert_eq!(
        [&upgraded["spec"]["replicas"], &upgraded["spec"]["podManagementPolicy"]],
        [&json!(2), &json!("OrderedReady")]
    );

    let larger = "{storage: {size: 20Gi}, config: {retention: {maxSize: 16Gi}}}";
    assert_says(&helm.try_run(UPGRADE, larger).stderr, &["delete statefulset driftlog --cascade=orphan"]);
    assert!(!plane.get(&installed("v1", "ConfigMap", "driftlog")).to_string().contains("16Gi"));

    // These are the steps of docs/chart.md. Only a bound claim may grow, and no provisioner runs here.
    let pod_uid = plane.get(&pod)["metadata"]["uid"].clone();
    plane.patch_status(&claim, json!({"phase": "Bound"}));
    plane.patch(&claim, json!({"spec": {"resources": {"requests": {"storage": "20Gi"}}}}));
    plane.kubectl(&["-n", "driftlog", "delete", "statefulset", "driftlog", "--cascade=orphan"]);
    assert_eq!(plane.get(&pod)["metadata"]["uid"], pod_uid);
    helm.run(UPGRADE, larger);

    let recreated = plane.get(&stateful_set);
    assert_eq!(recreated["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"], "20Gi");
    assert_eq!(recreated["spec"]["podManagementPolicy"], "Parallel");
    let second_claim = installed("v1", "PersistentVolumeClaim", "store-driftlog-1");
    wait_until("the second replica's claim", || plane.exists(&second_claim));
    for claim in [claim, second_claim] {
        assert_eq!(plane.get(&claim)["spec"]["resources"]["requests"]["storage"], "20Gi");
    }
}
