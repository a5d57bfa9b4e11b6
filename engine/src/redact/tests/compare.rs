//! Tests what counts as a change when two versions were redacted differently.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{Object, Redactor, align_redaction, differs_only_in_redaction};

fn config_map(version: &str, data: &Value) -> Vec<u8> {
    let metadata = json!({"name": "n", "uid": "u", "resourceVersion": version});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}).to_string().into_bytes()
}

fn redactor(hashes_values: bool) -> Redactor {
    Redactor::new([1; 32]).with(serde_json::from_value(json!({"hashValues": hashes_values})).unwrap())
}

/// The keys whose values differ once the versions are comparable.
fn changed(before: &Arc<Object>, after: &Object) -> Vec<String> {
    let [old, new] = [&*align_redaction(before, after), after].map(|object| object.value().unwrap());
    new["data"].as_object().unwrap().keys().filter(|key| old["data"][key] != new["data"][key]).cloned().collect()
}

#[test]
fn what_an_earlier_release_hid_or_showed_is_no_change() {
    let mark = |secret| redactor(false).mark(secret);
    // Each row has a key, the value in the cluster, and the value as release 0.1.0 stored it.
    let values = [
        ("missed", json!("requirepass hunter2\nport 1\n"), json!("requirepass hunter2\nport 1\n")),
        ("block", json!("password: |\n  a\n  b\nport: 1\n"), json!("password: |\n  a\n  b\nport: 1\n")),
        ("half", json!("password: ab&cd\n"), json!(format!("password: {}&cd\n", mark("ab")))),
        ("wider", json!("{password: ab, port: 1}"), json!(format!("{{password: {} port: 1}}", mark("ab,")))),
        ("name", json!("secret: web-tls\nbindPW: x\n"), json!(format!("secret: {}\nbindPW: x\n", mark("web-tls")))),
        ("url", json!("redis://:$(PW)@db"), json!(format!("redis://:{}@db", mark("$(PW)")))),
        ("MAX_TOKEN", json!("4096"), json!(mark("4096"))),
        ("DB_PW", json!("hunter2"), json!("hunter2")),
    ];
    let mut actual = Value::from_iter(values.iter().map(|(key, actual, _)| (*key, actual.clone())));
    let stored = Value::from_iter(values.iter().map(|(key, _, stored)| (*key, stored.clone())));
    let relisted = redactor(false).object(&config_map("1", &actual)).unwrap();
    let before = Arc::new(Object::from_store(relisted.key().clone(), config_map("1", &stored).into()));
    assert!(differs_only_in_redaction(&before, &relisted));

    actual["missed"] = json!("requirepass hunter2\nport 2\n");
    let next = redactor(false).object(&config_map("2", &actual)).unwrap();
    assert!(!differs_only_in_redaction(&before, &next));
    // Without a new list in between, a mark that has become plain cannot be told from a writer's change.
    assert_eq!(changed(&before, &next), ["MAX_TOKEN", "missed", "name", "url"]);
    assert_eq!(changed(&Arc::new(relisted), &next), ["missed"]);
    let shown = align_redaction(&before, &next).value().unwrap();
    assert_eq!(shown["data"]["missed"], format!("requirepass {}\nport 1\n", mark("hunter2")));
}

#[test]
fn switching_the_hashing_of_values_is_no_change() {
    let data = json!({"mode": "true", "password": "a", "file": "password: a\nport: 1\n", "token": "a", "empty": ""});
    let mut edited = data.clone();
    json_patch::merge(&mut edited, &json!({"token": "b", "empty": "filled"}));
    for was_on in [false, true] {
        let before = Arc::new(redactor(was_on).object(&config_map("1", &data)).unwrap());
        assert!(differs_only_in_redaction(&before, &redactor(!was_on).object(&config_map("1", &data)).unwrap()));
        assert_eq!(changed(&before, &redactor(!was_on).object(&config_map("2", &edited)).unwrap()), ["empty", "token"]);
    }
}

#[test]
fn a_secret_that_gives_way_to_a_harmless_value_is_a_change() {
    let secrets =
        json!({"DB_PASSWORD": "hunter2", "WEBHOOK_SECRET": "Zq7x9Kp2Lm7Vw4", "file": "token: Zq7x9Kp2Lm7Vw4\n"});
    let plain = json!({"DB_PASSWORD": "{{ .Values.password }}", "WEBHOOK_SECRET": "webhook-certs", "file": "token: disabled\n"});
    let before = Arc::new(redactor(false).object(&config_map("1", &secrets)).unwrap());
    let after = redactor(false).object(&config_map("2", &plain)).unwrap();
    assert_eq!(changed(&before, &after), ["DB_PASSWORD", "WEBHOOK_SECRET", "file"]);
}

#[test]
fn a_secret_that_comes_goes_or_changes_is_a_change() {
    let token = "ghp_0123456789abcdefABCDEF0123456789abcd";
    let one =
        json!({"password": "$(OTHER)", "note": "hello", "file": "token: a\n", "more": "token: a", "url": "a://b"});
    let other =
        json!({"password": "a", "note": token, "file": "token: b\n", "more": "token: b # c", "url": "a://u:p@b"});
    for hashes_values in [false, true] {
        for [from, to] in [[&one, &other], [&other, &one]] {
            let before = Arc::new(redactor(hashes_values).object(&config_map("1", from)).unwrap());
            let after = redactor(hashes_values).object(&config_map("2", to)).unwrap();
            assert_eq!(changed(&before, &after), ["file", "more", "note", "password", "url"]);
        }
    }
}
