//! A made-up operator of message queues, which has one bug at a time. Only the general rules can find its faults.
//!
//! People keep editing the queues while it works, so the rules have something to learn from.

mod objects;
mod operator;
mod users;
mod workloads;

use driftlog_engine::Span;
use fastrand::Rng;
use objects::NAMES;
pub use objects::{RESOURCE, kind};
use operator::Bug;
use users::Edit;

use super::Scenario;
use crate::ApiServer;
use crate::random::RngExt;

pub const STALE_CONFIG: &str = "stale-config";

pub struct QueueOperator {
    bug: Option<Bug>,
    /// The operator keeps its bug until then, unless it gets another.
    ticks_until_mended: u32,
    owns_policy: bool,
}

impl QueueOperator {
    pub fn new(rng: &mut Rng) -> QueueOperator {
        QueueOperator { bug: None, ticks_until_mended: 0, owns_policy: !rng.one_in(3) }
    }

    /// Lets each controller act once, and returns whether any of them wrote.
    fn run_controllers(&self, server: &mut ApiServer) -> bool {
        let version = server.version();
        for name in NAMES {
            workloads::reconcile(server, name);
            operator::reconcile(server, name, self.bug, self.owns_policy);
        }
        server.version() > version
    }
}

impl Scenario for QueueOperator {
    fn rule(&self) -> &'static str {
        STALE_CONFIG
    }

    fn reporting_rules(&self) -> &'static [&'static str] {
        &[
            "ignored-change",
            "missing-child",
            "ready-too-early",
            "stuck-progressing",
            "hot-loop",
            "silent-controller",
            "stale-generation",
        ]
    }

    fn watched_resources(&self) -> &'static [&'static str] {
        &[RESOURCE, "deployments.apps", "configmaps"]
    }

    fn store_kibibytes(&self) -> usize {
        96
    }

    fn install(&mut self, server: &mut ApiServer) {
        for name in &NAMES[..4] {
            users::create(server, name, objects::FIRST_IMAGE);
        }
        while self.run_controllers(server) {}
    }

    /// Gives the operator a bug, and has someone make the edit that shows it.
    fn inject_fault(&mut self, server: &mut ApiServer, rng: &mut Rng) {
        let (bug, edit) = rng.pick(&[
            (Bug::IgnoresChanges, Edit::Image),
            (Bug::IgnoresChanges, Edit::Retention),
            (Bug::ForgetsChildren, Edit::DeleteChild),
            (Bug::ForgetsChildren, Edit::Recreate),
            (Bug::KeepsOldStatus, Edit::Image),
            (Bug::ReadsSettingsOnce, Edit::Settings),
            (Bug::ReadyTooEarly, Edit::RecreateBroken),
            (Bug::NeverFinishes, Edit::Image),
            (Bug::RewritesStatus, Edit::Description),
            (Bug::Hangs, Edit::EveryImage),
        ]);
        self.bug = Some(bug);
        self.ticks_until_mended = if bug == Bug::RewritesStatus { rng.u32(10..40) } else { rng.u32(5..25) };
        edit.make(server, rng);
    }

    fn tick(&mut self, server: &mut ApiServer, rng: &mut Rng) -> Option<Span> {
        self.ticks_until_mended = self.ticks_until_mended.saturating_sub(1);
        if self.ticks_until_mended == 0 {
            self.bug = None;
        }

        // An edit sometimes comes while the controllers are still at work on the last one.
        if rng.one_in(20) || !self.run_controllers(server) && rng.one_in(3) {
            Edit::pick(rng).make(server, rng);
            return Some(rng.millis(1..1000));
        }
        let has_just_written = server.revisions().last().is_some_and(|revision| revision.at == server.now());
        Some(if has_just_written { rng.millis(500..1500) } else { rng.millis(2000..20_000) })
    }

    fn reconcile(&mut self, server: &mut ApiServer) {
        self.run_controllers(server);
    }

    /// Nobody can take back a restart, so the rival changes the settings again.
    fn undo_fix(&mut self, server: &mut ApiServer) {
        users::change_settings(server, NAMES[0]);
    }

    fn follow_advice(&mut self, server: &mut ApiServer) {
        self.bug = None;
        operator::restart(server);
        for name in NAMES {
            users::put_right(server, name);
        }
        while self.run_controllers(server) {}
    }

    fn faulty_subjects(&self, server: &ApiServer) -> Vec<String> {
        NAMES.into_iter().filter(|name| workloads::has_old_settings(server, name)).map(String::from).collect()
    }
}
