//! Finds a custom resource that has been progressing, or has had no status, for far longer than is usual for its kind.
//!
//! Kubernetes' own kinds have deadlines of their own, which the health view reports.

mod no_status;

use no_status::{judge_lack_of_status, lacks_status};
use serde::{Deserialize, Serialize};

use super::breach::{self, Breach, precedents};
use super::leaves::timeless_hash;
use super::{excuses, family};
use crate::object::untyped::status_of;
use crate::record::lesson::{Moment, Observed, Precedent};
use crate::rules::framework::{Context, Fault, Verdict};
use crate::rules::openshift::facts;
use crate::views::Stage;
use crate::{HealthStatus, Object, RuleInfo, Span, Symptom, Time, shortened};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "stuck-progressing",
    summary: "an object has been progressing, or has had no status, for far longer than its peers or its own past",
    grace: Span::minutes(20),
    evaluate,
    prefilter: Some(|object, _| {
        object.key().kind.is_custom() && (lacks_status(object) || is_progressing(&Stage::of(object)))
    }),
    reads_changes: true,
    ..RuleInfo::DEFAULT
};

const PROGRESS: &str = "progress";
const EPISODE_NOTE: &str = "episode";

/// An object is stuck once it has taken this many times as long as the slowest of its kind.
const FACTOR: i64 = 10;
/// One or two episodes can have been unusually quick, so it takes more until there are three.
const FACTOR_FOR_FEW: i64 = 100;
/// An advance is recorded at most this often, since some operators report every percent.
const ADVANCE_STEP: Span = Span::minutes(1);
const MAX_SHOWN_CHARS: usize = 200;

/// The time from when an object began to progress until it is healthy.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Episode {
    start: Moment,
    /// When its status last told of something new. An object that keeps doing that is slow, and not stuck.
    advanced_at: Time,
    /// When to compare it with the precedents.
    due: Time,
    /// Its length is a fair lesson: its start was seen, and it has not failed on the way.
    teaches: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    breach: Option<Breach>,
}

/// A controller that has not seen the newest spec has not begun, which `stale-generation` reports.
fn is_progressing(stage: &Stage) -> bool {
    let is_only_behind = stage.symptoms.iter().all(|symptom| symptom.state.starts_with("observedGeneration="));
    stage.status == HealthStatus::Progressing && !stage.is_open_ended && !is_only_behind
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let no_status = judge_lack_of_status(cx, subject);
    let episode = follow_episode(cx, subject);
    cx.store(EPISODE_NOTE, episode.as_ref());

    let advice = breach::read_the_log_of(subject.status_writer());
    let advice = format!("Run `driftlog why` on it to see what it waits for. {advice}");
    let stuck = || breach::fault_of(cx, episode.iter().flat_map(|episode| &episode.breach), &advice);
    no_status.or_else(stuck).map(Fault::report_only)
}

/// Returns the episode, unless it has ended.
fn follow_episode(cx: &Context, subject: &Object) -> Option<Episode> {
    let stage = Stage::of(subject);
    let known: Option<Episode> = cx.load(EPISODE_NOTE).filter(|_| !cx.follows_gap() || cx.has_open_finding());
    let mut episode = known.or_else(|| is_progressing(&stage).then(|| begin(cx, subject, &stage)))?;
    match stage.status {
        HealthStatus::Failing => episode.teaches = false,
        HealthStatus::Progressing if !stage.is_open_ended => {}
        status => {
            let is_fair = episode.teaches && excuses::is_timed_fairly(cx, subject.key(), episode.start.time);
            // How long a backup or a workflow takes to complete depends on its work, and says nothing of the next.
            if status == HealthStatus::Healthy && is_fair && !stage.has_ended {
                let precedent = Precedent { cause: episode.start, effect: cx.moment_of(subject) };
                cx.learn(PROGRESS, Observed::Met(Box::new(precedent)));
            }
            return None;
        }
    }

    let has_advanced = || cx.changes().any(|[before, _]| is_news(before, subject));
    if cx.now() >= episode.advanced_at + ADVANCE_STEP.min(cx.grace()) && has_advanced() {
        episode.advanced_at = cx.now();
        episode.due = cx.now() + cx.grace();
        episode.breach = None;
    }
    // An object that is failing says so itself, so it is judged only if it progresses again.
    if episode.breach.is_none() && is_progressing(&stage) && cx.has_passed(episode.due) {
        judge(cx, subject, &stage, &mut episode);
    }
    Some(episode)
}

fn begin(cx: &Context, subject: &Object, stage: &Stage) -> Episode {
    let is_seen_live = excuses::is_seen_live(cx, subject.key());
    let is_fresh = stage.symptoms.iter().all(|it| it.since.is_none_or(|since| cx.now() <= since + ADVANCE_STEP));
    let teaches = is_seen_live && is_fresh && !cx.follows_gap();
    Episode { start: cx.moment_of(subject), advanced_at: cx.now(), due: cx.now() + cx.grace(), teaches, breach: None }
}

/// Going back and forth between progress and failure is a retry, and no advance.
fn is_news(before: &Object, after: &Object) -> bool {
    let [old, new] = [before, after].map(|version| timeless_hash(&status_of(version)));
    old != new && [before, after].into_iter().all(|version| is_progressing(&Stage::of(version)))
}

/// Either finds the episode too long, or says when to look again.
fn judge(cx: &Context, subject: &Object, stage: &Stage, episode: &mut Episode) {
    let learned = cx.expectation(PROGRESS).filter(|learned| learned.met > 0);
    let factor = if learned.is_some_and(|learned| learned.met < 3) { FACTOR_FOR_FEW } else { FACTOR };
    let limit = learned.map(|learned| episode.advanced_at + learned.slowest.times(factor));
    // Everything in an OpenShift cluster waits for something else during an upgrade, which the health view follows.
    let is_excused = facts::is_upgrading(cx.state)
        || excuses::is_paused(cx, subject)
        || excuses::has_paused_owner(cx, subject)
        || !excuses::is_current_since(cx, subject.key(), episode.advanced_at)
        || has_advancing_part(cx, subject);

    match learned.zip(limit).filter(|_| !is_excused) {
        Some((learned, limit)) if limit <= cx.now() => {
            let symptom = stage.symptoms.first().map(describe).unwrap_or_default();
            let usual = precedents(learned.met, "episode", "ended", learned.within());
            let began_at = episode.start.time.whole_seconds();
            let message = format!(
                "It has been progressing since {began_at}, and stays at {}. {usual}",
                shortened(&symptom, MAX_SHOWN_CHARS)
            );
            let breach = Breach::new(cx, PROGRESS, "ProgressingTooLong", message)
                .since(episode.advanced_at)
                .citing([episode.start.cited("it began to progress")])
                .citing(learned.cite("it began to progress", "it became healthy"));
            episode.breach = Some(breach);
            episode.teaches = false;
            return;
        }
        Some((_, limit)) => episode.due = limit,
        // The wait doubles, so that an object which progresses for ever adds few records.
        None => episode.due = cx.now() + (cx.now() - episode.advanced_at).max(ADVANCE_STEP),
    }
    cx.has_passed(episode.due);
}

/// Whether a workload or a Job that it owns is at work, and has written its status within the grace period.
fn has_advancing_part(cx: &Context, subject: &Object) -> bool {
    family::owned(cx.state, subject).into_iter().flatten().any(|part| {
        let is_recent = part.status_written_at().is_some_and(|time| cx.now() < time + cx.grace());
        let is_running_job = family::runs_once(part) && Stage::of(part).status == HealthStatus::Progressing;
        is_running_job
            || is_recent && family::is_workload(&part.key().kind) && Stage::of(part).status == HealthStatus::Progressing
    })
}

fn describe(Symptom { state, reason, message, .. }: &Symptom) -> String {
    let parts = [state, reason, message].into_iter().filter(|part| !part.is_empty());
    Vec::from_iter(parts.map(|part| part.trim_end_matches('.'))).join(": ")
}
