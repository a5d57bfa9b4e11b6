//! One enforced rule that matches every object of a kind.

use std::time::{Duration, Instant};

use driftlog_tests::fixtures::{STALE_VALUE_RULE, config_map};
use driftlog_tests::{ControlPlane, wait_for};

use super::{assert_says, driftlog, lines_with, number_from_env};

const BUDGET: usize = 10;
const CONFIG: &str = "
watch: []
guardrails: {breaker: {percent: 100}, ruleWritesPerMinute: 10}
rules: {stale-value: {mode: enforce}}
";

#[test]
fn writes_stay_within_the_budget_while_recording_and_pausing_keep_working() {
    let Some(plane) = ControlPlane::start() else { return };
    let subjects = number_from_env("DRIFTLOG_TEST_SUBJECTS", 400);
    for number in 0..subjects {
        plane.create(&config_map(&format!("default/m{number}"), "stale"));
    }

    let driftlog = driftlog(&plane, &[CONFIG, STALE_VALUE_RULE].concat());
    let daemon = driftlog.run("enforce");
    let started = Instant::now();
    let mut slowest_pause = Duration::ZERO;
    let mut pause = |rule: &str| {
        let requested_at = Instant::now();
        assert_says(&driftlog.output(&["pause", "--rule", rule]), &["Paused"]);
        slowest_pause = slowest_pause.max(requested_at.elapsed());
    };

    // Pausing another rule all the while shows that a pause is answered at every stage.
    let poll = || {
        pause("storage-endpoint");
        plane.writes().len()
    };
    wait_for("the first minute's writes", poll, |writes| *writes >= BUDGET);
    let first_writes = started.elapsed();

    pause("stale-value");
    pause("storage-endpoint");
    let writes = plane.writes().len();
    assert!(writes <= BUDGET * (1 + started.elapsed().as_secs() as usize / 60), "{writes} writes");

    plane.create(&config_map("default/late", "stale"));
    let open = || driftlog.json(&["status"])["findings"]["open"].as_u64();
    wait_for("every finding to be open", open, |open| *open == Some(subjects + 1 - writes as u64));
    let commands = driftlog.commands("stale-value");
    let paused = commands.iter().filter(|command| command["hold"]["guard"] == "pause");
    assert_eq!(paused.count() + writes, subjects as usize + 1);
    assert_eq!(plane.writes().len(), writes);

    let memory = daemon.peak_memory() >> 20;
    assert_eq!(lines_with(&daemon.stop(), "pause stale-value").len(), 1);
    eprintln!("{subjects} subjects: writes after {first_writes:.1?}, slowest pause {slowest_pause:.2?}, {memory} MiB");
}
