//! A reader gets back what was written, with each kind of selection.

use driftlog_engine::{Batch, Change, Entry, Input, Kind, ObjectKey, State, Time};
use driftlog_store::{Item, Selection, Store, Tuning};

use crate::history::{History, config_map, event, open, read, read_all, segments, small};

#[test]
fn entries_come_back_and_each_checkpoint_is_the_state_before_it() {
    for seed in 0..4 {
        let history = History::new(seed, 400);
        assert!(history.entries.iter().any(|entry| !entry.decisions.is_empty()));
        let dir = history.stored(small());
        assert!(segments(dir.path()).len() > 2, "seed {seed}");
        assert_eq!(read_all(dir.path()), (history.entries.clone(), vec![]), "seed {seed}");
        for item in read(dir.path(), Selection::default()) {
            if let Item::Checkpoint(checkpoint) = item {
                assert_eq!(*checkpoint.state, history.states[history.before(checkpoint.seq)], "seed {seed}");
                assert_eq!(checkpoint.continues, checkpoint.seq > 1);
            }
        }
    }
}

#[test]
fn a_reader_beside_the_writer_ends_at_the_committed_head() {
    let history = History::new(1, 200);
    let dir = tempfile::tempdir().unwrap();
    let (mut writer, _) = open(dir.path(), small());
    for at in (0..200).step_by(20) {
        history.append(&mut writer, at..at + 20);
        let head = if at % 40 == 0 { writer.mark_head() } else { writer.commit() }.unwrap();
        let mut cursor = Store::open(dir.path()).unwrap().read(Selection::default()).unwrap();
        assert_eq!(cursor.by_ref().filter(|item| matches!(item, Ok(Item::Entry(_)))).count(), at + 20);
        assert_eq!(cursor.head(), Some(head));
        assert_eq!(head.to_string().parse(), Ok(head));
        assert_eq!(cursor.counts()[1], history.states[at + 20].objects().count() as u64);
    }
}

#[test]
fn a_selection_from_a_time_starts_at_the_last_checkpoint_not_after_it() {
    let history = History::new(2, 400);
    let dir = history.stored(small());
    let checkpoint_of = |item: &Item| if let Item::Checkpoint(c) = item { Some((c.state.time(), c.seq)) } else { None };
    let checkpoints: Vec<_> = read(dir.path(), Selection::default()).iter().filter_map(checkpoint_of).collect();
    for time in [Time::MIN, checkpoints[1].0, history.entries[300].batch.time, Time::MAX] {
        let items = read(dir.path(), Selection::default().from(time));
        let start = *checkpoints.iter().rfind(|(at, _)| *at <= time).unwrap_or(&checkpoints[0]);
        assert_eq!(checkpoint_of(&items[0]), Some(start));
        let rest = items.iter().filter(|item| checkpoint_of(item).is_none()).count();
        assert_eq!(rest, history.len() - history.before(start.1));
    }
}

#[test]
fn events_of_unwanted_kinds_are_read_as_omitted() {
    let history = History::new(3, 300);
    let dir = history.stored(small());
    let mut expected = history.entries.into_iter();
    for item in read(dir.path(), Selection::default().kinds(|kind| kind.name == "Config")) {
        match item {
            Item::Checkpoint(found) => assert!(found.state.objects().all(|v| v.object.key().kind.name == "Config")),
            Item::Entry(entry) => {
                let mut wanted = expected.next().unwrap();
                let is_other =
                    |input: &&mut Input| input.as_event().is_some_and(|e| e.object.key().kind.name != "Config");
                for input in wanted.batch.inputs.iter_mut().filter(is_other) {
                    *input = Input::Omitted;
                }
                assert_eq!(entry, wanted);
            }
            other => panic!("{other:?}"),
        }
    }
    assert_eq!(expected.next(), None);
}

#[test]
fn a_selection_by_object_skips_segments_but_none_of_its_events() {
    let history = History::new(4, 800);
    let dir = history.stored(small());
    for (name, skips) in [("seen-once", true), ("settings-1", false)] {
        let key = ObjectKey::new(Kind::of("v1", "ConfigMap"), "default", name);
        let own = |entry: &Entry| -> Vec<_> {
            let is_own = |input: &Input| input.as_event().is_some_and(|event| *event.object.key() == key);
            entry.batch.numbered().filter(|(_, input)| is_own(input)).map(|(seq, input)| (seq, input.clone())).collect()
        };
        let items = read(
            dir.path(),
            Selection::default().named(skips.then_some("default"), name).skip_unrelated_segments(None),
        );
        let entries = || items.iter().filter_map(|item| if let Item::Entry(entry) = item { Some(entry) } else { None });
        assert!(entries().flat_map(own).eq(history.entries.iter().flat_map(own)), "{name}");
        let mut events = entries().flat_map(|entry| &entry.batch.inputs).filter_map(Input::as_event);
        assert!(events.all(|event| *event.object.key() == key), "{name}");
        assert_eq!(entries().count() < history.len(), skips, "{name}");
        assert!(!items.iter().any(|item| matches!(item, Item::Damage(_))), "{name}");
    }
}

#[test]
fn a_segment_ends_after_many_records_however_small_they_are() {
    let history = History::new(4, 800);
    let segments = |records| {
        let mut tuning = Tuning::default();
        tuning.segment_records = records;
        tuning.frame_bytes = 1_000;
        let dir = history.stored(tuning);
        assert_eq!(read_all(dir.path()).0, history.entries);
        dir.path().join("log").read_dir().unwrap().count()
    };
    assert_eq!(segments(u64::MAX), 1);
    assert!(segments(100) > 2);
}

/// A history of one entry, with an event for each of these objects.
fn one_batch(objects: impl Iterator<Item = serde_json::Value>) -> History {
    let inputs = objects.map(|object| event(Change::Modified, &object).into()).collect();
    let entry = Entry { batch: Batch { seq: 1, time: Time::from_micros(1), inputs }, decisions: Vec::new() };
    let mut state = State::default();
    state.apply(&entry);
    History { entries: vec![entry], states: vec![State::default(), state] }
}

#[test]
fn a_chain_of_deltas_longer_than_the_limit_comes_back() {
    let history = one_batch((0..4_200).map(|version| config_map("busy", &version.to_string())));
    assert_eq!(read_all(history.stored(Tuning::default()).path()), (history.entries, vec![]));
}

#[test]
fn a_batch_of_several_frames_counts_whole_or_not_at_all() {
    let mut rng = fastrand::Rng::with_seed(5);
    let mut noise = || (0..20_000).flat_map(|_| [rng.lowercase(), rng.lowercase(), ' ']).collect::<String>();
    let history = one_batch((0..24).map(|number| config_map(&format!("large-{number}"), &noise())));
    let dir = history.stored(Tuning::default());
    assert!(read_all(dir.path()) == (history.entries, vec![]));

    let file = std::fs::OpenOptions::new().write(true).open(&segments(dir.path())[0]).unwrap();
    file.set_len(file.metadata().unwrap().len() - 1_000).unwrap();
    let (writer, recovery) = open(dir.path(), Tuning::default());
    assert_eq!((writer.next_seq(), recovery.state), (1, State::default()));
}

#[test]
fn a_segment_of_several_megabytes_is_read_in_parts() {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut noise = || (0..100_000).flat_map(|_| [rng.alphabetic(), rng.alphabetic(), ' ']).collect::<String>();
    let history = one_batch((0..16).map(|number| config_map(&format!("large-{number}"), &noise())));
    let dir = history.stored(Tuning::default());
    assert!(segments(dir.path())[0].metadata().unwrap().len() > 2 << 20);
    assert!(read_all(dir.path()) == (history.entries, vec![]));
}
