//! Small pieces of the daemon's log messages.

use driftlog_engine::{Mode, Settings};

/// Describes which rules may write, such as `observe mode, with storage-endpoint in enforce mode`.
pub fn describe_modes(settings: &Settings) -> String {
    let mut exceptions = Vec::new();
    for name in settings.all_rules().map(|rule| rule.name) {
        let mode = settings.mode_of(name);
        match &settings.rule(name).selector {
            Some(selector) if mode > Mode::Observe => {
                exceptions.push(format!("{name} in {mode} mode for {selector} only"))
            }
            _ if mode != settings.mode => exceptions.push(format!("{name} in {mode} mode")),
            _ => {}
        }
    }
    if exceptions.is_empty() {
        format!("{} mode", settings.mode)
    } else {
        format!("{} mode, with {}", settings.mode, exceptions.join(" and "))
    }
}

/// Such as `1 kind` or `1,396 objects`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number as u64), if number == 1 { "" } else { "s" })
}
