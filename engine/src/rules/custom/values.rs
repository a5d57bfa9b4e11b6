//! Converts between JSON and CEL values, and measures CEL values.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use cel::Value;
use cel::objects::{Key, Map};
use serde_json::Value as Json;

use crate::Object;

/// An object as expressions see it, which is without its managedFields.
pub(super) fn json_of(object: &Object) -> Json {
    object.plain_value().unwrap_or_default()
}

/// Whole numbers are `int`, as in Kubernetes' own CEL.
pub(super) fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or_default()), Value::Int),
        Json::String(text) => Value::String(Arc::new(text.clone())),
        Json::Array(items) => Value::List(Arc::new(items.iter().map(from_json).collect())),
        Json::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| (Key::String(Arc::new(name.clone())), from_json(value)));
            Value::Map(Map { map: Arc::new(fields.collect::<HashMap<_, _>>()) })
        }
    }
}

/// `None` for a value that JSON cannot hold. It does not say which part that was, because the answer would depend on
/// the hash order of a map.
pub(super) fn to_json(value: &Value) -> Option<Json> {
    Some(match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => Json::from(*flag),
        Value::Int(number) => Json::from(*number),
        Value::UInt(number) => Json::from(*number),
        Value::Float(number) => Json::Number(serde_json::Number::from_f64(*number)?),
        Value::String(text) => Json::from(text.as_str()),
        Value::Timestamp(time) => Json::from(crate::Time::from_micros(time.timestamp_micros()).to_string()),
        Value::List(items) => items.iter().map(to_json).collect::<Option<_>>()?,
        Value::Map(map) => {
            let named = |key: &Key| if let Key::String(name) = key { Some(name.to_string()) } else { None };
            let fields = map.map.iter().map(|(key, value)| Some((named(key)?, to_json(value)?)));
            fields.collect::<Option<BTreeMap<_, _>>>()?.into_iter().collect()
        }
        _ => return None,
    })
}

/// What copying a value costs, in units of the interpreter's budget.
pub(super) fn cost(value: &Value) -> i64 {
    1 + match value {
        Value::String(text) => text.len() as i64 / 16,
        Value::Bytes(bytes) => bytes.len() as i64 / 16,
        Value::List(items) => items.iter().map(cost).sum(),
        Value::Map(map) => map.map.iter().map(|(key, value)| cost(&key.into()) + cost(value)).sum(),
        Value::Opaque(_) => {
            <&cel::objects::OptionalValue>::try_from(value).ok().and_then(|it| it.value()).map_or(0, cost)
        }
        _ => 0,
    }
}

/// The items that a macro iterates over: those of a list, or the keys of a map in sorted order.
pub(super) fn in_stable_order(value: Value) -> Value {
    let Value::Map(map) = &value else { return value };
    let mut keys: Vec<&Key> = map.map.keys().collect();
    keys.sort();
    Value::List(Arc::new(keys.into_iter().map(Value::from).collect()))
}
