//! A disk that is full, and files that are torn, damaged or gone.

use std::fs;

use driftlog_tests::fixtures::{config_map, registry};
use driftlog_tests::{ControlPlane, Driftlog, Rng, wait_for};
use serde_json::Value;

use super::{SHORT_GRACES, assert_no_writes, assert_says, changes_of, driftlog, lines_with, noise, segments, text};
use super::{wait_until_recorded, wait_until_synced};

/// This limit is smaller than the segment but larger than the daemon's log output, which also goes to a file.
const FILE_LIMIT: u64 = 64 << 10;

fn wait_for_health(driftlog: &Driftlog, state: &str) -> Value {
    wait_for(state, || driftlog.json(&["status"]), |status| status["health"]["state"] == state)
}

fn wait_for_gaps(driftlog: &Driftlog, phrase: &str, count: usize) {
    let gaps = || driftlog.json(&["status"])["gaps"].to_string();
    wait_for(&format!("a gap that says `{phrase}`"), gaps, |gaps| gaps.matches(phrase).count() == count);
}

#[test]
fn on_a_full_disk_the_daemon_sends_nothing_says_why_and_resumes_with_a_gap() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(registry::CONFIGS);
    let ballast = plane.apply(&config_map("shop/ballast", &noise(&mut Rng::with_seed(1), 200_000)));
    let config = registry::change_swift_url(&plane);
    let driftlog = driftlog(&plane, &format!("{SHORT_GRACES}watch: [configmaps]"));
    let mut daemon = driftlog.run("enforce");
    driftlog.wait_for_command("storage-endpoint", "applied");
    wait_until_recorded(&driftlog, &ballast);
    let writes = plane.writes();

    daemon.limit_files(Some(FILE_LIMIT));
    plane.delete(&config);
    registry::change_swift_url(&plane);
    assert_says(text(&wait_for_health(&driftlog, "store-failed")["health"]["cause"]), &[".seg", "File too large"]);
    assert_says(&driftlog.output(&["status"]), &["nothing is recorded or sent since", "File too large"]);
    assert_says(&driftlog.try_output(&["pause"]).stderr, &["store has failed"]);
    assert_says(&driftlog.run_to_exit("enforce").stderr, &["in use by another driftlog"]);
    assert_eq!(plane.writes(), writes);

    daemon.limit_files(None);
    daemon.wait_for_logs("applied:", 2);
    wait_for_gaps(&driftlog, "File too large", 1);
    assert_eq!(lines_with(&daemon.log(), "until the store works again").len(), 1);
    // Kill the daemon, because after a clean stop the next gap would name the stop as its cause.
    daemon.kill();

    let missed = plane.apply(&config_map("shop/missed", ""));
    let daemon = driftlog.start_with_file_limit("enforce", FILE_LIMIT);
    wait_for_health(&driftlog, "store-failed");
    daemon.limit_files(None);
    wait_for_health(&driftlog, "recording");
    wait_until_synced(&driftlog, &plane, "v1", "ConfigMap");
    wait_for_gaps(&driftlog, "File too large", 2);
    assert_eq!(changes_of(&driftlog, &missed), ["ADDED"]);
    assert_eq!(plane.writes().len(), 2);
}

#[test]
fn the_daemon_starts_on_a_torn_tail_on_bad_views_and_on_a_damaged_log() {
    let Some(plane) = ControlPlane::start() else { return };
    let driftlog = driftlog(&plane, "watch: [configmaps]");
    let mut created = Vec::new();
    let mut record_one_more = |phrase: &str| {
        created.push(plane.apply(&config_map(&format!("shop/m{}", created.len()), "")));
        let daemon = driftlog.run("observe");
        wait_until_synced(&driftlog, &plane, "v1", "ConfigMap");
        assert_says(&daemon.log(), &[phrase]);
        // After a damaged part of the log, an export lists every live object again.
        let max_events = if phrase.contains("the rest is served") { 2 } else { 1 };
        for changes in created.iter().map(|object| changes_of(&driftlog, object)) {
            assert!((1..=max_events).contains(&changes.len()) && changes.iter().all(|it| it == "ADDED"), "{changes:?}");
        }
        daemon
    };

    record_one_more("recording").stop();
    let segment = segments(&driftlog).pop().unwrap();
    let views = driftlog.store().join("views");
    let edit = |change: &dyn Fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(&segment).unwrap();
        change(&mut bytes);
        fs::write(&segment, &bytes).unwrap();
        bytes
    };

    edit(&|bytes| bytes.truncate(bytes.len() - 60));
    record_one_more("ended in mid-write").stop();
    edit(&|bytes| bytes.extend([0; 4096]));
    record_one_more("ended in mid-write").stop();

    fs::remove_dir_all(&views).unwrap();
    record_one_more("rebuilt from the log: there is no restart checkpoint").stop();
    fs::write(views.join("db"), noise(&mut Rng::with_seed(1), 100_000)).unwrap();
    record_one_more("rebuilt from the log").stop();

    let damaged = edit(&|bytes| {
        let offset = bytes.len() * 9 / 10;
        bytes[offset] ^= 1;
    });
    let daemon = record_one_more("its bytes are kept, and the rest is served");
    let range = format!("to {}, after record", damaged.len());
    assert_says(&daemon.log(), &[segment.to_str().unwrap(), &range]);
    assert_says(&driftlog.try_output(&["status"]).stderr, &[&range]);
    daemon.crash();
    assert_eq!(fs::read(&segment).unwrap(), damaged);
    assert_eq!(driftlog.try_output(&["verify"]).code, Some(1));
    assert_no_writes(&plane);
}
