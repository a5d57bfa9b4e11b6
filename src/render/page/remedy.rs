//! The page for one remedy: when it was decided, what let it pass, its exact change, and what came of that.

use driftlog_engine::{Command, FieldChange, Remedy};

use super::Page;
use crate::render::decisions::{self, Step};

/// `changes_of` gives the fields that a command changes. The attempts of each are cut to the last `limit`.
pub fn page(remedy: &Remedy, changes_of: impl Fn(&Command) -> Vec<FieldChange>, limit: usize) -> Page {
    let mut page = Page::default();
    page.field("Decided", format_args!("{}, impact {}", remedy.decided_at.whole_seconds(), remedy.impact));
    for warning in &remedy.warnings {
        page.field("Warning", warning);
    }
    if let Some(review) = &remedy.review {
        page.field("Review", decisions::review(review));
    }
    if let Some(attempt) = remedy.commands.first().and_then(|command| command.attempts.last()) {
        page.fields("Guardrails", attempt.checks.iter().map(|check| format!("{}: {}", check.guard, check.verdict)));
    }

    for step in decisions::steps(remedy) {
        add_step(&mut page, step, &changes_of(step.command()), limit);
    }
    if let Some(goal) = &remedy.goal {
        page.field("Goal", decisions::goal(goal));
    }
    page
}

fn add_step(page: &mut Page, step: Step, changes: &[FieldChange], limit: usize) {
    let command = step.command();
    page.field(&step.label(), command);
    page.link(&command.target.key, command.effect_seen_at.unwrap_or(step.remedy.decided_at));
    page.changes(changes);

    let omitted = command.attempts.len().saturating_sub(limit);
    if omitted > 0 {
        page.field("", format_args!("{omitted} earlier attempts; `explain -o json` has them all"));
    }
    for attempt in &command.attempts[omitted..] {
        let audit_id = attempt.answer.as_ref().and_then(|answer| answer.audit_id.as_ref());
        let audit_id = audit_id.map(|id| format!(", Audit-Id {id}")).unwrap_or_default();
        page.field("", format_args!("sent {}: {attempt}{audit_id}", attempt.at.whole_seconds()));
    }

    if let Some(at) = command.effect_seen_at {
        page.field("", format_args!("took effect by {}", at.whole_seconds()));
    }
    if let Some(hold) = step.hold() {
        page.field("", hold);
    }
}
