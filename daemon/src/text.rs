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

// TRANSITIONAL: the engine is getting these.
pub(crate) fn is_next(remedy: &driftlog_engine::Remedy, index: usize) -> bool {
    remedy.commands.iter().position(|command| command.state != driftlog_engine::CommandState::Applied) == Some(index)
}

pub(crate) fn action(command: &driftlog_engine::Command) -> String {
    let subresource = command.subresource.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    format!("{} {}{subresource}", command.verb, command.target.key)
}

pub(crate) fn holding(hold: &driftlog_engine::Hold) -> String {
    let until = hold.until.map(|until| format!(", until {}", until.whole_seconds())).unwrap_or_default();
    format!("Held by the {} guardrail{until}: {}", hold.guard, hold.message)
}

pub(crate) fn answer(attempt: &driftlog_engine::Attempt) -> String {
    let Some(answer) = &attempt.answer else { return "no answer yet".into() };
    let code = answer.code.map(|code| format!(" (HTTP {code})")).unwrap_or_default();
    let settled = match attempt.took_effect {
        Some(true) => "; the cluster then showed the change",
        Some(false) => "; the cluster then showed no change",
        None => "",
    };
    let because = if answer.message.is_empty() { String::new() } else { format!(": {}", answer.message) };
    format!("{}{code}{because}{settled}", answer.outcome)
}
