//! What the rules want of each kind. It follows from the settings, and is asked about every event.

use foldhash::HashMap;

use crate::{Kind, Mode, RuleInfo, Settings, rules};

#[derive(Default)]
pub(super) struct Interest {
    /// The rules that name it as their subject.
    pub judges: Vec<&'static RuleInfo>,
    /// A rule looks its objects up by label or by owner.
    pub is_selected_by_term: bool,
}

#[derive(Default)]
pub(super) struct Interests {
    /// Only the kinds that a rule or a guardrail names.
    pub by_kind: HashMap<Kind, Interest>,
    /// The rules for any kind, and whether each is on.
    pub in_any_kind: Vec<(&'static RuleInfo, bool)>,
}

impl Interests {
    pub fn under(settings: &Settings) -> Interests {
        let mut interests = Interests::default();
        interests.by_kind.entry(rules::openshift::hooks::UPGRADE_STATUS.kind.clone()).or_default();
        for rule in settings.all_rules() {
            if rule.is_for_any_kind() {
                interests.in_any_kind.push((rule, settings.mode_of(rule.name) != Mode::Off));
            }
            for need in rule.needs {
                let interest = interests.by_kind.entry(need.kind.clone()).or_default();
                interest.is_selected_by_term |= need.by_label;
                if need.is_subject && interest.judges.iter().all(|judge| judge.name != rule.name) {
                    interest.judges.push(rule);
                }
            }
        }
        interests
    }
}
