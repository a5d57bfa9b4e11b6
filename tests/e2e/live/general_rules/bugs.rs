//! One case for each general rule. The healthy operator raises nothing, its bug is found, and mending it clears that.

use driftlog_tests::cache_operator::{Bug, LEASE, MANAGER, POD};
use driftlog_tests::{UNREADY_IMAGE, wait_for, wait_until};
use serde_json::{Value, json};

use super::shop::{
    GRACE, Shop, expect_finding, expect_only_finding_to_clear, expectation, findings_ever_opened, open_findings, start,
};
use crate::live::{assert_says, text};

const NEW_IMAGE: &str = "registry.example.com/cache:7.1.0";
const NEWEST_IMAGE: &str = "registry.example.com/cache:7.2.0";

pub fn a_new_image_does_not_reach_the_deployment(shop: &Shop) {
    let [cache] = shop.ready_caches(["sessions"]);
    let driftlog = shop.driftlog(&["ignored-change"]);
    let _daemon = start(&driftlog, "observe");
    shop.edit(&cache, json!({"image": NEW_IMAGE}));
    shop.wait_until_ready(&cache);
    shop.assert_raises_nothing(&driftlog);

    shop.operator.introduce(Bug::IgnoresChanges);
    shop.edit(&cache, json!({"image": NEWEST_IMAGE}));
    shop.wait_until_ready(&cache);
    let change = format!("spec.image changed to {NEWEST_IMAGE}");
    let sign = format!("Deployment sessions still has {NEW_IMAGE}.");
    let finding =
        expect_finding(&driftlog, "ignored-change", "Cache sessions", &[&change, &sign, "The last such change"]);
    assert_says(text(&finding["advice"]), &[MANAGER]);

    shop.operator.mend();
    expect_only_finding_to_clear(&driftlog, &finding);
    // The late answer to the ignored change must not have become a precedent.
    assert_eq!(expectation(&driftlog, "ignored-change", "spec.image")["met"], 1);
}

pub fn a_deleted_child_does_not_come_back(shop: &Shop) {
    let [cache] = shop.ready_caches(["sessions"]);
    let limits = shop.object("v1", "ConfigMap", "sessions-limits");
    let driftlog = shop.driftlog(&["missing-child"]);
    let _daemon = start(&driftlog, "observe");
    shop.plane.delete(&limits);
    let learned = || expectation(&driftlog, "missing-child", "ConfigMap {name}-limits");
    wait_for("the replacement to become a precedent", learned, |row| row["met"] == 1);
    shop.wait_until_ready(&cache);
    shop.assert_raises_nothing(&driftlog);

    shop.operator.introduce(Bug::ForgetsChildren);
    shop.plane.delete(&limits);
    let phrases = ["ConfigMap sessions-limits was deleted", "The last such deletion had a replacement"];
    let finding = expect_finding(&driftlog, "missing-child", "Cache sessions", &phrases);

    shop.operator.mend();
    expect_only_finding_to_clear(&driftlog, &finding);
}

pub fn new_settings_do_not_reach_the_pods(shop: &Shop) {
    let [cache] = shop.ready_caches(["sessions"]);
    let driftlog = shop.driftlog(&["stale-config"]);
    let _daemon = start(&driftlog, "observe");
    let first_pod = shop.pods_of("sessions").remove(0);
    shop.set_workers("sessions", "2");
    wait_until("the operator to roll the pod", || !shop.pods_of("sessions").contains(&first_pod));
    shop.wait_until_ready(&cache);
    shop.assert_raises_nothing(&driftlog);

    shop.operator.introduce(Bug::ReadsSettingsOnce);
    shop.set_workers("sessions", "3");
    let pod = format!("Pod {} started before that", shop.pods_of("sessions")[0]);
    let phrases = ["ConfigMap sessions-settings changed", &pod, "env is read only"];
    let finding = expect_finding(&driftlog, "stale-config", "Deployment sessions", &phrases);

    shop.operator.mend();
    expect_only_finding_to_clear(&driftlog, &finding);
}

pub fn it_says_ready_before_any_pod_is(shop: &Shop) {
    // The controller manager must be at work, or it would write the first status of the later Deployments too late.
    shop.ready_caches(["first"]);
    let driftlog = shop.driftlog(&["ready-too-early"]);
    let _daemon = start(&driftlog, "observe");
    shop.create_cache("honest", UNREADY_IMAGE);
    shop.ready_caches(["quick"]);
    shop.assert_raises_nothing(&driftlog);

    shop.operator.introduce(Bug::ReadyTooEarly);
    let phrases = ["It says Ready", "Deployment honest has never been ready"];
    let finding = expect_finding(&driftlog, "ready-too-early", "Cache honest", &phrases);

    shop.operator.mend();
    expect_only_finding_to_clear(&driftlog, &finding);
}

pub fn a_change_never_finishes(shop: &Shop) {
    let [cache] = shop.ready_caches(["sessions"]);
    let driftlog = shop.driftlog(&["stuck-progressing"]);
    let _daemon = start(&driftlog, "observe");
    shop.teach_by_resizing(&driftlog, &cache, "stuck-progressing", "progress");
    shop.assert_raises_nothing(&driftlog);

    let precedents = expectation(&driftlog, "stuck-progressing", "progress")["met"].clone();
    shop.operator.introduce(Bug::NeverFinishes);
    shop.edit(&cache, json!({"megabytes": 32}));
    let phrases = ["It has been progressing since", "Ready=False", &format!("The last {precedents} ")];
    let finding = expect_finding(&driftlog, "stuck-progressing", "Cache sessions", &phrases);

    shop.operator.mend();
    expect_only_finding_to_clear(&driftlog, &finding);
    assert_eq!(expectation(&driftlog, "stuck-progressing", "progress")["met"], precedents);
}

pub fn the_status_is_rewritten_for_ever(shop: &Shop) {
    let [cache] = shop.ready_caches(["sessions"]);
    let driftlog = shop.driftlog_with(json!({"hot-loop": {"quietPeriod": format!("{}s", GRACE.as_secs())}}));
    let _daemon = start(&driftlog, "observe");
    // The operator writes the status twice for each of these changes, as quickly as it does in the loop.
    for megabytes in 100..110 {
        shop.edit(&cache, json!({"megabytes": megabytes}));
        shop.wait_until_ready(&cache);
    }
    shop.assert_raises_nothing(&driftlog);

    shop.operator.introduce(Bug::RewritesStatus);
    let phrases = [&format!("{MANAGER} rewrote it"), "status.reconciledAt"];
    let finding = expect_finding(&driftlog, "hot-loop", "Cache sessions", &phrases);

    shop.operator.mend();
    expect_only_finding_to_clear(&driftlog, &finding);
}

pub fn a_hung_operator_is_one_finding(shop: &Shop) {
    let caches = shop.ready_caches(["carts", "prices", "search", "sessions"]);
    // The objects' own findings are given time to open first, so that the controller's has to take their place.
    let short = json!({"grace": format!("{}s", GRACE.as_secs())});
    let long = json!({"grace": format!("{}s", 2 * GRACE.as_secs())});
    let driftlog =
        shop.driftlog_with(json!({"stale-generation": short, "ignored-change": short, "silent-controller": long}));
    let _daemon = start(&driftlog, "observe");
    for cache in &caches {
        shop.edit(cache, json!({"megabytes": 128}));
        shop.wait_until_ready(cache);
    }
    shop.assert_raises_nothing(&driftlog);

    shop.operator.introduce(Bug::Hangs);
    for cache in &caches {
        shop.edit(cache, json!({"megabytes": 256}));
    }
    let is_about_all = |finding: &Value| text(&finding["message"]).contains("4 objects wait for it");
    let open = wait_for("the silent controller", || open_findings(&driftlog), |open| open.iter().any(is_about_all));
    let [finding] = &open[..] else { panic!("there is more than one finding: {open:#?}") };
    assert_eq!(finding["rule"], "silent-controller");
    let lease = format!("Lease {}/{LEASE} is held by {POD}", shop.namespace);
    let pod = format!("Pod {}/{POD}", shop.namespace);
    assert_says(text(&finding["message"]), &[&format!("{MANAGER} has written no status"), &lease, &pod]);

    let mut replaced = findings_ever_opened(&driftlog);
    replaced.retain(|other| other["resolution"] == "one finding reports its silent controller");
    assert!(replaced.len() >= caches.len(), "{replaced:#?}");
    shop.outlast_grace(&driftlog);
    assert_eq!(driftlog.json(&["findings"])["findings"], json!([finding]));

    shop.operator.mend();
    for cache in &caches {
        shop.wait_until_ready(cache);
    }
    wait_for("every finding to clear", || open_findings(&driftlog), Vec::is_empty);
    assert_eq!(driftlog.findings("silent-controller").len(), 1);
}
