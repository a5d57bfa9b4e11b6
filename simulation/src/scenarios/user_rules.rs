//! A StatefulSet has fewer replicas than its ConfigMap asks for. Only the users' rules in `user_rules.yaml` find this.

use std::sync::LazyLock;

use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Scenario;
use crate::ApiServer;
use crate::api_server::Address;
use crate::random::RngExt;

pub const BELOW_MINIMUM: &str = "below-minimum";
pub const SCALED_TO_ZERO: &str = "scaled-to-zero";

const APPS: [&str; 2] = ["cart", "search"];

/// The rules' definitions, as the key `customRules` of a configuration takes them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Definitions {
    pub below_minimum: [Value; 2],
    pub scaled_to_zero: Value,
    pub idle_cache: Value,
}

pub static DEFINITIONS: LazyLock<Definitions> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("user_rules.yaml")).expect("the file is valid"));

pub struct TooFewReplicas;

fn stateful_set(app: &str) -> Address {
    Address::new("apps/v1", "StatefulSet", "shop", app)
}

fn limits(app: &str) -> Address {
    Address::new("v1", "ConfigMap", "shop", app)
}

fn scale(server: &mut ApiServer, app: &str, replicas: u64) {
    server.apply(&stateful_set(app), json!({"spec": {"replicas": replicas}}));
}

fn set_minimum(server: &mut ApiServer, app: &str, minimum: u64) {
    let metadata = json!({"labels": {"app": app, "role": "limits"}});
    server.apply(&limits(app), json!({"metadata": metadata, "data": {"minimum": minimum.to_string()}}));
}

impl Scenario for TooFewReplicas {
    fn rule(&self) -> &'static str {
        BELOW_MINIMUM
    }

    fn install(&mut self, server: &mut ApiServer) {
        for app in APPS {
            set_minimum(server, app, 2);
            scale(server, app, 2);
        }
        server.apply(&Address::new("apps/v1", "StatefulSet", "caches", "redis"), json!({"spec": {"replicas": 0}}));
    }

    /// Either the subject changes, or the related object does.
    fn inject_fault(&mut self, server: &mut ApiServer, rng: &mut Rng) {
        let app = rng.pick(&APPS);
        if rng.bool() {
            scale(server, app, rng.u64(0..2));
        } else {
            set_minimum(server, app, rng.u64(2..9));
        }
    }

    fn undo_fix(&mut self, server: &mut ApiServer) {
        scale(server, APPS[0], 1);
    }

    fn faulty_subjects(&self, server: &ApiServer) -> Vec<String> {
        let has_too_few = |app: &&str| {
            let replicas = server.get(&stateful_set(app).key)["spec"]["replicas"].as_u64();
            let minimum = server.get(&limits(app).key)["data"]["minimum"].as_str();
            replicas < minimum.and_then(|minimum| minimum.parse().ok())
        };
        APPS.into_iter().filter(has_too_few).map(String::from).collect()
    }
}
