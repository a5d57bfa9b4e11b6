//! Compiles the entries of `related`, and orders them so that each comes after those that it builds on.

mod find;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use find::{Finder, Found};

use super::compile::{Compiler, RuleMistake, check_kind, mistake, require};
use super::definition;
use super::expression::Expression;
use crate::Kind;

/// A related kind with one of these names is taken to be cluster-scoped, whatever its group.
const CLUSTER_SCOPED_NAMES: [&str; 4] = ["Node", "Namespace", "PersistentVolume", "StorageClass"];

/// An entry of `related`.
#[derive(Debug)]
pub(super) struct Related {
    /// The name under which expressions read it.
    pub variable: String,
    pub kind: Kind,
    pub namespace: Option<Expression>,
    pub lookup: Lookup,
    /// The entry whose owners or owned objects it finds, if not the subject's.
    pub of: Option<String>,
    /// Expressions see a list, and not one object or null.
    pub is_list: bool,
    /// An expression of a later entry reads it.
    pub is_read_by_lookups: bool,
}

/// How related objects are found.
#[derive(Debug)]
pub(super) enum Lookup {
    Name(Expression),
    Names(Expression),
    Labels(Expression),
    Owner,
    Owned,
    All,
}

impl Related {
    pub fn is_cluster_scoped(&self) -> bool {
        self.kind.is_known_to_be_cluster_scoped() || CLUSTER_SCOPED_NAMES.contains(&self.kind.name.as_str())
    }

    /// The names that its expressions read.
    fn names_read(&self) -> impl Iterator<Item = &String> {
        let selector = match &self.lookup {
            Lookup::Name(expression) | Lookup::Names(expression) | Lookup::Labels(expression) => Some(expression),
            Lookup::Owner | Lookup::Owned | Lookup::All => None,
        };
        self.namespace.iter().chain(selector).flat_map(|expression| &expression.inputs.names)
    }
}

pub(super) fn compile(
    compiler: &mut Compiler,
    entries: &BTreeMap<String, definition::Related>,
) -> Result<Vec<Related>, RuleMistake> {
    let mut compiled = Vec::new();
    for (name, entry) in entries {
        compiled.push(compile_entry(compiler, name, entry)?);
        if let Some(of) = entry.of.as_ref().filter(|of| !entries.contains_key(*of)) {
            return Err(unknown_entry(&["related", name, "of"], of, entries));
        }
    }

    let names_read: BTreeSet<String> = compiled.iter().flat_map(Related::names_read).cloned().collect();
    for entry in &mut compiled {
        entry.is_read_by_lookups = names_read.contains(&entry.variable);
    }
    in_lookup_order(compiled)
}

/// The mistake of a key that must name an entry of `related`, and does not.
pub(super) fn unknown_entry(keys: &[&str], name: &str, entries: &BTreeMap<String, definition::Related>) -> RuleMistake {
    if entries.is_empty() {
        return mistake(keys, "it must name an entry of `related`, and the rule has none");
    }
    let names = Vec::from_iter(entries.keys().map(String::as_str)).join(", ");
    mistake(keys, &format!("unknown entry `{name}`, expected one of {names}"))
}

fn compile_entry(compiler: &mut Compiler, name: &str, entry: &definition::Related) -> Result<Related, RuleMistake> {
    check_kind(&["related", name], &entry.api_version, &entry.kind)?;
    let lookups = [
        compiler.optional(&["related", name, "name"], &entry.name)?.map(Lookup::Name),
        compiler.optional(&["related", name, "names"], &entry.names)?.map(Lookup::Names),
        compiler.optional(&["related", name, "labels"], &entry.labels)?.map(Lookup::Labels),
        entry.owner.then_some(Lookup::Owner),
        entry.owned.then_some(Lookup::Owned),
        entry.all.then_some(Lookup::All),
    ];
    let Ok([lookup]) = <[Lookup; 1]>::try_from(Vec::from_iter(lookups.into_iter().flatten())) else {
        return Err(mistake(&["related", name], "give exactly one of name, names, labels, owner, owned and all"));
    };
    let advice = "it goes with `owner` or `owned`; an expression can read another entry by its name";
    require(entry.of.is_none() || entry.owner || entry.owned, &["related", name, "of"], advice)?;

    Ok(Related {
        variable: name.into(),
        kind: Kind::of(&entry.api_version, &entry.kind),
        namespace: compiler.optional(&["related", name, "namespace"], &entry.namespace)?,
        is_list: !matches!(lookup, Lookup::Name(_) | Lookup::Owner),
        lookup,
        of: entry.of.clone(),
        is_read_by_lookups: false,
    })
}

/// Entries that do not build on each other stay in the order of their names.
fn in_lookup_order(mut waiting: Vec<Related>) -> Result<Vec<Related>, RuleMistake> {
    let mut ordered: Vec<Related> = Vec::new();
    while !waiting.is_empty() {
        let Some(next) = waiting.iter().position(|entry| awaited_by(entry, &waiting).is_none()) else {
            return Err(cycle_in(&waiting));
        };
        let mut entry = waiting.remove(next);
        // The owners of several objects are a list.
        entry.is_list |= ordered.iter().any(|base| base.is_list && Some(&base.variable) == entry.of.as_ref());
        ordered.push(entry);
    }
    Ok(ordered)
}

/// One of the waiting entries that this one builds on.
fn awaited_by<'a>(entry: &Related, waiting: &'a [Related]) -> Option<&'a Related> {
    waiting.iter().find(|base| entry.names_read().chain(&entry.of).any(|name| *name == base.variable))
}

/// Every waiting entry builds on another, so a walk of as many steps as there are entries ends inside a cycle.
fn cycle_in(waiting: &[Related]) -> RuleMistake {
    let walk = std::iter::successors(waiting.first(), |entry| awaited_by(entry, waiting));
    let mut names = walk.skip(waiting.len()).map(|entry| entry.variable.as_str());
    let first = names.next().unwrap_or_default();
    let cycle = Vec::from_iter([first].into_iter().chain(names.take_while(|name| *name != first)).chain([first]));
    mistake(&["related", first], &format!("it builds on itself: {}", cycle.join(" needs ")))
}
