//! Compares what is scanned from an object's bytes with what a full parse gives. The objects are full of strings that
//! look like the keys that the scan searches for.

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::object::spelling::Spelling;
use crate::{Kind, ObjectKey};

const SEEDS: u64 = 3000;
/// Text that the searches look for. The tests put it inside strings, where it must be ignored.
const LOOK_ALIKES: [&str; 14] = [
    "a",
    "é\\",
    "}]",
    "}]}}",
    "},{",
    r#"}]},"spec":{"#,
    r#"},{"manager":"x""#,
    r#"x"manager"#,
    r#"x"time"#,
    r#"x"managedFields"#,
    r#""subresource":"status""#,
    r#""observedGeneration":0,"#,
    r#""deletionTimestamp":"2020-01-01T00:00:00Z""#,
    r#","status":{"#,
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn text(rng: &mut Rng) -> &'static str {
    if rng.u8(..4) == 0 { pick(rng, &LOOK_ALIKES) } else { pick(rng, &["a", "b", "c"]) }
}

fn time(rng: &mut Rng) -> Value {
    json!(format!("2026-03-02T09:00:0{}Z", rng.u8(..3)))
}

/// Removes about a quarter of the fields.
fn some_of(rng: &mut Rng, mut fields: Value) -> Value {
    fields.as_object_mut().unwrap().retain(|_, _| rng.u8(..4) > 0);
    fields
}

fn field_set(rng: &mut Rng, depth: u8) -> Value {
    (0..rng.u8(..=depth)).map(|_| (format!("f:{}", text(rng)), field_set(rng, depth - 1))).collect()
}

fn managed_entry(rng: &mut Rng) -> Value {
    let subresource = pick(rng, &["status", "scale"]);
    let optional = json!({"time": time(rng), "subresource": subresource, "fieldsV1": field_set(rng, 2)});
    let mut entry = some_of(rng, optional);
    entry["manager"] = json!(text(rng));
    entry
}

fn object(rng: &mut Rng, depth: u8) -> Value {
    let metadata = json!({
        "annotations": {text(rng): text(rng), "generation": "9", "deletionTimestamp": time(rng)},
        "deletionTimestamp": if rng.bool() { time(rng) } else { Value::Null },
        "generation": rng.u8(..6),
        "managedFields": Vec::from_iter((0..rng.u8(..4)).map(|_| managed_entry(rng))),
        "ownerReferences": [{"uid": "o", "apiVersion": "other/v1", "kind": "Owner", "name": "o", "controller": true}],
        "resourceVersion": rng.u8(..).to_string(),
        "uid": rng.u8(..).to_string(),
    });
    let conditions = json!([{"observedGeneration": rng.u8(..6).to_string(), "message": text(rng)}]);
    let status = json!({"observedGeneration": rng.i8(-1..6), "conditions": conditions});
    let mut whole = json!({"status": some_of(rng, status)});
    if depth > 0 {
        // `data` sorts before `metadata`, and the others after it. `spec` has the keys of metadata at the same depth.
        whole["data"] = object(rng, depth - 1);
        whole["spec"] = object(rng, depth - 1)["metadata"].take();
        whole["template"] = object(rng, depth - 1);
    }
    let mut whole = some_of(rng, whole);
    whole["apiVersion"] = json!("example.com/v1");
    whole["kind"] = json!("Widget");
    whole["metadata"] = some_of(rng, metadata);
    whole["metadata"]["name"] = json!("w");
    whole
}

fn stored(json: String) -> Object {
    Object::from_store(ObjectKey::new(Kind::of("example.com/v1", "Widget"), "", "w"), json.into_bytes().into())
}

fn least_observed(value: &Value) -> Option<i64> {
    let below = match value {
        Value::Object(fields) => fields.values().filter_map(least_observed).min(),
        Value::Array(items) => items.iter().filter_map(least_observed).min(),
        _ => None,
    };
    below.into_iter().chain(as_generation(&value["observedGeneration"])).min()
}

#[test]
fn a_scan_and_an_identity_equal_those_of_a_whole_parse() {
    let mut skipped = 0;
    for seed in 0..SEEDS {
        let value = object(&mut Rng::with_seed(seed), 1);
        let json = Spelling::new(seed).write(&value);
        let object = stored(json.clone());
        assert_eq!(object.value().unwrap(), value);

        let metadata = &value["metadata"];
        let parse_time = |time: &Value| time.as_str().map(|time| time.parse::<Time>().unwrap());
        let entries = metadata["managedFields"].as_array().into_iter().flatten().map(|entry| EntrySummary {
            manager: entry["manager"].as_str().unwrap().into(),
            time: parse_time(&entry["time"]),
            is_status: entry["subresource"] == "status",
            size: entry.to_string().matches('{').count(),
        });
        let lag = metadata["generation"].as_i64().zip(least_observed(&value)).map(|(now, observed)| now - observed);
        let scan = object.scan();
        assert_eq!(*scan.managers, Vec::from_iter(entries), "{json}");
        assert_eq!(scan.deleted_at, parse_time(&metadata["deletionTimestamp"]), "{json}");
        assert_eq!(scan.max_lag, lag.unwrap_or(0), "{json}");
        assert_eq!(object.api_version(), "example.com/v1", "{json}");
        assert_eq!(object.uid(), metadata["uid"].as_str().unwrap_or_default(), "{json}");
        assert_eq!(object.resource_version(), metadata["resourceVersion"].as_str().unwrap_or_default(), "{json}");
        assert_eq!(object.deleted_at(), scan.deleted_at, "{json}");
        let owners = Vec::from_iter(object.owner_references().into_iter().map(|it| (it.kind, it.is_controller)));
        let expected = metadata.get("ownerReferences").map(|_| (Kind::fixed("other", "Owner"), true));
        assert_eq!(owners, Vec::from_iter(expected), "{json}");
        skipped += u64::from(metadata::fields(json.as_bytes()).any(|field| field.is_compact_list));
    }
    assert!((SEEDS / 20..SEEDS / 2).contains(&skipped), "both ways must be tried, and {skipped} were skipped");
}

#[test]
fn without_managed_fields_any_change_counts_but_one_of_status() {
    for seed in 0..SEEDS / 10 {
        let mut value = object(&mut Rng::with_seed(seed), 1);
        value["metadata"]["managedFields"] = Value::Null;
        value["metadata"]["resourceVersion"] = json!("1");
        value["template"] = json!({"a": 1, "status": {"phase": "a"}});
        let before = stored(Spelling::new(seed).write(&value));
        for (pointer, counts) in [("/template/status/phase", true), ("/metadata/name", true), ("/status", false)] {
            let mut changed = value.clone();
            let Some(place) = changed.pointer_mut(pointer) else { continue };
            *place = json!("b");
            changed["metadata"]["resourceVersion"] = json!("2");
            let after = stored(Spelling::new(seed).write(&changed));
            assert!(after.may_have_overwritten(&before, true) || !counts, "seed {seed}: {pointer}");
            let is_concerned = stored(changed.to_string()).may_have_overwritten(&stored(value.to_string()), true);
            assert_eq!(is_concerned, counts, "seed {seed}: {pointer}");
        }
    }
}
