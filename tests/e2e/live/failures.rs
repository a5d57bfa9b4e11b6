//! When the environment fails, the daemon says so once, exits 3 and leaves the store as it was.

use driftlog_tests::fixtures::hypershift::spare_node;
use driftlog_tests::{ControlPlane, Finished};

use super::{changes_of, driftlog, lines_with, wait_until_recorded};

/// Asserts that the daemon exited with code 3 and that exactly one line of its log contains all of `words`.
#[track_caller]
fn assert_gave_up(finished: &Finished, words: &[&str]) {
    let Finished { code, stderr, .. } = finished;
    assert_eq!(*code, Some(3), "{stderr}");
    let mut lines = lines_with(stderr, words[0]);
    lines.retain(|line| words.iter().all(|word| line.contains(word)));
    assert!(lines.len() == 1 && !stderr.contains("panicked"), "expected one line with {words:?}:\n{stderr}");
}

#[test]
fn an_unreachable_cluster_is_named_with_the_cause() {
    let Some(mut plane) = ControlPlane::start() else { return };
    let used = driftlog(&plane, "watch: []");
    let unused = driftlog(&plane, "watch: []");
    let daemon = used.run("observe");
    let node = plane.apply(&spare_node("a", "zone-a"));
    wait_until_recorded(&used, &node);
    daemon.stop();
    let before = used.export();

    plane.stop_api_server();
    for driftlog in [&used, &unused] {
        assert_gave_up(&driftlog.run_to_exit("observe"), &[&plane.server(), "refused"]);
    }
    assert_eq!(used.export(), before);
    used.output(&["verify"]);
}

#[test]
fn a_second_daemon_on_one_store_is_refused_and_the_first_keeps_running() {
    let Some(plane) = ControlPlane::start() else { return };
    let driftlog = driftlog(&plane, "watch: []");
    let _daemon = driftlog.run("observe");
    let before = plane.apply(&spare_node("before", "zone-a"));
    wait_until_recorded(&driftlog, &before);
    let history = changes_of(&driftlog, &before);

    assert_gave_up(&driftlog.run_to_exit("enforce"), &[driftlog.store().to_str().unwrap(), "another"]);
    wait_until_recorded(&driftlog, &plane.apply(&spare_node("after", "zone-b")));
    assert_eq!(changes_of(&driftlog, &before), history);
    driftlog.json(&["status"]);
}

#[test]
fn another_cluster_at_the_same_address_never_enters_the_store() {
    let Some(mut plane) = ControlPlane::start() else { return };
    let ours = plane.apply(&spare_node("ours", "zone-a"));
    let driftlog = driftlog(&plane, "watch: []");
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &ours);

    plane.replace_cluster();
    let theirs = plane.apply(&spare_node("theirs", "zone-a"));
    let namespaces = plane.list("v1", "Namespace");
    let system = namespaces.iter().find(|namespace| namespace["metadata"]["name"] == "kube-system").unwrap();
    let uid = system["metadata"]["uid"].as_str().unwrap();
    assert_gave_up(&daemon.wait_for_exit(), &[uid]);
    let again = driftlog.run_to_exit("observe");
    assert!(matches!(again.code, Some(2 | 3)) && again.stderr.contains(uid), "{again:?}");

    assert_eq!(changes_of(&driftlog, &ours), ["ADDED"]);
    assert_eq!(changes_of(&driftlog, &theirs), [""; 0]);
}
