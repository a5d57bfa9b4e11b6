//! The stored rows of the views equal those of the log, or else they are not used.

use std::fs;
use std::path::Path;

use driftlog_engine::{Change, Input, Notice, Settings, Span, State, View, ViewRows};
use driftlog_store::{Recorder, Store, StoredView, Tuning};
use serde_json::json;

use crate::history::{event, open, segments};

fn node(number: usize, zone: &str) -> Input {
    let metadata = json!({"name": format!("node-{number}"), "labels": {"topology.kubernetes.io/zone": zone}});
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    event(Change::Modified, &json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})).into()
}

fn recorder(dir: &Path) -> Recorder {
    let (writer, recovery) = open(dir, Tuning::default());
    Recorder::new(writer, recovery.state)
}

fn record(recorder: &mut Recorder, inputs: impl IntoIterator<Item = Input>) {
    let now = recorder.state().time() + Span::seconds(1);
    recorder.record(now, inputs.into_iter().collect(), |_| {}).unwrap();
}

/// A closed store with some nodes, and its state.
fn stored_nodes(count: usize) -> (tempfile::TempDir, State) {
    let dir = tempfile::tempdir().unwrap();
    let mut recorder = recorder(dir.path());
    record(&mut recorder, (0..count).map(|number| node(number, "a")));
    let state = recorder.state().clone();
    recorder.close().unwrap();
    (dir, state)
}

fn read_nodes(dir: &Path) -> Result<ViewRows, String> {
    let stored = Store::open(dir).unwrap().read_view(View::Nodes);
    stored.map(|stored| stored.rows).map_err(|error| error.to_string())
}

fn nodes_of(state: &State) -> ViewRows {
    ViewRows::compute(View::Nodes, state, state.time())
}

fn limit_size(recorder: &mut Recorder, max_size: &str) {
    let settings: Settings = serde_json::from_value(json!({"retention": {"maxSize": max_size}})).unwrap();
    record(recorder, [Notice::Settings(settings).into()]);
}

#[test]
fn one_changed_node_among_5000_rewrites_one_row() {
    let dir = tempfile::tempdir().unwrap();
    let mut recorder = recorder(dir.path());
    record(&mut recorder, (0..5000).map(|number| node(number, "a")));
    assert_eq!(recorder.save_views().unwrap(), 5000);

    record(&mut recorder, [node(7, "b"), node(8, "a")]);
    assert_eq!(recorder.save_views().unwrap(), 1);
    assert_eq!(recorder.writer().view_reader().read(View::Nodes).unwrap().rows, nodes_of(recorder.state()));
}

#[test]
fn the_writer_answers_while_it_runs_and_sled_afterwards() {
    let dir = tempfile::tempdir().unwrap();
    let mut recorder = recorder(dir.path());
    let reader = recorder.writer().view_reader();
    record(&mut recorder, [node(1, "a")]);
    assert!(reader.read(View::Nodes).is_err());

    recorder.save_views().unwrap();
    let sent = reader.read(View::Nodes).unwrap().to_bytes();
    let expected = nodes_of(recorder.state());
    assert_eq!(StoredView::from_bytes(View::Nodes, &sent).unwrap().rows, expected);
    assert!(StoredView::from_bytes(View::Nodes, &sent[..sent.len() - 1]).is_err());
    assert!(read_nodes(dir.path()).unwrap_err().contains("lock"));

    let head = recorder.close().unwrap();
    assert!(reader.read(View::Nodes).is_err());
    let stored = Store::open(dir.path()).unwrap().read_view(View::Nodes).unwrap();
    assert_eq!(stored.rows, expected);
    assert_eq!(stored.head, head);
}

#[test]
fn rows_that_are_behind_the_log_are_not_used_and_the_next_writer_rebuilds_them() {
    let (dir, _) = stored_nodes(3);
    let mut crashing = recorder(dir.path());
    record(&mut crashing, [node(1, "b")]);
    crashing.writer().commit().unwrap();
    let state = crashing.state().clone();
    drop(crashing);
    assert!(read_nodes(dir.path()).unwrap_err().contains("the log has changed"));

    recorder(dir.path()).close().unwrap();
    assert_eq!(read_nodes(dir.path()).unwrap(), nodes_of(&state));
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn edit_tree(dir: &Path, change: impl FnOnce(&sled::Tree)) {
    // sled's threads release the lock a moment after the last writer was dropped.
    let open = || sled::Config::new().path(dir.join("rows/sled")).segment_size(64 << 10).open().ok();
    let db = std::iter::repeat_with(open).take(100_000).flatten().next().unwrap();
    change(&db.open_tree("nodes").unwrap());
    db.flush().unwrap();
}

#[test]
fn damaged_rows_are_not_used_and_the_next_writer_rebuilds_them() {
    let damages: [fn(&Path); 9] = [
        |dir| fs::remove_dir_all(dir.join("rows")).unwrap(),
        |dir| fs::remove_dir_all(dir.join("rows/sled")).unwrap(),
        |dir| fs::write(dir.join("rows/position.json"), "").unwrap(),
        |dir| {
            let path = dir.join("rows/position.json");
            fs::write(&path, fs::read_to_string(&path).unwrap().replace("\"objects\":50", "\"objects\":51")).unwrap();
        },
        |dir| edit(&dir.join("rows/sled/db"), |bytes| bytes.fill(0x55)),
        |dir| edit(&dir.join("rows/sled/db"), |bytes| bytes.truncate(100)),
        |dir| edit_tree(dir, |tree| drop(tree.pop_min().unwrap())),
        |dir| edit_tree(dir, |tree| drop(tree.insert(tree.first().unwrap().unwrap().0, r#"{"v":{}}"#).unwrap())),
        |dir| edit_tree(dir, |tree| drop(tree.insert("not a key", "not a row").unwrap())),
    ];
    for (number, damage) in damages.iter().enumerate() {
        let (dir, state) = stored_nodes(50);
        damage(dir.path());
        assert!(read_nodes(dir.path()).is_err(), "damage {number}");

        recorder(dir.path()).close().unwrap();
        assert_eq!(read_nodes(dir.path()).unwrap(), nodes_of(&state), "damage {number}");
    }
}

#[test]
fn rows_do_not_hide_a_log_that_was_cut_or_edited() {
    let damages: [fn(&Path); 2] = [
        |segment| edit(segment, |bytes| bytes.truncate(bytes.len() / 2)),
        |segment| {
            edit(segment, |bytes| bytes[300] ^= 1);
            // A file system's clock is coarse, and this edit comes within moments of the last write.
            let file = fs::File::options().append(true).open(segment).unwrap();
            file.set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(1)).unwrap();
        },
    ];
    for damage in damages {
        let (dir, _) = stored_nodes(50);
        damage(&segments(dir.path())[0]);
        assert!(read_nodes(dir.path()).unwrap_err().contains("the log has changed"));
    }
}

#[test]
fn a_store_too_small_for_rows_keeps_none_until_its_limit_is_raised() {
    let (dir, _) = stored_nodes(3);
    let mut recorder = recorder(dir.path());
    limit_size(&mut recorder, "4Mi");
    assert_eq!(recorder.save_views().unwrap(), 0);
    assert!(!dir.path().join("rows").exists());

    limit_size(&mut recorder, "64Mi");
    assert_eq!(recorder.save_views().unwrap(), 3);
}

#[test]
fn rows_that_come_and_go_do_not_grow_the_folder_for_ever() {
    let dir = tempfile::tempdir().unwrap();
    let mut recorder = recorder(dir.path());
    limit_size(&mut recorder, "24Mi");
    let long_zone = "z".repeat(2000);
    for round in 0..150 {
        let old = (round * 20..round * 20 + 20).map(|number| {
            let metadata = json!({"name": format!("node-{number}")});
            event(Change::Deleted, &json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})).into()
        });
        let new = (round * 20 + 20..round * 20 + 40).map(|number| node(number, &long_zone));
        record(&mut recorder, old.chain(new));
        recorder.save_views().unwrap();
        assert!(Store::open(dir.path()).unwrap().disk_use()[1] <= 2 << 20, "round {round}");
    }
    assert_eq!(recorder.writer().view_reader().read(View::Nodes).unwrap().rows, nodes_of(recorder.state()));
}
