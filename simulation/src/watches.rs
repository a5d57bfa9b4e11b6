//! The daemon's lists and watches. They follow the session's plan, and they run late, break, and expire.

use std::collections::BTreeSet;

use driftlog_adapters::{Observation, Plan};
use driftlog_daemon::Event;
use driftlog_engine::{Bookmark, CoverageChange, Kind, Scope, Span, Time};

use crate::random::RngExt;
use crate::scenarios::queue_operator;
use crate::world::World;

#[derive(Default)]
pub struct Watches {
    running: Vec<Watch>,
    /// Whether the session has been told that each scope of its first plan has reported.
    has_surveyed: bool,
}

struct Watch {
    scope: Scope,
    is_connected: bool,
    /// The version up to which every event was delivered. Without one, the watch must begin with a list.
    position: Option<usize>,
    /// The version up to which the server's changes have been searched for events to deliver.
    searched: usize,
    /// When the watch next connects or delivers.
    due: Option<Time>,
}

impl Watches {
    pub fn next_due(&self) -> Option<Time> {
        self.running.iter().filter_map(|watch| watch.due).min()
    }

    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.running.iter().map(|watch| &watch.scope)
    }
}

/// The scopes to watch. As in the real adapter, a watch of all namespaces replaces those of single namespaces.
fn scopes_of(plan: &Plan) -> BTreeSet<Scope> {
    let named = plan.names.iter().map(|name| match name.as_str() {
        "pods" => Kind::of("v1", "Pod"),
        "configmaps" => Kind::of("v1", "ConfigMap"),
        "statefulsets.apps" => Kind::of("apps/v1", "StatefulSet"),
        "deployments.apps" => Kind::of("apps/v1", "Deployment"),
        queue_operator::RESOURCE => queue_operator::kind(),
        _ => unreachable!("no configuration names {name}"),
    });
    let needed = plan.needs.iter().map(|need| need.scope());
    let all: BTreeSet<Scope> = named.map(|kind| Scope::new(kind, None)).chain(needed).collect();
    let is_replaced = |scope: &Scope| scope.namespace.is_some() && all.contains(&Scope::new(scope.kind.clone(), None));
    all.iter().filter(|scope| !is_replaced(scope)).cloned().collect()
}

/// Whether an object can be in both scopes.
fn overlap(one: &Scope, other: &Scope) -> bool {
    one.kind == other.kind && (one.namespace.is_none() || other.namespace.is_none())
}

impl World {
    /// Ends the watches that the plan lacks, and starts those that are new in it.
    pub fn follow_plan(&mut self, plan: &Plan) {
        let Some(daemon) = &mut self.daemon else { return };
        let wanted = scopes_of(plan);
        let known = daemon.watches.scopes().chain(plan.cursors.keys());
        let ended: BTreeSet<Scope> = known.filter(|scope| !wanted.contains(scope)).cloned().collect();
        daemon.watches.running.retain(|watch| wanted.contains(&watch.scope));

        for scope in wanted {
            if daemon.watches.scopes().any(|running| *running == scope) {
                continue;
            }
            // The objects of a scope that ends are forgotten, so one that takes over from it must list them again.
            let mut position: Option<usize> =
                plan.cursors.get(&scope).and_then(|coverage| coverage.cursor.parse().ok());
            if ended.iter().any(|old| overlap(old, &scope)) {
                self.tally.count("watch: handed over");
                position = None;
            }
            // The real adapter compares the server's versions with the recorded ones, and so finds a coalesced version
            // that a crash has lost.
            let state = daemon.session.state();
            if let Some(start) = position
                && state.ledger().kinds_over_budget().any(|(kind, _)| *kind == scope.kind)
                && self.server.objects_in(&scope).iter().any(|object| {
                    !object.is_at_least(&(start + 1).to_string())
                        && state.get(object.key()).is_none_or(|recorded| recorded.object != *object)
                })
            {
                self.tally.count("watch: coalesced version lost");
                position = None;
            }
            let due = Some(self.clocks.now + self.rng.millis(1..40));
            daemon.watches.running.push(Watch { scope, is_connected: false, position, searched: 0, due });
        }

        for scope in ended {
            self.note("watch: ended by a reload");
            self.observe(Observation::Sight { scope, sight: CoverageChange::Unwatched });
        }
    }

    /// Gives a delivery time to each idle watch for which the server has new events.
    pub fn schedule_deliveries(&mut self) {
        let Some(daemon) = &mut self.daemon else { return };
        let version = self.server.version();
        for watch in &mut daemon.watches.running {
            if watch.due.is_some() || watch.searched == version {
                continue;
            }
            if self.server.events_since(watch.searched).any(|event| watch.scope.contains(event.object.key())) {
                let mut delay = self.rng.millis(1..100);
                if self.faults.watches && self.rng.one_in(4) {
                    self.tally.count("watch: late");
                    delay = self.rng.millis(1..150_000);
                }
                watch.due = Some(self.clocks.now + delay);
            }
            watch.searched = version;
        }
    }

    /// Lets one watch that is due list, resume, or deliver its events.
    pub fn run_due_watch(&mut self) {
        let Some(daemon) = &mut self.daemon else { return };
        let watches = &mut daemon.watches;
        let now = self.clocks.now;
        let Some(watch) = watches.running.iter_mut().find(|watch| watch.due.is_some_and(|due| due <= now)) else {
            return;
        };
        let scope = watch.scope.clone();
        let newest = self.server.version();
        let mut observations = Vec::new();

        let start = watch.position.filter(|start| watch.is_connected || *start >= self.compacted_version);
        let end = if let Some(start) = start {
            // A watch does not say when it has caught up, so it may stop anywhere and bring the rest later.
            let is_partial = self.faults.watches && self.rng.one_in(3);
            let end = if is_partial { start + self.rng.index(newest - start + 1) } else { newest };
            let events = self.server.events_since(start).take(end - start);
            let events = events.filter(|event| scope.contains(event.object.key())).cloned();
            if watch.is_connected {
                observations.extend(events.map(Observation::Event));
            } else {
                self.tally.count("watch: resumed");
                observations.push(Observation::Resumed { scope: scope.clone(), missed: events.collect() });
            }
            if self.rng.one_in(6) {
                observations.push(Observation::Bookmark(Bookmark::new(scope, "v1", &end.to_string(), false)));
            }
            end
        } else {
            if watch.position.is_some() {
                self.tally.count("watch: expired");
            }
            let objects = self.server.objects_in(&scope);
            let version = newest.to_string().into();
            observations.push(Observation::Listed { scope, api_version: "v1".into(), version, objects });
            newest
        };
        watch.is_connected = true;
        watch.position = Some(end);
        watch.searched = end;
        watch.due = None;

        if !watches.has_surveyed && watches.running.iter().all(|watch| watch.is_connected) {
            watches.has_surveyed = true;
            observations.push(Observation::Surveyed);
        }
        for observation in observations {
            self.observe(observation);
        }
    }

    pub fn drop_a_watch(&mut self) {
        let Some(daemon) = self.daemon.as_mut().filter(|daemon| !daemon.watches.running.is_empty()) else { return };
        let index = self.rng.index(daemon.watches.running.len());
        let watch = &mut daemon.watches.running[index];
        watch.is_connected = false;
        watch.due = Some(self.clocks.now + Span::seconds(self.rng.i64(1..170)));

        let scope = watch.scope.clone();
        self.note("watch: dropped");
        self.observe(Observation::Sight { scope, sight: CoverageChange::Lost { message: "connection reset".into() } });
    }

    fn observe(&mut self, observation: Observation) {
        self.push(Event::Observed(observation));
    }
}
