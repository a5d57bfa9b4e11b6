//! The faults that the simulated cluster suffers, one file for each rule under test.
//!
//! A [`Scenario`] plays the operators around its fault, and can tell without the rule whether the fault is present.

mod hosted_cluster;
mod mirror_overrides;
mod operator_upgrade;
mod premature_available;
pub mod queue_operator;
mod request_serving_nodes;
mod storage_endpoint;
pub mod user_rules;

use driftlog_engine::Span;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::ApiServer;
use crate::random::RngExt;

pub trait Scenario {
    /// The name of the rule that should find and fix the fault.
    fn rule(&self) -> &'static str;

    /// Further rules that report its faults and propose nothing. None may have a finding once the advice was followed.
    fn reporting_rules(&self) -> &'static [&'static str] {
        &[]
    }

    /// What the `watch` setting must name, because no rule asks for it.
    fn watched_resources(&self) -> &'static [&'static str] {
        &[]
    }

    /// The room that it takes in a small store.
    fn store_kibibytes(&self) -> usize {
        16
    }

    /// Creates the healthy objects.
    fn install(&mut self, _server: &mut ApiServer) {}

    /// Causes the fault. It may be called again while the fault is still present.
    fn inject_fault(&mut self, server: &mut ApiServer, rng: &mut Rng);

    /// Does the next piece of the cluster's everyday work, and returns the time until the one after.
    fn tick(&mut self, _server: &mut ApiServer, _rng: &mut Rng) -> Option<Span> {
        None
    }

    /// Does what the cluster's operators would do about the present state, their bugs included.
    fn reconcile(&mut self, _server: &mut ApiServer) {}

    /// Plays a rival writer that takes back what driftlog wrote.
    fn undo_fix(&mut self, server: &mut ApiServer);

    /// Plays a person who follows the finding's advice.
    fn follow_advice(&mut self, _server: &mut ApiServer) {}

    /// The names of the subjects that have the fault.
    fn faulty_subjects(&self, server: &ApiServer) -> Vec<String>;
}

/// Picks the scenarios of one seed, usually one or two. Then each gets more of the seed's faults, and a seed is cheaper.
pub fn pick(rng: &mut Rng) -> Vec<Box<dyn Scenario>> {
    let clusters = &hosted_cluster::NAMES[..rng.pick(&[1, 2])];
    let mut all: Vec<Box<dyn Scenario>> = vec![
        Box::new(mirror_overrides::StaleMirrors::new(clusters, rng)),
        Box::new(request_serving_nodes::ReplacedNode::new(clusters)),
        Box::new(premature_available::EarlyAvailable),
        Box::new(operator_upgrade::StuckUpgrade::new(rng)),
        Box::new(storage_endpoint::StaleEndpoint),
        Box::new(user_rules::TooFewReplicas),
        Box::new(queue_operator::QueueOperator::new(rng)),
    ];
    let count = if rng.one_in(32) { all.len() } else { rng.pick(&[1, 1, 2]) };
    (0..count).map(|_| all.remove(rng.index(all.len()))).collect()
}

/// The fields of an object whose status has this one condition.
pub fn status_with(condition: &str, is_true: bool) -> Value {
    let status = if is_true { "True" } else { "False" };
    json!({"status": {"conditions": [{"type": condition, "status": status}]}})
}
