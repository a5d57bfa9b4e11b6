//! Finds one writer that keeps rewriting an object whose spec has not changed. Each such write usually triggers the
//! next.

mod rewrite;

use rewrite::Rewrite;
use serde::{Deserialize, Serialize};

use super::breach::{self, Breach};
use super::family;
use crate::record::lesson::Moment;
use crate::rules::framework::{Context, Parameter, Verdict};
use crate::views::Stage;
use crate::{HealthStatus, Id, Name, Object, RuleInfo, Span, Time};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "hot-loop",
    summary: "one writer keeps rewriting an object whose spec has not changed",
    parameters: &[&QUIET_PERIOD],
    evaluate,
    prefilter: Some(|object, previous| previous.is_some_and(|previous| may_begin_loop(previous, object))),
    reads_changes: true,
    ..RuleInfo::DEFAULT
};

/// A loop is over after this long without a write.
static QUIET_PERIOD: Parameter = Parameter {
    key: "quietPeriod",
    default: "5m",
    validate: |value| match value.parse::<Span>() {
        Ok(span) if span > MAX_INTERVAL => Ok(()),
        _ => Err("give a duration of more than 3s, such as 5m"),
    },
};

const NOTE: &str = "run";
/// Writes that are further apart than this come from a timer, and not from each other.
const MAX_INTERVAL: Span = Span::seconds(3);
/// A loop is this many writes that each lead to a content which the object has just had.
const REPEATS: u32 = 10;
/// Or it is this many small writes, such as of a counter, at more than one a second.
const SMALL_WRITES: u32 = 60;
/// Either way, it lasts at least this long.
const MIN_LENGTH: Span = Span::seconds(15);
/// How many recent contents a write is compared with.
const MAX_CONTENTS: usize = 4;
/// Counting a write adds a record, so counting begins only at the first write after each multiple of this many seconds.
/// A loop reaches one soon, and most bursts of ordinary work do not.
const SAMPLE_SECONDS: i64 = 10;
const MAX_GROWTH: usize = 16;
/// These kinds change all the time by design.
const ALWAYS_CHANGING: [&str; 6] = ["Event", "Lease", "Endpoints", "EndpointSlice", "Pod", "Node"];

/// The latest run of quick writes by one writer.
#[derive(Serialize, Deserialize)]
struct Run {
    writer: Option<Name>,
    first: Moment,
    last: Time,
    writes: u32,
    repeats: u32,
    contents: Vec<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    breach: Option<Breach>,
}

/// The status of Kubernetes' own kinds follows their pods, so only other writes count there.
fn written_at(object: &Object) -> Option<Time> {
    if object.key().kind.is_custom() { object.last_written_at() } else { object.written_at() }
}

fn may_begin_loop(before: &Object, after: &Object) -> bool {
    let kind = &after.key().kind;
    let period = |time: Time| time.micros() / 1_000_000 / SAMPLE_SECONDS;
    let is_sampled = match written_at(before).zip(written_at(after)) {
        Some((old, new)) => period(old) != period(new) && new <= old + MAX_INTERVAL,
        // A capture without managedFields has no such times. The writes of a loop leave the size nearly as it was.
        None => before.size().abs_diff(after.size()) <= MAX_GROWTH,
    };
    // The generation cannot tell of a new spec, since a Deployment's also counts changes of its annotations.
    is_sampled
        && (kind.is_custom()
            || !ALWAYS_CHANGING.contains(&kind.name.as_str()) && !super::family::has_new_spec(before, after))
}

fn evaluate<'a>(cx: &Context<'a>, _: &'a Object) -> Option<Verdict> {
    let mut run: Option<Run> = cx.load(NOTE);
    for [before, after] in cx.changes() {
        run = match run {
            Some(run) if run.breach.is_some() => Some(keep_alive(cx, run, before, after)),
            Some(run) => count(cx, run, before, after),
            None if may_begin_loop(before, after) => count(cx, Run::new(cx, after), before, after),
            None => None,
        };
    }
    let lifetime = |run: &Run| if run.breach.is_some() { quiet_period(cx) } else { MAX_INTERVAL };
    let run = run.filter(|run| !cx.has_passed(run.last + lifetime(run)));
    cx.store(NOTE, run.as_ref());

    let run = run?;
    let advice = format!(
        "{} It never finds the object as it wants it, and loads the API server.",
        breach::read_the_log_of(run.writer.as_deref())
    );
    Some(breach::fault_of(cx, run.breach.iter(), &advice)?.report_only())
}

fn quiet_period(cx: &Context) -> Span {
    cx.parameter(&QUIET_PERIOD).parse().unwrap_or(MAX_INTERVAL)
}

impl Run {
    fn new(cx: &Context, object: &Object) -> Run {
        let writer = object.last_writer().map(Name::from);
        Run {
            writer,
            first: cx.moment_of(object),
            last: cx.now(),
            writes: 0,
            repeats: 0,
            contents: Vec::new(),
            breach: None,
        }
    }
}

/// A watch that catches up delivers hours of writes at once, so the server's times must be close too.
fn is_quick(before: &Object, after: &Object) -> bool {
    before.last_written_at().zip(after.last_written_at()).is_none_or(|(old, new)| new <= old + MAX_INTERVAL)
}

/// Adds a write to the run. Returns `None` if it ends the run.
fn count(cx: &Context, mut run: Run, before: &Object, after: &Object) -> Option<Run> {
    if !after.key().kind.is_custom() && before.differs_only_in_status(after) {
        return Some(run).filter(|run| run.writes > 0);
    }
    let is_same_writer = after.last_writer() == run.writer.as_deref();
    let rewrite = Rewrite::between(before, after).filter(|_| is_same_writer && is_quick(before, after))?;
    let is_repeat = rewrite.is_idle() || rewrite.is_only_annotations() || run.contents.contains(&rewrite.contents[1]);
    if !is_repeat && !rewrite.is_small() && run.writes > 0 || is_at_work(cx, after) {
        return None;
    }
    // A loop of hundreds of writes a second must not add as many records.
    if run.writes >= SMALL_WRITES && cx.now() < run.last + Span::seconds(1) {
        return Some(run);
    }

    let [old, new] = rewrite.contents.clone();
    run.contents.extend(run.contents.is_empty().then_some(old));
    run.writes += 1;
    run.last = cx.now();
    if is_repeat {
        run.repeats += 1;
    } else {
        run.contents.push(new);
    }
    if run.contents.len() > MAX_CONTENTS {
        run.contents.remove(0);
        // Ever new contents are a loop only at a rate that no timer would have.
        if cx.now() > run.first.time + Span::seconds(run.writes.into()) {
            return None;
        }
    }
    if (run.repeats >= REPEATS || run.writes >= SMALL_WRITES) && cx.now() >= run.first.time + MIN_LENGTH {
        run.breach = Some(breach_of(cx, &run, &rewrite));
    }
    Some(run)
}

/// An object that reports progress, or whose children are changing, has a reason to change.
fn is_at_work(cx: &Context, object: &Object) -> bool {
    let is_changing = |child: &Object| child.status_written_at().is_some_and(|time| cx.now() <= time + MAX_INTERVAL);
    Stage::of(object).status == HealthStatus::Progressing
        || family::possible_children(cx.state, object).any(is_changing)
}

/// Once a loop is reported, its writes are noted only often enough to keep the finding open.
fn keep_alive(cx: &Context, mut run: Run, before: &Object, after: &Object) -> Run {
    let is_coalesced = cx.state.ledger.kinds_over_budget().any(|(kind, _)| *kind == after.key().kind);
    let is_looping = after.last_writer() == run.writer.as_deref() && (is_coalesced || is_quick(before, after));
    if is_looping && cx.now() >= run.last + Span::from_micros(quiet_period(cx).micros() / 5) {
        run.last = cx.now();
    }
    run
}

fn breach_of(cx: &Context, run: &Run, last: &Rewrite) -> Breach {
    let writer = run.writer.as_deref().unwrap_or("A writer that managedFields do not name");
    let took = Span::seconds((cx.now() - run.first.time).micros() / 1_000_000 + 1);
    let what = if last.is_idle() { "The last write changed only times or an order" } else { "The last write changed" };
    let place = last.paths.first().map(|path| format!(": {path}")).unwrap_or_default();
    let message = format!(
        "{writer} rewrote it at least {} times in {took}, while its spec did not change. {what}{place}.",
        run.writes
    );
    Breach::new(cx, "rewrites", "RewrittenInALoop", message)
        .since(run.first.time)
        .citing([run.first.cited("the first write that was counted")])
}
