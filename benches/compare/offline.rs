//! Compares a store with the same capture compressed by zstd, in size and in speed.

use std::path::Path;

use driftlog_replay::{Recording, Scan};
use driftlog_store::Store;

use crate::measure::{
    allowed_memory, command, driftlog, import, in_turns, json, mebibytes, megabytes, once, seconds, size, with_peak,
};
use crate::table::{for_each_build, is_earlier, note, row};
use crate::traffic::{self, Shape};

pub const USUAL: Shape = Shape { clusters: 14, workers: 0, pods: 1000, events: 75_000, percent_read: 40 };

/// Over this size, a capture's store has a target.
const SIZE_TARGET_FROM: f64 = 5e6;

pub fn run(work: &Path, capture: Option<&Path>) {
    prepare(work, capture);
    for_each_build(|| {
        importing(work);
        reading(work);
    });
}

/// Compares only the size of a capture's store.
pub fn sizes(work: &Path, capture: &Path) {
    prepare(work, Some(capture));
    let json = size(&work.join("capture"));
    let what = format!("Size of `log/` for {}, {}", capture.file_name().unwrap().display(), megabytes(json));
    for_each_build(|| {
        once(&mut import(work, "capture", "store"));
        let [log, compressed] = ["store/log", "capture.zst"].map(|name| size(&work.join(name)));
        let target = if json > SIZE_TARGET_FROM { 1.15 } else { f64::INFINITY };
        row(&what, |bytes| format!("{:.0} kB", bytes / 1e3), log, (COMPRESSOR, compressed), target);
    });
}

const COMPRESSOR: &str = "`zstd -17 --long=27`";

/// Puts the capture in the folder, plain as `capture` and compressed as `capture.zst`.
fn prepare(work: &Path, capture: Option<&Path>) {
    match capture {
        // With `-f`, zstd copies a file that is not compressed.
        Some(given) => {
            let plain = std::fs::File::create(work.join("capture")).unwrap();
            once(command("zstd", work, "-d -c -f --long=27").arg(given.canonicalize().unwrap()).stdout(plain));
        }
        None => drop(traffic::write(&work.join("capture"), USUAL)),
    }
    once(&mut command("zstd", work, "-17 -T0 -f --long=27 capture -o capture.zst"));
}

fn importing(work: &Path) {
    let importing = || import(work, "capture", "store");
    let compress = &mut || once(&mut command("zstd", work, "-3 -T1 -c -f capture"));
    let [imported, compressed] = in_turns([&mut || once(&mut importing()), compress]);
    row(
        "Size of `log/`",
        megabytes,
        size(&work.join("store/log")),
        (COMPRESSOR, size(&work.join("capture.zst"))),
        0.78,
    );
    let what = format!("`import` of {:.0} MB", size(&work.join("capture")) / 1e6);
    row(&what, seconds, imported, ("`zstd -3 -T1`", compressed), 1.5);
    let [memory] = in_turns([&mut || with_peak(&mut importing()).1]);
    let live = live_json(&work.join("store"));
    row(&format!("Memory of that, for {} live", mebibytes(live)), mebibytes, memory, allowed_memory(live), 1.0);
}

/// The size of the JSON of the objects at the end of a store.
pub fn live_json(store: &Path) -> f64 {
    let state = Recording::from(Store::open(store).unwrap()).state(Scan::state_at(None)).unwrap().state;
    state.objects().map(|version| version.object.size() as f64).sum()
}

fn reading(work: &Path) {
    let (object, moment) = busiest_object(work);
    let mut lines = vec![
        ("`replay` of the store, every rule", "replay".into(), 2.0),
        ("`history` of one object", format!("history {object}"), 0.2),
        ("`get --at` of one object", format!("get {object} --at {moment} -o json"), 0.2),
        ("`verify`", "verify".into(), 2.0),
    ];
    if !is_earlier() {
        lines.push(("`why` of one object", format!("why {object}"), 1.0));
    }
    let reading = |line: &str| driftlog(work, &format!("{line} --store store"));
    for (name, line, target) in lines {
        let decompress = &mut || once(&mut command("zstd", work, "-dc -f --long=27 capture.zst"));
        let [time, decompressed] = in_turns([&mut || once(&mut reading(&line)), decompress]);
        row(name, seconds, time, ("`zstd -dc`", decompressed), target);
    }
    note("Memory of `replay`", mebibytes(with_peak(&mut reading("replay")).1));
}

/// Returns the command-line name of the live object with the most events, and the time at which the capture ends.
fn busiest_object(work: &Path) -> (String, String) {
    let changed = json(work, "diff --from 1970-01-01 --all --store store");
    let objects = changed["objects"].as_array().unwrap().iter().filter(|object| object["change"] == "added");
    let busiest =
        &objects.max_by_key(|object| object["events"].as_u64()).expect("an object is alive at the end")["object"];
    let [kind, group, namespace, name] =
        ["kind", "group", "namespace", "name"].map(|field| busiest[field].as_str().unwrap_or_default());
    let namespace = if namespace.is_empty() { String::new() } else { format!("-n {namespace}") };
    (
        format!("{} {name} {namespace}", format!("{kind}.{group}").trim_end_matches('.')),
        changed["at"].as_str().unwrap().into(),
    )
}
