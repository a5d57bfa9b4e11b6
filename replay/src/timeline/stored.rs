//! A store of imports as a lane, so that new sources can merge into it at any time.

use std::collections::HashSet;

use driftlog_engine::{Change, Entry, Input, Kind, Notice, Sight, State};
use driftlog_store::{Item, Selection, Store};

use crate::Result;
use crate::capture::piece::{Cover, Held, Lane, Piece, Snapshot, Timed};

pub(crate) fn lane(store: &Store) -> Result<Lane> {
    let (mut state, mut streamed) = (State::default(), HashSet::new());
    let pieces = store.read(Selection::default())?.flat_map(move |item| match item {
        // The import writes its own opening.
        Ok(Item::Entry(entry)) if entry.batch.seq == 1 => Vec::new(),
        Ok(Item::Entry(entry)) => {
            state.apply(&entry);
            pieces(entry, &state, &mut streamed).into_iter().map(Ok).collect()
        }
        Ok(Item::Damage(damage)) => vec![Err(driftlog_store::Error::Damaged(damage).into())],
        Ok(_) => Vec::new(),
        Err(error) => vec![Err(error.into())],
    });
    Ok(Lane { label: format!("the store {}", store.dir().display()), pieces: Box::new(pieces) })
}

/// A snapshot was stored as its differences from what came before, and what comes before may now change.
fn pieces(entry: Entry, after: &State, streamed: &mut HashSet<Kind>) -> Vec<Timed> {
    let mut snapshot = Snapshot::default();
    for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
        match notice {
            Notice::Sight { scope, sight: Sight::Streamed | Sight::Listed { .. } } => {
                streamed.insert(scope.kind.clone());
            }
            Notice::Bookmark(bookmark) => {
                streamed.insert(bookmark.scope.kind.clone());
            }
            Notice::Sight { scope, sight: Sight::Captured { api_version } } => {
                snapshot.covers.insert(scope.clone(), Cover { api_version: api_version.clone(), ..Cover::default() });
                after.select(&scope.into()).into_iter().for_each(|version| snapshot.add(version.object.clone()));
            }
            _ => {}
        }
    }
    let mut pieces = Vec::new();
    for input in entry.batch.inputs {
        match input {
            Input::Event(event) => {
                let (key, shows_kind) = (event.object.key(), streamed.contains(&event.object.key().kind));
                let is_covered = snapshot.covers.keys().any(|scope| scope.contains(key));
                let is_difference = event.change != Change::Deleted
                    && event.actor.is_none()
                    && (is_covered || !snapshot.covers.is_empty() && !shows_kind && after.get(key).is_some());
                if is_difference {
                    after.get(key).into_iter().for_each(|version| snapshot.add(version.object.clone()));
                } else {
                    let (change, object, actor) = (event.change, Held(event.object), event.actor);
                    pieces.push(Piece::Event { change, object, actor, shows_kind });
                }
            }
            Input::Notice(notice) if !matches!(*notice, Notice::Sight { sight: Sight::Captured { .. }, .. }) => {
                pieces.push(Piece::Notice(notice));
            }
            _ => {}
        }
    }
    pieces.extend((!snapshot.covers.is_empty()).then(|| Piece::Snapshot(Box::new(snapshot))));
    pieces.push(Piece::Tick);
    pieces.into_iter().map(|piece| (entry.batch.time, piece)).collect()
}
