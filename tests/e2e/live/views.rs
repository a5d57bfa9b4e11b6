//! The materialized views of a running daemon, and what is left of them after `kill -9`.

use std::sync::atomic::{AtomicBool, Ordering};

use driftlog_engine::{View, ViewRows};
use driftlog_replay::{Recording, Scan};
use driftlog_store::Store;
use driftlog_tests::fixtures::{self, hypershift, registry};
use driftlog_tests::{Api, ControlPlane, Driftlog, Finished, Rng, wait_for, wait_until};
use serde_json::{Value, json};

use super::{assert_says, driftlog, number_from_env, wait_until_synced};

const ZONE: &str = "topology.kubernetes.io/zone";

/// Changes one thing that a view shows.
fn change_something(api: &Api, rng: &mut Rng) {
    let name = format!("n{}", rng.u8(..6));
    let status = if rng.bool() { "True" } else { "False" };
    match rng.u8(..5) {
        0 => _ = api.apply(&hypershift::spare_node(&name, &format!("zone-{}", rng.u8(..)))),
        1 => _ = api.apply(&hypershift::component("east", &name, status)),
        2 => _ = api.apply(&hypershift::control_plane_operator("east", &format!("quay.io={name}"))),
        3 => {
            let mut deployment = fixtures::deployment(&format!("shop/{name}"), json!([]));
            let owner = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": status, "uid": status});
            deployment["metadata"]["ownerReferences"] = json!([owner]);
            let conditions = [fixtures::condition("Available", status, "Checked", &rng.u8(..).to_string())];
            api.patch_status(&api.apply(&deployment), json!({"conditions": conditions}));
        }
        _ => api.delete(&api.apply(&hypershift::spare_node(&name, "zone-gone"))),
    }
}

/// Compares the rows in sled with those of the log. Returns false if sled's are refused for being behind the log.
fn check_sled(driftlog: &Driftlog) -> bool {
    let store = Store::open(&driftlog.store()).unwrap();
    let state = Recording::from(store.clone()).state(Scan::state_at(None)).unwrap().state;
    let mut are_current = true;
    for view in View::ALL {
        match store.read_view(*view) {
            Ok(stored) => assert_eq!(stored.rows, ViewRows::compute(*view, &state, state.time()), "{view}"),
            Err(_) => are_current = false,
        }
    }
    are_current
}

/// The answer of `view` without its time, and its debug log, which says where the rows came from.
fn ask(driftlog: &Driftlog, arguments: &[&str]) -> (Value, String) {
    let mut command = driftlog.command(&[&["view", "-o", "json"], arguments].concat());
    let finished = Finished::of(command.arg("--store").arg(driftlog.store()).env("RUST_LOG", "driftlog=debug"));
    let mut answer: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    answer["at"].take();
    (answer, finished.stderr)
}

/// Whether `view` reads from `source` what it gets from the log for the same moment.
fn answers_as_the_log(driftlog: &Driftlog, view: View, source: &str) -> bool {
    let (mut stored, log) = ask(driftlog, &[view.as_str()]);
    let (mut folded, _) = ask(driftlog, &[view.as_str(), "--at", "now"]);
    // The warnings name the moment that was asked for.
    stored["warnings"].take();
    folded["warnings"].take();
    log.contains(&format!("read from {source}")) && stored == folded
}

#[test]
fn after_a_kill_the_rows_in_sled_are_those_of_the_log() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    plane.apply(&registry::healthy());
    fixtures::olm::stall_upgrade(&plane);
    hypershift::start_without_mirrors(&plane, "east");
    hypershift::add_mirror(&plane);
    let driftlog = driftlog(&plane, "{}");
    let mut rng = Rng::with_seed(1);

    for _ in 0..number_from_env("DRIFTLOG_TEST_KILLS", 2) {
        // The first kill comes in the middle of changes, so the rows may be behind the log and must then be refused.
        let daemon = driftlog.run("observe");
        let is_killed = AtomicBool::new(false);
        let mut changes = rng.fork();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_killed.load(Ordering::Relaxed) {
                    change_something(&plane, &mut changes);
                }
            });
            let position = || std::fs::read(driftlog.store().join("rows/position.json")).ok();
            for _ in 0..rng.u8(1..4) {
                let before = position();
                wait_until("the rows are saved", || position() != before);
            }
            daemon.crash();
            is_killed.store(true, Ordering::Relaxed);
        });
        check_sled(&driftlog);

        // The second comes when all is saved. Only a bookmark that arrives at that very moment can outdate the rows.
        wait_until("a kill leaves current rows", || {
            let daemon = driftlog.run("observe");
            for _ in 0..10 {
                change_something(&plane, &mut rng);
            }
            wait_until_synced(&driftlog, &plane, "v1", "Node");
            for view in View::ALL {
                wait_until("the daemon answers as the log", || answers_as_the_log(&driftlog, *view, "the daemon"));
            }
            daemon.kill();
            check_sled(&driftlog)
        });
    }

    for view in View::ALL {
        assert!(answers_as_the_log(&driftlog, *view, "sled"), "{view}");
        let (answer, _) = ask(&driftlog, &[view.as_str()]);
        let rows = if *view == View::Health { &answer["failing"] } else { &answer["rows"] };
        // No operator runs here to learn from. The simulation compares that view while it has rows.
        assert!(*rows != json!([]) || *view == View::Expectations, "{view} was compared while it was empty");
    }
}

#[test]
fn watch_prints_each_change_and_goes_on_across_a_restart() {
    let Some(plane) = ControlPlane::start() else { return };
    let node = plane.apply(&hypershift::spare_node("worker", "zone-a"));
    let driftlog = driftlog(&plane, "{}");
    let daemon = driftlog.run("observe");
    wait_until_synced(&driftlog, &plane, "v1", "Node");

    let lines = driftlog.follow(&["view", "nodes", "--watch", "-o", "json"]);
    let table = driftlog.follow(&["view", "nodes", "-w"]);
    let events = || {
        let output = lines();
        let events = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.map(|event| json!([event["type"], event["row"]["name"], event["row"]["zone"]])).collect::<Vec<_>>()
    };
    wait_for("the first row", events, |events| events.len() == 1);
    wait_for("the first row of the table", &table, |table| table.contains("ADDED"));

    plane.patch(&node, json!({"metadata": {"annotations": {"in-no-column": "x"}}}));
    plane.patch(&node, json!({"metadata": {"labels": {ZONE: "zone-b"}}}));
    wait_for("the changed row", events, |events| events.len() == 2);
    daemon.stop();
    wait_for("a warning", &lines, |output| output.contains("the daemon stopped"));

    plane.delete(&node);
    let _daemon = driftlog.run("observe");
    let expected =
        json!([["ADDED", "worker", "zone-a"], ["MODIFIED", "worker", "zone-b"], ["DELETED", "worker", "zone-b"]]);
    assert_eq!(json!(wait_for("the deleted row", events, |events| events.len() >= 3)), expected);
    let table = wait_for("the deleted row of the table", &table, |table| table.contains("DELETED"));
    assert_says(&table, &["TIME", "EVENT", "ZONE", "MODIFIED", "zone-b"]);
    assert_eq!(table.matches("EVENT").count(), 1);
}
