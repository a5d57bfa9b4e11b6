//! The bugs that seeds have found, each cut down to its cause, since a seed's meaning changes with the simulation.

use std::path::Path;

use driftlog_engine::{Input, Notice, Settings, Span, Time};
use driftlog_store::{Origin, Recorder, Recovery, Tuning, Writer};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::check;
use crate::disk::{FakeDisk, STORE};

fn open(disk: &FakeDisk, tuning: Tuning) -> (Writer, Recovery) {
    Writer::open_on(disk.shared(), Path::new(STORE), Origin::Live, None, tuning).unwrap()
}

fn minute(count: i64) -> Time {
    Time::default() + Span::minutes(count)
}

fn recording(seed: u64, tuning: Tuning, retention: Value) -> (FakeDisk, Recorder, Settings) {
    let disk = FakeDisk::new(Rng::with_seed(seed));
    disk.format();
    let (writer, recovery) = open(&disk, tuning);
    let mut recorder = Recorder::new(writer, recovery.state);
    let settings: Settings = serde_json::from_value(json!({"retention": retention})).unwrap();
    recorder.record(minute(1), vec![Notice::Settings(settings.clone()).into()], |_| {}).unwrap();
    (disk, recorder, settings)
}

/// Compresses badly, and is kept whole in a digest.
fn noise(rng: &mut Rng) -> Input {
    Notice::Gap { reason: (0..400).map(|_| rng.alphanumeric()).collect() }.into()
}

#[test]
fn a_segment_that_is_sealed_by_age_while_nothing_happens_still_verifies() {
    let (disk, mut recorder, _) = recording(0, Tuning::default(), json!({"maxAge": "4h"}));
    recorder.record(minute(90), Vec::new(), |_| {}).unwrap();
    let head = recorder.close().unwrap();
    assert!(disk.shared().size(&Path::new(STORE).join("log/00000002.seg")).is_some());
    check::store_verifies(&disk, Some(head)).unwrap();
}

#[test]
fn a_power_cut_in_a_batch_of_many_frames_leaves_at_most_a_torn_tail() {
    let mut tuning = Tuning::default();
    tuning.frame_bytes = 400;
    for seed in 0..100 {
        let ((disk, mut recorder, _), mut rng) = (recording(seed, tuning, json!({})), Rng::with_seed(seed));
        recorder.record(minute(2), (0..10).map(|_| noise(&mut rng)).collect(), |_| {}).unwrap();
        disk.device().finish_crash();
        let damage = open(&disk, tuning).1.damage;
        assert!(damage.iter().all(|damage| damage.is_torn_tail), "seed {seed}: {damage:?}");
    }
}

#[test]
fn there_is_room_for_a_digest_as_large_as_its_segment() {
    let (disk, mut recorder, settings) = recording(0, Tuning::default(), json!({"maxSize": "128Ki"}));
    let mut rng = Rng::with_seed(0);
    for at in 2..1000 {
        recorder.record(minute(at), vec![noise(&mut rng)], |_| {}).unwrap();
        recorder.writer().commit().unwrap();
    }
    assert!(recorder.state().ledger().expired().is_some());
    check::store_is_within(&disk, &settings).unwrap();
}
