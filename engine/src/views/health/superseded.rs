//! Recognises the failed Jobs and pods that are only history, because their work was done or taken over since.

use super::status::{Subject, field, status_of, time, true_condition};
use super::workload::controlling_workload;
use crate::views::definition::POD;
use crate::views::owners_of;
use crate::{Kind, ObjectKey, Span, Time};

const JOB: Kind = Kind::fixed("batch", "Job");
const CRON_JOB: Kind = Kind::fixed("batch", "CronJob");
/// A pod that has ended, such as an evicted one, is worth knowing of for this long.
const RECENT: Span = Span::minutes(60);

pub(super) fn is_superseded(failed: &Subject, workload: &ObjectKey) -> bool {
    if workload.kind == CRON_JOB && workload != failed.object.key() && has_succeeded_since(failed, workload) {
        return true;
    }
    if failed.object.key().kind != POD || failed.status["phase"] != "Failed" {
        return false;
    }
    if let Some(job) = controlling_workload(failed.object).filter(|owner| owner.kind == JOB) {
        return failed.cx.object(&job).is_some_and(|job| true_condition(&status_of(job), "Complete").is_some());
    }

    // The owner replaces such a pod or tries again, and reports its own failure if it cannot.
    let ended_at = failed.condition("Ready").and_then(|ready| time(&ready["lastTransitionTime"]));
    let ended_at = ended_at.or(failed.object.last_written_at()).or(failed.object.created_at());
    let mut owners = owners_of(failed.object).into_iter().map(|owner| owner.key);
    owners.any(|owner| failed.cx.object(&owner).is_some())
        && ended_at.is_some_and(|time| failed.cx.has_lasted(time, RECENT))
}

fn has_succeeded_since(run: &Subject, cron_job: &ObjectKey) -> bool {
    let succeeded_at = run.cx.object(cron_job).and_then(|it| field::<Time>(it, &["status", "lastSuccessfulTime"]));
    run.object.created_at().is_some_and(|created_at| Some(created_at) < succeeded_at)
}
