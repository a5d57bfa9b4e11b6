//! The daemon's memory and disk beside a real API server that holds a large cluster.

use std::path::Path;
use std::time::{Duration, Instant};

use driftlog_engine::{CoverageChange, Notice};
use driftlog_store::{Item, Selection, Store};
use driftlog_tests::fixtures::object;
use driftlog_tests::{ControlPlane, Rng, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::extremes::memory_when_idle;
use crate::live::{ChildGuard, create_pod, default_config, start, touch};
use crate::measure::{allowed_memory, cpu, json, mebibytes, megabytes, memory, seconds, size};
use crate::offline::live_json;
use crate::table::{for_each_build, note, row};

const PODS: usize = 50_000;
const NAMESPACES: usize = 250;
/// Each app has its own spec, and ten pods in each of five namespaces.
const APPS: usize = 1000;
const PODS_PER_REPLICA_SET: usize = 10;
const WARM_UP_CHANGES: usize = 20_000;
const CHURN_MINUTES: u32 = 60;
/// With these ages, segments and digests both expire many times in an hour.
const RETENTION: &str = "retention: {maxAge: 8m, auditMaxAge: 16m}";
/// The most that memory and disk may grow by and still count as flat.
const FLAT: f64 = 1.05;

fn place_of(index: usize) -> (String, usize) {
    let replica_set = index / PODS_PER_REPLICA_SET;
    (format!("team-{}", replica_set * NAMESPACES / (PODS / PODS_PER_REPLICA_SET)), replica_set % APPS)
}

/// Creates a pod, and returns only what names it.
fn add_pod(plane: &ControlPlane, rng: &mut Rng, index: usize) -> Value {
    let (namespace, app) = place_of(index);
    let name = create_pod(plane, rng, &namespace, app)["metadata"]["name"].take();
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name}})
}

/// A control plane with its pods. Filling a large one takes minutes, so the parts of a run share it.
pub struct Cluster {
    plane: ControlPlane,
    pods: Vec<Value>,
    rng: Rng,
}

impl Cluster {
    pub fn large() -> Option<Cluster> {
        Cluster::with_pods(PODS)
    }

    pub fn with_pods(count: usize) -> Option<Cluster> {
        let plane = ControlPlane::start()?;
        for number in 0..NAMESPACES {
            plane.apply(&object("v1", "ServiceAccount", &format!("team-{number}/default"), json!({})));
        }
        let mut rng = Rng::with_seed(1);
        let pods = Vec::from_iter((0..count).map(|index| add_pod(&plane, &mut rng, index)));
        Some(Cluster { plane, pods, rng })
    }

    /// Changes or replaces one pod, and returns how many writes that took.
    fn change_a_pod(&mut self) -> u32 {
        let Cluster { plane, pods, rng } = self;
        let index = rng.usize(..pods.len());
        if rng.usize(..4) > 0 {
            touch(plane, rng, &pods[index]);
            return 1;
        }
        plane.patch_status(&pods[index], json!({"phase": "Succeeded"}));
        plane.delete(&pods[index]);
        pods[index] = add_pod(plane, rng, index);
        4
    }
}

/// Measures a first list, a relist and a restart.
pub fn lists(work: &Path, Cluster { plane, pods, rng }: &mut Cluster) {
    for_each_build(|| {
        _ = std::fs::remove_dir_all(work.join("live"));
        std::fs::write(work.join("config.yaml"), default_config()).unwrap();
        let (daemon, _) = start(work, plane);
        let resting = memory_when_idle(&daemon);
        let live = live_json(&work.join("live"));
        let peak = |what: &str, daemon: &ChildGuard| {
            memory_when_idle(daemon);
            row(what, mebibytes, memory(&daemon.0, "VmHWM").unwrap(), allowed_memory(live), 1.0);
        };
        note(
            "The cluster",
            format!("{} objects, {} of JSON", json(work, "findings --store live")["objects"], mebibytes(live)),
        );
        note("The daemon at rest", mebibytes(resting));
        note("Processor time of the first list", seconds(cpu(&daemon.0)));
        peak("The daemon's peak in the first list", &daemon);

        // A watch cannot resume from a version that neither etcd nor the API server's cache still has.
        kill_process(Pid::from_child(&daemon.0), Signal::STOP).unwrap();
        plane.stop_api_server();
        plane.start_api_server();
        pods.iter().take(1000).for_each(|pod| touch(plane, rng, pod));
        plane.compact();
        plane.stop_api_server();
        plane.start_api_server();
        kill_process(Pid::from_child(&daemon.0), Signal::CONT).unwrap();
        wait_until("the pods to be listed again", || {
            memory_when_idle(&daemon);
            lists_of_pods(&work.join("live")) == 2
        });
        peak("The same, up to the end of a relist", &daemon);
        drop(daemon);
        peak("The peak of a restarted daemon", &start(work, plane).0);
    });
}

fn lists_of_pods(store: &Path) -> usize {
    let items = Store::open(store).unwrap().read(Selection::default().kinds(|_| false)).unwrap();
    let entries = items.filter_map(|item| if let Ok(Item::Entry(entry)) = item { Some(entry) } else { None });
    let lists = entries.flat_map(|entry| entry.batch.inputs).filter(|input| {
        matches!(input.as_notice(), Some(Notice::Sight { scope, sight: CoverageChange::Listed { .. } }) if scope.kind.name == "Pod")
    });
    lists.count()
}

/// Changes and replaces pods for an hour, and prints the most memory and disk of each ten minutes.
///
/// Only anonymous memory counts, because the kernel may drop pages of the program's file, which would hide growth.
/// Objects that have changed take more memory than those of a first list, so a warm-up comes before the hour.
pub fn churn(work: &Path, cluster: &mut Cluster, writes_per_second: u32) {
    std::fs::write(work.join("config.yaml"), default_config() + RETENTION).unwrap();
    let (daemon, _) = start(work, &cluster.plane);
    note("After the first list", mebibytes(memory_when_idle(&daemon)));
    let writes: u32 = (0..WARM_UP_CHANGES).map(|_| cluster.change_a_pod()).sum();
    note(&format!("After {writes} writes at full speed"), mebibytes(memory_when_idle(&daemon)));

    let began = Instant::now();
    let mut writes = 0;
    let mut peaks = Vec::new();
    for minutes in (10..=CHURN_MINUTES).step_by(10) {
        let [mut most_memory, mut most_disk] = [0.0_f64; 2];
        let mut sampled_at = Instant::now();
        let cpu_before = cpu(&daemon.0);
        while began.elapsed() < Duration::from_secs(60) * minutes {
            writes += cluster.change_a_pod();
            std::thread::sleep((Duration::from_secs(1) * writes / writes_per_second).saturating_sub(began.elapsed()));
            if sampled_at.elapsed() >= Duration::from_secs(1) {
                sampled_at = Instant::now();
                most_memory = most_memory.max(memory(&daemon.0, "RssAnon").unwrap());
                most_disk = most_disk.max(size(&work.join("live")));
            }
        }
        let expired = Store::open(&work.join("live")).unwrap().expired().unwrap().map_or(0, |expiry| expiry.segment);
        let share = (cpu(&daemon.0) - cpu_before) / 6.0;
        let (memory, disk) = (mebibytes(most_memory), megabytes(most_disk));
        let work_done = format!("{share:.1}% of a core, {writes} writes, {expired} segments expired");
        let figures = format!("{memory}, {disk} of disk, {work_done}");
        note(&format!("Up to minute {minutes}"), figures);
        peaks.push([most_memory, most_disk]);
    }
    // The first ten minutes still have the warm-up's events on disk, so the second ones are the baseline.
    let ([early_memory, early_disk], [late_memory, late_disk]) = (peaks[1], peaks[peaks.len() - 1]);
    row("Memory in the last ten minutes", mebibytes, late_memory, ("in the second", early_memory), FLAT);
    row("Disk in the last ten minutes", megabytes, late_disk, ("in the second", early_disk), FLAT);
    let live = live_json(&work.join("live"));
    row("The daemon's peak in that hour", mebibytes, memory(&daemon.0, "VmHWM").unwrap(), allowed_memory(live), 1.0);
    drop(daemon);
    crate::measure::once(&mut crate::measure::driftlog(work, "verify --store live"));
}
