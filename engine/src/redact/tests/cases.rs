//! Runs the cases in `cases.yaml`, and randomly damaged copies of their texts.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::redacted;
use crate::redact::{Redactor, without_hashes};

#[derive(Deserialize)]
struct Cases {
    texts: Vec<String>,
    settings: BTreeMap<String, String>,
    specs: Vec<Value>,
}

fn cases() -> Cases {
    serde_saphyr::from_str(include_str!("cases.yaml")).unwrap()
}

/// The input of a case. The case encloses each secret in `«` and `»`.
fn planted(case: &str) -> String {
    case.replace(['«', '»'], "")
}

fn expected(case: &str) -> String {
    regex::Regex::new("«[^»]*»").unwrap().replace_all(case, "[redacted]").into_owned()
}

#[test]
fn exactly_the_secret_is_hidden_and_only_once() {
    let Cases { texts, settings, specs } = cases();
    let mut objects = Vec::from_iter(texts.iter().map(|text| json!({"data": {"file": text}})));
    for (name, value) in &settings {
        objects.push(json!({"data": {name: value}, "spec": {name: value, "env": [{"name": name, "value": value}]}}));
    }
    objects.extend(specs.iter().map(|spec| json!({"spec": spec})));
    let mut wrong = Vec::new();
    for fields in objects.iter().map(Value::to_string) {
        let mut once = redacted("Widget", &serde_json::from_str(&planted(&fields)).unwrap());
        let twice = redacted("Widget", &once);
        let is_stable = once == twice;
        once.as_object_mut().unwrap().retain(|field, _| field == "data" || field == "spec");
        let found = without_hashes(&once.to_string()).into_owned();
        if found != expected(&fields) || !is_stable {
            wrong.push(format!("{fields}\n{found}\n"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_number_in_embedded_json_becomes_a_string() {
    let text = Redactor::new([1; 32]).text(r#"{"password": 123456, "port": 5432}"#);
    assert_eq!(without_hashes(&text), r#"{"password": "[redacted]", "port": 5432}"#);
}

#[test]
fn damaged_texts_are_redacted_once_and_for_all() {
    let texts = Vec::from_iter(cases().texts.iter().map(|case| Vec::from_iter(planted(case).chars())));
    let redactor = Redactor::new([1; 32]);
    for seed in 0..std::env::var("DRIFTLOG_SEEDS").map_or(1_000, |seeds| seeds.parse().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text = rng.choice(&texts).unwrap().clone();
        for _ in 0..rng.usize(1..5) {
            let other = rng.choice(&texts).unwrap();
            let fragment = if rng.bool() {
                other.iter().skip(rng.usize(..other.len())).take(rng.usize(..30)).copied().collect()
            } else {
                vec![rng.choice(Vec::from_iter("\"'\\\n\r :=<>{}[]-é\u{a0}".chars())).unwrap()]
            };
            let start = rng.usize(..=text.len());
            let end = if rng.u8(..8) == 0 { text.len() } else { text.len().min(start + rng.usize(..3)) };
            text.splice(start..end, fragment);
        }
        let text = String::from_iter(text);
        let once = redactor.text(&text);
        assert_eq!(redactor.text(&once), once, "seed {seed}: {text:?}");
        let words = Vec::from_iter(text.split(' '));
        let name = *rng.choice(&["password", "token", "secret", "key"]).unwrap();
        let fields = json!({"spec": {name: text, "args": words, "env": [{"name": name, "value": rng.choice(&words)}]}});
        let once = redacted("Widget", &fields);
        assert_eq!(redacted("Widget", &once), once, "seed {seed}: {text:?}");
    }
}

#[test]
fn data_is_judged_by_its_own_kind_although_the_same_data_was_seen_before() {
    let data = json!({"first": "long enough for this map to be remembered", "second": "and looked up again"});
    for kind in ["ConfigMap", "Secret", "ConfigMap", "Secret"] {
        let object = redacted("Widget", &json!({"spec": {"data": data, "kind": kind}}));
        assert_eq!(object["spec"]["data"] == data, kind == "ConfigMap", "{object}");
    }
}

#[test]
fn hashing_keeps_only_the_values_that_rules_read() {
    let redactor = Redactor::new([1; 32]).with(serde_json::from_value(json!({"hashValues": true})).unwrap());
    let hashed = |kind: &str, namespace: &str, fields: Value| {
        let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "n", "namespace": namespace}});
        json_patch::merge(&mut object, &serde_json::from_str(&planted(&fields.to_string())).unwrap());
        let once = redactor.object(object.to_string().as_bytes()).unwrap();
        assert_eq!(redactor.object(once.json()).unwrap(), once);
        let mut found = once.value().unwrap();
        found.as_object_mut().unwrap().retain(|field, _| fields.get(field).is_some());
        assert_eq!(without_hashes(&found.to_string()), expected(&fields.to_string()));
    };
    let placeholders = "hypershift-request-serving-node-placeholders";
    hashed("ConfigMap", "shop", json!({"data": {"clusterName": "«a»", "empty": ""}, "binaryData": {"b": "«YQ==»"}}));
    hashed("ConfigMap", placeholders, json!({"data": {"clusterName": "a", "clusterNamespace": "b", "other": "«c»"}}));
    let variables = json!([{"name": "MODE", "value": "«true»"}, {"name": "OPENSHIFT_IMG_OVERRIDES", "value": "a=b"}]);
    hashed("Pod", "shop", json!({"spec": {"containers": [{"env": variables, "image": "web"}]}}));
    let inner = json!({"kind": "ConfigMap", "data": {"a": "«b»"}});
    hashed("Widget", "shop", json!({"spec": {"manifest": inner, "extraEnv": {"A": "«b»"}}, "data": {"a": "b"}}));
    let maps = json!({"env": {"A": {"value": "«a»"}, "open": {"B": "«b»"}}, "env_vars": {"C": "«c»"}});
    hashed("Widget", "shop", json!({"spec": maps, "status": {"environment": "test", "envFrom": [{"name": "a"}]}}));
    let texts = ["«env:\n- name: A\n  value: a\n»", "«kind: ConfigMap\ndata: {a: b}»", "env: test\nreplicas: 2\n"];
    hashed("Widget", "shop", json!({"spec": {"patches": texts, "extraEnv": "«- name: A\n  value: a»"}}));
    let others = ["deploy env: [prod]", r#"{"kind":"ConfigMap","name":"bundle"}"#];
    hashed(
        "Widget",
        "shop",
        json!({"spec": {"notes": others, "properties": {"env": {"type": "array", "maxItems": 9}}}}),
    );

    let json = br#"{"apiVersion":"v1","kind":"Widget","metadata":{"name":"n"},"spec":{"env":{"A":4821}}}"#;
    let object = redactor.object(json).unwrap().value().unwrap();
    assert_eq!(without_hashes(&object["spec"].to_string()), r#"{"env":{"A":"[redacted]"}}"#);
}
