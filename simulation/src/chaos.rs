//! What goes wrong, and when.

use driftlog_engine::Span;
use fastrand::Rng;
use serde_json::json;

use crate::api_server::Address;
use crate::check::Checked;
use crate::random::RngExt;
use crate::scenarios::status_with;
use crate::world::{Happening, World};

/// The kinds of fault that a run has. With all of them in every run, one would keep hiding another.
#[derive(Default)]
pub struct Climate {
    pub is_stormy: bool,
    pub crashes: bool,
    pub clock_jumps: bool,
    pub bad_disk: bool,
    pub bad_watches: bool,
    pub bad_network: bool,
    pub rivals: bool,
}

impl Climate {
    pub fn stormy(rng: &mut Rng) -> Climate {
        let [crashes, clock_jumps, bad_disk, bad_watches, bad_network, rivals] = std::array::from_fn(|_| rng.bool());
        Climate { is_stormy: true, crashes, clock_jumps, bad_disk, bad_watches, bad_network, rivals }
    }
}

impl World {
    pub fn chaos(&mut self) -> Checked {
        let is_running = self.session.is_some();
        match self.rng.u32(..20) {
            _ if !self.climate.is_stormy => {}
            0 if self.climate.crashes && is_running => self.crash("crash: between operations"),
            1 | 2 if self.climate.crashes => self.disk.device().crashes_after = Some(self.rng.u32(..24)),
            3 if is_running && self.rng.bool() => {
                if self.stop()?.is_some() {
                    self.note("daemon: stopped on request");
                    self.restart();
                }
            }
            4 if self.climate.bad_disk => {
                self.disk.device().is_full = true;
                self.after(Span::minutes(1), Happening::DiskFreed);
            }
            5 if self.climate.bad_disk => self.disk.device().fails_next_sync = true,
            6 | 7 if self.climate.bad_watches => self.drop_a_watch(),
            8 if self.climate.bad_watches => self.compacted = self.server.version(),
            9 | 10 => self.interfere()?,
            11 => {
                let is_progressing = self.rng.one_in(3);
                self.upgrade_cluster(is_progressing);
            }
            12..=16 => {
                let scenario = self.rng.u32(..self.scenarios.len() as u32) as usize;
                self.note("cluster: fault");
                self.scenarios[scenario].inject_fault(&mut self.server, &mut self.rng);
                let delay = self.rng.millis(1..60_000);
                self.after(delay, Happening::Reconcile);
            }
            _ => self.churn(),
        }
        Ok(())
    }

    pub fn upgrade_cluster(&mut self, is_progressing: bool) {
        let version = Address::new("config.openshift.io/v1", "ClusterVersion", "", "version");
        self.server.apply(&version, status_with("Progressing", is_progressing));
    }

    /// Pods that no rule reads, which fill the log.
    fn churn(&mut self) {
        let pod = Address::new("v1", "Pod", "default", self.rng.pick(&["web-a", "web-b"]));
        if self.rng.one_in(3) {
            self.server.delete(&pod.key);
        } else {
            let noise: String = (0..self.rng.u32(..400)).map(|_| self.rng.alphanumeric()).collect();
            self.server.apply(&pod, json!({"status": {"message": noise}}));
        }
    }
}
