//! Recognises the failed Jobs and pods that are only history, because their work was done or taken over since.

use super::status::{Subject, field, items, status_of, time, true_condition};
use super::workload::controlling_workload;
use crate::views::definition::POD;
use crate::views::owners_of;
use crate::{Kind, ObjectKey, Span, Time};

const JOB: Kind = Kind::fixed("batch", "Job");
const CRON_JOB: Kind = Kind::fixed("batch", "CronJob");
/// A pod that has ended, such as an evicted one, is worth knowing of for this long.
const RECENT: Span = Span::minutes(60);

pub(super) fn is_superseded(failed: &Subject, workload: &ObjectKey) -> bool {
    let Some(ended_at) = ended_at(failed) else { return false };
    let cx = failed.cx;
    let cron_job = Some(workload).filter(|workload| workload.kind == CRON_JOB).and_then(|key| cx.object(key));
    if Some(ended_at) < cron_job.and_then(|cron_job| field(cron_job, &["status", "lastSuccessfulTime"])) {
        return true;
    }
    if let Some(job) = controlling_workload(failed.object).filter(|owner| owner.kind == JOB) {
        return cx.object(&job).is_some_and(|job| true_condition(&status_of(job), "Complete").is_some());
    }

    // A workload replaces such a pod, and reports a shortage if it cannot. OpenShift's installer pods belong to a
    // ConfigMap, and their ClusterOperator reports a failure that lasts.
    let is_replaced = workload.kind.group == "apps" && cx.object(workload).is_some();
    let is_installer = owners_of(failed.object).iter().any(|owner| owner.key.kind.name == "ConfigMap");
    (is_replaced || is_installer) && cx.has_lasted(ended_at, RECENT)
}

/// `None` unless the subject is a Job or a pod that has failed for good.
fn ended_at(subject: &Subject) -> Option<Time> {
    let status = &subject.status;
    let kind = &subject.object.key().kind;
    let has_ended =
        *kind == JOB && true_condition(status, "Failed").is_some() || *kind == POD && status["phase"] == "Failed";
    let transitions = items(&status["conditions"]).map(|condition| &condition["lastTransitionTime"]);
    let exits = items(&status["containerStatuses"]).map(|container| &container["state"]["terminated"]["finishedAt"]);
    transitions.chain(exits).filter_map(time).max().or(subject.object.created_at()).filter(|_| has_ended)
}
