//! What the daemon leaves out: the renewals of Leases, and most versions of an object that churns.

use driftlog_tests::fixtures::config_map;
use driftlog_tests::{ControlPlane, Driftlog, Rng, wait_for, wait_until};
use serde_json::{Value, json};

use super::{assert_says, changes_of, driftlog, lines_with, noise, wait_until_recorded, wait_until_synced};

fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

fn lease(name: &str, seconds: u32) -> Value {
    json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"namespace": "shop", "name": name},
        "spec": {"holderIdentity": "one", "leaseDurationSeconds": seconds, "renewTime": now()},
    })
}

fn versions(driftlog: &Driftlog, object: &str) -> Vec<Value> {
    driftlog.json(&["history", object, "--all"])["versions"].as_array().unwrap().clone()
}

#[test]
fn renewals_of_a_lease_leave_no_record_but_a_handover_and_a_lapse_do() {
    let Some(plane) = ControlPlane::start() else { return };
    let renew = |lease: &Value| plane.patch(lease, json!({"spec": {"renewTime": now()}}));
    let steady = plane.apply(&lease("steady", 600));
    let driftlog = driftlog(&plane, "watch: ['*.coordination.k8s.io']");
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &steady);

    for _ in 0..50 {
        renew(&steady);
    }
    let taken_over = plane.patch(&steady, json!({"spec": {"holderIdentity": "two", "renewTime": now()}}));
    wait_until_recorded(&driftlog, &taken_over);
    assert_eq!(changes_of(&driftlog, &steady), ["ADDED", "MODIFIED"]);

    let failing = plane.apply(&lease("failing", 2));
    wait_until_recorded(&driftlog, &failing);
    let last_renewal = renew(&failing);
    let newest = || {
        renew(&steady);
        versions(&driftlog, "lease/failing").pop().unwrap()
    };
    wait_for("the lapse", newest, |version| {
        version["lapsedSince"].is_string()
            && version["object"]["resourceVersion"] == last_renewal["metadata"]["resourceVersion"]
    });
    assert_says(&driftlog.output(&["history", "lease/failing"]), &["not renewed in time, it lapsed at"]);

    daemon.kill();
    renew(&steady);
    let before = changes_of(&driftlog, &failing).len();
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &renew(&failing));
    assert_eq!(changes_of(&driftlog, &failing).len(), before + 1);
    assert_eq!(changes_of(&driftlog, &steady), ["ADDED", "MODIFIED"]);
    assert!(versions(&driftlog, "lease/steady").iter().all(|version| version["lapsedSince"].is_null()));
    assert_says(&driftlog.try_output(&["get", "leases", "-A"]).stderr, &["an old renewTime is no lapse"]);
    assert_eq!(lines_with(&daemon.log(), "restore"), [""; 0]);
}

#[test]
fn a_kind_that_churns_evicts_a_quiet_kinds_history_only_if_coalescing_is_off() {
    const REWRITES: u64 = 300;

    let Some(plane) = ControlPlane::start() else { return };
    let quiet =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "shop", "name": "quiet"}});
    let quiet = plane.apply(&quiet);
    let hot = plane.apply(&config_map("shop/hot", ""));
    let config = |coalesce| {
        format!(
            "watch: [configmaps, serviceaccounts]\nretention: {{maxSize: 4Mi, kindPercent: 10, coalesce: {coalesce}}}"
        )
    };
    let protected = driftlog(&plane, &config("5s"));
    let unprotected = driftlog(&plane, &config("0s"));
    let daemon = protected.run("observe");
    let _other_daemon = unprotected.run("observe");

    for driftlog in [&protected, &unprotected] {
        wait_until_recorded(driftlog, &quiet);
        wait_until_recorded(driftlog, &hot);
    }
    let edited = plane.patch(&quiet, json!({"metadata": {"labels": {"edited": "yes"}}}));
    for driftlog in [&protected, &unprotected] {
        wait_until_recorded(driftlog, &edited);
    }
    let mut rng = Rng::with_seed(1);
    for _ in 0..REWRITES {
        plane.patch(&hot, json!({"data": {"value": noise(&mut rng, 20_000)}}));
    }
    for driftlog in [&protected, &unprotected] {
        wait_until_synced(driftlog, &plane, "v1", "ConfigMap");
        println!("{}", driftlog.output(&["status"]));
    }

    assert_eq!(versions(&protected, "serviceaccount/quiet").len(), 2);
    assert_eq!(versions(&unprotected, "serviceaccount/quiet").len(), 1);
    assert!(unprotected.json(&["status"])["expiredUntil"].is_string());

    let recorded = versions(&protected, "configmap/hot");
    let left_out: u64 = recorded.iter().map(|version| version["leftOut"].as_u64().unwrap()).sum();
    assert_eq!(recorded.len() as u64 + left_out, 1 + REWRITES);
    let history = protected.try_output(&["history", "configmap/hot"]);
    assert_says(&history.stdout, &["versions left out"]);
    assert_says(&history.stderr, &[&format!("this history lacks {left_out} versions")]);
    assert_eq!(lines_with(&daemon.stop(), "ConfigMap is on course to take more than 10% of the store").len(), 1);

    assert_says(&protected.output(&["status"]), &["ConfigMap has been over its budget of 10%", "ConfigMap shop/hot"]);
    let status = protected.json(&["status"]);
    let costliest = &status["costs"]["objects"][0];
    assert_eq!([&costliest["name"], &costliest["leftOut"]], [&json!("hot"), &json!(left_out)]);
    let share_of_log = costliest["bytes"].as_f64().unwrap() / status["disk"]["log"].as_f64().unwrap();
    assert!((0.8..1.0).contains(&share_of_log), "{status}");
}

#[test]
fn a_version_that_was_waiting_at_a_crash_is_recorded_by_the_next_start() {
    let Some(plane) = ControlPlane::start() else { return };
    let hot = plane.apply(&config_map("shop/hot", ""));
    let driftlog = driftlog(&plane, "watch: [configmaps]\nretention: {maxSize: 4Mi, kindPercent: 1, coalesce: 5m}");
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &hot);

    let mut rng = Rng::with_seed(1);
    let mut rewrite = || plane.patch(&hot, json!({"data": {"value": noise(&mut rng, 2_000)}}));
    wait_until("the kind to be over its budget", || {
        (0..40).for_each(|_| _ = rewrite());
        daemon.log().contains("is on course")
    });
    let waiting = rewrite();
    // This event moves the recorded cursor past the waiting version, so a resumed watch would not bring that again.
    wait_until_recorded(&driftlog, &plane.apply(&config_map("shop/later", "")));
    let recorded = versions(&driftlog, "configmap/hot").pop().unwrap();
    assert_ne!(recorded["object"]["resourceVersion"], waiting["metadata"]["resourceVersion"]);
    daemon.kill();

    let _daemon = driftlog.run("observe");
    wait_until_synced(&driftlog, &plane, "v1", "ConfigMap");
}
