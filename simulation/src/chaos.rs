//! Picks the faults of a run, and injects them.

use driftlog_engine::Span;
use fastrand::Rng;
use serde_json::json;

use crate::api_server::Address;
use crate::check::Checked;
use crate::random::RngExt;
use crate::scenarios::status_with;
use crate::world::{Task, World};

/// The kinds of fault that a run has. If every run had all of them, one kind would keep hiding the effects of another.
#[derive(Default)]
pub struct Faults {
    /// False in the second phase of a run, when not even the scenarios get new faults.
    pub are_on: bool,
    pub crashes: bool,
    pub clock_steps: bool,
    pub disk: bool,
    pub watches: bool,
    pub network: bool,
    pub rival_writers: bool,
    /// Renewals are lost or late, a rival daemon wants the Lease, and the process freezes.
    pub lease: bool,
}

impl Faults {
    pub fn pick(rng: &mut Rng) -> Faults {
        Faults {
            are_on: true,
            crashes: rng.bool(),
            clock_steps: rng.bool(),
            disk: rng.bool(),
            watches: rng.bool(),
            network: rng.bool(),
            rival_writers: rng.bool(),
            lease: rng.one_in(3),
        }
    }
}

impl World {
    /// Injects one random fault. If the run does not have that kind of fault, a workload changes instead.
    pub fn inject_fault(&mut self) -> Checked {
        if !self.faults.are_on {
            return Ok(());
        }
        let is_running = self.daemon.is_some();
        match self.rng.u32(..25) {
            0 if self.faults.crashes && is_running => self.crash("crash: between operations")?,
            1 | 2 if self.faults.crashes => self.disk.device().crashes_after = Some(self.rng.u32(..24)),
            3 if self.rng.bool() => self.request_stop(),
            4 if self.faults.disk => {
                self.disk.device().is_full = true;
                self.schedule(Span::minutes(1), Task::FreeDisk);
            }
            5 if self.faults.disk => self.disk.device().fails_next_sync = true,
            6 | 7 if self.faults.watches => self.drop_a_watch(),
            8 if self.faults.watches => self.compacted_version = self.server.version(),
            9 => self.give_random_order(),
            10 | 11 => self.edit_config(),
            12 => {
                let is_progressing = self.rng.one_in(3);
                self.set_cluster_upgrading(is_progressing);
            }
            13..=18 => self.inject_scenario_fault(),
            19 if self.faults.clock_steps => self.step_wall_clock(),
            20 if self.faults.lease => self.freeze(),
            21 if self.faults.lease => self.start_lease_outage(),
            22 if self.faults.lease => self.start_rival(),
            23 if self.config.has_small_store() => self.start_hot_loop(),
            _ => self.change_a_workload(),
        }
        Ok(())
    }

    /// No new fault is injected after this. Requests that are late already still arrive late.
    pub fn end_faults(&mut self) {
        self.faults = Faults::default();
        let mut device = self.disk.device();
        device.crashes_after = None;
        device.fails_next_sync = false;
        device.is_full = false;
    }

    fn inject_scenario_fault(&mut self) {
        self.note("cluster: fault");
        let scenario = self.rng.index(self.scenarios.len());
        self.scenarios[scenario].inject_fault(&mut self.server, &mut self.rng);
        let delay = self.rng.millis(1..60_000);
        self.schedule(delay, Task::Reconcile);
    }

    /// The everyday work ends with the faults, so that the cluster comes to rest.
    pub fn tick(&mut self, scenario: usize) {
        if !self.faults.are_on {
            return;
        }
        let Some(delay) = self.scenarios[scenario].tick(&mut self.server, &mut self.rng) else { return };
        self.schedule(delay, Task::Tick(scenario));
        if self.rng.one_in(50) {
            self.dismiss_or_reinstate();
        }
    }

    pub fn set_cluster_upgrading(&mut self, is_progressing: bool) {
        let version = Address::new("config.openshift.io/v1", "ClusterVersion", "", "version");
        self.server.apply(&version, status_with("Progressing", is_progressing));
    }

    pub fn step_wall_clock(&mut self) {
        let step = self.rng.pick(&[Span::seconds(40), Span::minutes(10), Span::days(2)]);
        if self.rng.bool() {
            self.note("clock: stepped ahead");
            self.clocks.skew += step.micros();
        } else {
            self.note("clock: stepped back");
            self.clocks.skew -= step.micros();
        }
    }

    /// Rewrites one Pod so often that the daemon coalesces its versions.
    fn start_hot_loop(&mut self) {
        for second in 0..60 {
            self.schedule(Span::seconds(second), Task::RewriteHotPod);
        }
        self.schedule(Span::seconds(60), Task::EndHotLoop);
    }

    /// Another Pod moves the cursor past the version that waits. A crash after that loses the version.
    pub fn end_hot_loop(&mut self) {
        self.server
            .apply(&Address::new("v1", "Pod", "default", "cold"), json!({"status": {"message": self.clocks.now}}));
        if self.faults.crashes {
            self.disk.device().crashes_after = Some(self.rng.u32(..8));
        }
    }

    pub fn rewrite_hot_pod(&mut self) {
        let noise: String = (0..100).map(|_| self.rng.alphanumeric()).collect();
        self.server.apply(&Address::new("v1", "Pod", "default", "hot"), json!({"status": {"message": noise}}));
    }

    /// Changes a Pod or its owner. No rule has these as its subject. They fill the log, so that retention has work to
    /// do, and they change the rows of the views `health` and `relations`.
    fn change_a_workload(&mut self) {
        let owner = Address::new("apps/v1", "StatefulSet", "default", "web");
        let pod = Address::new("v1", "Pod", "default", self.rng.pick(&["web-0", "web-1"]));
        match self.rng.u32(..8) {
            0 => self.server.delete(&owner.key),
            1 | 2 => {
                let status = json!({"replicas": 2, "readyReplicas": self.rng.u32(..3)});
                self.server.apply(&owner, json!({"spec": {"replicas": 2}, "status": status}));
            }
            3 | 4 => self.server.delete(&pod.key),
            _ => {
                let uid = self.server.get(&owner.key)["metadata"]["uid"].as_str().unwrap_or("gone");
                let reference = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "uid": uid, "controller": true});
                let ready = self.rng.pick(&["True", "False"]);
                let condition =
                    json!({"type": "Ready", "status": ready, "lastTransitionTime": self.clocks.now.whole_seconds()});
                let noise: String = (0..self.rng.u32(..400)).map(|_| self.rng.alphanumeric()).collect();
                let status = json!({"phase": "Running", "conditions": [condition], "message": noise});
                self.server.apply(&pod, json!({"metadata": {"ownerReferences": [reference]}, "status": status}));
            }
        }
    }
}
