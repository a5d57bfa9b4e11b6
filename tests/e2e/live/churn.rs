//! Disk and memory use depend on the size of the live state, and not on the number of events.

use std::fs;
use std::path::Path;

use driftlog_tests::fixtures::{config_map, registry};
use driftlog_tests::{ControlPlane, Rng};
use serde_json::json;

use super::{SHORT_GRACES, assert_says, driftlog, noise, number_from_env, objects, sorted, text, wait_until_synced};

const MIB: u64 = 1 << 20;
const MAX_SIZE: u64 = 12 * MIB;
/// The extra memory that a burst may take: the engine's queue, a catch-up, one batch and the allocator's overhead.
const BURST_MEMORY: u64 = 96 * MIB;

/// Returns the total size of a folder. A file that the daemon deletes meanwhile counts as empty.
fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

#[test]
fn bursts_and_churn_stay_within_the_disk_and_the_memory() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(registry::CONFIGS);
    registry::change_swift_url(&plane);
    let bulky = plane.apply(&config_map("shop/bulky", &"- ".repeat(450_000)));
    let noisy = plane.apply(&config_map("shop/noisy", ""));
    let driftlog = driftlog(
        &plane,
        &format!("{SHORT_GRACES}watch: [configmaps]\nretention: {{maxSize: {MAX_SIZE}, coalesce: 0s}}"),
    );
    let mut daemon = driftlog.run("enforce");
    let command = driftlog.wait_for_command("storage-endpoint", "applied");
    let wait_for_sync = || wait_until_synced(&driftlog, &plane, "v1", "ConfigMap");
    wait_for_sync();

    let mut rng = Rng::with_seed(1);
    let idle_memory = daemon.peak_memory();
    let mut largest = 0;
    let mut largest_views = 0;

    for round in 0..number_from_env("DRIFTLOG_TEST_BURSTS", 2) {
        for _ in 0..80 {
            plane.patch(&noisy, json!({"data": {"value": noise(&mut rng, 100_000)}}));
            largest = largest.max(size(&driftlog.store()));
        }
        driftlog.output(&["verify"]);
        daemon.frozen_during(|| {
            for count in 0..number_from_env("DRIFTLOG_TEST_BURST_EVENTS", 90) {
                plane.patch_text(&bulky, &json!({"data": {"count": format!("{round}.{count}")}}).to_string());
            }
        });
        wait_for_sync();
        let store = size(&driftlog.store());
        let views = size(&driftlog.store().join("views"));
        largest = largest.max(store);
        largest_views = largest_views.max(views);
        println!("round {round}: store {largest}, views {views}, memory {} from {idle_memory}", daemon.peak_memory());
    }

    assert!(largest <= MAX_SIZE, "the store took {largest} bytes");
    assert!((1..2 * MIB).contains(&largest_views), "the views took {largest_views} bytes");
    assert!(daemon.peak_memory() < idle_memory + BURST_MEMORY);

    let status = driftlog.json(&["status"]);
    let then = sorted(plane.list("v1", "ConfigMap"));
    assert!(text(&status["expiredUntil"]) > text(&command["decidedAt"]), "{status}");
    plane.delete(&noisy);
    wait_for_sync();
    assert!(objects(&driftlog, "ConfigMap", &["--at", text(&status["at"])]) == Some(then));
    assert_says(&driftlog.output(&["explain", text(&command["id"])]), &[registry::NEW_URL]);
    driftlog.output(&["verify"]);
}
