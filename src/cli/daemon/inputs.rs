//! Turns settings and what the watches see into the engine's inputs.

use driftlog_adapters::Observation;
use driftlog_engine::{Change, Event, Input, Notice, Scope, Settings, Sight, Started, State};

/// The batch that every run begins with.
pub fn opening(settings: &Settings) -> Vec<Input> {
    vec![Notice::Started(Started::current()).into(), settings_input(settings)]
}

/// Redaction patterns are left out, since they can give away what they hide.
pub fn settings_input(settings: &Settings) -> Input {
    let mut recorded = settings.clone();
    recorded.redact = Default::default();
    Notice::Settings(recorded).into()
}

/// Whether [`inputs_of`] compares it with the state, which must then hold every input before it.
pub fn is_compared(observation: &Observation) -> bool {
    matches!(observation, Observation::Listed { .. } | Observation::Sight { .. })
}

pub fn inputs_of(observation: Observation, state: &State) -> Vec<Input> {
    let (events, scope, sight) = match observation {
        Observation::Event(event) => return vec![event.into()],
        Observation::Bookmark(bookmark) => return vec![Notice::Bookmark(bookmark).into()],
        Observation::Missed { events, bookmark } => {
            return events.into_iter().map(Input::from).chain([Notice::Bookmark(bookmark).into()]).collect();
        }
        Observation::Listed { scope, api_version, version, objects } => {
            (state.differences(&scope, objects), scope, Sight::Listed { api_version, version })
        }
        // The scope must be watched again before its events can move the cursor.
        Observation::Resumed { scope, missed } => {
            let resumed = Notice::Sight { scope, sight: Sight::Resumed };
            return std::iter::once(resumed.into()).chain(missed.into_iter().map(Input::from)).collect();
        }
        Observation::Sight { scope, sight: Sight::NotInstalled } => {
            (state.differences(&scope, Vec::new()), scope, Sight::NotInstalled)
        }
        Observation::Sight { scope, sight: Sight::Unwatched } => (forgotten(&scope, state), scope, Sight::Unwatched),
        Observation::Sight { scope, sight } => (Vec::new(), scope, sight),
        _ => return Vec::new(),
    };
    events.into_iter().map(Input::from).chain([Notice::Sight { scope, sight }.into()]).collect()
}

/// The objects of a scope that no other scope goes on watching.
fn forgotten(scope: &Scope, state: &State) -> Vec<Event> {
    let others: Vec<&Scope> =
        state.ledger().coverage().map(|(other, _)| other).filter(|other| *other != scope).collect();
    let objects = state.select(&scope.into()).into_iter().map(|version| &version.object);
    let unwatched = objects.filter(|object| !others.iter().any(|other| other.contains(object.key())));
    unwatched.map(|object| Event::new(Change::Forgotten, object.clone())).collect()
}
