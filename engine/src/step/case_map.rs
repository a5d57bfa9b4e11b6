//! A map from cases, which stores each subject's key once for all its rules.

use foldhash::HashMap;

use crate::{CaseId, Name, ObjectKey};

/// No decision may depend on the order of its entries.
pub(crate) struct CaseMap<V>(HashMap<ObjectKey, ByRule<V>>);

/// The values of one subject, sorted by the rule's name.
struct ByRule<V>(Vec<(Name, V)>);

impl<V> ByRule<V> {
    fn position(&self, rule: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(name, _)| name.as_str().cmp(rule))
    }
}

impl<V> Default for CaseMap<V> {
    fn default() -> CaseMap<V> {
        CaseMap(HashMap::default())
    }
}

impl<V> CaseMap<V> {
    pub fn get(&self, id: &CaseId) -> Option<&V> {
        let rules = self.0.get(&id.subject)?;
        Some(&rules.0[rules.position(&id.rule).ok()?].1)
    }

    /// Returns the value that the case had before.
    pub fn insert(&mut self, id: &CaseId, value: V) -> Option<V> {
        let Some(rules) = self.0.get_mut(&id.subject) else {
            self.0.insert(id.subject.clone(), ByRule(vec![(id.rule.clone(), value)]));
            return None;
        };
        match rules.position(&id.rule) {
            Ok(at) => return Some(std::mem::replace(&mut rules.0[at].1, value)),
            Err(at) => rules.0.insert(at, (id.rule.clone(), value)),
        }
        None
    }

    pub fn remove(&mut self, id: &CaseId) -> Option<V> {
        let rules = self.0.get_mut(&id.subject)?;
        let (_, value) = rules.0.remove(rules.position(&id.rule).ok()?);
        if rules.0.is_empty() {
            self.0.remove(&id.subject);
        }
        Some(value)
    }

    /// Each rule that has a value for this subject.
    pub fn of_subject(&self, subject: &ObjectKey) -> &[(Name, V)] {
        self.0.get(subject).map_or(&[], |rules| &rules.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (CaseId, &V)> {
        self.0.iter().flat_map(|(subject, rules)| {
            rules.0.iter().map(|(rule, value)| (CaseId { rule: rule.clone(), subject: subject.clone() }, value))
        })
    }
}
