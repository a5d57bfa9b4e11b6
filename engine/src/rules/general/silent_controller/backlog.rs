//! For each controller, the objects that wait for it. It is derived from the findings of the rules that report one
//! such object, and never stored.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::super::{ignored_change, missing_child, stuck_progressing};
use super::{MIN_WAITING, RULE};
use crate::rules::kubernetes::stale_generation;
use crate::state::Case;
use crate::{CaseId, FindingState, Name, Object, ObjectKey, ObjectRef, RuleInfo, State, Time};

/// The note that names the field manager which a case waits for, where the subject's status does not.
pub(crate) const CONTROLLER_NOTE: &str = "controller";
/// The note that stands in for a finding while the controller's finding reports it. It says since when.
const FOLDED_NOTE: &str = "folded-since";
/// Many unrelated operators keep these default names, so the API group must tell them apart.
const DEFAULT_NAMES: [&str; 6] = ["manager", "main", "operator", "controller", "controller-manager", "Go-http-client"];

/// The rules whose findings mean that an object waits for its controller.
fn waiting_rules() -> [&'static str; 4] {
    [stale_generation::RULE.name, ignored_change::RULE.name, missing_child::RULE.name, stuck_progressing::RULE.name]
}

/// A field manager, and its API group if its name is a default one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(super) struct Controller {
    pub manager: Name,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub group: Name,
}

impl Controller {
    /// The controller that writes the object's status.
    pub fn behind(object: &Object) -> Option<Controller> {
        object.status_writer().map(|manager| Controller::of(manager, object))
    }

    fn of(manager: &str, object: &Object) -> Controller {
        let group = if DEFAULT_NAMES.contains(&manager) { object.key().kind.group.clone() } else { Name::default() };
        Controller { manager: manager.into(), group }
    }
}

/// No decision may depend on the order of the hash map.
#[derive(Default)]
pub(crate) struct Backlogs {
    /// The objects that wait for each controller, longest first.
    waiting: BTreeMap<Controller, BTreeSet<(Time, ObjectKey)>>,
    waits_of: HashMap<ObjectKey, (Controller, Time)>,
    /// The subjects on which the rule keeps its note about a controller, and whether their finding is open.
    reports: BTreeMap<ObjectKey, (Controller, bool)>,
}

impl Backlogs {
    /// The objects that began to wait for the controller after `time`, longest first.
    pub(super) fn waiting_after(
        &self,
        controller: &Controller,
        time: Time,
    ) -> impl Iterator<Item = &(Time, ObjectKey)> {
        self.waiting.get(controller).into_iter().flatten().skip_while(move |(since, _)| *since <= time)
    }

    pub(super) fn controller_awaited_by(&self, key: &ObjectKey) -> Option<&Controller> {
        self.waits_of.get(key).map(|(controller, _)| controller)
    }

    /// The subject of the one finding about a controller: the object that has the note, or else the first to wait.
    pub(super) fn reporter_of(&self, controller: &Controller) -> Option<&ObjectKey> {
        let has_note = self.reports.iter().find(|(_, (reported, _))| reported == controller).map(|(key, _)| key);
        let waiting = self.waiting.get(controller).filter(|waiting| waiting.len() >= MIN_WAITING);
        has_note.or_else(|| waiting?.first().map(|(_, key)| key))
    }

    /// The cases that speak for the controllers which have a backlog.
    pub fn reporters(&self) -> impl Iterator<Item = CaseId> {
        self.waiting.keys().filter_map(|controller| self.reporter_case(controller))
    }

    fn reporter_case(&self, controller: &Controller) -> Option<CaseId> {
        self.reporter_of(controller).map(|key| CaseId::new(RULE.name, key))
    }

    fn is_silent(&self, controller: &Controller) -> bool {
        self.reports.values().any(|(reported, is_open)| reported == controller && *is_open)
    }

    /// Whether the finding of a silent controller takes the place of this case's.
    pub fn folds(&self, state: &State, id: &CaseId) -> bool {
        waiting_rules().contains(&id.rule.as_str())
            && state.ledger.settings.rule_named(&id.rule).is_some_and(RuleInfo::is_built_in)
            && self.controller_awaited_by(&id.subject).is_some_and(|it| self.is_silent(it))
    }

    /// Follows the change of a case. Returns the cases that must be evaluated again.
    pub fn case_changed(&mut self, state: &State, id: &CaseId) -> Vec<CaseId> {
        if id.rule == RULE.name {
            return self.refresh_report(state, id);
        }
        if waiting_rules().contains(&id.rule.as_str()) { self.refresh_wait(state, &id.subject) } else { Vec::new() }
    }

    /// Follows the change of an object, which may have a new status or a new writer of it.
    pub fn object_changed(&mut self, state: &State, key: &ObjectKey) -> Vec<CaseId> {
        if self.waits_of.contains_key(key) { self.refresh_wait(state, key) } else { Vec::new() }
    }

    fn refresh_wait(&mut self, state: &State, key: &ObjectKey) -> Vec<CaseId> {
        let new = wait_of(state, key);
        if self.waits_of.get(key) == new.as_ref() {
            return Vec::new();
        }
        let mut controllers = Vec::new();
        if let Some((controller, since)) = self.waits_of.remove(key) {
            let waiting = self.waiting.entry(controller.clone()).or_default();
            waiting.remove(&(since, key.clone()));
            if waiting.is_empty() {
                self.waiting.remove(&controller);
            }
            controllers.push(controller);
        }
        if let Some((controller, since)) = new {
            self.waiting.entry(controller.clone()).or_default().insert((since, key.clone()));
            self.waits_of.insert(key.clone(), (controller.clone(), since));
            controllers.push(controller);
        }

        let mut affected = Vec::from_iter(controllers.iter().filter_map(|controller| self.reporter_case(controller)));
        if controllers.iter().any(|controller| self.is_silent(controller)) {
            affected.extend(cases_of(state, key).map(|(id, _)| id));
        }
        affected
    }

    fn refresh_report(&mut self, state: &State, id: &CaseId) -> Vec<CaseId> {
        let case = state.ledger.cases.get(id);
        let is_open = case.and_then(|case| case.finding.as_ref()).is_some_and(|it| it.state == FindingState::Open);
        let controller = case.and_then(|case| serde_json::from_str(case.memory.notes.get(CONTROLLER_NOTE)?).ok());
        let new = controller.map(|controller: Controller| (controller, is_open));
        let old = match &new {
            Some(new) => self.reports.insert(id.subject.clone(), new.clone()),
            None => self.reports.remove(&id.subject),
        };
        if old == new {
            return Vec::new();
        }

        let mut affected = Vec::new();
        for (controller, is_open) in old.iter().chain(&new) {
            affected.extend(self.reporter_case(controller));
            let waiting = self.waiting_after(controller, Time::MIN).filter(|_| *is_open);
            affected.extend(waiting.flat_map(|(_, key)| cases_of(state, key)).map(|(id, _)| id));
        }
        affected
    }
}

fn cases_of<'a>(state: &'a State, key: &ObjectKey) -> impl Iterator<Item = (CaseId, &'a Case)> + use<'a> {
    let ids = waiting_rules().map(|rule| CaseId::new(rule, key));
    ids.into_iter().filter_map(|id| Some((id.clone(), state.ledger.cases.get(&id)?)))
}

/// The controller that an object waits for, and since when.
fn wait_of(state: &State, key: &ObjectKey) -> Option<(Controller, Time)> {
    let object = &state.get(key)?.object;
    let waits = cases_of(state, key).filter_map(|(id, case)| {
        let folded_since = || case.memory.notes.get(FOLDED_NOTE)?.parse().ok();
        let since = case.finding.as_ref().map(|finding| finding.since).or_else(folded_since)?;
        // A controller that has written the status since is at fault, but it is not silent.
        let has_answered = object.status_written_at().is_some_and(|time| time >= since.whole_seconds());
        let named = case.memory.notes.get(CONTROLLER_NOTE).map(|manager| Controller::of(manager, object));
        let controller = named.or_else(|| Controller::behind(object))?;
        let is_stuck = case.finding.as_ref().is_some_and(|finding| finding.reason == "ProgressingTooLong");
        let is_unanswered = !has_answered && !is_stuck;
        (id.rule == stale_generation::RULE.name || is_unanswered).then_some((since, controller))
    });
    waits.min().map(|(since, controller)| (controller, since))
}

/// Marks a case whose finding is about to give way to that of its controller.
pub(crate) fn fold(case: &mut Case, subject: ObjectRef, now: Time) {
    let since = case.finding.as_ref().map_or(now, |finding| finding.since);
    case.memory.uid = subject.uid;
    case.memory.notes.entry(FOLDED_NOTE.into()).or_insert_with(|| since.to_string());
}

pub(crate) fn unfold(case: &mut Case) {
    case.memory.notes.remove(FOLDED_NOTE);
}
