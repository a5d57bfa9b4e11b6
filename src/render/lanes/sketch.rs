//! One lane, with no more shapes than its width can show.

use driftlog_engine::{ObjectKey, Time};
use driftlog_replay::{Lane, Mark, MarkKind, Standing};
use serde::Serialize;

use super::{Decided, Range, lane_id};
use crate::render::terminal::{age, count, printable};

const PIXELS_PER_MARK: u32 = 7;

#[derive(Serialize)]
pub struct Sketch {
    pub id: String,
    pub name: String,
    /// Its kind and namespace.
    pub place: String,
    /// Later ones are drawn over earlier ones.
    pub shapes: Vec<Shape>,
}

#[derive(Serialize)]
pub struct Shape {
    /// Of `lanes.css`.
    pub class: String,
    pub from: i64,
    pub to: Option<i64>,
    pub title: String,
    /// The id of the finding or the command that it stands for.
    pub story: Option<String>,
}

impl Shape {
    fn new(class: String, from: Time, to: Option<Time>, title: &str) -> Shape {
        Shape { class, from: from.micros(), to: to.map(Time::micros), title: printable(title).into(), story: None }
    }
}

fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|word| word.as_str().map(String::from)).unwrap_or_default()
}

impl Sketch {
    /// `end` is where the recording ends.
    pub(super) fn new(key: &ObjectKey, lane: &Lane, decided: &Decided, range: Range, end: Time, width: u32) -> Sketch {
        let (marks, to) = (lane.marks(), range.to.min(end));
        let (before, rest) = marks.split_at(marks.partition_point(|mark| mark.time < range.from));
        let within = &rest[..rest.partition_point(|mark| mark.time <= range.to)];
        let pixel = ((range.to - range.from).micros() / i64::from(width.max(1))).max(1);
        let states = before.iter().rfind(|mark| mark.standing.is_some()).into_iter().chain(within);
        let mut shapes = bands(states, Range { to, ..range }, pixel);
        let spot = |mark: &Mark| (mark.time - range.from).micros() / pixel.saturating_mul(PIXELS_PER_MARK.into());
        shapes.extend(within.chunk_by(|a, b| spot(a) == spot(b)).filter_map(cluster));
        for finding in &decided.findings {
            let until = finding.resolved_at.unwrap_or(end);
            if finding.since <= range.to && until >= range.from {
                let title = format!("{}, for {}: {}", finding.reason, age(until - finding.since), finding.message);
                let (from, until) = (finding.since.max(range.from), until.min(to));
                let shape = Shape::new(format!("fault {}", finding.severity), from, Some(until), &title);
                shapes.push(Shape { story: Some(finding.id.to_string()), ..shape });
            }
        }
        for remedy in &decided.remedies {
            let sent = remedy.commands.iter().flat_map(|command| &command.attempts).map(|attempt| attempt.at).min();
            let (time, title) = (sent.unwrap_or(remedy.decided_at), format!("{} ({})", remedy.summary, remedy.state()));
            if (range.from..=range.to).contains(&time) {
                let shape =
                    Shape::new(if sent.is_some() { "command sent" } else { "command" }.into(), time, None, &title);
                shapes.push(Shape { story: Some(remedy.id.to_string()), ..shape });
            }
        }
        let place = if key.namespace.is_empty() {
            key.kind.name.to_string()
        } else {
            format!("{} in {}", key.kind.name, key.namespace)
        };
        Sketch { id: lane_id(key), name: printable(&key.name).into(), place: printable(&place).into(), shapes }
    }
}

/// Within one pixel the worst standing wins, so that a short failure stays in sight.
fn bands<'a>(marks: impl Iterator<Item = &'a Mark>, range: Range, pixel: i64) -> Vec<Shape> {
    let mut starts: Vec<(Time, &Mark)> = Vec::new();
    for mark in marks.filter(|mark| mark.standing.is_some()) {
        let mut time = mark.time.max(range.from);
        while let Some(&(start, last)) = starts.last().filter(|(start, _)| (time - *start).micros() < pixel) {
            if last.standing > mark.standing {
                time = Time::from_micros(start.micros() + pixel);
                break;
            }
            time = time.min(start);
            starts.pop();
        }
        if starts.last().is_none_or(|(_, last)| (last.standing, last.is_inferred) != (mark.standing, mark.is_inferred))
        {
            starts.push((time, mark));
        }
    }
    let ends = starts.iter().skip(1).map(|(start, _)| *start).chain([range.to]);
    let spans = starts
        .iter()
        .zip(ends)
        .filter(|((start, mark), _)| mark.standing != Some(Standing::Gone) && *start <= range.to);
    let shapes = spans.map(|((start, mark), end)| {
        let class = format!("band {}{}", word(mark.standing), if mark.is_inferred { " inferred" } else { "" });
        Shape::new(class, *start, Some(end.min(range.to)), mark.note.as_deref().unwrap_or_default())
    });
    shapes.collect()
}

fn cluster(marks: &[Mark]) -> Option<Shape> {
    let mark = marks.iter().rev().max_by_key(|mark| mark.kind)?;
    let what = if mark.kind == MarkKind::Seen { "recorded".into() } else { word(mark.kind) };
    let mut title =
        format!("{} {what}{}", mark.time.whole_seconds(), if mark.is_inferred { " (inferred)" } else { "" });
    title.extend(mark.note.iter().map(|note| format!(": {note}")));
    if marks.len() > 1 {
        title += &format!("; {} near it", count(marks.len() - 1, "other"));
    }
    Some(Shape::new(format!("mark {}", word(mark.kind)), mark.time, None, &title))
}
