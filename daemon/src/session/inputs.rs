//! Turns settings, and what the watches observe, into the engine's inputs.

use driftlog_adapters::Observation;
use driftlog_engine::{Change, CoverageChange, Event, Input, Notice, Scope, Settings, Started, State};

/// The one batch in which an empty engine learns the settings and a snapshot of a cluster, as for `driftlog check`.
pub fn snapshot_inputs(settings: &Settings, observations: impl IntoIterator<Item = Observation>) -> Vec<Input> {
    let empty = State::default();
    let mut batch = start_inputs(settings);
    for observation in observations {
        append(observation, &empty, &mut batch);
    }
    batch
}

/// The inputs that every run begins with.
pub(super) fn start_inputs(settings: &Settings) -> Vec<Input> {
    vec![Notice::Started(Started::current()).into(), settings_input(settings)]
}

/// The redaction patterns are not recorded, since they can give away what they hide.
pub(super) fn settings_input(settings: &Settings) -> Input {
    let mut recorded = settings.clone();
    recorded.redact = Default::default();
    Notice::Settings(recorded).into()
}

/// Whether [`append`] may compare the observation with the state, which must then include every input before it.
pub(super) fn depends_on_state(observation: &Observation) -> bool {
    matches!(observation, Observation::Listed { .. } | Observation::Sight { .. })
}

/// Adds the inputs for one observation to a batch. Of a list, only the differences from `state` are added.
pub(super) fn append(observation: Observation, state: &State, batch: &mut Vec<Input>) {
    match observation {
        Observation::Event(event) => batch.push(event.into()),
        Observation::Bookmark(bookmark) => batch.push(Notice::Bookmark(bookmark).into()),
        Observation::Missed { events, bookmark } => {
            batch.extend(events.into_iter().map(Input::from));
            batch.push(Notice::Bookmark(bookmark).into());
        }
        Observation::Listed { scope, api_version, version, objects } => {
            batch.extend(state.differences(&scope, objects).into_iter().map(Input::from));
            batch.push(Notice::Sight { scope, sight: CoverageChange::Listed { api_version, version } }.into());
        }
        Observation::Resumed { scope, missed } => {
            // The notice comes first, because events move the cursor only of a scope that is being watched.
            batch.push(Notice::Sight { scope, sight: CoverageChange::Resumed }.into());
            batch.extend(missed.into_iter().map(Input::from));
        }
        Observation::Sight { scope, sight } => {
            let removals = match sight {
                CoverageChange::NotInstalled => state.differences(&scope, Vec::new()),
                CoverageChange::Unwatched => forget_objects(&scope, state),
                _ => Vec::new(),
            };
            batch.extend(removals.into_iter().map(Input::from));
            batch.push(Notice::Sight { scope, sight }.into());
        }
        _ => {}
    }
}

/// The events that forget each object of a scope, unless another scope still covers it.
fn forget_objects(scope: &Scope, state: &State) -> Vec<Event> {
    let others = Vec::from_iter(state.ledger().coverage().map(|(other, _)| other).filter(|other| *other != scope));
    let objects = state.select(&scope.into()).into_iter().map(|version| &version.object);
    let unwatched = objects.filter(|object| !others.iter().any(|other| other.contains(object.key())));
    unwatched.map(|object| Event::new(Change::Forgotten, object.clone())).collect()
}
