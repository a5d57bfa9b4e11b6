//! Compares a store with the same capture compressed by zstd, in size and in speed.

use std::path::Path;

use crate::measure::{command, driftlog, import, in_turns, json, megabytes, once, row, seconds, size};
use crate::traffic::{self, Shape};

pub const USUAL: Shape = Shape { clusters: 14, workers: 0, pods: 1000, events: 75_000, percent_read: 40 };

/// How many of the built-in rules, from the first, are for OpenShift. Most of the others look at every event.
const OPENSHIFT_RULES: usize = 5;

pub fn run(work: &Path, capture: Option<&Path>) {
    let zstd = |line: &str| once(&mut command("zstd", work, line));
    let link =
        |target: &Path, name| std::os::unix::fs::symlink(target.canonicalize().unwrap(), work.join(name)).unwrap();
    match capture {
        Some(compressed) if compressed.extension().is_some_and(|extension| extension == "zst") => {
            link(compressed, "capture.zst");
            zstd("-d -f --long=27 capture.zst -o capture");
        }
        Some(plain) => link(plain, "capture"),
        None => drop(traffic::write(&work.join("capture"), USUAL)),
    }
    let compressor = if work.join("capture.zst").exists() { "the file as given" } else { "`zstd -17 --long=27`" };
    if !work.join("capture.zst").exists() {
        zstd("-17 -T0 -f --long=27 capture -o capture.zst");
    }

    let [imported, compressed] =
        in_turns([&mut || once(&mut import(work, "capture", "store")), &mut || zstd("-3 -T1 -c -f capture")]);
    row("Size of `log/`", megabytes, size(&work.join("store/log")), (compressor, size(&work.join("capture.zst"))), 1.0);
    row(
        &format!("`import` of {:.0} MB", size(&work.join("capture")) / 1e6),
        seconds,
        imported,
        ("`zstd -3 -T1`", compressed),
        2.0,
    );

    let (object, moment) = busiest_object(work);
    let others = driftlog_engine::rules().skip(OPENSHIFT_RULES);
    let off = Vec::from_iter(others.map(|rule| format!("{}: {{mode: 'off'}}", rule.name))).join(", ");
    std::fs::write(work.join("five.yaml"), format!("rules: {{{off}}}")).unwrap();
    let history = format!("history {object}");
    let get = format!("get {object} --at {moment} -o json");
    let why = format!("why {object}");
    let lines = ["replay --config five.yaml", "replay", &history, &get, "verify", &why];
    let [mut five, mut all, mut history, mut get, mut verify, mut why] =
        lines.map(|line| move || once(&mut driftlog(work, &format!("{line} --store store"))));
    let decompress = &mut || zstd("-dc -f --long=27 capture.zst");
    let [decompressed, times @ ..] =
        in_turns([decompress, &mut five, &mut all, &mut history, &mut get, &mut verify, &mut why]);

    let targets = [
        ("`replay` of the store, five rules", 1.0),
        ("`replay` of the store, all rules", 3.0),
        ("`history` of one object", 0.25),
        ("`get --at` of one object", 0.25),
        ("`verify`", 2.0),
        ("`why` of one object", 1.0),
    ];
    for ((name, target), time) in targets.into_iter().zip(times) {
        row(name, seconds, time, ("`zstd -dc`", decompressed), target);
    }

    for name in ["capture", "capture.zst"] {
        std::fs::remove_file(work.join(name)).unwrap();
    }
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
