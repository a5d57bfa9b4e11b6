//! Two writers that keep putting one field back to their own value.

mod edits;

use edits::{Edit, Side};
use serde::{Deserialize, Serialize};

use crate::rule::{Context, Fault, Verdict, listing};
use crate::{Object, RuleInfo, Span, Time};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "write-fight",
    summary: "two writers keep flipping one field between two values",
    evaluate,
    concerns: Some(|object, previous| {
        let kind = object.key().kind.name.as_str();
        let is_overwritten = |previous| object.may_have_overwritten(previous, !edits::has_shared_status(object));
        !ALWAYS_CHANGING.contains(&kind) && previous.is_some_and(is_overwritten)
    }),
    sees_changes: true,
    ..RuleInfo::PLAIN
};

/// Heartbeats, and lists of whichever pods are ready.
const ALWAYS_CHANGING: [&str; 4] = ["Event", "Lease", "Endpoints", "EndpointSlice"];
const NOTE: &str = "fields";
const FLIPS_OF_A_FIGHT: u32 = 6;
const TRUCE: Span = Span::minutes(10);
const MOST_FIELDS: usize = 8;

/// One field's run of flips between two values. The second side is the one that holds now.
#[derive(Serialize, Deserialize)]
struct Rally {
    path: String,
    sides: [Side; 2],
    flips: u32,
    first: Time,
    last: Time,
}

impl Rally {
    fn is_fight(&self) -> bool {
        let [one, other] = &self.sides;
        self.flips >= FLIPS_OF_A_FIGHT && (one.writer.is_none() || one.writer != other.writer)
    }

    /// The same whichever side holds, so that the finding does not change with each flip.
    fn describe(&self) -> String {
        let mut sides = self.sides.each_ref().map(|side| match &side.writer {
            Some(writer) => format!("{} (by {writer})", side.shown),
            None => format!("{} (by an unknown writer)", side.shown),
        });
        sides.sort();
        format!("{} keeps flipping between {} and {}", self.path, sides[0], sides[1])
    }
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let mut rallies: Vec<Rally> =
        cx.note(subject, NOTE).and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
    rallies.retain(|rally| rally.last + TRUCE > cx.now());
    for edit in cx.changes().flat_map(|[before, after]| edits::contested(before, after)) {
        count(&mut rallies, edit, cx.now());
    }
    rallies.retain(|rally| !cx.has_passed(rally.last + TRUCE));
    if rallies.is_empty() {
        cx.forget(NOTE);
        return None;
    }
    cx.remember(NOTE, serde_json::json!(rallies));
    let fights: Vec<&Rally> = rallies.iter().filter(|rally| rally.is_fight()).collect();
    let since = fights.iter().map(|rally| rally.first).min()?;
    let advice = "Decide which writer owns the field, and take it out of the other's configuration.";
    let message = listing(fights.iter().map(|rally| rally.describe()), "; ");
    Some(Fault::new("FieldFlipping", message, advice).since(Some(since)).report_only())
}

fn count(rallies: &mut Vec<Rally>, Edit { path, sides: [from, to] }: Edit, now: Time) {
    let has_room = rallies.len() < MOST_FIELDS;
    match rallies.iter_mut().find(|rally| rally.path == path) {
        Some(rally) if rally.sides[0].hash == to.hash && rally.sides[1].hash == from.hash => {
            rally.sides.swap(0, 1);
            rally.sides[1].writer = to.writer.or(rally.sides[1].writer.take());
            (rally.flips, rally.last) = ((rally.flips + 1).min(FLIPS_OF_A_FIGHT), now);
        }
        Some(rally) => *rally = Rally { path, sides: [from, to], flips: 1, first: now, last: now },
        // Adding a field takes it from nobody.
        None if from.is_absent() => {}
        None => {
            // A field that was changed once makes way, so that one large edit cannot hide a fight.
            let weakest = (0..rallies.len()).filter(|at| rallies[*at].flips == 1).min_by_key(|at| rallies[*at].last);
            if has_room || weakest.map(|at| rallies.remove(at)).is_some() {
                rallies.push(Rally { path, sides: [from, to], flips: 1, first: now, last: now });
            }
        }
    }
}
