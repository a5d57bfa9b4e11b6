//! Phrases for what the engine decided: findings, and the corrective commands of their remedies.

use driftlog_engine::{Command, Finding, FindingState, Goal, GoalState, Hold, Remedy, Review, Skipped, Time};

/// The moment for which findings are shown.
#[derive(Clone, Copy)]
pub struct AsOf {
    pub time: Time,
    /// Whether the recording ends in a snapshot, such as a must-gather.
    pub is_snapshot: bool,
}

impl AsOf {
    pub fn is_silenced(self, finding: &Finding) -> bool {
        finding.silence.as_ref().is_some_and(|silence| self.time < silence.until)
    }

    /// Whether the finding is open and not silenced.
    ///
    /// A snapshot cannot show whether a fault will outlast its grace period, so there a pending finding counts too.
    pub fn is_active(self, finding: &Finding) -> bool {
        let is_open = finding.state == FindingState::Open || finding.state == FindingState::Pending && self.is_snapshot;
        is_open && !self.is_silenced(finding)
    }

    /// Returns the text of the STATE column.
    pub fn state_of(self, finding: &Finding) -> &'static str {
        match finding.state {
            FindingState::Resolved => "resolved",
            _ if self.is_silenced(finding) => "silenced",
            FindingState::Pending if self.is_snapshot => "present at capture",
            state => state.as_str(),
        }
    }
}

/// One command of a remedy. Most remedies have only one.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub remedy: &'a Remedy,
    pub index: usize,
}

pub fn steps(remedy: &Remedy) -> impl Iterator<Item = Step<'_>> {
    (0..remedy.commands.len()).map(move |index| Step { remedy, index })
}

impl<'a> Step<'a> {
    pub fn id(self) -> String {
        self.remedy.command_id(self.index)
    }

    pub fn command(self) -> &'a Command {
        &self.remedy.commands[self.index]
    }

    /// Returns the remedy's hold if it applies to this step, which is so for the first step that is not applied.
    pub fn hold(self) -> Option<&'a Hold> {
        if self.remedy.next() == Some(self.index) { self.remedy.hold.as_ref() } else { None }
    }

    /// Returns `Step 2`, or `Change` for the only step.
    pub fn label(self) -> String {
        if self.remedy.commands.len() == 1 { "Change".into() } else { format!("Step {}", self.index + 1) }
    }
}

/// Returns a phrase such as `awaited since 2026-03-02T09:00:00Z: the new Subscription has no CSV`.
pub fn goal(goal: &Goal) -> String {
    let preposition = if goal.state.is_open() { "since" } else { "at" };
    let state = if goal.state == GoalState::Overdue { "overdue, with no progress" } else { goal.state.as_str() };
    format!("{state} {preposition} {}{}", goal.since.whole_seconds(), colon_and(&goal.message))
}

/// Says when and how a finding was resolved, if it was.
pub fn resolution(finding: &Finding) -> Option<String> {
    let how = finding.resolution.as_deref().unwrap_or("the fault cleared");
    finding.resolved_at.map(|at| format!("Resolved at {}: {how}", at.whole_seconds()))
}

/// Says who silenced a finding and until when, if anyone did.
pub fn silence(finding: &Finding) -> Option<String> {
    let silence = finding.silence.as_ref()?;
    let end =
        if silence.until == Time::MAX { String::new() } else { format!(" until {}", silence.until.whole_seconds()) };
    let id = silence.standing.as_ref().map(|id| format!(" (silence {id})")).unwrap_or_default();
    Some(format!("Silenced{end} by {}{id}{}", silence.author(), colon_and(&silence.reason)))
}

/// Says who approved or rejected a remedy, and by which right if the cluster was asked.
pub fn review(review: &Review) -> String {
    let verdict = if review.approved { "Approved" } else { "Rejected" };
    let allowed = review.allowed.as_ref().map(|it| format!(". The cluster allowed it: {it}")).unwrap_or_default();
    format!("{verdict} by {} at {}{}{allowed}", review.by, review.at.whole_seconds(), colon_and(&review.reason))
}

/// Returns `: reason` to append to a sentence, or nothing if the reason is empty.
pub fn colon_and(reason: &str) -> String {
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}

/// Names a rule that could not run in full, and the kinds that it lacked.
pub fn missing_data(skipped: &Skipped) -> String {
    format!("{} has no data for {}", skipped.rule, skipped.needs.join(", "))
}
