//! The daemon's configuration file, which the seed writes and the simulated people edit.

use driftlog_engine::{Mode, Settings, rules};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::random::RngExt;
use crate::scenarios::Scenario;
use crate::scenarios::user_rules::{BELOW_MINIMUM, DEFINITIONS};

/// The only maintenance window that a configuration ever has, and the same in minutes of the day.
const WINDOW: &str = "09:10-09:15";
pub const WINDOW_MINUTES: std::ops::Range<i64> = 9 * 60 + 10..9 * 60 + 15;

pub struct Config {
    mode: Mode,
    /// The settings of the built-in rules. Those that have no scenario in this run are off.
    built_in_rules: Value,
    /// `None` unless the run has the scenario for users' rules.
    user_rules: Option<Vec<UserRule>>,
    watch: Vec<&'static str>,
    /// The part of `watch` that the scenarios ask for.
    scenario_resources: Vec<&'static str>,
    guardrails: Value,
    retention: Value,
}

struct UserRule {
    definition: &'static Value,
    /// Without a mode of its own, a user's rule never writes.
    mode: Option<Mode>,
}

impl Config {
    pub fn new(scenarios: &[Box<dyn Scenario>], rng: &mut Rng) -> Config {
        let has_scenario = |rule: &str| {
            scenarios.iter().any(|scenario| scenario.rule() == rule || scenario.reporting_rules().contains(&rule))
        };
        let mut built_in_rules = json!({});
        for rule in rules() {
            built_in_rules[rule.name] = if has_scenario(rule.name) {
                json!({"grace": rng.pick(&["1s", "20s", "1m"])})
            } else {
                json!({"mode": "off"})
            };
        }

        // This is far below the smallest size that a real configuration may have, because the cluster is tiny too.
        let size = format!("{}Ki", 24 + scenarios.iter().map(|scenario| scenario.store_kibibytes()).sum::<usize>());
        let retention = match rng.u32(..6) {
            0 => json!({"maxSize": size}),
            1 => json!({"maxSize": size, "maxAge": "16m", "auditMaxAge": rng.pick(&["20m", "1d"])}),
            _ => json!({"maxAge": "1d"}),
        };

        let mut config = Config {
            mode: Mode::Observe,
            built_in_rules,
            user_rules: has_scenario(BELOW_MINIMUM).then(Vec::new),
            watch: Vec::new(),
            scenario_resources: scenarios.iter().flat_map(|scenario| scenario.watched_resources()).copied().collect(),
            guardrails: Value::Null,
            retention,
        };
        config.edit(rng);
        config
    }

    /// Picks a new mode, new guardrails, new users' rules and new kinds to watch.
    pub fn edit(&mut self, rng: &mut Rng) {
        self.mode = match rng.u32(..12) {
            0 => Mode::Off,
            1 => Mode::Observe,
            2..=4 => Mode::Approve,
            _ => Mode::Enforce,
        };
        self.guardrails = json!({
            "attempts": rng.pick(&[1, 2, 3]),
            "backoff": rng.pick(&["1s", "10s"]),
            "writesPerMinute": rng.pick(&[1, 2, 30]),
            "ruleWritesPerMinute": rng.pick(&[1, 2, 10]),
            "breaker": {"subjects": rng.pick(&[1, 5])},
            "maintenanceWindow": rng.one_in(4).then_some(WINDOW),
        });
        if let Some(user_rules) = &mut self.user_rules {
            *user_rules = pick_user_rules(rng);
        }

        // Rules watch these two kinds in single namespaces, so naming one here hands it over to another watch.
        self.watch = vec!["pods"];
        for resource in ["configmaps", "statefulsets.apps"] {
            if rng.bool() {
                self.watch.push(resource);
            }
        }
        // A kind that is no longer recorded must not look as if its objects were deleted.
        for resource in &self.scenario_resources {
            if !rng.one_in(16) && !self.watch.contains(resource) {
                self.watch.push(resource);
            }
        }
    }

    pub fn has_small_store(&self) -> bool {
        self.retention.get("maxSize").is_some()
    }

    /// Removes whatever would keep a scenario's rule from fixing its fault.
    pub fn allow_fixes(&mut self) {
        if self.mode < Mode::Approve {
            self.mode = Mode::Enforce;
        }
        self.guardrails["maintenanceWindow"] = Value::Null;

        let Some(user_rules) = &mut self.user_rules else { return };
        match user_rules.iter_mut().find(|rule| rule.definition["name"] == BELOW_MINIMUM) {
            Some(rule) => rule.mode = rule.mode.max(Some(Mode::Approve)),
            None => user_rules.push(UserRule { definition: &DEFINITIONS.below_minimum[0], mode: Some(Mode::Enforce) }),
        }
    }

    /// What the daemon gets when it loads the file.
    pub fn settings(&self) -> Settings {
        let mut rules = self.built_in_rules.clone();
        let mut definitions = Vec::new();
        for UserRule { definition, mode } in self.user_rules.iter().flatten() {
            rules[definition["name"].as_str().expect("each rule has a name")] = json!({"mode": mode, "grace": "10s"});
            definitions.push(definition);
        }
        let file = json!({
            "mode": self.mode,
            "rules": rules,
            "customRules": definitions,
            "watch": self.watch,
            "guardrails": self.guardrails,
            "retention": self.retention,
        });
        serde_json::from_value(file).expect("the configuration is valid")
    }
}

fn pick_user_rules(rng: &mut Rng) -> Vec<UserRule> {
    let mut definitions = Vec::new();
    if !rng.one_in(5) {
        definitions.push(&DEFINITIONS.below_minimum[rng.index(2)]);
    }
    for optional in [&DEFINITIONS.scaled_to_zero, &DEFINITIONS.idle_cache] {
        if rng.bool() {
            definitions.push(optional);
        }
    }

    let pick_mode = |rng: &mut Rng| match rng.u32(..8) {
        0 => None,
        1 => Some(Mode::Off),
        2 => Some(Mode::Approve),
        _ => Some(Mode::Enforce),
    };
    definitions.into_iter().map(|definition| UserRule { definition, mode: pick_mode(rng) }).collect()
}
