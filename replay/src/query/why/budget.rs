//! Why a PodDisruptionBudget has fewer healthy pods than it asks for.

use std::collections::BTreeSet;

use driftlog_engine::{Object, ObjectKey, pod_selector_of};

use super::Link;
use super::inquiry::{Inquiry, Weight};
use super::selectors::selects;

impl Inquiry<'_, '_> {
    pub(super) fn examine_budget(&mut self, budget: &ObjectKey) {
        let selector = self.past.last_version(budget).and_then(|object| pod_selector_of(object));
        let Some(selector) = selector.filter(|_| self.trouble(budget).is_some()) else { return };
        self.advise("Give the workload more healthy pods than the budget asks for, or lower the budget.");
        let pods = self.investigator.pods_in(&budget.namespace);
        let selected = pods.values().flatten().filter(|pod| selects(&selector, pod.labels()));

        for workload in BTreeSet::from_iter(selected.map(|pod| &pod.workload)) {
            let minimum = self.past.intent(budget)["spec"]["minAvailable"].as_u64();
            let replicas = self.past.intent(workload)["spec"]["replicas"].as_u64();
            let has_enough = |version: &Object| version.intent()["spec"]["replicas"].as_u64() >= minimum;
            let asks_little = |version: &Object| version.intent()["spec"]["minAvailable"].as_u64() <= replicas;
            let edits = [self.past.breaking_edit(workload, has_enough), self.past.breaking_edit(budget, asks_little)];

            self.follow(Link::new(budget, "selects the pods of", workload), |inquiry| {
                inquiry.examine(workload);
                for edit in edits.into_iter().flatten().filter(|edit| edit.after.is_some() && replicas.is_some()) {
                    let link = format!("{workload} has fewer replicas than the budget asks for");
                    inquiry.blame(edit, Weight::Proven, link, "it had enough before this change");
                }
            });
        }
    }
}
