//! How the costs grow with the history, and with the cluster.

use std::path::Path;

use driftlog_engine::{Span, Time};

use crate::measure::{
    driftlog, import, in_turns, json, mebibytes, megabytes, note, once, row, seconds, size, with_peak,
};
use crate::offline::USUAL;
use crate::traffic::{self, BUSY_CLUSTER, QUIET_POD, Shape};

/// The target for ten times the work: linear growth, plus a margin of a tenth.
const LINEAR: f64 = 11.0;

pub fn history(work: &Path) {
    let ends = [("short", 1), ("long", 10)].map(|(name, times)| {
        traffic::write(&work.join(format!("{name}.jsonl")), Shape { events: USUAL.events * times, ..USUAL })
    });
    let compare = |what: &str, unit, target, measure: &dyn Fn(&str, Time) -> f64| {
        let [short, long] = in_turns([&mut || measure("short", ends[0]), &mut || measure("long", ends[1])]);
        row(&format!("Ten times the history: {what}"), unit, long, ("once", short), target);
    };

    let importing = |store: &str| import(work, &format!("{store}.jsonl"), store);
    let reading = |store: &str, line: &str| driftlog(work, &format!("{line} --store {store}"));
    compare("`import`", seconds, LINEAR, &|store, _| once(&mut importing(store)));
    let [short, long] = ["short", "long"].map(|store| with_peak(&mut importing(store)).1);
    row("Ten times the history: memory of `import`", mebibytes, long, ("once", short), 1.5);
    for name in ["short.jsonl", "long.jsonl"] {
        std::fs::remove_file(work.join(name)).unwrap();
    }

    compare("`replay`", seconds, LINEAR, &|store, _| once(&mut reading(store, "replay")));
    compare("memory of `replay`", mebibytes, 1.5, &|store, _| with_peak(&mut reading(store, "replay")).1);

    // A query's cost depends on how far into its segment a moment lies, so these are means over the history's tenths.
    let at_tenths = |store: &str, end: Time, line: &dyn Fn(Time) -> String| {
        let moments = (0..10).map(|tenths| end - Span::from_micros((end - traffic::start()).micros() / 10 * tenths));
        moments.map(|moment| once(&mut reading(store, &line(moment)))).sum::<f64>() / 10.0
    };
    compare("`get --at`", seconds, 1.5, &|store, end| {
        at_tenths(store, end, &|at| format!("get {QUIET_POD} --at {at}"))
    });
    let minute = |at| format!("history {BUSY_CLUSTER} --since {} --until {at}", at - Span::minutes(1));
    compare("one minute's `history`", seconds, 1.5, &|store, end| at_tenths(store, end, &minute));

    for (what, object) in [("a quiet object", QUIET_POD), ("an object that always changes", BUSY_CLUSTER)] {
        let whole = |store: &str, _| once(&mut reading(store, &format!("history {object}")));
        compare(&format!("whole `history` of {what}"), seconds, 1.5, &whole);
    }
}

/// Compares the cost of one event in a small and a large fleet. That cost is the time of a run with events, minus the
/// time of the initial list alone.
pub fn fleet(work: &Path) {
    const EVENTS: usize = 200_000;
    let names = [(100, 0), (100, EVENTS), (1000, 0), (1000, EVENTS)].map(|(clusters, events)| {
        let name = format!("{clusters}-{events}");
        let shape = Shape { clusters, workers: 0, pods: 0, events, percent_read: 100 };
        traffic::write(&work.join(format!("{name}.jsonl")), shape);
        name
    });
    let importing = |name: &str| import(work, &format!("{name}.jsonl"), name);
    let replaying = |name: &str| driftlog(work, &format!("replay {name}"));
    for (what, command) in [("imported", &importing as &dyn Fn(&str) -> _), ("replayed", &replaying)] {
        let [mut a, mut b, mut c, mut d] = names.each_ref().map(|name| move || once(&mut command(name)));
        let times = in_turns([&mut a, &mut b, &mut c, &mut d]);
        let [small, large] = [0, 2].map(|listed| (times[listed + 1] - times[listed]) / EVENTS as f64);
        let unit = |time| format!("{:.1} µs", time * 1e6);
        row(&format!("One event among 1,000 hosted clusters, {what}"), unit, large, ("among 100", small), 1.5);
    }
}

/// Measures a cluster at Kubernetes' documented limits for nodes and pods.
pub fn large(work: &Path) {
    let shape = Shape { clusters: 100, workers: 4700, pods: 150_000, events: 0, percent_read: 10 };
    traffic::write(&work.join("large"), shape);
    let live = size(&work.join("large"));
    let (listed, _) = with_peak(&mut import(work, "large", "store"));
    let first_list = size(&work.join("store/log"));

    traffic::write(&work.join("large"), Shape { events: 200_000, ..shape });
    let (imported, memory) = with_peak(&mut import(work, "large", "store"));
    std::fs::remove_file(work.join("large")).unwrap();

    let what = format!("{} objects, {} of JSON", json(work, "findings --store store")["objects"], mebibytes(live));
    note("5,000 nodes and 150,000 pods", what);
    note("Their first list", format!("{}, {} of log", seconds(listed), megabytes(first_list)));
    let bytes_per_event = (size(&work.join("store/log")) - first_list) / 200_000.0;
    note(
        "That list and 200,000 events",
        format!("{}, {bytes_per_event:.0} B an event, {} of memory", seconds(imported), mebibytes(memory)),
    );

    let (time, memory) = with_peak(&mut driftlog(work, &format!("get {QUIET_POD} --store store")));
    note("`get` of one pod there", format!("{}, {}", seconds(time), mebibytes(memory)));

    // Without `--at`, `view` reads the stored rows. With it, `view` folds the log, which is the baseline.
    for view in ["nodes", "health"] {
        let [stored, folded] =
            in_turns([&mut || once(&mut driftlog(work, &format!("view {view} --store store"))), &mut || {
                once(&mut driftlog(work, &format!("view {view} --at now --store store")))
            }]);
        row(&format!("`view {view}` there"), seconds, stored, (&format!("`view {view} --at now`"), folded), 0.1);
    }
}
