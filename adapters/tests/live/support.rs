//! Runs the adapters on a single-threaded runtime, as the daemon does, for a test that is synchronous.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use driftlog_adapters::{Connection, Delivery, MAX_DELIVERIES, Observation, Plan, Target, Watches};
use driftlog_engine::{Coverage, CoverageChange, Event, Kind, Redactor, Scope, Settings, needs};
use driftlog_tests::{ControlPlane, DEADLINE};
use serde_json::json;
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Arc<Runtime>> = LazyLock::new(|| {
    let runtime = Arc::new(tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let driver = runtime.clone();
    std::thread::spawn(move || driver.block_on(std::future::pending::<()>()));
    runtime
});

pub fn run<T>(work: impl Future<Output = T>) -> T {
    RUNTIME.handle().block_on(work)
}

pub fn redactor() -> Redactor {
    Redactor::new([7; 32])
}

pub fn target(kubeconfig: PathBuf) -> Target {
    let mut target = Target::default();
    target.kubeconfig = Some(kubeconfig);
    target
}

pub fn connect(plane: &ControlPlane) -> Connection {
    run(Connection::open(&target(plane.kubeconfig()))).unwrap()
}

/// The watches of this connection end, and are reopened, every few seconds.
pub fn connect_with_short_timeout(plane: &ControlPlane) -> Connection {
    let mut target = target(plane.kubeconfig());
    target.request_timeout = Some(Duration::from_secs(3));
    run(Connection::open(&target)).unwrap()
}

/// Watches `names`, and what the rules need of the `needed` kinds.
pub fn plan(needed: &[&str], names: &[&str]) -> Plan {
    let needs = needs(&Settings::default()).filter(|need| needed.contains(&&*need.kind.name)).cloned().collect();
    Plan { needs, names: names.iter().map(ToString::to_string).collect(), ..Plan::default() }
}

pub fn stored(api_version: &str, kind: &str, cursor: &str) -> (Scope, Coverage) {
    let time = "2026-01-01T00:00:00Z";
    let coverage = json!({
        "status": "down", "since": time, "message": "", "known": true, "resumed": false,
        "apiVersion": api_version, "cursor": cursor, "heardAt": time,
    });
    (Scope::new(Kind::of(api_version, kind), None), serde_json::from_value(coverage).unwrap())
}

pub struct Watcher {
    pub watches: Watches,
    deliveries: Receiver<Delivery>,
}

impl Watcher {
    pub fn start(connection: &Connection, plan: Plan) -> Watcher {
        Watcher::start_with(connection, plan, |_| {})
    }

    /// `inspect` runs on each observation, in the task that has made it.
    pub fn start_with(
        connection: &Connection,
        plan: Plan,
        inspect: impl Fn(&Observation) + Send + Sync + 'static,
    ) -> Watcher {
        let uid = run(connection.identify()).unwrap();
        let (sender, deliveries) = sync_channel(MAX_DELIVERIES);
        let deliver = move |delivery: Delivery| {
            inspect(&delivery.observation);
            _ = sender.try_send(delivery);
        };
        let _entered = RUNTIME.enter();
        Watcher { watches: Watches::start(connection.clone(), redactor(), uid, plan, deliver), deliveries }
    }

    /// The next observation, skipping those whose timing a test cannot predict.
    #[track_caller]
    pub fn next(&self) -> Observation {
        let start = std::time::Instant::now();
        loop {
            let left = DEADLINE.saturating_sub(start.elapsed());
            match self.deliveries.recv_timeout(left).expect("an observation comes").observation {
                Observation::Bookmark(_) | Observation::Surveyed => {}
                other => return other,
            }
        }
    }

    /// Asserts that exactly these come next.
    #[track_caller]
    pub fn expect(&self, expected: &[&str]) {
        for expected in expected {
            assert_eq!(describe(&self.next()), *expected);
        }
    }
}

pub fn describe(observation: &Observation) -> String {
    let change = |event: &Event| format!("{:?} {}", event.change, event.object.key().name);
    match observation {
        Observation::Listed { scope, objects, .. } => {
            format!("Listed {scope} [{}]", Vec::from_iter(objects.iter().map(|o| o.key().name.as_str())).join(", "))
        }
        Observation::Event(event) => change(event),
        Observation::Resumed { scope, missed } => {
            format!("Resumed {scope} [{}]", Vec::from_iter(missed.iter().map(change)).join(", "))
        }
        Observation::Sight { scope, sight: CoverageChange::Lost { .. } } => format!("Lost {scope}"),
        Observation::Sight { scope, sight: CoverageChange::Forbidden { .. } } => format!("Forbidden {scope}"),
        Observation::Sight { scope, sight } => format!("{sight:?} {scope}"),
        Observation::OtherCluster { .. } => "OtherCluster".into(),
        other => format!("{other:?}"),
    }
}
