//! The signs that one object gives of its health, and how they add up to its status.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::status::{text, time, truth};
use crate::text::string_enum;
use crate::views::definition::RowContext;
use crate::{ObjectKey, Span, Time};

/// How long an object may be progressing, unless its kind has a limit of its own.
pub(super) const PROGRESS_LIMIT: Span = Span::minutes(120);
/// An object keeps at most this many symptoms. A status can list a failure for each of a thousand nodes.
pub(super) const MAX_SYMPTOMS: usize = 20;
/// This stands in the state of a symptom that has become a failure by lasting, before the limit that it has passed.
const OVERDUE: &str = " for over ";
/// The state of the symptom of an upgrade that is stuck.
pub(super) const UPGRADE_HUNG: &str = "UpgradeHung";

string_enum! {
    /// How an object is doing.
    pub enum HealthStatus {
        /// It reports a failure, or it has been progressing for far too long.
        Failing = "failing",
        /// It is being created, changed or deleted.
        Progressing = "progressing",
        /// Someone has paused it, cordoned it or scaled it to zero.
        Suspended = "suspended",
        /// It reports that it works.
        Healthy = "healthy",
        /// It reports nothing that driftlog can read.
        Unknown = "unknown",
    }
}

/// One reason why an object is not healthy, in the object's own words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Symptom {
    /// A condition such as `Degraded=True`, a phase, or a container such as `container web`.
    pub state: String,
    /// One word such as `CrashLoopBackOff`. It may be empty.
    pub reason: String,
    /// The object's own explanation. It may be empty.
    pub message: String,
    /// When it began, if the object says.
    pub since: Option<Time>,
}

impl Symptom {
    /// When it became a failure. That is later than [`Symptom::since`] for work that has gone on for too long.
    pub fn failing_since(&self) -> Option<Time> {
        let limit = self.state.rsplit_once(OVERDUE).and_then(|(_, limit)| limit.parse().ok());
        // A hung upgrade is dated by its start, which says nothing of when it got stuck.
        self.since.filter(|_| self.state != UPGRADE_HUNG).map(|since| since + limit.unwrap_or(Span::ZERO))
    }

    pub(super) fn new(state: impl Into<String>, message: impl Into<String>, since: Option<Time>) -> Symptom {
        Symptom { state: state.into(), reason: String::new(), message: message.into(), since }
    }

    pub(super) fn of_condition(condition: &Value) -> Symptom {
        let status = match truth(condition) {
            Some(true) => "True",
            Some(false) => "False",
            None => text(&condition["status"]),
        };
        Symptom {
            state: format!("{}={status}", text(&condition["type"])),
            reason: text(&condition["reason"]).into(),
            message: text(&condition["message"]).into(),
            since: time(&condition["lastTransitionTime"]),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Sign {
    /// It has failed, even if it is also paused or at work.
    Failed(Symptom),
    /// It does not work, and gives no error. That is a failure unless a pause or work in progress explains it.
    NotReady(Symptom),
    /// It is at work, which becomes a failure after this long.
    Progress(Symptom, Span),
    /// It is at work that may take any time.
    Busy(Symptom),
    Paused(Symptom),
    Good,
}

impl Sign {
    pub fn progress(symptom: Symptom) -> Sign {
        Sign::Progress(symptom, PROGRESS_LIMIT)
    }

    /// A pause by a switch such as `spec.suspend=true`, which says neither why nor since when.
    pub fn paused(switch: impl Into<String>) -> Sign {
        Sign::Paused(Symptom::new(switch, "", None))
    }

    pub fn is_bad(&self) -> bool {
        matches!(self, Sign::Failed(_) | Sign::NotReady(_))
    }
}

/// An object's status, and the symptoms that led to it.
pub(super) struct Assessment {
    pub status: HealthStatus,
    pub symptoms: Vec<Symptom>,
    /// The object to list this one under, if its owners do not say. A Service goes under the workload that it selects.
    pub part_of: Option<ObjectKey>,
    /// It is progressing, and only with work that may take any time.
    pub is_open_ended: bool,
}

impl Assessment {
    pub fn new(status: HealthStatus, mut symptoms: Vec<Symptom>) -> Assessment {
        symptoms.truncate(MAX_SYMPTOMS);
        // The same condition can stand in several places, such as under each parent of an HTTPRoute.
        symptoms.dedup();
        Assessment { status, symptoms, part_of: None, is_open_ended: false }
    }

    pub fn of(signs: Vec<Sign>, cx: &RowContext) -> Assessment {
        let mut failed = Vec::new();
        let mut not_ready = Vec::new();
        let mut paused = Vec::new();
        let mut at_work = Vec::new();
        let mut is_good = false;
        for sign in signs {
            match sign {
                Sign::Failed(symptom) => failed.push(symptom),
                Sign::NotReady(symptom) => not_ready.push(symptom),
                Sign::Paused(symptom) => paused.push(symptom),
                Sign::Progress(symptom, limit) => at_work.push((symptom, Some(limit))),
                Sign::Busy(symptom) => at_work.push((symptom, None)),
                Sign::Good => is_good = true,
            }
        }

        if failed.is_empty() && !paused.is_empty() {
            return Assessment::new(HealthStatus::Suspended, paused);
        }
        if !failed.is_empty() || at_work.is_empty() && !not_ready.is_empty() {
            return Assessment::new(HealthStatus::Failing, [failed, not_ready].concat());
        }
        if at_work.is_empty() {
            return Assessment::new(if is_good { HealthStatus::Healthy } else { HealthStatus::Unknown }, Vec::new());
        }

        // Work explains why an object is not ready, but not for ever.
        at_work.extend(not_ready.into_iter().map(|symptom| (symptom, Some(PROGRESS_LIMIT))));
        let mut status = HealthStatus::Progressing;
        for (symptom, limit) in &mut at_work {
            if let Some((since, limit)) = symptom.since.zip(*limit)
                && cx.has_lasted(since, limit)
            {
                status = HealthStatus::Failing;
                symptom.state += &format!("{OVERDUE}{limit}");
            }
        }
        let is_open_ended = at_work.iter().all(|(_, limit)| limit.is_none());
        Assessment {
            is_open_ended,
            ..Assessment::new(status, at_work.into_iter().map(|(symptom, _)| symptom).collect())
        }
    }
}
