//! Turns one object's lane into shapes, and merges those that would be too close together to tell apart.

use driftlog_engine::{Finding, Kind, ObjectKey, Remedy, Time};
use driftlog_replay::{Lane, Mark, MarkKind, ObjectStatus};
use serde::Serialize;

use super::range::Range;
use crate::render::text::{age, count, printable};

/// Marks that fall within this many pixels are drawn as one.
const PIXELS_PER_MARK: i64 = 8;

#[derive(Serialize)]
pub struct LaneDrawing {
    /// See [`lane_id`].
    pub id: String,
    pub name: String,
    /// The object's kind and namespace, such as `Pod in shop`.
    pub place: String,
    pub kind: String,
    /// How many of its owners stand above it.
    pub depth: usize,
    /// Later shapes are drawn over earlier ones.
    pub shapes: Vec<Shape>,
}

/// A bar or, without an end, a point. Its times are in microseconds.
#[derive(Serialize)]
pub struct Shape {
    /// Classes from `lanes.css`.
    pub class: String,
    pub from: i64,
    pub to: Option<i64>,
    /// The tooltip.
    pub title: String,
    /// The id of the finding or the remedy that a click on the shape explains.
    pub story: Option<String>,
    /// For a write, the id of its remedy.
    pub command: Option<String>,
}

impl Shape {
    fn new(class: String, from: Time, to: Option<Time>, title: &str) -> Shape {
        let title = printable(title).into();
        Shape { class, from: from.micros(), to: to.map(Time::micros), title, story: None, command: None }
    }
}

/// Returns the name of an object in the timeline's URLs, such as `apps/Deployment/shop/web`.
pub fn lane_id(key: &ObjectKey) -> String {
    format!("{}/{}/{}/{}", key.kind.group, key.kind.name, key.namespace, key.name)
}

/// The inverse of [`lane_id`].
pub fn lane_key(id: &str) -> Option<ObjectKey> {
    let [group, kind, namespace, name] = id.splitn(4, '/').collect::<Vec<_>>()[..] else { return None };
    let api_version = if group.is_empty() { "v1".into() } else { format!("{group}/v1") };
    Some(ObjectKey::new(Kind::of(&api_version, kind), namespace, name))
}

/// The findings and remedies to draw on one lane.
#[derive(Default)]
pub(super) struct Decisions<'a> {
    pub findings: Vec<&'a Finding>,
    pub remedies: Vec<&'a Remedy>,
}

/// The area that lanes are drawn on.
pub(super) struct Canvas {
    pub range: Range,
    /// In pixels.
    pub width: u32,
    /// No bar goes on beyond this time.
    pub recording_end: Time,
}

impl Canvas {
    pub fn draw(&self, key: &ObjectKey, lane: &Lane, decisions: &Decisions, depth: usize) -> LaneDrawing {
        let (before, rest) = lane.marks().split_at(lane.marks().partition_point(|mark| mark.time < self.range.from));
        let within = &rest[..rest.partition_point(|mark| mark.time <= self.range.to)];
        let status_at_start = before.iter().rfind(|mark| mark.standing.is_some());
        let slot_length = self.micros_per_pixel().saturating_mul(PIXELS_PER_MARK);
        let slot = |mark: &Mark| (mark.time - self.range.from).micros() / slot_length;

        let mut shapes = self.status_bands(status_at_start.into_iter().chain(within));
        shapes.extend(within.chunk_by(|a, b| slot(a) == slot(b)).filter_map(merged_mark));
        shapes.extend(decisions.findings.iter().filter_map(|finding| self.finding_bar(finding)));
        shapes.extend(decisions.remedies.iter().filter_map(|remedy| self.remedy_point(remedy)));

        let kind = &key.kind.name;
        let place = if key.namespace.is_empty() { kind.to_string() } else { format!("{kind} in {}", key.namespace) };
        LaneDrawing {
            id: lane_id(key),
            name: printable(&key.name).into(),
            place: printable(&place).into(),
            kind: printable(kind).into(),
            depth,
            shapes,
        }
    }

    fn micros_per_pixel(&self) -> i64 {
        ((self.range.to - self.range.from).micros() / i64::from(self.width.max(1))).max(1)
    }

    fn end(&self) -> Time {
        self.range.to.min(self.recording_end)
    }

    /// Returns one bar for each stretch of time in which the object had the same status.
    fn status_bands<'a>(&self, marks: impl Iterator<Item = &'a Mark>) -> Vec<Shape> {
        let starts = self.band_starts(marks);
        let mut shapes = Vec::new();
        for (index, &(start, mark)) in starts.iter().enumerate() {
            if mark.standing == Some(ObjectStatus::Gone) || start > self.end() {
                continue;
            }
            let end = starts.get(index + 1).map_or(self.end(), |(next, _)| self.end().min(*next));
            let class =
                format!("band {}{}", serialized_name(mark.standing), if mark.is_inferred { " inferred" } else { "" });
            shapes.push(Shape::new(class, start, Some(end), mark.note.as_deref().unwrap_or_default()));
        }
        shapes
    }

    /// Returns when each band starts. Within one pixel the worst status wins, so that a short failure stays visible.
    fn band_starts<'a>(&self, marks: impl Iterator<Item = &'a Mark>) -> Vec<(Time, &'a Mark)> {
        let pixel = self.micros_per_pixel();
        let mut starts: Vec<(Time, &Mark)> = Vec::new();
        for mark in marks.filter(|mark| mark.standing.is_some()) {
            let mut time = mark.time.max(self.range.from);
            while let Some(&(start, previous)) = starts.last()
                && (time - start).micros() < pixel
            {
                if previous.standing > mark.standing {
                    // The worse band keeps its pixel, and this one starts after it.
                    time = Time::from_micros(start.micros() + pixel);
                    break;
                }
                time = time.min(start);
                starts.pop();
            }

            let looks_the_same =
                |other: &Mark| other.standing == mark.standing && other.is_inferred == mark.is_inferred;
            if !starts.last().is_some_and(|(_, previous)| looks_the_same(previous)) {
                starts.push((time, mark));
            }
        }
        starts
    }

    fn finding_bar(&self, finding: &Finding) -> Option<Shape> {
        let until = finding.resolved_at.unwrap_or(self.recording_end);
        if !self.range.overlaps(finding.since, Some(until)) {
            return None;
        }
        let title = format!("{}, for {}: {}", finding.reason, age(until - finding.since), finding.message);
        let class = format!("fault {}", finding.severity);
        let shape = Shape::new(class, finding.since.max(self.range.from), Some(until.min(self.end())), &title);
        Some(Shape { story: Some(finding.id.to_string()), ..shape })
    }

    /// A remedy is drawn at its first write or, if nothing was sent, at the moment it was decided.
    fn remedy_point(&self, remedy: &Remedy) -> Option<Shape> {
        let first_sent = remedy.commands.iter().flat_map(|command| &command.attempts).map(|attempt| attempt.at).min();
        let time = first_sent.unwrap_or(remedy.decided_at);
        if !self.range.contains(time) {
            return None;
        }
        let class = if first_sent.is_some() { "command sent" } else { "command" };
        let shape = Shape::new(class.into(), time, None, &format!("{} ({})", remedy.summary, remedy.state()));
        let story = remedy.finding.as_ref().unwrap_or(&remedy.id);
        Some(Shape { story: Some(story.to_string()), command: Some(remedy.id.to_string()), ..shape })
    }
}

/// Draws several marks that are close together as the most important of them.
fn merged_mark(marks: &[Mark]) -> Option<Shape> {
    let mark = marks.iter().rev().max_by_key(|mark| (mark.kind, !mark.is_status_only))?;
    let kind = serialized_name(mark.kind);

    let what = match mark.kind {
        MarkKind::Seen => "recorded",
        MarkKind::Changed if mark.is_status_only => "status changed",
        _ => &kind,
    };
    let mut title = format!("{} {what}", mark.time.whole_seconds());
    if mark.is_inferred {
        title += " (inferred)";
    }
    if let Some(note) = &mark.note {
        title += &format!(": {note}");
    }
    if marks.len() > 1 {
        title += &format!("; {} near it", count(marks.len() - 1, "other"));
    }
    let class = format!("mark {kind}{}", if mark.is_status_only { " status" } else { "" });
    Some(Shape::new(class, mark.time, None, &title))
}

/// Returns an enum's variant as JSON spells it, which is also its CSS class.
fn serialized_name(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
}
