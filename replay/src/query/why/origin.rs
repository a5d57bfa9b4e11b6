//! Follows a controller's write back to the change that prompted it.

use driftlog_engine::{Change, FieldChange, Kind, ObjectKey, Span, references_of};

use super::Investigator;
use super::evidence::{is_count, is_distinctive, last_key, new_words, words_in};
use crate::Edit;
use crate::query::edits::namespace_of;
use crate::query::history::revision::CLOCK_TOLERANCE;

/// With no value in common, a write is an answer to a change only if it follows this soon.
const QUICK_ANSWER: Span = Span::seconds(60);
/// An operator may hold a value back, such as until a maintenance window.
const LATE_ANSWER: Span = Span::days(1);
/// The garbage collector and a new version of an operator both need some time to get to an object.
const SLOW_ANSWER: Span = Span::minutes(10);

pub(super) struct Prompt<'a> {
    pub edit: &'a Edit,
    /// How the written object relates to that of the prompt.
    pub relation: &'static str,
    /// Whether more than their times ties the two together.
    pub is_certain: bool,
}

/// An object whose change a controller may have passed on.
struct Source {
    key: ObjectKey,
    relation: &'static str,
    /// Whether it is known to steer the written object. Otherwise only a shared value can show that.
    is_linked: bool,
}

pub(super) fn prompt_of<'a>(investigator: &Investigator<'a>, edit: &Edit) -> Option<Prompt<'a>> {
    let owners = investigator.ancestors(&edit.object);
    if edit.change.removes()
        && let Some(prompt) = deleted_container(investigator, edit, &owners)
    {
        return Some(prompt);
    }
    if edit.is_by_person() || edit.seq.is_none() {
        return None;
    }

    let mut prompts = Vec::new();
    for source in sources(investigator, edit, &owners) {
        for earlier in investigator.past.edits(&source.key) {
            let certainty = source.explains(earlier, edit);
            prompts.extend(certainty.map(|is_certain| Prompt { edit: earlier, relation: source.relation, is_certain }));
        }
    }
    let best = prompts.into_iter().max_by_key(|prompt| (prompt.is_certain, prompt.edit.time));
    best.or_else(|| upgrade_of_writer(investigator, edit))
}

impl Source {
    /// `None` if an edit of this source cannot have prompted `edit`, and otherwise whether it certainly did.
    fn explains(&self, earlier: &Edit, edit: &Edit) -> Option<bool> {
        if !precedes(earlier, edit, LATE_ANSWER) {
            return None;
        }
        let is_quick = precedes(earlier, edit, QUICK_ANSWER);
        let shared = shared_words(earlier, edit);
        let shares_value = shared.iter().any(|word| is_distinctive(word));
        if !self.is_linked {
            // One tool that writes both objects, as Helm does, passes nothing from one to the other.
            let is_copy =
                |a: &FieldChange| edit.fields.iter().any(|b| a.to == b.to && last_key(&a.path) == last_key(&b.path));
            let has_copied_key = earlier.fields.iter().any(|field| !is_count(field) && is_copy(field));
            return (is_quick && (shares_value || has_copied_key) && earlier.managers != edit.managers)
                .then_some(false);
        }
        if shares_value || is_quick && !shared.is_empty() {
            return Some(true);
        }
        (is_quick && could_steer(earlier, edit)).then_some(false)
    }
}

fn precedes(earlier: &Edit, edit: &Edit, window: Span) -> bool {
    earlier.earliest <= edit.time + CLOCK_TOLERANCE && earlier.time + window >= edit.earliest
}

/// The deletion of an owner or of the namespace, which takes the object with it.
fn deleted_container<'a>(investigator: &Investigator<'a>, edit: &Edit, owners: &[ObjectKey]) -> Option<Prompt<'a>> {
    let namespace = namespace_of(&edit.object);
    let containers = owners.iter().map(|owner| (owner, "belongs to")).chain([(&namespace, "is in")]);
    containers.into_iter().find_map(|(key, relation)| {
        let mut deletions = investigator.past.edits(key).iter().filter(|earlier| earlier.change.removes());
        Some(Prompt {
            edit: deletions.rfind(|earlier| precedes(earlier, edit, SLOW_ANSWER))?,
            relation,
            is_certain: true,
        })
    })
}

fn sources(investigator: &Investigator, edit: &Edit, owners: &[ObjectKey]) -> Vec<Source> {
    let past = investigator.past;
    let mut sources = Vec::new();
    for owner in owners {
        sources.push(Source { key: owner.clone(), relation: "belongs to", is_linked: true });
        for reference in past.last_version(owner).into_iter().flat_map(|owner| references_of(owner)) {
            let key = investigator.resolve(owner, &reference);
            sources.extend(key.map(|key| Source { key, relation: "is made from", is_linked: true }));
        }
    }
    if edit.fields.iter().any(is_count) {
        let autoscaler = Kind::fixed("autoscaling", "HorizontalPodAutoscaler");
        for key in past.of_kind(&autoscaler, Some(&edit.object.namespace)) {
            let is_linked = past.intent(key)["spec"]["scaleTargetRef"]["name"] == *edit.object.name;
            sources.extend(is_linked.then(|| Source { key: key.clone(), relation: "is scaled by", is_linked }));
        }
    }

    // Some operators set no owner. The objects whose status such an operator writes are those that it follows.
    if owners.is_empty() && !edit.managers.is_empty() {
        let since = edit.earliest - QUICK_ANSWER;
        for key in past.keys().filter(|key| !key.kind.is_built_in() && past.was_seen_since(key, since)) {
            let operator = past.last_version(key).and_then(|object| object.status_writer());
            let is_linked = edit.managers.iter().any(|manager| Some(manager.as_str()) == operator);
            let is_near = key.namespace.is_empty() || key.namespace == edit.object.namespace;
            if is_linked || is_near {
                sources.push(Source { key: key.clone(), relation: "follows", is_linked: is_linked && is_near });
            }
        }
    }
    sources.retain(|source| source.key != edit.object);
    sources
}

/// The words and numbers that the earlier change brought in, and that are in a value which the later one brought in.
fn shared_words(earlier: &Edit, edit: &Edit) -> Vec<String> {
    let written = match (&edit.before, &edit.after) {
        (None, Some(created)) => Vec::from_iter(words_in(Some(&created.intent()))),
        _ => edit.fields.iter().flat_map(new_words).collect(),
    };
    let is_shared = |word: &String| match is_distinctive(word) {
        true => written.iter().any(|own| own.contains(word)),
        false => edit.before.is_some() && written.contains(word),
    };
    earlier.fields.iter().flat_map(new_words).filter(is_shared).collect()
}

/// A label, an annotation or a count of replicas does not explain a change of something else.
fn could_steer(earlier: &Edit, edit: &Edit) -> bool {
    let steers = |field: &FieldChange| {
        !field.path.starts_with("metadata") && (!is_count(field) || edit.fields.iter().all(is_count))
    };
    let are_both_new = earlier.change == Change::Added && edit.change == Change::Added;
    are_both_new || earlier.change.removes() || earlier.fields.iter().any(steers)
}

/// A new version of an operator may rewrite all that it manages. Its Deployment is mostly named as its field manager.
fn upgrade_of_writer<'a>(investigator: &Investigator<'a>, edit: &Edit) -> Option<Prompt<'a>> {
    let namesakes = edit.managers.iter().flat_map(|manager| investigator.named(manager));
    let operators = namesakes.filter(|key| key.kind.name == "Deployment" && ***key != edit.object);
    let upgrade = operators.flat_map(|key| investigator.past.edits(key)).rfind(|earlier| {
        precedes(earlier, edit, SLOW_ANSWER) && earlier.fields.iter().any(|field| field.path.ends_with(".image"))
    })?;
    Some(Prompt { edit: upgrade, relation: "is written by", is_certain: false })
}
