//! The checks when a store is opened, and the replacement of its log by a rewrite.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use driftlog_store::{Cluster, Error, Origin, Rewrite, Store, Tuning, Writer};

use crate::history::{History, open, read_all, small};

#[test]
fn a_second_writer_is_refused_until_the_first_is_gone() {
    let dir = tempfile::tempdir().unwrap();
    let first = open(dir.path(), small());
    let error = Writer::open(dir.path(), Origin::Live, None, small()).err().unwrap();
    assert!(error.to_string().contains(&format!("process {}", std::process::id())), "{error}");
    assert!(matches!(Rewrite::begin(dir.path(), Origin::Live, small()), Err(Error::Locked { .. })));
    drop(first);
    assert_eq!(open(dir.path(), small()).0.next_seq(), 1);
}

#[test]
fn origins_and_clusters_do_not_mix() {
    let dir = tempfile::tempdir().unwrap();
    let open = |origin, uid: Option<&str>, server: &str| {
        let cluster = Cluster::new(uid.map(String::from), server.into());
        Writer::open(dir.path(), origin, Some(cluster), small()).map(|_| ())
    };
    open(Origin::Live, Some("one"), "here").unwrap();
    assert!(matches!(open(Origin::Import, Some("one"), "here"), Err(Error::OtherOrigin { .. })));
    assert!(matches!(open(Origin::Live, Some("two"), "here"), Err(Error::OtherCluster { .. })));
    assert!(matches!(open(Origin::Live, None, "there"), Err(Error::OtherCluster { .. })));
    assert!(open(Origin::Live, Some("one"), "there").is_ok());
    assert!(open(Origin::Live, None, "here").is_ok());
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("store.json"), r#"{"format": 2, "allElse": "differs"}"#).unwrap();
    assert!(matches!(Store::open(dir.path()), Err(Error::NewerFormat { found: 2, .. })));
    assert!(matches!(Writer::open(dir.path(), Origin::Live, None, small()), Err(Error::NewerFormat { .. })));
}

#[test]
fn a_folder_of_other_files_is_left_untouched() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("notes.txt"), "mine").unwrap();
    assert!(matches!(Store::open(dir.path()), Err(Error::NotAStore(_))));
    assert!(matches!(Writer::open(dir.path(), Origin::Live, None, small()), Err(Error::Occupied(_))));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn the_redaction_key_is_private_and_survives_a_restart() {
    let dir = History::new(30, 5).stored(small());
    let path = dir.path().join("key");
    let key = fs::read(&path).unwrap();
    open(dir.path(), small());
    assert_eq!(fs::read(&path).unwrap(), key);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_rewrite_shows_only_once_it_is_finished() {
    let old = History::new(31, 100);
    let new = History::new(32, 150);
    let dir = old.stored(small());
    for finishes in [false, true] {
        let (mut rewrite, existing) = Rewrite::begin(dir.path(), Origin::Live, small()).unwrap();
        assert!(existing.is_some());
        new.append(&mut rewrite.writer, 0..new.len());
        assert_eq!(read_all(dir.path()), (old.entries.clone(), vec![]));
        if finishes {
            assert_eq!(rewrite.finish().unwrap().seq() + 1, new.entries[new.len() - 1].end());
        }
    }
    assert!(!dir.path().join("log.new").exists());
    assert_eq!(read_all(dir.path()), (new.entries.clone(), vec![]));
    assert_eq!(open(dir.path(), Tuning::default()).1.state, new.states[new.len()]);
}

#[test]
fn a_first_rewrite_that_is_abandoned_leaves_no_store() {
    let dir = tempfile::tempdir().unwrap();
    let (rewrite, existing) = Rewrite::begin(dir.path(), Origin::Import, small()).unwrap();
    assert!(existing.is_none());
    drop(rewrite);
    assert!(matches!(Store::open(dir.path()), Err(Error::NotAStore(_))));
    assert_eq!(open(dir.path(), small()).0.manifest().origin, Origin::Live);
}
