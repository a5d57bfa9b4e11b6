//! Fuzzes the redactor. An input is tried as an object, as a watch event, and as the text inside an object.

#![no_main]

use std::sync::LazyLock;

use driftlog_engine::{Object, Redactor};
use serde::de::IgnoredAny;
use serde_json::json;

static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new([7; 32]));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(object) = REDACTOR.item(input, "v1", "Secret") {
        check(&object);
    } else if let Some((object, _)) = REDACTOR.watch_event(input) {
        check(&object);
    } else if let Ok(text) = str::from_utf8(input) {
        check_text(text);
    }
});

fn check_text(text: &str) {
    REDACTOR.error(text);
    let holder = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"file": text}});
    check(&REDACTOR.object(holder.to_string().as_bytes()).expect("a ConfigMap may hold any text"));
}

/// An export is redacted again when it is imported, so a second pass must change nothing.
fn check(object: &Object) {
    let once = str::from_utf8(object.json()).expect("the output is UTF-8");
    serde_json::from_str::<IgnoredAny>(once).expect("the output is JSON");
    let again = REDACTOR.object(object.json()).expect("the output is an object");
    assert_eq!(String::from_utf8_lossy(again.json()), once, "a second pass changed the object");
}
