//! Tests for the bugs in the store that seeds have found. Each is cut down to its cause, because any change to the
//! simulation changes what a seed does.
//!
//! A bug that needs no fake disk is tested beside its code:
//!
//! | Bug | Test |
//! |---|---|
//! | Two reinstalls of one operator overlapped. | `engine/tests/cases/regressions.yaml` |
//! | Events did not reach the cases of a removed rule, so a rebuilt engine decided otherwise. | `engine/tests/cases/regressions.yaml` |
//! | A command was not held again when the clock went back into a pause. | `engine/tests/cases/guardrails.yaml` |
//! | A watch of one namespace stayed down for ever after its rule was removed. | `daemon/src/session/tests.rs` |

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

/// A new store on a fake disk, whose first entry sets this retention.
fn recording(seed: u64, tuning: Tuning, retention: Value) -> (FakeDisk, Recorder) {
    let disk = FakeDisk::new(Rng::with_seed(seed));
    disk.format();
    let (writer, recovery) = open(&disk, tuning);
    let mut recorder = Recorder::new(writer, recovery.state);
    let settings: Settings = serde_json::from_value(json!({"retention": retention})).unwrap();
    recorder.record(minute(1), vec![Notice::Settings(settings).into()], |_| {}).unwrap();
    (disk, recorder)
}

/// An input that compresses badly, and that a digest keeps in full.
fn noise(rng: &mut Rng) -> Input {
    Notice::Gap { reason: (0..400).map(|_| rng.alphanumeric()).collect() }.into()
}

#[test]
fn a_segment_that_is_sealed_by_age_while_nothing_happens_still_verifies() {
    let (disk, mut recorder) = recording(0, Tuning::default(), json!({"maxAge": "4h"}));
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
        let (disk, mut recorder) = recording(seed, tuning, json!({}));
        let mut rng = Rng::with_seed(seed);
        recorder.record(minute(2), (0..10).map(|_| noise(&mut rng)).collect(), |_| {}).unwrap();
        disk.device().finish_crash();
        let damage = open(&disk, tuning).1.damage;
        assert!(damage.iter().all(|damage| damage.is_torn_tail), "seed {seed}: {damage:?}");
    }
}

#[test]
fn there_is_room_for_a_digest_as_large_as_its_segment() {
    let (disk, mut recorder) = recording(0, Tuning::default(), json!({"maxSize": "128Ki"}));
    let mut rng = Rng::with_seed(0);
    for at in 2..1000 {
        recorder.record(minute(at), vec![noise(&mut rng)], |_| {}).unwrap();
        recorder.writer().commit().unwrap();
    }
    assert!(recorder.state().ledger().expired().is_some());
    check::store_is_within_max_size(&disk, recorder.state().ledger().settings()).unwrap();
}

#[test]
fn a_power_cut_does_not_bring_expired_segments_back() {
    let (disk, mut recorder) = recording(0, Tuning::default(), json!({"maxAge": "4h"}));
    recorder.record(minute(90), Vec::new(), |_| {}).unwrap();
    recorder.record(minute(400), Vec::new(), |_| {}).unwrap();
    assert!(recorder.state().ledger().expired().is_some());
    assert_eq!(disk.synced_copy().shared().size(&Path::new(STORE).join("log/00000001.seg")), None);
}
