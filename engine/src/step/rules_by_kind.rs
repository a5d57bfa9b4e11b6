//! Which rules care about each kind. It is derived from the settings, and looked up for every event.

use foldhash::HashMap;

use crate::rules::openshift::facts::UPGRADE_STATUS;
use crate::{Kind, Mode, RuleInfo, Settings};

#[derive(Default)]
pub(super) struct RulesByKind {
    /// An entry for each kind that a rule or a guardrail reads.
    pub named: HashMap<Kind, KindUsers>,
    /// The rules whose subjects can be of any kind.
    pub any_kind: Vec<AnyKindRule>,
}

#[derive(Default)]
pub(super) struct KindUsers {
    /// The rules whose subjects are of this kind.
    pub subject_of: Vec<&'static RuleInfo>,
    /// Some rule looks up objects of this kind by label or by owner.
    pub is_looked_up_by_label: bool,
}

pub(super) struct AnyKindRule {
    pub rule: &'static RuleInfo,
    pub is_on: bool,
}

impl RulesByKind {
    pub fn new(settings: &Settings) -> RulesByKind {
        let mut table = RulesByKind::default();
        table.named.insert(UPGRADE_STATUS.kind.clone(), KindUsers::default());
        for rule in settings.all_rules() {
            if rule.is_for_any_kind() {
                table.any_kind.push(AnyKindRule { rule, is_on: settings.mode_of(rule.name) != Mode::Off });
            }
            for need in rule.needs {
                let users = table.named.entry(need.kind.clone()).or_default();
                users.is_looked_up_by_label |= need.by_label;
                if need.is_subject && users.subject_of.iter().all(|listed| listed.name != rule.name) {
                    users.subject_of.push(rule);
                }
            }
        }
        table
    }
}
