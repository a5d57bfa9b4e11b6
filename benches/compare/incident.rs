//! What a finding and a command cost the daemon, when one rule matches very many objects on a real API server.

use std::path::Path;

use driftlog_tests::fixtures::{STALE_VALUE_RULE, config_map};
use driftlog_tests::{ControlPlane, wait_until};

use crate::extremes::memory_when_idle;
use crate::live::{default_config, start};
use crate::measure::{cpu, json, mebibytes, memory, seconds};
use crate::table::{for_each_build, note, row};

const SUBJECTS: usize = 20_000;

pub fn run(work: &Path) {
    let Some(plane) = ControlPlane::start() else { return };
    for number in 0..SUBJECTS {
        plane.create(&config_map(&format!("default/m{number}"), "stale"));
    }
    for_each_build(|| {
        let [without, with] = [("", 0), (STALE_VALUE_RULE, SUBJECTS)].map(|(rule, findings)| {
            _ = std::fs::remove_dir_all(work.join("live"));
            std::fs::write(work.join("config.yaml"), default_config() + rule).unwrap();
            let (daemon, _) = start(work, &plane);
            memory_when_idle(&daemon);
            wait_until("every finding to be open", || {
                json(work, "status --store live")["findings"]["open"] == findings
            });
            [memory_when_idle(&daemon), memory(&daemon.0, "VmHWM").unwrap(), cpu(&daemon.0)]
        });
        let kilobytes = |bytes| format!("{:.1} kB", bytes / 1e3);
        for (index, when) in ["once they are open", "at the peak"].into_iter().enumerate() {
            let each = (with[index] - without[index]) / SUBJECTS as f64;
            row(&format!("Each of 20,000 findings with a command, {when}"), kilobytes, each, ("the limit", 4e3), 1.0);
        }
        note("The daemon's peak with them and without", [with[1], without[1]].map(mebibytes).join(", "));
        note("Its processor time with them and without", [with[2], without[2]].map(seconds).join(", "));
    });
}
