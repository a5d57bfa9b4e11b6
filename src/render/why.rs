//! Words and JSON for the answer of `why`.

use std::collections::BTreeMap;

use driftlog_engine::{ObjectKey, Time, shortened};
use driftlog_replay::{Cause, Confidence, Crash, Link, MissingObject, SubjectState, Undo, UnrelatedEdit, Why};
use serde_json::{Value, json};

use super::changes;
use super::decisions::colon_and;
use super::edits;
use super::health::{event_json, symptom_json};
use super::json::{key, merge};
use super::text::{age, printable_json, shell_quoted};

const MAX_FIELD_CHARS: usize = 140;
const MAX_LOG_LINE_CHARS: usize = 400;

/// Failures that have one cause, that name one missing object, or that have neither and fail in the same words.
pub struct Group<'a> {
    pub shared: Option<Shared<'a>>,
    /// Never empty.
    pub members: Vec<&'a Why>,
}

#[derive(Clone, Copy)]
pub enum Shared<'a> {
    Cause(&'a Cause),
    Missing(&'a MissingObject),
    /// Those of this object.
    Symptoms(&'a ObjectKey),
}

impl<'a> Shared<'a> {
    fn of(why: &'a Why) -> Option<Shared<'a>> {
        why.causes.first().map(Shared::Cause).or(why.missing.first().map(Shared::Missing))
    }

    fn identity(self) -> (&'a ObjectKey, Option<Time>) {
        match self {
            Shared::Cause(cause) => (&cause.edit.object, Some(cause.edit.time)),
            Shared::Missing(missing) => (&missing.object, None),
            Shared::Symptoms(first) => (first, None),
        }
    }
}

/// The largest group comes first. Among equals, the order of the answers is kept. `first_alike` gives, for a failing
/// object, the first one that fails in the same words.
pub fn groups<'a>(answers: &'a [Why], first_alike: &BTreeMap<&ObjectKey, &'a ObjectKey>) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for why in answers {
        let shared = Shared::of(why).or(first_alike.get(&why.subject).copied().map(Shared::Symptoms));
        let identity = shared.map(Shared::identity);
        match groups.iter_mut().find(|group| identity.is_some() && group.shared.map(Shared::identity) == identity) {
            Some(group) => group.members.push(why),
            None => groups.push(Group { shared, members: vec![why] }),
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.members.len()));
    groups
}

pub fn group_title(shared: Shared, members: usize) -> String {
    match shared {
        Shared::Cause(cause) => format!("{members} failures have one cause: {}", edits::sentence(&cause.edit)),
        Shared::Missing(missing) => format!("{members} failures lead to {}, which the recording lacks", missing.object),
        Shared::Symptoms(_) => format!("{members} failures have the same symptoms"),
    }
}

pub fn title(why: &Why, now: Time) -> String {
    let state = match why.state {
        SubjectState::Deleted => "was deleted",
        SubjectState::Failing => "is failing",
        SubjectState::Progressing => "is progressing",
        SubjectState::Suspended => "is suspended",
        _ => "shows no failure",
    };
    let since = why
        .since
        .filter(|_| why.state != SubjectState::Deleted)
        .map(|since| format!(", since {} ({})", since.whole_seconds(), age(now - since)));
    format!("{} {state}{}", why.subject, since.unwrap_or_default())
}

/// Whether the object is the subject of the answer, or one that its chain leads to.
pub fn is_in_chain(why: &Why, object: &ObjectKey) -> bool {
    *object == why.subject || why.chain.iter().any(|link| link.to == *object)
}

/// How sure the cause is, and for what reason.
pub fn certainty(cause: &Cause) -> String {
    let confidence = match cause.confidence {
        Confidence::High => "high",
        Confidence::Medium => "medium",
        _ => "low",
    };
    format!("{confidence}: {}", cause.reason)
}

pub fn cause_label(cause: &Cause) -> &'static str {
    if cause.confidence == Confidence::Low { "Possible cause" } else { "Likely cause" }
}

/// The one line under a failure in a health report.
pub fn likely_cause(cause: &Cause) -> String {
    let field = cause.edit.fields.first().map(changes::phrase);
    let field = field.map(|text| format!(" ({})", shortened(&text, MAX_FIELD_CHARS)));
    format!("{}: {}{}", cause_label(cause), edits::sentence(&cause.edit), field.unwrap_or_default())
}

/// Says that no cause was found for a failure that began at `began`. `history_since` is `None` for a single snapshot.
pub fn no_cause(began: Option<Time>, history_since: Option<Time>) -> String {
    let basis = match history_since {
        Some(since) if began.is_some_and(|began| began < since) => {
            format!("It began before the history does, at {}.", since.whole_seconds())
        }
        Some(since) => format!("The history begins at {}.", since.whole_seconds()),
        None => "A single snapshot shows no change but a workload's rollouts.".into(),
    };
    format!("No recorded change explains this. {basis}")
}

pub fn crash(Crash { pod, container, exit_code, message, .. }: &Crash) -> String {
    format!("container {container} of {pod}, with code {exit_code}{}", colon_and(&shortened(message, 1000)))
}

pub fn log_lines(crash: &Crash) -> impl Iterator<Item = String> {
    crash.log.iter().map(|line| shortened(line, MAX_LOG_LINE_CHARS))
}

pub fn unrelated(UnrelatedEdit { edit, reason, .. }: &UnrelatedEdit) -> String {
    let field = edit.fields.first().map(|field| format!(" ({})", shortened(&changes::phrase(field), 100)));
    format!("{}{}{}", edits::sentence(edit), field.unwrap_or_default(), colon_and(reason))
}

pub fn link(Link { from, relation, to, note, .. }: &Link) -> String {
    let note = if note.is_empty() { String::new() } else { format!(", {note}") };
    format!("{from} {relation} {to}{note}")
}

pub fn missing(missing: &MissingObject) -> String {
    let MissingObject { object, needed_by, .. } = missing;
    match &missing.deletion {
        Some(deletion) => format!("{}; {needed_by} needs it", edits::sentence(deletion)),
        None if missing.is_only_mentioned => format!("the recording lacks {object}, which {needed_by} names"),
        None => format!("{object}, which {needed_by} needs; no deletion of it was recorded"),
    }
}

/// The arguments that name an object to kubectl or to driftlog.
pub fn arguments_for(object: &ObjectKey) -> String {
    let kind = object.kind.to_string().to_lowercase();
    let namespace = (!object.namespace.is_empty()).then(|| format!(" -n {}", shell_quoted(&object.namespace)));
    // In the form KIND/NAME, a name such as `--all` cannot be taken for a flag.
    let kind_and_name = format!("{}/{}", kind.trim_start_matches('-'), object.name);
    format!("{}{}", shell_quoted(&kind_and_name), namespace.unwrap_or_default())
}

/// What to do about a cause, and the command that does it, if there is one. `driftlog` is how to call this program.
pub fn undo(cause: &Cause, driftlog: &dyn Fn(&str) -> String) -> Option<(&'static str, Option<String>)> {
    let object = arguments_for(&cause.edit.object);
    Some(match cause.undo.as_ref()? {
        Undo::Edit => {
            ("Put the old values back by hand. The object has changed too much since for a safe patch.", None)
        }
        Undo::Patch(patch) => {
            let patch = shell_quoted(&printable_json(&patch.to_string()));
            (
                "If the change was a mistake, this takes it back:",
                Some(format!("kubectl patch {object} --type=json -p {patch}")),
            )
        }
        Undo::Delete => {
            ("Correct the new object. If it was a mistake, this removes it:", Some(format!("kubectl delete {object}")))
        }
        Undo::Recreate(_) if cause.edit.object.kind.name == "Secret" => {
            ("Create the Secret again from its source. The recording has its keys, but not their values.", None)
        }
        Undo::Recreate(time) => {
            let command = driftlog(&format!("get {object} --at {time} -o yaml"));
            ("If the deletion was a mistake, create the object again. This prints what it was:", Some(command))
        }
        _ => ("Put the old values back from their source. The recording has them only in redacted form.", None),
    })
}

pub fn cause_json(cause: &Cause) -> Value {
    let undo = cause.undo.as_ref().map(|undo| match undo {
        Undo::Patch(patch) => json!({"action": "patch", "jsonPatch": patch}),
        Undo::Delete => json!({"action": "delete"}),
        Undo::Recreate(time) => json!({"action": "recreate", "versionAt": time}),
        Undo::Edit => json!({"action": "edit"}),
        _ => json!({"action": "restore-redacted"}),
    });
    let reasoning = json!({
        "link": cause.link,
        "confidence": cause.confidence,
        "reason": cause.reason,
        "through": cause.through.iter().map(edits::json).collect::<Value>(),
        "undo": undo,
    });
    merge(edits::json(&cause.edit), reasoning)
}

pub fn json(why: &Why) -> Value {
    let chain = why
        .chain
        .iter()
        .map(|it| json!({"from": key(&it.from), "relation": it.relation, "to": key(&it.to), "note": it.note}));
    let crashes = why.crashes.iter().map(|it| {
        json!({"pod": key(&it.pod), "container": it.container, "exitCode": it.exit_code, "message": it.message, "log": it.log})
    });
    let missing = why.missing.iter().map(|it| {
        json!({"object": key(&it.object), "neededBy": key(&it.needed_by), "deletion": it.deletion.as_ref().map(edits::json)})
    });
    let unrelated = why.unrelated.iter().map(|it| merge(edits::json(&it.edit), json!({"reason": it.reason})));
    json!({
        "subject": key(&why.subject),
        "state": why.state,
        "since": why.since,
        "symptoms": why.symptoms.iter().map(symptom_json).collect::<Value>(),
        "events": why.events.iter().map(event_json).collect::<Value>(),
        "crashes": crashes.collect::<Value>(),
        "chain": chain.collect::<Value>(),
        "causes": why.causes.iter().map(cause_json).collect::<Value>(),
        "missing": missing.collect::<Value>(),
        "otherChanges": unrelated.collect::<Value>(),
        "notRecorded": why.unrecorded.iter().map(ToString::to_string).collect::<Value>(),
        "advice": why.advice,
    })
}

/// Only the groups of several failures.
pub fn groups_json(groups: &[Group]) -> Value {
    let several = groups.iter().filter(|group| group.members.len() > 1);
    let groups = several.filter_map(|group| {
        let shared = group.shared?;
        Some(json!({
            "object": key(shared.identity().0),
            "shared": match shared {
                Shared::Cause(_) => "cause",
                Shared::Missing(_) => "missing",
                Shared::Symptoms(_) => "symptoms",
            },
            "subjects": group.members.iter().map(|why| key(&why.subject)).collect::<Value>(),
        }))
    });
    groups.collect()
}
