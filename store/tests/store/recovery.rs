//! Opening a store again after a stop, a crash or the loss of the views.

use std::fs;
use std::path::Path;

use driftlog_store::Tuning;

use crate::history::{History, files_in, open, read_all, segments, small};

#[test]
fn a_log_cut_at_any_byte_keeps_its_commits_and_continues() {
    let history = History::new(6, 10);
    let dir = tempfile::tempdir().unwrap();
    let (mut writer, _) = open(dir.path(), Tuning::default());
    let path = segments(dir.path()).remove(0);
    let mut commits = Vec::new();
    for range in [0..6, 6..7, 7..8] {
        history.append(&mut writer, range.clone());
        commits.push((fs::read(&path).unwrap().len(), range.end));
    }
    writer.mark_head().unwrap();
    drop(writer);
    let whole = fs::read(&path).unwrap();

    for cut in commits[0].0..whole.len() {
        fs::write(&path, &whole[..cut]).unwrap();
        let (length, kept) = *commits.iter().rfind(|(length, _)| *length <= cut).unwrap();
        let (mut writer, recovery) = open(dir.path(), Tuning::default());
        assert_eq!(recovery.state, history.states[kept], "cut at {cut}");
        assert!(recovery.damage.iter().all(|damage| damage.is_torn_tail), "cut at {cut}");
        assert_eq!(recovery.damage.len(), usize::from(cut > length), "cut at {cut}");
        history.append(&mut writer, kept..9);
        assert_eq!(read_all(dir.path()), (history.entries[..9].to_vec(), vec![]), "cut at {cut}");

        let torn = files_in(&dir.path().join("log"), "torn");
        assert_eq!(Vec::from_iter(torn.iter().flat_map(|path| fs::read(path).unwrap())), whole[length..cut]);
        for path in torn {
            fs::remove_file(path).unwrap();
        }
    }
}

#[test]
fn a_crash_while_a_segment_is_sealed_loses_nothing() {
    let history = History::new(7, 90);
    let dir = history.stored(small());
    let first = segments(dir.path()).remove(0);
    let whole = fs::read(&first).unwrap();
    // The last 60 bytes are the head frame and the end of the index frame before it.
    for cut in whole.len() - 60..=whole.len() {
        for path in segments(dir.path()) {
            fs::remove_file(path).unwrap();
        }
        fs::write(&first, &whole[..cut]).unwrap();
        let committed = read_all(dir.path()).0.len();
        let (mut writer, recovery) = open(dir.path(), Tuning::default());
        assert_eq!(recovery.state, history.states[committed], "cut at {cut}");
        history.append(&mut writer, committed..committed + 2);
        assert_eq!(read_all(dir.path()), (history.entries[..committed + 2].to_vec(), vec![]), "cut at {cut}");
    }
}

#[test]
fn clean_and_unclean_restarts_at_any_entry_change_nothing() {
    let history = History::new(8, 300);
    let dir = tempfile::tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(8);
    let mut done = 0;
    while done < history.len() {
        let (mut writer, recovery) = open(dir.path(), small());
        assert_eq!((&recovery.state, recovery.damage), (&history.states[done], vec![]), "after {done}");
        let end = history.len().min(done + rng.usize(..30));
        history.append(&mut writer, done..end);
        if rng.bool() {
            writer.close(&history.states[end]).unwrap();
        }
        done = end;
    }
    assert_eq!(read_all(dir.path()), (history.entries, vec![]));
}

#[test]
fn a_crash_loop_starts_no_new_segments() {
    let history = History::new(9, 40);
    let dir = tempfile::tempdir().unwrap();
    for at in 0..history.len() {
        let (mut writer, _) = open(dir.path(), Tuning::default());
        history.append(&mut writer, at..at + 1);
        let path = segments(dir.path()).remove(0);
        fs::write(&path, [fs::read(&path).unwrap(), vec![0xD2, 40, 1]].concat()).unwrap();
    }
    assert_eq!(segments(dir.path()).len(), 1);
    assert_eq!(read_all(dir.path()).0, history.entries);
}

#[test]
fn after_a_clean_stop_a_restart_reads_no_entries() {
    let history = History::new(10, 100);
    let dir = history.stored(Tuning::default());
    for _ in 0..20 {
        let (writer, recovery) = open(dir.path(), Tuning::default());
        assert_eq!((recovery.views_rebuilt, recovery.entries_read), (None, 0));
        assert_eq!(recovery.state, history.states[history.len()]);
        writer.close(&recovery.state).unwrap();
    }
}

#[test]
fn views_that_are_missing_or_corrupt_are_rebuilt() {
    let history = History::new(11, 60);
    let corruptions: [fn(&Path); 5] = [
        |views| fs::remove_dir_all(views).unwrap(),
        |views| fs::write(views.join("db"), []).unwrap(),
        |views| fs::write(views.join("db"), [0xA5; 70_000]).unwrap(),
        |views| fs::write(views.join("conf"), "not a configuration").unwrap(),
        |views| fs::remove_dir_all(views).and_then(|()| fs::write(views, "a file")).unwrap(),
    ];
    for (number, corruption) in corruptions.iter().enumerate() {
        let dir = history.stored(Tuning::default());
        corruption(&dir.path().join("views"));
        let (writer, recovery) = open(dir.path(), Tuning::default());
        assert!(recovery.views_rebuilt.is_some(), "corruption {number}");
        assert_eq!(recovery.state, history.states[history.len()], "corruption {number}");
        writer.close(&recovery.state).unwrap();
        assert_eq!(open(dir.path(), Tuning::default()).1.views_rebuilt, None, "corruption {number}");
    }
}

#[test]
fn views_ahead_of_the_log_or_of_another_log_are_discarded() {
    let history = History::new(12, 60);
    let dir = tempfile::tempdir().unwrap();
    let (mut writer, _) = open(dir.path(), Tuning::default());
    history.append(&mut writer, 0..30);
    let path = segments(dir.path()).remove(0);
    let earlier = fs::read(&path).unwrap();
    history.append(&mut writer, 30..60);
    writer.close(&history.states[60]).unwrap();
    fs::write(&path, earlier).unwrap();
    let (_, recovery) = open(dir.path(), Tuning::default());
    assert!(recovery.views_rebuilt.unwrap().contains("ahead"));
    assert_eq!(recovery.state, history.states[30]);

    let other = History::new(13, 5).stored(Tuning::default());
    fs::rename(other.path().join("views"), dir.path().join("views")).unwrap();
    let (_, recovery) = open(dir.path(), Tuning::default());
    assert!(recovery.views_rebuilt.is_some());
    assert_eq!(recovery.state, history.states[30]);
}
