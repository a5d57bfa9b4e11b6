//! Judges Jobs and CronJobs.

use chrono::DateTime;
use chrono_tz::Tz;
use croner::parser::CronParser;

use super::workloads::paused_by;
use super::{assess, condition_signs};
use crate::views::health::sign::{Assessment, Sign, Symptom};
use crate::views::health::status::{Subject, items, text, time, true_condition};
use crate::{Span, Time};

/// A controller starts a pod or a run within seconds, unless it is refused.
const START_LIMIT: Span = Span::minutes(15);
/// A run may keep later ones from starting for this long.
const OVERRUN_LIMIT: Span = Span::days(1);

pub(super) fn job(job: &Subject) -> Assessment {
    let mut signs = condition_signs(job, &["Failed"], &[]);
    let started_at = time(&job.status["startTime"]);
    if true_condition(&job.status, "Complete").is_some() {
        signs.push(Sign::Good);
    } else if ["active", "succeeded", "failed"].iter().any(|pods| job.count(pods) > 0) {
        signs.push(Sign::Busy(Symptom::new("Running", "", started_at)));
    } else if started_at.is_some() {
        signs.push(Sign::Progress(Symptom::new("NoPod", "it has not created a pod", started_at), START_LIMIT));
    }
    signs.extend(paused_by(job, "suspend"));
    assess(job, signs)
}

pub(super) fn cron_job(cron_job: &Subject) -> Assessment {
    assess(cron_job, [last_run(cron_job), missed_run(cron_job), paused_by(cron_job, "suspend")].into_iter().flatten())
}

fn is_running(cron_job: &Subject) -> bool {
    items(&cron_job.status["active"]).next().is_some()
}

fn last_run(cron_job: &Subject) -> Option<Sign> {
    let scheduled_at = time(&cron_job.status["lastScheduleTime"]);
    let succeeded_at = time(&cron_job.status["lastSuccessfulTime"]);
    if succeeded_at >= scheduled_at || is_running(cron_job) {
        return Some(Sign::Good);
    }
    let message = match succeeded_at {
        Some(time) => format!("its last run did not succeed; the last success was at {time}"),
        None => "no run has succeeded".into(),
    };
    // Before Kubernetes 1.21, a CronJob did not record its successes.
    let records_successes = cron_job.object.api_version() == "batch/v1";
    records_successes.then(|| Sign::NotReady(Symptom::new("LastRunFailed", message, scheduled_at)))
}

fn missed_run(cron_job: &Subject) -> Option<Sign> {
    // The schedule may have been edited since the last run.
    let scheduled_at = time(&cron_job.status["lastScheduleTime"])?;
    let due_at = next_run(cron_job, cron_job.object.written_at().unwrap_or(scheduled_at).max(scheduled_at))?;
    let (limit, why) =
        if is_running(cron_job) { (OVERRUN_LIMIT, ", since the last one has not ended") } else { (START_LIMIT, "") };
    let symptom = || Symptom::new("MissedRun", format!("no run has started since {scheduled_at}{why}"), Some(due_at));
    cron_job.cx.has_lasted(due_at, limit).then(|| Sign::NotReady(symptom()))
}

/// `None` for a schedule that cannot be read, or that never comes. Controllers nearly always run in UTC.
fn next_run(cron_job: &Subject, after: Time) -> Option<Time> {
    // Kubernetes takes a step without a range, as in `0/15`.
    let schedule = CronParser::builder().sloppy_ranges(true).build().parse(text(&cron_job.spec("schedule"))).ok()?;
    let zone: Tz = cron_job.spec("timeZone").as_str().unwrap_or("UTC").parse().ok()?;
    let after = DateTime::from_timestamp_micros(after.micros())?.with_timezone(&zone);
    Some(Time::from_micros(schedule.find_next_occurrence(&after, false).ok()?.timestamp_micros()))
}
