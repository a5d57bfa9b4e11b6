//! One question for every cluster under a prefix of the archive.

use driftlog_tests::fixtures::{WIDGETS, widget};
use driftlog_tests::{ControlPlane, Finished, SeaweedFs, wait_for};
use serde_json::{Value, json};

use super::lease::CONFIG;
use super::{assert_says, driftlog, text};

#[test]
fn each_cluster_is_shown_as_of_its_last_upload() {
    let (Some(mut plane), Some(bucket)) = (ControlPlane::start(), SeaweedFs::start()) else { return };
    let reader = driftlog(&plane, "").with_environment(bucket.environment());
    let ask = |line: &str| {
        let arguments = Vec::from_iter(line.split(' '));
        Finished::of(reader.command(&arguments).args(["--all-clusters", "--store", "s3://archive/fleet"]))
    };
    let clusters =
        || serde_json::from_str::<Value>(&ask("findings -o json").stdout).unwrap_or_default()["clusters"].clone();
    assert_says(&ask("findings").stderr, &["nothing is archived under s3://archive/fleet"]);

    let record = |plane: &ControlPlane, folder: &str, is_uploaded: &dyn Fn(&Value) -> bool| {
        let flags = format!("--archive s3://archive/fleet/{folder} --archive-every 1s");
        let driftlog = driftlog(plane, &(CONFIG.replace("enforce", "observe") + "watch: []"));
        let driftlog = driftlog.with_flags(&flags).with_environment(bucket.environment());
        let _daemon = driftlog.run("observe");
        wait_for("the upload", clusters, is_uploaded);
    };
    plane.install_crd(WIDGETS);
    plane.apply(&widget("shop/a", 1));
    let count = |cluster: &Value| cluster["findings"].as_array().map(Vec::len);
    record(&plane, "eu/east", &|all| count(&all[0]) == Some(1));
    // A second store of the same cluster, as after the loss of a volume, takes the place of the first.
    plane.apply(&widget("shop/b", 1));
    record(&plane, "eu/east", &|all| count(&all[0]) == Some(2));
    plane.replace_cluster();
    record(&plane, "west", &|all| count(&all[1]) == Some(0));

    let all = clusters();
    assert_eq!(Vec::from_iter(all.as_array().unwrap().iter().map(|it| text(&it["name"]))), ["eu/east", "west"]);
    assert!(all[0]["ageSeconds"].as_u64() > all[1]["ageSeconds"].as_u64(), "{all}");
    let findings = ask("findings --fail-on warning");
    assert_eq!(findings.code, Some(1));
    assert_says(&findings.stdout, &["Cluster eu/east, as of", "s ago)", "shop/b", "2 findings", "0 findings"]);
    assert_says(&ask("view health").stdout, &["CLUSTER AS OF AGE RESULT", "not clear, with 2 unresolved findings"]);
    let health: Value = serde_json::from_str(&ask("view health -o json").stdout).unwrap();
    assert_eq!((&health["clusters"][1]["view"], &health["clusters"][1]["error"]), (&json!("health"), &Value::Null));
}
