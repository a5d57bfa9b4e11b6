//! How the costs grow with the history, and with the cluster.

use std::path::Path;

use driftlog_engine::{Span, Time};

use crate::measure::{
    allowed_memory, driftlog, import, in_turns, json, mebibytes, megabytes, once, seconds, size, with_peak,
};
use crate::offline::{USUAL, live_json};
use crate::table::{for_each_build, is_earlier, note, row};
use crate::traffic::{self, BUSY_CLUSTER, QUIET_POD, Shape};

/// The target for ten times the work: linear growth, plus a margin of a tenth.
const LINEAR: f64 = 11.0;

pub fn history(work: &Path) {
    let ends = [("short", 1), ("long", 10)].map(|(name, times)| {
        traffic::write(&work.join(format!("{name}.jsonl")), Shape { events: USUAL.events * times, ..USUAL })
    });
    for_each_build(|| compare_histories(work, ends));
}

/// `ends` has the times at which the short and the long history end.
fn compare_histories(work: &Path, ends: [Time; 2]) {
    let compare = |what: &str, unit, target, measure: &dyn Fn(&str, Time) -> f64| {
        let [short, long] = in_turns([&mut || measure("short", ends[0]), &mut || measure("long", ends[1])]);
        row(&format!("Ten times the history: {what}"), unit, long, ("once", short), target);
    };

    let importing = |store: &str| import(work, &format!("{store}.jsonl"), store);
    let reading = |store: &str, line: &str| driftlog(work, &format!("{line} --store {store}"));
    compare("`import`", seconds, LINEAR, &|store, _| once(&mut importing(store)));
    let [short, long] = ["short", "long"].map(|store| with_peak(&mut importing(store)).1);
    row("Ten times the history: memory of `import`", mebibytes, long, ("once", short), 1.5);

    compare("`replay`", seconds, LINEAR, &|store, _| once(&mut reading(store, "replay")));
    compare("memory of `replay`", mebibytes, 1.5, &|store, _| with_peak(&mut reading(store, "replay")).1);

    let finding = |store: &str| {
        let findings = json(work, &format!("findings --rule stuck-deletion --store {store}"));
        findings["findings"][0]["id"].as_str().expect("the traffic has one finding").to_owned()
    };
    compare("`findings`", seconds, 1.5, &|store, _| once(&mut reading(store, "findings")));
    compare("`explain`", seconds, 1.5, &|store, _| once(&mut reading(store, &format!("explain {}", finding(store)))));
    let id = finding("short");
    for (what, line) in [("`report ID`", format!("report {id}")), ("`report` of the whole period", "report".into())] {
        let explain = &mut || once(&mut reading("short", &format!("explain {id}")));
        let [report, explain] = in_turns([&mut || once(&mut reading("short", &line)), explain]);
        row(what, seconds, report, ("`explain`", explain), 2.0);
    }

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
    for_each_build(|| {
        for (what, command) in [("imported", &importing as &dyn Fn(&str) -> _), ("replayed", &replaying)] {
            let [mut a, mut b, mut c, mut d] = names.each_ref().map(|name| move || once(&mut command(name)));
            let times = in_turns([&mut a, &mut b, &mut c, &mut d]);
            let [small, large] = [0, 2].map(|listed| (times[listed + 1] - times[listed]) / EVENTS as f64);
            let unit = |time| format!("{:.1} µs", time * 1e6);
            row(&format!("One event among 1,000 hosted clusters, {what}"), unit, large, ("among 100", small), 1.5);
        }
    });
}

/// Measures a cluster at Kubernetes' documented limits for nodes and pods.
pub fn large(work: &Path) {
    let shape = Shape { clusters: 100, workers: 4700, pods: 150_000, events: 0, percent_read: 10 };
    traffic::write(&work.join("list"), shape);
    traffic::write(&work.join("events"), Shape { events: 200_000, ..shape });
    for_each_build(|| measure_large(work));
}

fn measure_large(work: &Path) {
    let (time, memory) = with_peak(&mut import(work, "list", "store"));
    let first_list = size(&work.join("store/log"));
    let live = live_json(&work.join("store"));
    let what = format!("{} objects, {} of JSON", json(work, "findings --store store")["objects"], mebibytes(live));
    note("5,000 nodes and 150,000 pods", what);
    note("Their first list", format!("{}, {} of log", seconds(time), megabytes(first_list)));
    row("Memory of its `import`", mebibytes, memory, allowed_memory(live), 1.0);
    let (time, memory) = with_peak(&mut import(work, "events", "store"));
    let bytes_per_event = (size(&work.join("store/log")) - first_list) / 200_000.0;
    note("That list and 200,000 events", format!("{}, {bytes_per_event:.0} B an event", seconds(time)));
    row("Memory of that `import`", mebibytes, memory, allowed_memory(live), 1.0);

    let (time, memory) = with_peak(&mut driftlog(work, &format!("get {QUIET_POD} --store store")));
    note("`get` of one pod there", format!("{}, {}", seconds(time), mebibytes(memory)));

    if is_earlier() {
        return;
    }
    // Without `--at`, `view` reads the stored rows. With it, `view` folds the log, which is the baseline.
    for view in ["nodes", "health"] {
        let [stored, folded] =
            in_turns([&mut || once(&mut driftlog(work, &format!("view {view} --store store"))), &mut || {
                once(&mut driftlog(work, &format!("view {view} --at now --store store")))
            }]);
        row(&format!("`view {view}` there"), seconds, stored, (&format!("`view {view} --at now`"), folded), 0.1);
    }
}
