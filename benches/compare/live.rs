//! The daemon on a real API server, beside kubectl and a bare request.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use driftlog_engine::{Change, Decision, Event, Notice, Time};
use driftlog_store::{Item, Origin, Recorder, Selection, Store, Tuning, Writer};
use driftlog_tests::fixtures::{object, registry};
use driftlog_tests::{Api, ControlPlane, Rng, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::measure::{allowed_memory, cpu, driftlog, in_turns, mebibytes, memory, quantile, seconds, size};
use crate::table::{is_earlier, note, row};
use crate::traffic;

const PODS: usize = 5000;
const CHURN: usize = 3000;
const HISTORY: usize = 25_000;
const REMEDIES: usize = 300;
const IDLE: Duration = Duration::from_secs(20);
const TRICKLE: usize = 40;
/// This is longer than the daemon takes to commit.
const SETTLE_TIME: Duration = Duration::from_secs(2);
const ENFORCING: &str = "
rules: {storage-endpoint: {mode: enforce, grace: 0s}}
guardrails: {writesPerMinute: 100000, ruleWritesPerMinute: 100000}
";

/// A child process that is terminated on drop.
pub struct ChildGuard(pub Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        _ = self.0.wait();
    }
}

/// The default configuration. The earlier build records pods only if it is told to.
pub fn default_config() -> String {
    if is_earlier() { "watch: [pods, configmaps]\n" } else { "mode: observe\n" }.into()
}

/// Creates a running pod, and returns it as the server stored it.
pub fn create_pod(api: &Api, rng: &mut Rng, namespace: &str, app: usize) -> Value {
    let mut pod = traffic::pod(rng, namespace, app);
    pod["metadata"]["managedFields"] = Value::Null;
    pod["metadata"]["uid"] = Value::Null;
    api.patch_status(&api.create(&pod), pod["status"].take())
}

/// Changes a pod's status, as a kubelet does.
pub fn touch(api: &Api, rng: &mut Rng, pod: &Value) {
    let now = format!("{:.0}", jiff::Timestamp::now());
    let conditions = json!([{"type": "Ready", "status": "True", "lastTransitionTime": now}]);
    let address = format!("10.1.{}.{}", rng.u8(..), rng.u8(1..255));
    api.patch_status(pod, json!({"conditions": conditions, "podIP": address, "podIPs": null}));
}

/// Starts the daemon. Returns it and the seconds that it took to become ready.
pub fn start(work: &Path, plane: &ControlPlane) -> (ChildGuard, f64) {
    start_on(work, plane, "live")
}

fn start_on(work: &Path, plane: &ControlPlane, store: &str) -> (ChildGuard, f64) {
    let began = Instant::now();
    let mut command = driftlog(work, &format!("run --config config.yaml --store {store}"));
    let mut child = command.arg("--kubeconfig").arg(plane.kubeconfig()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    let daemon = ChildGuard(child);
    assert!(log.any(|line| line.contains("ready:")), "the daemon ended before it was ready");
    std::thread::spawn(move || log.count());
    (daemon, began.elapsed().as_secs_f64())
}

pub fn run(work: &Path) {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_small_crds();
    plane.apply(&object("v1", "ServiceAccount", "default/default", json!({})));
    let config = plane.apply(&registry::healthy());

    let mut rng = Rng::with_seed(1);
    let pods = Vec::from_iter((0..PODS).map(|index| create_pod(&plane, &mut rng, "default", index % 37)));
    let live: usize = pods.iter().map(|pod| pod.to_string().len()).sum();

    // A new store that took over the Lease of an earlier one would not enforce.
    std::fs::write(work.join("config.yaml"), default_config()).unwrap();
    let after_restart = restarts(work, &plane);
    std::fs::write(work.join("config.yaml"), default_config() + ENFORCING).unwrap();

    std::fs::remove_dir_all(work.join("live")).unwrap();
    let (daemon, _) = start(work, &plane);
    let mut watch =
        plane.kubectl_command(&["get", "pods", "-A", "--watch-only", "--show-managed-fields", "-o", "json"]);
    let kubectl = ChildGuard(watch.stdout(Stdio::null()).spawn().unwrap());
    let usage = || {
        // kubectl says nothing when its watch is open, so wait until both have stopped working.
        let mut last = [f64::MIN; 2];
        wait_until("both to be idle", || {
            std::thread::sleep(SETTLE_TIME);
            let now = [cpu(&daemon.0), cpu(&kubectl.0)];
            std::mem::replace(&mut last, now).iter().zip(now).all(|(before, now)| now - before < 0.02)
        });
        (last, size(&work.join("live/log")))
    };
    let mut touch = || {
        let pod = &pods[rng.usize(..PODS)];
        touch(&plane, &mut rng, pod);
    };
    let before = usage();
    for _ in 0..CHURN {
        touch();
    }
    let after = usage();
    let [ours, theirs] = [0, 1].map(|index| after.0[index] - before.0[index]);
    row(&format!("Daemon CPU for {CHURN} events"), seconds, ours, ("`kubectl get --watch`", theirs), 0.2);
    row(
        &format!("Daemon memory, {} live", mebibytes(live as f64)),
        mebibytes,
        memory(&daemon.0, "VmHWM").unwrap().max(after_restart),
        allowed_memory(live as f64),
        1.0,
    );

    std::thread::sleep(IDLE);
    note("Idle daemon", format!("{:.3}% of a core", (cpu(&daemon.0) - after.0[0]) / IDLE.as_secs_f64() * 100.0));
    let idle = size(&work.join("live/log"));
    for _ in 0..TRICKLE {
        touch();
        std::thread::sleep(Duration::from_secs(1));
    }
    let trickle = (usage().1 - idle) / TRICKLE as f64;
    let busy = (after.1 - before.1) / CHURN as f64;
    row("Log bytes an event, at one a second", |bytes| format!("{bytes:.0} B"), trickle, ("under churn", busy), 3.0);
    drop(kubectl);

    let bare = remedies(work, &plane, &config);
    drop(daemon);
    let ours = quantile(answer_times(&work.join("live")), 0.99);
    row("Event to write acknowledged, p99", seconds, ours, ("a PATCH and an fsync", quantile(bare, 0.99)), 2.0);
}

/// Measures restarts, and returns the peak memory of a restarted daemon.
fn restarts(work: &Path, plane: &ControlPlane) -> f64 {
    let first_start = &mut || {
        _ = std::fs::remove_dir_all(work.join("live"));
        start(work, plane).1
    };
    let [first_start, restart] = in_turns([first_start, &mut || start(work, plane).1]);
    row("Restart to ready", seconds, restart, ("the first start", first_start), 0.5);

    let stores = [("short", HISTORY), ("long", 10 * HISTORY)].map(|(store, events)| {
        _ = std::fs::remove_dir_all(work.join(store));
        drop(start_on(work, plane, store));
        append_history(&work.join(store), events);
        store
    });
    let [mut short, mut long] = stores.map(|store| move || start_on(work, plane, store).1);
    let [short, long] = in_turns([&mut short, &mut long]);
    row("Ten times the history: restart", seconds, long, ("once", short), 1.2);
    let [short, long] = stores.map(|store| memory(&start_on(work, plane, store).0.0, "VmHWM").unwrap());
    row("Ten times the history: the daemon's memory", mebibytes, long, ("once", short), 1.5);
    long.max(short)
}

/// Records pods that come and go, far more than the API server could make in the time.
fn append_history(store: &Path, events: usize) {
    let cluster = Store::open(store).unwrap().manifest().cluster.clone();
    let (writer, recovery) = Writer::open(store, Origin::Live, cluster, Tuning::default()).unwrap();
    let redactor = writer.redactor().clone();
    let mut rng = Rng::with_seed(events as u64);
    let mut recorder = Recorder::new(writer, recovery.state);
    let lifecycle = [Change::Added, Change::Modified, Change::Modified, Change::Deleted];
    for index in 0..events / lifecycle.len() {
        let mut pod = traffic::pod(&mut rng, "default", index % 37);
        let inputs = lifecycle.map(|change| {
            pod["metadata"]["resourceVersion"] = json!(rng.u32(..).to_string());
            Event::new(change, redactor.object(pod.to_string().as_bytes()).unwrap()).into()
        });
        recorder.record(recorder.state().time(), inputs.into(), |_| {}).unwrap();
    }
    recorder.close().unwrap();
}

/// Has the daemon fix one fault after another. Between faults it times the baseline, a similar PATCH plus an fsync, and
/// returns those times.
fn remedies(work: &Path, plane: &ControlPlane, config: &Value) -> Vec<f64> {
    let mut file = std::fs::File::create(work.join("synced")).unwrap();
    let rounds = (0..REMEDIES).map(|round| {
        let began = Instant::now();
        file.write_all(&[0; 1000]).and_then(|()| file.sync_data()).unwrap();
        plane.patch_status(config, json!({"readyReplicas": round + 2}));
        let bare = began.elapsed().as_secs_f64();

        let url = format!("https://keystone-{round}.example.com/v3");
        let changed = plane.patch(config, json!({"spec": {"storage": {"swift": {"authURL": url}}}}));
        plane.patch_status(config, json!({"observedGeneration": changed["metadata"]["generation"]}));
        // Polling would compete with the write that is being timed.
        std::thread::sleep(Duration::from_millis(40));
        plane.wait_for("the URL to reach status", config, |config| {
            config["status"]["storage"]["swift"]["authURL"] == *url
        });
        bare
    });
    rounds.collect()
}

/// Returns, for each write, the seconds from the batch that caused it to the batch with its response, as the log
/// records them.
fn answer_times(store: &Path) -> Vec<f64> {
    let mut began = None::<Time>;
    let mut times = Vec::new();
    for item in Store::open(store).unwrap().read(Selection::default().kinds(|_| false)).unwrap() {
        let Item::Entry(entry) = item.unwrap() else { continue };
        if entry.batch.inputs.iter().any(|input| matches!(input.as_notice(), Some(Notice::Answer { .. }))) {
            times.extend(began.take().map(|began| (entry.batch.time - began).micros() as f64 / 1e6));
        }
        if entry.decisions.iter().any(|decision| matches!(decision, Decision::Read(_) | Decision::Write(_))) {
            began.get_or_insert(entry.batch.time);
        }
    }
    assert_eq!(times.len(), REMEDIES);
    times
}
