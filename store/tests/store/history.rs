//! A seeded history of a small cluster, and helpers that write it to a store and read it back.

use std::convert::Infallible;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use driftlog_engine::{Change, Driver, Entry, Event, Input, Notice, Redactor, Span, Started, State, Time};
use driftlog_store::{Damage, Item, Origin, Recovery, Selection, Store, Tuning, Writer};
use serde_json::{Value, json};

pub struct History {
    pub entries: Vec<Entry>,
    /// `states[n]` is the state after `n` entries.
    pub states: Vec<State>,
}

impl History {
    pub fn new(seed: u64, batches: usize) -> History {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut history = History { entries: Vec::new(), states: vec![State::default()] };
        let mut driver = Driver::new(State::default(), 1);
        let mut time: Time = "2026-03-02T09:00:00Z".parse().unwrap();
        for batch in 0..batches {
            time = time + Span::millis(rng.i64(0..40_000));
            let mut inputs: Vec<Input> = (0..rng.usize(1..4)).map(|_| input(&mut rng)).collect();
            if batch == batches / 2 {
                inputs.push(event(Change::Added, &config_map("seen-once", "")).into());
            }
            let Ok(()) = driver.feed(time, inputs, |entry, state| {
                history.entries.push(entry.clone());
                history.states.push(state.clone());
                Ok::<_, Infallible>(())
            });
        }
        history
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Commits after every third entry, so that a frame holds several entries.
    pub fn append(&self, writer: &mut Writer, range: Range<usize>) {
        for at in range {
            writer.append(&self.entries[at], &self.states[at + 1]).unwrap();
            if at % 3 == 0 {
                writer.commit().unwrap();
            }
        }
        writer.commit().unwrap();
    }

    /// A store of the whole history, closed cleanly.
    pub fn stored(&self, tuning: Tuning) -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        let (mut writer, _) = open(dir.path(), tuning);
        self.append(&mut writer, 0..self.len());
        writer.close(&self.states[self.len()]).unwrap();
        dir
    }

    /// How many entries come before record `seq`.
    pub fn before(&self, seq: u64) -> usize {
        self.entries.partition_point(|entry| entry.batch.seq < seq)
    }
}

fn input(rng: &mut fastrand::Rng) -> Input {
    let noise: String = (0..rng.usize(..60)).map(|_| rng.alphanumeric()).collect();
    let object = match rng.usize(..20) {
        0 => return Notice::Started(Started::current()).into(),
        1 => return Notice::Gap { reason: noise }.into(),
        // A registry that drifts and recovers gives findings, remedies and timers.
        2..=4 => json!({
            "apiVersion": "imageregistry.operator.openshift.io/v1",
            "kind": "Config",
            "metadata": {"name": "cluster", "uid": "registry", "resourceVersion": rng.u32(1..).to_string()},
            "spec": {"managementState": "Managed", "storage": {"swift": {"authURL": format!("v{}", rng.u8(..3))}}},
            "status": {"storage": {"swift": {"authURL": "v0"}},
                       "conditions": [{"type": "StorageExists", "status": "True"}]},
        }),
        _ => config_map(&format!("settings-{}", rng.usize(..6)), &noise),
    };
    let changes = [Change::Added, Change::Deleted, Change::Vanished, Change::Forgotten];
    let mut event = event(changes.get(rng.usize(..16)).copied().unwrap_or(Change::Modified), &object);
    event.actor = (rng.usize(..4) == 0).then(|| "alice".into());
    event.into()
}

pub fn config_map(name: &str, note: &str) -> Value {
    let metadata = json!({"namespace": "default", "name": name, "uid": name});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"note": note}})
}

pub fn event(change: Change, object: &Value) -> Event {
    Event::new(change, Redactor::new([0; 32]).object(object.to_string().as_bytes()).unwrap())
}

/// Sizes that seal segments, end blocks and save restart checkpoints within a few dozen entries.
pub fn small() -> Tuning {
    let mut tuning = Tuning::default();
    tuning.segment_bytes = 1;
    tuning.block_bytes = 2_000;
    tuning.tail_bytes = 10_000;
    tuning
}

pub fn open(dir: &Path, tuning: Tuning) -> (Writer, Recovery) {
    Writer::open(dir, Origin::Live, None, tuning).unwrap()
}

pub fn read(dir: &Path, selection: Selection) -> Vec<Item> {
    Store::open(dir).unwrap().read(selection).unwrap().map(Result::unwrap).collect()
}

pub fn read_all(dir: &Path) -> (Vec<Entry>, Vec<Damage>) {
    let mut entries = Vec::new();
    let mut damage = Vec::new();
    for item in read(dir, Selection::default()) {
        match item {
            Item::Entry(entry) => entries.push(entry),
            Item::Damage(found) => damage.push(found),
            _ => {}
        }
    }
    (entries, damage)
}

pub fn files_in(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    paths.sort();
    paths
}

pub fn segments(dir: &Path) -> Vec<PathBuf> {
    files_in(&dir.join("log"), "seg")
}
