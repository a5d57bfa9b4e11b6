//! Tells whether a difference between two specs could be the reason why one of them has a child fewer.

use std::collections::BTreeMap;

use serde_json::Value;

use super::super::leaves::leaves_of;
use crate::Object;

/// Values that turn a part off, or say that it is provided elsewhere.
const OFF: [&str; 9] = ["0", "none", "off", "disabled", "removed", "external", "never", "stopped", "unmanaged"];

/// The endings of the names of settings that choose how something is made.
const VARIANTS: [&str; 9] =
    ["type", "mode", "kind", "strategy", "provider", "state", "class", "classname", "compositionref.name"];

/// The values in an object's spec and annotations, by path. All items of a list have the same path.
pub(super) struct Settings(BTreeMap<String, Vec<Value>>);

impl Settings {
    pub fn of(object: &Object) -> Settings {
        let mut settings = BTreeMap::<String, Vec<Value>>::new();
        for leaf in leaves_of(&object.intent()) {
            settings.entry(leaf.keys.join(".")).or_default().push(leaf.value.clone());
        }
        Settings(settings)
    }

    /// Whether these settings may turn off something that all of `others` have on. They do if they lack a setting or an
    /// item that all the others have, or if they have a switch in a position that none of the others has.
    pub fn may_turn_off(&self, others: &[Settings]) -> bool {
        let count = |settings: &Settings, path: &str| settings.0.get(path).map_or(0, Vec::len);
        let mut paths = others.first().into_iter().flat_map(|other| other.0.keys());
        let lacks_something = paths.any(|path| others.iter().all(|other| count(other, path) > count(self, path)));

        let is_unique =
            |path: &String, value| !others.iter().any(|it| it.0.get(path).is_some_and(|all| all.contains(value)));
        let mut own = self.0.iter().flat_map(|(path, values)| values.iter().map(move |value| (path, value)));
        lacks_something || own.any(|(path, value)| is_switch(path, value) && is_unique(path, value))
    }
}

fn is_switch(path: &str, value: &Value) -> bool {
    let text = crate::object::untyped::as_text(value).to_lowercase();
    let name = path.to_lowercase();
    let picks_variant = VARIANTS.iter().any(|it| name.ends_with(it));
    let names_replacement = ["existing", "external", "secretname", "secretref"].iter().any(|it| name.contains(it));
    ["true", "false", "on"].contains(&text.as_str())
        || OFF.contains(&text.as_str())
        || picks_variant
        || names_replacement
}
