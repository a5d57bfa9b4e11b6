//! How `get`, `history` and `diff` read what a person names: kinds, names and namespaces.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use driftlog_engine::{Kind, State};
use driftlog_replay::{KindName, plural_of};

/// Takes `KIND NAME` or `KIND/NAME`.
pub fn split<'a>(kind: &'a str, name: Option<&'a str>) -> Result<(&'a str, Option<&'a str>)> {
    match (kind.split_once('/'), name) {
        (Some(_), Some(name)) => bail!("{kind} names an object already, so {name:?} is one name too many"),
        (Some((kind, name)), None) => Ok((kind, Some(name))),
        (None, name) => Ok((kind, name)),
    }
}

/// As kubectl takes it in full: `deployments.apps`.
pub fn resource(kind: &Kind) -> String {
    qualified(plural_of(kind), kind)
}

/// As kubectl prints it before a name: `deployment.apps`.
pub fn singular(kind: &Kind) -> String {
    qualified(kind.name.to_lowercase(), kind)
}

fn qualified(word: String, kind: &Kind) -> String {
    if kind.group.is_empty() { word } else { format!("{word}.{}", kind.group) }
}

/// The one kind that a name means among those in the state.
pub fn resolve(name: &KindName, state: &State) -> Result<Kind> {
    let covered = state.ledger().coverage().map(|(scope, _)| &scope.kind);
    let present: BTreeSet<&Kind> = state.objects().map(|version| &version.object.key().kind).chain(covered).collect();
    match name.resolve(present.iter().copied()).as_slice() {
        [kind] => Ok(kind.clone()),
        [] => {
            let likeness = |kind: &&Kind| strsim::jaro_winkler(&plural_of(kind), &name.to_string());
            let nearest = present.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let hint =
                nearest.filter(|kind| likeness(kind) > 0.8).map(|kind| format!("; did you mean {}?", resource(kind)));
            bail!("no kind called \"{name}\" was recorded{}", hint.unwrap_or_default())
        }
        several => bail!("\"{name}\" could mean {}", Vec::from_iter(several.iter().map(resource)).join(" or ")),
    }
}
