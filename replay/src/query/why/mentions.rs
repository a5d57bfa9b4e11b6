//! Follows the objects that a failure's messages name.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use driftlog_engine::ObjectKey;
use regex::Regex;

use super::evidence::{Complaint, Messages, SOON};
use super::inquiry::{Inquiry, Weight};
use super::node::NODE;
use super::{Link, MissingObject};
use crate::query::edits::template_owner;

/// A node's name is in quotes, or has a digit and a separator, so that `node is not ready` names no node `is`.
static NAMED_NODE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x) \b[Nn]ode:?\ +
        (?: "([a-z0-9][a-z0-9.-]*)" | ([a-z][a-z0-9.-]*[.-][a-z]*[0-9](?:[a-z0-9.-]*[a-z0-9])?) )"#;
    Regex::new(pattern).expect("the pattern is a constant")
});

/// Each word and each pair of words in the singular, so that `Cluster operators` gives `clusteroperator`.
fn possible_kinds(text: &str) -> BTreeSet<String> {
    let text = text.to_lowercase();
    let words = Vec::from_iter(text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()));
    let phrases = words.windows(1).chain(words.windows(2));
    phrases.map(|phrase| phrase.concat().trim_end_matches('s').to_owned()).collect()
}

impl Inquiry<'_, '_> {
    /// Looks at the objects that the messages name together with their kind, if those are gone or have trouble.
    pub(super) fn follow_mentions(&mut self, key: &ObjectKey, complaint: &Complaint) {
        let messages = &complaint.messages;
        let kinds = possible_kinds(&messages.text);
        let mut targets = Vec::from_iter(messages.words().flat_map(|word| self.investigator.named(word)).copied());
        targets.retain(|target| {
            let namespace = &target.namespace;
            let is_near = namespace.is_empty() || *namespace == key.namespace || messages.has_word(namespace);
            let has_kind = kinds.contains(target.kind.name.to_lowercase().trim_end_matches('s'));
            let is_part = || self.past.last_version(target).is_some_and(|it| template_owner(it).is_some());
            let is_known = self.answer.missing.iter().any(|missing| missing.object == **target);
            *target != key && is_near && has_kind && !is_known && !is_part()
        });

        for target in targets {
            let link = Link::new(key, "names", target);
            if self.past.deletion(target).is_some_and(|deletion| complaint.could_follow(deletion)) {
                self.blame_dangling(link, Weight::Strong, |edit| edit.object == *target);
            } else if self.trouble(target).is_some() {
                self.follow_loosely(link, Weight::Strong, complaint.onset + SOON);
            }
        }
        self.note_unrecorded_nodes(key, messages);
    }

    fn note_unrecorded_nodes(&mut self, key: &ObjectKey, messages: &Messages) {
        let names = NAMED_NODE.captures_iter(&messages.text).filter_map(|found| found.get(1).or(found.get(2)));
        for name in BTreeSet::from_iter(names.map(|name| name.as_str())) {
            let object = ObjectKey::new(NODE, "", name);
            if self.past.last_version(&object).is_some() {
                continue;
            }
            self.require(&NODE, "");
            self.follow(Link::new(key, "names", &object).noting("which the recording lacks"), |_| {});
            self.advise("Look at that node itself. The recording has nothing of it.");
            if self.answer.missing.iter().all(|missing| missing.object != object) {
                let needed_by = key.clone();
                self.answer.missing.push(MissingObject { object, needed_by, is_only_mentioned: true, deletion: None });
            }
        }
    }
}
