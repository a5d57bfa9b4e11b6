//! Imported stores: a truncated one is reported, and an import that is killed while it replaces the log loses nothing.

use std::fs;
use std::path::Path;

use driftlog_store::{Damage, Origin, Rewrite, Selection, Store, Tuning};

use crate::history::{History, read_all, segments, small};

fn import(history: &History, dir: &Path, tuning: Tuning) {
    let (mut rewrite, _) = Rewrite::begin(dir, Origin::Import, tuning).unwrap();
    for (entry, state) in history.entries.iter().zip(&history.states[1..]) {
        rewrite.writer.append(entry, state).unwrap();
    }
    rewrite.finish().unwrap();
}

fn cut_short(store: &Store) -> Option<Damage> {
    let mut cursor = store.read(Selection::default().from(driftlog_engine::Time::MAX)).unwrap();
    cursor.by_ref().for_each(drop);
    cursor.cut_short()
}

#[test]
fn an_import_that_is_truncated_at_any_byte_is_reported() {
    let dir = tempfile::tempdir().unwrap();
    let mut commit_each_entry = Tuning::default();
    commit_each_entry.frame_bytes = 1;
    import(&History::new(40, 12), dir.path(), commit_each_entry);
    let store = Store::open(dir.path()).unwrap();
    assert_eq!(cut_short(&store), None);
    let last = segments(dir.path()).pop().unwrap();
    let whole = fs::read(&last).unwrap();
    for kept in 0..whole.len() {
        fs::write(&last, &whole[..kept]).unwrap();
        let is_damaged = || read_all(dir.path()).1.iter().any(|damage| !damage.is_torn_tail);
        assert!(cut_short(&store).is_some() || is_damaged(), "{kept} bytes");
    }
}

#[test]
fn an_import_without_its_last_segments_is_reported_and_an_exported_period_is_not() {
    let history = History::new(41, 300);
    let dir = tempfile::tempdir().unwrap();
    let mut tuning = small();
    tuning.frame_bytes = 1_000;
    import(&history, dir.path(), tuning);
    let store = Store::open(dir.path()).unwrap();
    let paths = segments(dir.path());
    assert!(paths.len() >= 3, "{paths:?}");

    let folder = tempfile::tempdir().unwrap();
    let until = Some(history.entries[0].batch.time);
    let period = store.extract(None, until, folder.path(), |_| Ok::<_, driftlog_store::Error>(b"{}".into())).unwrap();
    assert_eq!(segments(folder.path()).len(), 1);
    assert_eq!(cut_short(&period), None);
    assert!(!period.lacks_key().unwrap());

    for path in paths.iter().rev() {
        fs::remove_file(path).unwrap();
        assert!(cut_short(&store).is_some(), "without {}", path.display());
    }
}

#[test]
fn a_live_store_with_a_torn_tail_is_not_reported_as_cut_short() {
    let dir = History::new(42, 20).stored(small());
    let last = segments(dir.path()).pop().unwrap();
    let whole = fs::read(&last).unwrap();
    fs::write(&last, &whole[..whole.len() - 3]).unwrap();
    assert_eq!(cut_short(&Store::open(dir.path()).unwrap()), None);
}

#[test]
fn a_replacement_that_is_killed_after_any_rename_leaves_one_whole_log() {
    let old = History::new(43, 100);
    let new = History::new(44, 150);
    for (renames, expected) in [(0, &old), (1, &old), (2, &new)] {
        let folder = tempfile::tempdir().unwrap();
        let dir = folder.path();
        let aside = tempfile::tempdir().unwrap();
        import(&new, dir, small());
        fs::rename(dir.join("log"), aside.path().join("log")).unwrap();
        import(&old, dir, small());
        fs::rename(aside.path().join("log"), dir.join("log.new")).unwrap();
        for (from, to) in &[("log", "log.replaced"), ("log.new", "log")][..renames] {
            fs::rename(dir.join(from), dir.join(to)).unwrap();
        }

        assert_eq!(read_all(dir), (expected.entries.clone(), vec![]), "a reader after {renames} renames");
        drop(Rewrite::begin(dir, Origin::Import, small()).unwrap());
        assert_eq!(read_all(dir), (expected.entries.clone(), vec![]), "a writer after {renames} renames");
        assert!(!dir.join("log.replaced").exists() && !dir.join("log.new").exists());
    }
}
