//! How the costs grow with the history, and with the cluster.

use std::path::Path;

use driftlog_engine::Span;

use crate::measure::{
    driftlog, import, in_turns, json, mebibytes, megabytes, note, once, quantile, row, seconds, size, with_peak,
};
use crate::offline::USUAL;
use crate::traffic::{self, QUIET_POD, Shape};

/// Linear growth, with a tenth to spare.
const LINEAR: f64 = 11.0;

pub fn history(work: &Path) {
    let [short, long] = [1, 10].map(|times| {
        let end = traffic::write(&work.join("history"), Shape { events: USUAL.events * times, ..USUAL });
        let (imported, import_memory) = with_peak(&mut import(work, "history", "store"));
        std::fs::remove_file(work.join("history")).unwrap();
        let time = |line: String| in_turns([&mut || once(&mut driftlog(work, &format!("{line} --store store")))])[0];
        // The cost depends on how far into its segment a moment lies, so several are tried.
        let moments = (0..5).map(|back| time(format!("get {QUIET_POD} --at {}", end - Span::seconds(back * 70))));
        let queries = [
            quantile(moments.collect(), 0.5),
            time(format!("history {QUIET_POD}")),
            time("history hc c0 -n clusters".into()),
        ];
        let replay_memory = with_peak(&mut driftlog(work, "replay store")).1;
        ([imported, time("replay".into()), queries[0], queries[1], queries[2]], [import_memory, replay_memory])
    });
    let works = [
        ("`import`", LINEAR),
        ("`replay`", LINEAR),
        ("`get --at`", 1.5),
        ("`history` of a quiet object", 1.5),
        ("`history` of an object that always changes", 1.5),
    ];
    for (index, (name, target)) in works.into_iter().enumerate() {
        row(&format!("Ten times the history: {name}"), seconds, long.0[index], ("once", short.0[index]), target);
    }
    for (index, name) in ["`import`", "`replay`"].into_iter().enumerate() {
        row(
            &format!("Ten times the history: memory of {name}"),
            mebibytes,
            long.1[index],
            ("once", short.1[index]),
            1.5,
        );
    }
}

/// The cost of an event is that of a replay with events, less that of the first list alone.
pub fn fleet(work: &Path) {
    const EVENTS: usize = 50_000;
    let [small, large] = [100, 1000].map(|clusters| {
        for (store, events) in [("listed", 0), ("busy", EVENTS)] {
            traffic::write(&work.join("fleet"), Shape { clusters, workers: 0, pods: 0, events, percent_read: 100 });
            once(&mut import(work, "fleet", store));
        }
        let [listed, busy] = in_turns([&mut || once(&mut driftlog(work, "replay listed")), &mut || {
            once(&mut driftlog(work, "replay busy"))
        }]);
        (busy - listed) / EVENTS as f64
    });
    row(
        "One event among 1,000 hosted clusters",
        |time| format!("{:.0} µs", time * 1e6),
        large,
        ("among 100", small),
        1.5,
    );
}

pub fn large(work: &Path) {
    let shape = Shape { clusters: 100, workers: 4700, pods: 150_000, events: 0, percent_read: 10 };
    traffic::write(&work.join("large"), shape);
    let (live, (listed, _)) = (size(&work.join("large")), with_peak(&mut import(work, "large", "store")));
    let first_list = size(&work.join("store/log"));
    traffic::write(&work.join("large"), Shape { events: 200_000, ..shape });
    let (imported, memory) = with_peak(&mut import(work, "large", "store"));
    std::fs::remove_file(work.join("large")).unwrap();
    let what = format!("{} objects, {} of JSON", json(work, "findings --store store")["objects"], mebibytes(live));
    note("5,000 nodes and 150,000 pods", what);
    note("Their first list", format!("{}, {} of log", seconds(listed), megabytes(first_list)));
    let each = (size(&work.join("store/log")) - first_list) / 200_000.0;
    note(
        "200,000 events after it",
        format!("{}, {each:.0} B an event, {} of memory", seconds(imported - listed), mebibytes(memory)),
    );
    let (time, memory) = with_peak(&mut driftlog(work, &format!("get {QUIET_POD} --store store")));
    note("`get` of one pod there", format!("{}, {}", seconds(time), mebibytes(memory)));
}
