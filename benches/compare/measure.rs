//! Times commands, and reads what a process uses.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

const REPEATS: usize = 5;
/// The unit of the times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;
pub const MIB: f64 = (1 << 20) as f64;

pub fn command(program: impl AsRef<std::ffi::OsStr>, work: &Path, line: &str) -> Command {
    let mut command = Command::new(program);
    command.args(line.split_whitespace()).current_dir(work).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

pub fn driftlog(work: &Path, line: &str) -> Command {
    command(crate::table::binary(), work, line)
}

pub fn json(work: &Path, line: &str) -> Value {
    let output =
        driftlog(work, line).args(["-o", "json"]).stdout(Stdio::piped()).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success(), "driftlog {line}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Runs a command once and returns its wall time in seconds.
pub fn once(command: &mut Command) -> f64 {
    let began = Instant::now();
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
    began.elapsed().as_secs_f64()
}

pub fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

/// Returns the median wall time of each command. The commands take turns, so that load on the machine affects all of
/// them equally.
pub fn in_turns<const N: usize>(mut runs: [&mut dyn FnMut() -> f64; N]) -> [f64; N] {
    let rounds: Vec<[f64; N]> = (0..REPEATS).map(|_| runs.each_mut().map(|run| run())).collect();
    std::array::from_fn(|index| quantile(rounds.iter().map(|round| round[index]).collect(), 0.5))
}

pub fn import(work: &Path, capture: &str, store: &str) -> Command {
    _ = std::fs::remove_dir_all(work.join(store));
    driftlog(work, &format!("import {capture} --store {store}"))
}

/// A field of `/proc/PID/status`, in bytes.
pub fn memory(child: &Child, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    line.split_whitespace().nth(1)?.parse::<f64>().ok().map(|kib| kib * 1024.0)
}

/// Runs a command and returns its wall time in seconds and its peak resident memory in bytes.
pub fn with_peak(command: &mut Command) -> (f64, f64) {
    let began = Instant::now();
    let mut child = command.spawn().unwrap();
    let mut peak = 0.0;
    while child.try_wait().unwrap().is_none() {
        peak = memory(&child, "VmHWM").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    (began.elapsed().as_secs_f64(), peak)
}

/// The CPU time of all threads of a process, in seconds.
pub fn cpu(child: &Child) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
    let nanos = |text: String| text.split(' ').next()?.parse::<f64>().ok();
    threads.filter_map(|thread| nanos(std::fs::read_to_string(thread.path().join("schedstat")).ok()?)).sum::<f64>()
        / 1e9
}

pub fn size(path: &Path) -> f64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        // A daemon may have deleted the file meanwhile.
        Err(_) => std::fs::metadata(path).map_or(0.0, |metadata| metadata.len() as f64),
    }
}

pub fn seconds(value: f64) -> String {
    if value < 1.0 {
        format!("{:.*} ms", if value < 0.02 { 1 } else { 0 }, value * 1e3)
    } else {
        format!("{value:.2} s")
    }
}

pub fn megabytes(value: f64) -> String {
    format!("{:.2} MB", value / 1e6)
}

pub fn mebibytes(value: f64) -> String {
    format!("{:.0} MiB", value / MIB)
}

/// What the daemon or an import may use for objects whose JSON has this size.
pub fn allowed_memory(live_json: f64) -> (&'static str, f64) {
    ("0.5 × the live JSON + 50 MiB", 0.5 * live_json + 50.0 * MIB)
}

/// Runs a command and returns its wall time and its processor time, in seconds.
pub fn with_cpu(command: &mut Command) -> (f64, f64) {
    // The fields are the user and system times of the children that have ended.
    let of_children = || {
        let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
        let fields = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(13).take(2);
        fields.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
    };
    let before = of_children();
    (once(command), of_children() - before)
}
