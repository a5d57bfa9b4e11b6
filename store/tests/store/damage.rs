//! Changed and missing bytes are reported, and never read as something else.

use std::fs;

use driftlog_store::{Item, Selection, Tuning};

use crate::history::{History, open, read, read_all, segments, small};

#[test]
fn any_changed_byte_is_damage() {
    let history = History::new(20, 8);
    let dir = history.stored(Tuning::default());
    let path = segments(dir.path()).remove(0);
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        fs::write(&path, changed).unwrap();
        let (entries, damage) = read_all(dir.path());
        assert!(history.entries.starts_with(&entries), "byte {at}");
        assert!(matches!(&damage[..], [found] if found.bytes.contains(&(at as u64))), "byte {at}: {damage:?}");
    }
}

#[test]
fn reading_continues_at_the_checkpoint_after_damage() {
    let history = History::new(21, 300);
    let dir = history.stored(small());
    let path = segments(dir.path()).remove(1);
    let whole = fs::read(&path).unwrap();
    for at in [0, 20, 400, whole.len() / 2, whole.len() - 50, whole.len() - 1] {
        let mut changed = whole.clone();
        changed[at] ^= 0x10;
        fs::write(&path, changed).unwrap();
        let (entries, damage) = read_all(dir.path());
        assert!(entries.iter().all(|entry| *entry == history.entries[history.before(entry.batch.seq)]), "byte {at}");
        assert_eq!(entries.last(), history.entries.last(), "byte {at}");
        assert!(matches!(&damage[..], [found] if found.path == path && !found.is_torn_tail), "byte {at}: {damage:?}");
        let items = read(dir.path(), Selection::default());
        let after = items.iter().skip_while(|item| !matches!(item, Item::Damage(_))).nth(1);
        assert!(matches!(after, Some(Item::Checkpoint(checkpoint)) if !checkpoint.continues), "byte {at}");
    }
}

#[test]
fn a_removed_or_foreign_segment_is_damage() {
    let history = History::new(22, 300);
    let dir = history.stored(small());
    let other = history.stored(small());
    let paths = segments(dir.path());
    for (path, foreign) in paths.iter().zip(segments(other.path())).take(2) {
        let whole = fs::read(path).unwrap();
        fs::remove_file(path).unwrap();
        let (_, damage) = read_all(dir.path());
        assert!(matches!(&damage[..], [found] if found.reason.contains("missing")), "{damage:?}");
        fs::copy(foreign, path).unwrap();
        assert!(read_all(dir.path()).1[0].reason.contains("store.json"));
        fs::write(path, whole).unwrap();
    }
}

#[test]
fn the_writer_leaves_damage_in_place_and_continues_in_a_new_segment() {
    let history = History::new(23, 150);
    for fraction in [0.0, 0.1, 0.7] {
        let dir = history.stored(small());
        let path = segments(dir.path()).pop().unwrap();
        let mut changed = fs::read(&path).unwrap();
        let at = (changed.len() as f64 * fraction) as usize;
        changed[at] ^= 1;
        fs::write(&path, &changed).unwrap();

        let (mut writer, recovery) = open(dir.path(), Tuning::default());
        let kept = history.before(writer.next_seq());
        assert_eq!(recovery.state, history.states[kept], "byte {at}");
        assert!(matches!(&recovery.damage[..], [found] if !found.is_torn_tail), "byte {at}");
        history.append(&mut writer, kept..history.len());
        drop(writer);
        assert_eq!(fs::read(&path).unwrap(), changed);
        assert_eq!(read_all(dir.path()).0, history.entries, "byte {at}");

        let count = segments(dir.path()).len();
        assert_eq!(open(dir.path(), Tuning::default()).1.damage, vec![]);
        assert_eq!(segments(dir.path()).len(), count);
    }
}
