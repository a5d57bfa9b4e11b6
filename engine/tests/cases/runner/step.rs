//! One step of a case: a batch of inputs, then expectations.

use std::collections::BTreeMap;

use driftlog_engine::{Settings, Span};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Step {
    /// The time since the start of the case, a Monday at 09:00 UTC. The default is the time of the step before.
    pub at: Option<Span>,
    /// No timer fires between the step before and this one, which begins with a start of the daemon.
    pub after_downtime: bool,
    pub settings: Option<Settings>,
    /// What the watch of each named kind reports. In the first step, every kind that is not named here is listed.
    pub sight: BTreeMap<String, WatchReport>,

    /// Changes to objects, by alias, in the notation of `notation.rs`. Deletes come first, and `put` makes a new uid.
    pub delete: Vec<String>,
    pub put: BTreeMap<String, Value>,
    pub patch: BTreeMap<String, Value>,
    /// Does `put` and `patch` this many times, with the count in place of each `%`, and as a number for `"%%"`.
    pub times: Option<usize>,
    /// Each of those times is a batch of its own, this long after the one before.
    pub every: Option<Span>,

    /// While this is true, changes reach the server but not the engine.
    pub watch_lags: Option<bool>,
    pub reads_fail: Option<bool>,
    /// What happens to the next writes. Any further ones are served.
    pub replies: Option<Vec<Reply>>,

    /// These review the remedies whose first command targets the object with this alias.
    pub approve: Option<String>,
    pub reject: Option<String>,
    /// Dismisses the expectation that is about this.
    pub dismiss: Option<String>,
    /// Any other order, as the JSON of the engine's `Action`.
    pub order: Option<Value>,
    /// Any other input, as the JSON of the engine's `Notice`.
    pub notice: Option<Value>,
    /// Silences every finding until this long after the start of the case.
    pub silence: Option<Span>,

    /// All findings and commands so far, oldest first, except dropped ones. `expect.rs` says how they are compared.
    pub findings: Option<Value>,
    pub commands: Option<Value>,
    /// Every write so far, as `TIME VERB ALIAS`, or their number.
    pub writes: Option<Value>,
    /// For each rule that is skipped, the kinds that it lacks.
    pub skipped: Option<Value>,
    /// The objects as the server has them, by alias.
    pub objects: Option<Value>,
    /// The rows of each view.
    pub views: Option<Value>,
}

/// What the watch of a kind reports. Most variants are those of the engine's notice with the same name.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WatchReport {
    /// The watch has reported nothing yet.
    Unknown,
    Listed,
    Resumed,
    Streamed,
    Bookmark,
    NotInstalled,
    Forbidden,
    Lost,
}

/// What happens to a write.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Served,
    /// The server gives each of a Node's taints an effect.
    ServedWithDefaults,
    /// Another writer touches the target first.
    Overtaken,
    /// A conflict, although the target has not changed.
    Conflict,
    /// The daemon held it back, for a pause or the Lease.
    NotSent,
    Refused,
    Failed,
    /// The request times out, and the write had no effect.
    TimesOut,
    /// The request times out, although the write took effect.
    ServedButTimesOut,
    /// The daemon dies and starts again: before the write has its effect, before the answer, or just after it.
    CrashBeforeEffect,
    CrashBeforeAnswer,
    CrashAfterAnswer,
    /// The write stays in flight.
    Hangs,
}

impl Step {
    /// The name and wanted value of each expectation that the step has.
    pub fn expectations(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let all = [
            ("findings", &self.findings),
            ("commands", &self.commands),
            ("writes", &self.writes),
            ("skipped", &self.skipped),
            ("objects", &self.objects),
            ("views", &self.views),
        ];
        all.into_iter().filter_map(|(name, wanted)| Some((name, wanted.as_ref()?)))
    }
}
