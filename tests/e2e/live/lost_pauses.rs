//! A pause that is lost with part of the log does not let enforce mode resume.

use std::fs;

use driftlog_tests::ControlPlane;
use driftlog_tests::fixtures::registry;

use super::{SHORT_GRACES, assert_no_writes, assert_says, driftlog, segments, text};

/// Records a pause, destroys it, and checks that commands then need approval. `damage` takes the bytes of the newest
/// segment and the length that it had before the pause.
fn lose_a_pause(damage: impl Fn(&mut Vec<u8>, usize), keeps_views: bool) {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(registry::CONFIGS);
    let driftlog = driftlog(&plane, SHORT_GRACES);
    driftlog.run("enforce").stop();
    let segment = segments(&driftlog).pop().unwrap();
    let length_before_pause = fs::read(&segment).unwrap().len();
    let daemon = driftlog.run("enforce");
    driftlog.output(&["pause"]);
    daemon.stop();

    let mut bytes = fs::read(&segment).unwrap();
    damage(&mut bytes, length_before_pause);
    fs::write(&segment, bytes).unwrap();
    if !keeps_views {
        fs::remove_dir_all(driftlog.store().join("views")).unwrap();
    }

    // This start finds the damage. The next start finds none, but must still know that a pause may be lost.
    assert_says(&driftlog.run("enforce").crash(), &["recording"]);
    registry::change_swift_url(&plane);
    let daemon = driftlog.run("enforce");
    let held = driftlog.wait_for_hold("storage-endpoint", "approval");
    assert_says(text(&held["hold"]["message"]), &["part of the log was lost", "resume --enforce"]);
    assert_says(&driftlog.output(&["status"]), &["A pause may be lost"]);
    assert_no_writes(&plane);

    driftlog.output(&["resume", "--enforce"]);
    driftlog.wait_for_command("storage-endpoint", "applied");
    daemon.crash();
}

#[test]
fn after_damage_each_command_needs_approval() {
    lose_a_pause(|bytes, length_before_pause| bytes[length_before_pause + 8] ^= 1, false);
}

#[test]
fn after_the_log_was_cut_at_a_commit_each_command_needs_approval() {
    lose_a_pause(|bytes, length_before_pause| bytes.truncate(length_before_pause), true);
}
