//! A small cluster that suffers the five faults. Each [`Story`] knows by itself whether its fault is present.

mod hypershift;
mod olm;
mod registry;
mod server;

use fastrand::Rng;
use serde_json::{Value, json};
pub use server::{Revision, Server, at};

use crate::Dice;

pub trait Story {
    fn rule(&self) -> &'static str;
    /// Creates the healthy objects.
    fn begin(&mut self, server: &mut Server);
    /// Causes the fault, or causes it anew.
    fn strike(&mut self, server: &mut Server, rng: &mut Rng);
    /// What the operators do about the present state, their bugs included.
    fn reconcile(&mut self, _server: &mut Server) {}
    /// A rival writer takes back what driftlog wrote.
    fn undo(&mut self, server: &mut Server);
    /// What a person does who follows a finding's advice.
    fn follow_advice(&mut self, _server: &mut Server) {}
    /// The names of the subjects that have the fault.
    fn broken(&self, server: &Server) -> Vec<String>;
}

/// A few stories to a seed meet more often than all five would, and cost less.
pub fn stories(rng: &mut Rng) -> Vec<Box<dyn Story>> {
    let clusters = &hypershift::CLUSTERS[..rng.pick(&[1, 2])];
    let mut all: Vec<Box<dyn Story>> = vec![
        Box::new(hypershift::Mirrors {
            clusters,
            needs_restart: rng.bool(),
            known: "=".into(),
            restarted: Value::Null,
        }),
        Box::new(hypershift::Nodes { clusters, generation: [0; 2] }),
        Box::new(hypershift::Rollout),
        Box::new(olm::Upgrade::new(rng)),
        Box::new(registry::Endpoint),
    ];
    let count = if rng.one_in(32) { all.len() } else { rng.pick(&[1, 1, 2]) };
    (0..count).map(|_| all.remove(rng.u32(..all.len() as u32) as usize)).collect()
}

fn condition(name: &str, is_true: bool) -> Value {
    json!({"type": name, "status": if is_true { "True" } else { "False" }})
}

pub fn status_with(name: &str, is_true: bool) -> Value {
    json!({"status": {"conditions": [condition(name, is_true)]}})
}
