//! The daemon is killed at random moments, and the API server's audit log shows what it really sent.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use driftlog_tests::fixtures::{WIDGETS, hypershift, status_of, widget};
use driftlog_tests::{Api, ControlPlane, Driftlog, Rng, wait_until};
use serde_json::{Value, json};

use super::{driftlog, noise, number_from_env, text, wait_until_recorded, wait_until_synced};

const RULE: &str = "premature-available";
const CONFIG: &str = "
watch: [widgets.example.com]
rules: {premature-available: {grace: 100ms}}
guardrails: {backoff: 10ms, attempts: 100, writesPerMinute: 1000, ruleWritesPerMinute: 1000}
";

/// A workload that increments a counter in one object, and keeps creating clusters that each need exactly one write.
struct Load {
    rng: Rng,
    counter: Value,
    count: u64,
    clusters: Vec<Value>,
    clusters_created: usize,
}

impl Load {
    fn run(&mut self, api: &Api) {
        for _ in 0..20 {
            self.count += 1;
            let spec = json!({"size": self.count, "anything": {"noise": noise(&mut self.rng, 6000)}});
            self.counter = api.patch(&self.counter, json!({"spec": spec}));
            if self.rng.u8(..10) == 0 {
                self.clusters_created += 1;
                let name = format!("c{}", self.clusters_created);
                api.apply(&hypershift::component(&name, "oauth", "False"));
                self.clusters.push(api.apply(&hypershift::hosted_cluster(&name)));
            }
        }
    }

    /// Deletes the clusters that have had their write, to keep the live state small.
    fn delete_fixed_clusters(&mut self, api: &Api) {
        for cluster in self.clusters.extract_if(.., |cluster| is_fixed(&api.get(cluster))) {
            api.delete(&cluster);
            api.delete(&hypershift::component(text(&cluster["metadata"]["name"]), "oauth", "False"));
        }
    }
}

fn is_fixed(cluster: &Value) -> bool {
    status_of(cluster, "InitialRolloutComplete").is_some()
}

/// What the store has held so far. The test reads it after every kill, because retention deletes most of it before the
/// run ends.
#[derive(Default)]
struct Recorded {
    count: u64,
    /// The outcome of each attempt by its time, for each target as the audit log names it.
    attempts: BTreeMap<String, BTreeMap<String, Value>>,
}

impl Recorded {
    fn read(&mut self, driftlog: &Driftlog) {
        let counts =
            Vec::from_iter(driftlog.export().iter().filter_map(|event| event["object"]["spec"]["size"].as_u64()));
        assert!(counts.windows(2).all(|pair| pair[1] == pair[0] + 1), "an event is lost or doubled: {counts:?}");
        assert!(counts.contains(&self.count), "event {} was recorded and is gone: {counts:?}", self.count);
        self.count = *counts.last().unwrap();
        for command in driftlog.commands(RULE) {
            let known = self.attempts.entry(format!("hostedclusters/{}/status", text(&command["target"]["name"])));
            let attempts = command["attempts"].as_array().unwrap().iter();
            known.or_default().extend(attempts.map(|attempt| (attempt["at"].to_string(), attempt["outcome"].clone())));
        }
    }
}

#[test]
fn kills_under_load_lose_nothing_and_do_nothing_twice() {
    let Some(plane) = ControlPlane::start() else { return };
    let kills = number_from_env("DRIFTLOG_TEST_KILLS", 12);
    let seed = number_from_env("DRIFTLOG_TEST_SEED", 1);
    println!("DRIFTLOG_TEST_SEED={seed}");
    plane.install_small_crds();
    plane.install_crd(WIDGETS);

    let mut rng = Rng::with_seed(seed);
    let counter = plane.apply(&widget("shop/counter", 0));
    let mut load = Load { rng: rng.fork(), counter, count: 0, clusters: Vec::new(), clusters_created: 0 };

    // Kept decisions take more of the store as the run goes on, and must not crowd out events before they are read.
    let config = format!("{CONFIG}retention: {{maxSize: {}Ki, coalesce: 0s}}", (kills * 25).max(1024));
    let driftlog = driftlog(&plane, &config);
    let mut recorded = Recorded::default();
    let mut kills_during_start = 0;
    let daemon = driftlog.run("enforce");
    wait_until_recorded(&driftlog, &load.counter);
    daemon.stop();

    for _ in 0..kills {
        let api: &Api = &plane;
        let mut daemon = driftlog.start("enforce");
        let max_delay_ms = if rng.u8(..3) == 0 {
            100
        } else {
            // Without this wait, every kill on a slow machine would come before the first commit.
            daemon.wait_for_log("ready:");
            1500
        };
        let log = thread::scope(|scope| {
            let load = scope.spawn(|| load.run(api));
            // This sleep picks the random moment of the kill. It does not wait for a condition.
            thread::sleep(Duration::from_millis(rng.u64(..max_delay_ms)));
            let log = daemon.crash();
            load.join().unwrap();
            log
        });
        assert!(!log.contains("ERROR") && !log.contains("panicked"), "{log}");
        kills_during_start += usize::from(!log.contains("ready:"));
        recorded.read(&driftlog);
        load.delete_fixed_clusters(&plane);
    }

    let daemon = driftlog.run("enforce");
    wait_until("every fault to be mended", || load.clusters.iter().all(|cluster| is_fixed(&plane.get(cluster))));
    wait_until_synced(&driftlog, &plane, "example.com/v1", "Widget");
    wait_until_synced(&driftlog, &plane, "hypershift.openshift.io/v1beta1", "HostedCluster");
    daemon.stop();
    recorded.read(&driftlog);
    assert_eq!(recorded.count, load.count);
    assert!(driftlog.json(&["status"])["expiredUntil"].is_string(), "nothing expired under the kills");

    let sent = count_each(plane.audit_events().into_iter().filter(|event| event.is_write()).map(|event| event.target));
    assert_eq!(sent.len(), load.clusters_created);
    for (target, times) in &sent {
        let intents = recorded.attempts.get(target).map_or(0, BTreeMap::len);
        assert!(*times <= intents, "{target} got {times} writes for {intents} recorded intents");
    }

    let applied = count_each(plane.applied_writes().into_iter().map(|event| event.target));
    assert_eq!(applied.values().max(), Some(&1), "{applied:?}");

    let outcomes = count_each(recorded.attempts.values().flat_map(BTreeMap::values).map(Value::to_string));
    let events = load.count;
    let faults = load.clusters_created;
    let writes = sent.values().sum::<usize>();
    println!(
        "{kills} kills, {kills_during_start} in start-up; {events} events, {faults} faults, {writes} writes; {outcomes:?}"
    );
}

fn count_each(names: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    counts
}
