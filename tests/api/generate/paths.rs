//! Finds the path by which a user names an item. rustdoc gives the path of its definition, which is often private.

use std::collections::HashMap;

use rustdoc_types::{Crate, Item, ItemEnum};

/// Every item that users can name, with that name, in alphabetical order.
pub fn public_items(krate: &Crate) -> Vec<(String, &Item)> {
    let root = &krate.index[&krate.root];
    let mut items = Vec::new();
    collect(krate, root, root.name.as_deref().expect("a crate has a name"), &mut items);
    items.sort_by(|(a, _), (b, _)| a.cmp(b));
    items
}

fn collect<'a>(krate: &'a Crate, module: &'a Item, prefix: &str, items: &mut Vec<(String, &'a Item)>) {
    let ItemEnum::Module(module) = &module.inner else { panic!("{prefix} re-exports all of what is not a module") };
    for item in module.items.iter().map(|id| &krate.index[id]) {
        let (name, target) = match &item.inner {
            ItemEnum::Use(import) => {
                let target = import.id.and_then(|id| krate.index.get(&id));
                // The name is all that this crate promises of an item that another crate defines.
                let target = target.unwrap_or(item);
                if import.is_glob {
                    collect(krate, target, prefix, items);
                    continue;
                }
                (&import.name, target)
            }
            _ => (item.name.as_ref().expect("a public item has a name"), item),
        };

        let path = format!("{prefix}::{name}");
        match target.inner {
            ItemEnum::Module(_) => collect(krate, target, &path, items),
            _ => items.push((path, target)),
        }
    }
}

/// The public path of each of the release's items, by the path of its definition.
pub struct PublicPaths(HashMap<Vec<String>, String>);

impl PublicPaths {
    pub fn of(crates: &[Crate]) -> PublicPaths {
        let mut paths = HashMap::new();
        for krate in crates {
            for (public, item) in public_items(krate) {
                paths.extend(krate.paths.get(&item.id).map(|summary| (summary.path.clone(), public)));
            }
        }
        PublicPaths(paths)
    }

    /// `None` for a type of the release that users can receive and cannot name.
    pub fn resolve(&self, definition: &[String]) -> Option<String> {
        let [krate, modules @ .., name] = definition else { return None };
        match krate.as_str() {
            own if own.starts_with("driftlog") => self.0.get(definition).cloned(),
            // The standard library has each of its items directly in one of its top modules.
            "std" | "core" | "alloc" => Some(format!("std::{}::{name}", modules.first()?)),
            "serde_core" => Some(format!("serde::{name}")),
            other => Some(format!("{other}::{name}")),
        }
    }
}
