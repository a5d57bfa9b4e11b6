//! Finds out why an object is failing, and which change began that.
//!
//! ```text
//! Health ─▶ symptoms ─┐                                       ┌─▶ the chain, and what is missing
//!                     ├─▶ Inquiry: follow the relations that ─┤
//! Past ─▶ edits ──────┘   bear on each kind of symptom        └─▶ suspects ─▶ origin ─▶ causes, each with its undo
//! ```
//!
//! A change is a suspect only if it is still in effect, bears on the symptom, and was not followed by a pod that ran
//! well with it. `workload/` has the reasoning for pods, `service.rs` for traffic, and `other.rs` for any other kind.

mod answer;
mod budget;
mod evidence;
mod inquiry;
mod likely;
mod mentions;
mod node;
mod origin;
mod other;
mod past;
mod ranking;
mod readiness;
mod references;
mod selectors;
mod service;
mod undo;
mod workload;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

pub use answer::{Cause, Confidence, Crash, Link, MissingObject, SubjectState, Undo, UnrelatedEdit, Why};
use driftlog_engine::{Health, Name, ObjectKey, State, Time, UnhealthyResource, owners_of};
use inquiry::Inquiry;
pub use likely::{CauseFinder, LikelyCauses};
pub use past::Past;
use workload::pods::PodsByWorkload;

use crate::Edit;

/// Owners can form a cycle.
const MAX_OWNER_DEPTH: usize = 6;

/// Gives the log of a container in a pod. The last argument asks for the log of its previous run.
type LogReader<'a> = dyn Fn(&ObjectKey, &str, bool) -> Option<String> + 'a;

/// Answers [`Why`] for any number of objects at one moment.
pub struct Investigator<'a> {
    past: &'a Past,
    state: &'a State,
    now: Time,
    read_log: Option<Box<LogReader<'a>>>,
    /// What health says of each unhealthy workload, and of each of its parts.
    troubles: BTreeMap<&'a ObjectKey, (SubjectState, &'a UnhealthyResource)>,
    /// For each object, the unhealthy ones that it owns directly or through others.
    troubled_parts: BTreeMap<ObjectKey, Vec<&'a ObjectKey>>,
    by_name: OnceCell<BTreeMap<&'a str, Vec<&'a ObjectKey>>>,
    pods: RefCell<BTreeMap<Name, Rc<PodsByWorkload<'a>>>>,
}

impl<'a> Investigator<'a> {
    /// `past` must have been given the replay that ended in `state`, and `health` must be of that state at `now`.
    pub fn new(past: &'a Past, state: &'a State, health: &'a Health, now: Time) -> Investigator<'a> {
        let mut investigator = Investigator {
            past,
            state,
            now,
            read_log: None,
            troubles: BTreeMap::new(),
            troubled_parts: BTreeMap::new(),
            by_name: OnceCell::new(),
            pods: RefCell::default(),
        };
        let lists = [
            (SubjectState::Failing, &health.ailments),
            (SubjectState::Progressing, &health.progressing),
            (SubjectState::Suspended, &health.suspended),
        ];
        for (state, resources) in lists {
            for resource in resources {
                for key in resource.symptoms.iter().map(|(key, _)| key).chain([&resource.owner]) {
                    investigator.troubles.entry(key).or_insert((state, resource));
                }
                for owner in investigator.ancestors(&resource.owner) {
                    investigator.troubled_parts.entry(owner).or_default().push(&resource.owner);
                }
            }
        }
        investigator
    }

    /// Also quotes the logs of crashed containers, and looks in them for the values that were changed.
    pub fn with_logs(self, read_log: impl Fn(&ObjectKey, &str, bool) -> Option<String> + 'a) -> Investigator<'a> {
        Investigator { read_log: Some(Box::new(read_log)), ..self }
    }

    /// Says what is wrong with an object, which may have been deleted, and which change began that.
    pub fn why(&self, subject: &ObjectKey) -> Why {
        Inquiry::new(self, subject).conclude()
    }

    /// The rollouts of a workload from before the recording, as far as its old revisions show them. Oldest first.
    pub fn earlier_rollouts(&self, workload: &ObjectKey) -> Vec<Edit> {
        let pods = self.pods_in(&workload.namespace);
        Inquiry::new(self, workload).inferred_edits(workload, pods.get(workload).map_or(&[], Vec::as_slice))
    }

    /// The owners of an object, and their owners, nearest first.
    fn ancestors(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        let mut found = vec![key.clone()];
        for index in 0..MAX_OWNER_DEPTH {
            let Some(object) = found.get(index).and_then(|key| self.past.last_version(key)) else { continue };
            for mut owner in owners_of(object).into_iter().map(|owner| owner.key) {
                // A reference does not say whether its custom kind is cluster-scoped.
                let outside = ObjectKey { namespace: Name::default(), ..owner.clone() };
                if self.past.last_version(&outside).is_some() {
                    owner = outside;
                }
                if !found.contains(&owner) {
                    found.push(owner);
                }
            }
        }
        found.split_off(1)
    }

    /// Every object that was recorded with this name, of any kind and in any namespace.
    fn named(&self, name: &str) -> &[&'a ObjectKey] {
        let index = self.by_name.get_or_init(|| {
            let mut index = BTreeMap::<&str, Vec<_>>::new();
            self.past.keys().for_each(|key| index.entry(&key.name).or_default().push(key));
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }

    fn pods_in(&self, namespace: &Name) -> Rc<PodsByWorkload<'a>> {
        let mut cache = self.pods.borrow_mut();
        let find = || Rc::new(workload::pods::by_workload(self.past, namespace, self.now));
        cache.entry(namespace.clone()).or_insert_with(find).clone()
    }
}
