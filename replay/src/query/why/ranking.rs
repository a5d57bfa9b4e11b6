//! Ranks the suspects of an inquiry, makes causes of the best, and says why other changes were passed over.

use std::cmp::Reverse;

use driftlog_engine::Span;

use super::evidence::{Messages, ROUNDING};
use super::inquiry::{Inquiry, MAX_DEPTH, Suspect, Weight};
use super::{Cause, Confidence, Link, SubjectState, UnrelatedEdit, Why, origin, undo};
use crate::Edit;

const MAX_CAUSES: usize = 3;
const MAX_UNRELATED: usize = 5;
/// Other changes are listed from this long before the trouble began.
const NEARBY: Span = Span::minutes(60);

impl Inquiry<'_, '_> {
    pub(super) fn rank(&mut self) {
        let mut suspects = std::mem::take(&mut self.suspects);
        // The cause of a second symptom, however sure, did not begin the trouble.
        let since = self.answer.since;
        let began_it = |suspect: &Suspect| {
            suspect.weight >= Weight::Strong && since.is_none_or(|since| suspect.edit.earliest <= since + ROUNDING)
        };
        // The kubelet's messages have the same words for every crash, so only the process's own can settle a tie.
        let crashes = self.answer.crashes.iter();
        let last_words = Messages::from_iter(crashes.flat_map(|crash| crash.log.iter().chain([&crash.message])));
        let fit = |suspect: &Suspect| (suspect.weight, last_words.share_topic_with(&suspect.edit));
        suspects.sort_by_cached_key(|suspect| Reverse((began_it(suspect), fit(suspect), suspect.edit.time)));
        let Some(best) = suspects.first() else { return };
        // Beside a cause that the failure itself points at, a mere coincidence in time is not worth reading.
        let least = if best.weight >= Weight::Strong { Weight::Strong } else { Weight::Weak };
        let best_fit = fit(best);
        let has_rival = suspects.iter().any(|other| fit(other) == best_fit && other.edit.object != best.edit.object);
        let is_tied = has_rival && best.weight < Weight::Strong;

        for suspect in suspects.into_iter().filter(|suspect| suspect.weight >= least) {
            let (mut cause, path) = self.cause_of(suspect);
            let is_same = |known: &Cause| known.edit.object == cause.edit.object && known.edit.time == cause.edit.time;
            if self.answer.causes.iter().any(is_same) {
                continue;
            }
            if self.answer.causes.is_empty() {
                self.lead_chain_with(path);
            }
            let follows_another =
                self.answer.causes.first().is_some_and(|first| first.edit.object != cause.edit.object);
            if is_tied || follows_another && cause.confidence == Confidence::Medium {
                cause.confidence = Confidence::Low;
                cause.reason += "; a change of another object fits at least as well";
            }
            self.answer.causes.push(cause);
            if self.answer.causes.len() == MAX_CAUSES {
                break;
            }
        }
        // A fault that only this inquiry found has no symptom to say since when.
        let began = self.answer.causes.first().map(|cause| cause.edit.time.whole_seconds());
        self.answer.since = self.answer.since.or(began);
    }

    /// Follows a controller's write back to the change that prompted it. Returns the cause and the links to it.
    fn cause_of(&self, suspect: Suspect) -> (Cause, Vec<Link>) {
        let Suspect { mut edit, weight, mut link, mut reason, mut path } = suspect;
        let mut confidence = match weight {
            Weight::Weak => Confidence::Low,
            Weight::Plausible | Weight::Likely => Confidence::Medium,
            Weight::Strong | Weight::Proven => Confidence::High,
        };
        let mut through = Vec::new();
        while through.len() < MAX_DEPTH
            && let Some(prompt) = origin::prompt_of(self.investigator, &edit)
            && through.iter().all(|known: &Edit| known.object != prompt.edit.object)
        {
            let writer = edit.writer().unwrap_or("a controller".into());
            link = format!("{writer} passed it on to {}, and {link}", edit.object);
            if !prompt.is_certain {
                confidence = confidence.min(Confidence::Medium);
                reason += &format!("; that it prompted the change of {} is only likely", edit.object);
            }
            path.push(Link::new(&edit.object, prompt.relation, &prompt.edit.object));
            through.insert(0, std::mem::replace(&mut edit, prompt.edit.clone()));
        }
        let undo = undo::of(&edit, self.past);
        (Cause { edit, through, link, confidence, reason, undo }, path)
    }

    fn lead_chain_with(&mut self, mut path: Vec<Link>) {
        for link in std::mem::take(&mut self.answer.chain) {
            if !path.iter().any(|known| known.from == link.from && known.to == link.to) {
                path.push(link);
            }
        }
        self.answer.chain = path;
    }

    pub(super) fn list_unrelated(&mut self) {
        let Why { causes, since, missing, .. } = &self.answer;
        let mut known = Vec::from_iter(causes.iter().flat_map(|cause| cause.through.iter().chain([&cause.edit])));
        known.extend(missing.iter().filter_map(|missing| missing.deletion.as_ref()));
        let from = since.unwrap_or(self.investigator.now) - NEARBY;
        let related = self.related.iter().filter(|key| self.past.was_seen_since(key, from));
        let mut edits = Vec::from_iter(related.flat_map(|key| self.past.edits(key)).filter(|edit| {
            let is_known = known.iter().any(|it| it.object == edit.object && it.time == edit.time);
            edit.time >= from && edit.before.is_some() && !is_known && !edit.is_by_built_in_controller()
        }));
        edits.sort_by_key(|edit| edit.time);

        let latest = edits.split_off(edits.len().saturating_sub(MAX_UNRELATED));
        let unrelated =
            latest.into_iter().map(|edit| UnrelatedEdit { edit: edit.clone(), reason: self.why_unrelated(edit) });
        self.answer.unrelated = unrelated.collect();
    }

    fn why_unrelated(&self, edit: &Edit) -> &'static str {
        let is_undone = match edit.change.removes() {
            true => self.past.exists(&edit.object),
            false => self.past.lasting_part(edit, edit.before.as_ref()).is_none(),
        };
        let reaches_pods =
            edit.fields.iter().any(|it| it.path.starts_with("data") || it.path.contains("template.spec"));
        if self.answer.state == SubjectState::NotFailing {
            ""
        } else if is_undone {
            "it was undone"
        } else if self.answer.since.is_some_and(|since| edit.earliest > since + ROUNDING) {
            "it came after the trouble began"
        } else if reaches_pods && self.last_good_start > Some(edit.time) {
            "a pod that started after it ran well"
        } else {
            "nothing ties it to these symptoms"
        }
    }
}
