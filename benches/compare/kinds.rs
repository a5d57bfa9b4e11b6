//! What recording every kind costs an API server with 200 CRDs: at a start, after an outage, and while nothing happens.

use std::path::Path;
use std::time::Duration;

use driftlog_tests::fixtures::object;
use driftlog_tests::{ControlPlane, wait_until};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::live::start;
use crate::measure::{self, cpu, mebibytes, memory, seconds, size};
use crate::table::note;

const CRDS: usize = 200;
const OUTAGE: Duration = Duration::from_secs(60);
/// Long enough for each quiet watch to be renewed several times, and to record one bookmark.
const IDLE: Duration = Duration::from_secs(32 * 60);

pub fn run(work: &Path) {
    let Some(mut plane) = ControlPlane::start() else { return };
    plane.install_many_crds(CRDS);
    for number in 0..CRDS {
        let api_version = format!("g{}.example.com/v1", number / 5);
        plane.create(&object(&api_version, &format!("Thing{number}"), "default/a", json!({"spec": {"size": 1}})));
    }
    std::fs::write(work.join("config.yaml"), "{}").unwrap();
    _ = std::fs::remove_dir_all(work.join("live"));

    let began = Timestamp::now();
    let (daemon, _) = start(work, &plane);
    let kinds = watches(work, "watching");
    note(&format!("A first start with {kinds} kinds"), requests_since(began, &plane));
    drop(daemon);

    let began = Timestamp::now();
    let (daemon, _) = start(work, &plane);
    note("A restart of the daemon", requests_since(began, &plane));

    plane.stop_api_server();
    std::thread::sleep(OUTAGE);
    let began = Timestamp::now();
    plane.start_api_server();
    wait_until("every watch to be back", || {
        std::thread::sleep(Duration::from_secs(1));
        watches(work, "watching") == kinds
    });
    note("After a restart of the API server", requests_since(began, &plane));

    let usage = || [cpu(&daemon.0), size(&work.join("live/log")), plane.audit_events().len() as f64];
    let before = usage();
    std::thread::sleep(IDLE);
    let after = usage();
    let [processor, bytes, requests] = [0, 1, 2].map(|index| (after[index] - before[index]) / IDLE.as_secs_f64());
    note("Idle: requests", format!("{requests:.2} a second"));
    note("Idle: processor", format!("{:.2}% of a core", processor * 100.0));
    note("Idle: memory", mebibytes(memory(&daemon.0, "VmRSS").unwrap()));
    note("Idle: log", format!("{:.0} kB an hour", bytes * 3.6));
}

fn watches(work: &Path, status: &str) -> usize {
    let report = measure::json(work, "status --store live");
    report["watches"].as_array().unwrap().iter().filter(|watch| watch["status"] == status).count()
}

/// Describes driftlog's requests from the server's audit log. A watch is in flight until its headers are sent.
fn requests_since(began: Timestamp, plane: &ControlPlane) -> String {
    let time = |value: &Value| value.as_str().unwrap().parse::<Timestamp>().unwrap();
    let log = std::fs::read_to_string(plane.audit_log()).unwrap();
    let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let answered = events.filter(|event| {
        let last_stage = if event["verb"] == "watch" { "ResponseStarted" } else { "ResponseComplete" };
        event["user"]["username"] == "driftlog" && event["stage"] == last_stage
    });
    let spans = answered.map(|event| time(&event["requestReceivedTimestamp"])..time(&event["stageTimestamp"]));
    let spans = Vec::from_iter(spans.filter(|span| span.start >= began));

    let starts = || spans.iter().map(|span| span.start);
    let second_from = |start| start..start + SignedDuration::from_secs(1);
    let busiest =
        starts().map(|from| starts().filter(|start| second_from(from).contains(start)).count()).max().unwrap();
    let at_once = starts().map(|start| spans.iter().filter(|span| span.contains(&start)).count()).max().unwrap();
    let took = seconds(starts().max().unwrap().duration_since(starts().min().unwrap()).as_secs_f64());
    format!("{} requests in {took}; at most {busiest} in one second, and {at_once} at once", spans.len())
}
