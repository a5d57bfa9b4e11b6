use serde_json::{Value, json};

use super::*;

fn mistake_with(fields: &Value) -> RuleMistake {
    compile_with(fields).unwrap_err()
}

fn compile_with(fields: &Value) -> Result<Compiled, RuleMistake> {
    let mut rule =
        json!({"name": "mine", "subject": {"apiVersion": "v1", "kind": "Pod"}, "when": "true", "message": "m"});
    json_patch::merge(&mut rule, fields);
    compile(&serde_json::from_value(rule).unwrap())
}

#[test]
fn a_mistake_has_the_path_of_its_field_and_its_offset_in_the_value() {
    let variable = |name: &str, expression: &str| json!({"name": name, "expression": expression});
    for (fields, expected) in [
        (json!({"subject": {"kind": "pods"}}), ("subject.kind", None)),
        (json!({"when": "'é' == nope"}), ("when", Some(7))),
        (json!({"when": "'é' == 'é' &&\n1 === 2"}), ("when", Some(18))),
        (json!({"when": "object.old == 'old' || old"}), ("when", Some(23))),
        (json!({"when": "object.trimm.trimm() == ''"}), ("when", Some(13))),
        (json!({"when": "true &&\n"}), ("when", Some(7))),
        (json!({"message": "{{ object }} é {{ nope }}"}), ("message", Some(18))),
        (json!({"message": "a {{ object"}), ("message", Some(2))),
        (json!({"variables": [variable("a", "1"), variable("a", "2")]}), ("variables.1.name", None)),
        (json!({"variables": [variable("a", "1 + b")]}), ("variables.0.expression", Some(4))),
    ] {
        let mistake = mistake_with(&fields);
        assert_eq!((mistake.path.join(".").as_str(), mistake.offset), expected, "{fields}: {}", mistake.message);
    }
}

#[test]
fn the_keys_name_a_variable_and_the_spot_is_a_line_of_its_expression() {
    let mistake = mistake_with(&json!({"variables": [{"name": "a", "expression": "1 +\n  nope\n"}]}));
    assert_eq!(mistake.keys, ["variables", "a", "expression"]);
    assert_eq!(mistake.spot, Some(("  nope".into(), 2)));
}

#[test]
fn what_only_an_admission_policy_has_is_refused_with_the_reason() {
    for (when, expected, offset) in [
        ("true && request.operation == 'UPDATE'", "`request` exists only during admission", 8),
        ("authorizer.group('').resource('pods').check('get').allowed()", "`authorizer` asks the API server", 0),
        ("object.a < params.limit", "name that object under `related`", 11),
        ("has(namespaceObject.metadata.labels)", "kind: Namespace", 4),
        ("url(object.a).getHost() == ''", "`url` belongs to Kubernetes' URL library", 0),
        ("cidr('10.0.0.0/8').containsIP(object.a)", "`cidr` belongs to Kubernetes' CIDR library", 0),
        ("format.uuid().validate(object.a).hasValue()", "`format.uuid` belongs to Kubernetes' format library", 7),
        ("variables.ready", "no entry of `variables` before this expression is named `ready`", 10),
        ("lastChange(previous.spec).observed", "give it a field of `object` or of one related object", 0),
    ] {
        let mistake = mistake_with(&json!({"when": when}));
        assert!(mistake.message.contains(expected) && mistake.offset == Some(offset), "{when}: {mistake:?}");
    }
}

#[test]
fn a_bad_literal_is_a_mistake_but_a_recorded_rule_with_one_still_runs() {
    let variables = json!([{"name": "a", "expression": "quantity('1 Gi')"}]);
    for (fields, expected, place) in [
        (json!({"when": "object.a.matches('a(')"}), "not a regular expression: unclosed group", ("when", 17)),
        (json!({"when": "matches('(', '[')"}), "\"[\" is not a regular expression", ("when", 13)),
        (json!({"message": "is {{ 'a'.findAll('*', 1) }}"}), "not a regular expression", ("message", 18)),
        (json!({"variables": variables}), "not a quantity", ("variables.0.expression", 9)),
        (json!({"when": "semver('v1.2.3') == semver('v1', true)"}), "not a semantic version", ("when", 7)),
        (json!({"when": "passed(timestamp('today'))"}), "not a time", ("when", 17)),
        (json!({"when": "duration('soon') > duration('1h')"}), "not a duration", ("when", 9)),
    ] {
        let mistake = compile_with(&fields).unwrap().bad_literal.unwrap();
        assert!(mistake.message.contains(expected), "{fields}: {mistake:?}");
        assert_eq!((mistake.path.join(".").as_str(), mistake.offset.unwrap()), place, "{fields}");
    }
    let fine = json!({"when": "isQuantity('?') || semver('v1', true).major() == 1 || '('.matches(object.a)"});
    assert_eq!(compile_with(&fine).unwrap().bad_literal, None);
}

#[test]
fn relations_and_targets_that_cannot_work_are_refused() {
    let pods = |lookup: &str, value: Value| json!({"apiVersion": "v1", "kind": "Pod", lookup: value});
    let named_after = |other: &str| pods("name", json!(format!("{other}.metadata.name")));
    let fix = |target: Value| json!({"summary": "s", "patch": "{}", "target": target});
    for (fields, expected) in [
        (
            json!({"related": {"a": named_after("b"), "b": named_after("c"), "c": named_after("b")}}),
            "related.b: it builds on itself: b needs c needs b",
        ),
        (json!({"related": {"a": named_after("previous")}}), "related.a.name: `previous` cannot be used in"),
        (json!({"related": {"a": pods("name", json!("health(object).state"))}}), "related.a.name: `health` cannot"),
        (json!({"related": {"a": pods("all", json!(true))}, "fix": fix(json!("a"))}), "fix.target: `a` is a list"),
        (json!({"related": {"a": named_after("object")}, "fix": fix(json!("b"))}), "fix.target: unknown entry `b`"),
        (json!({"subject": {"kind": "*"}, "fix": fix(Value::Null)}), "fix: a rule for any kind cannot patch"),
        (json!({"subject": {"kind": "*", "apiVersion": "apps"}}), "subject.apiVersion: with the kind `*`"),
        (json!({"subject": {"apiVersion": null}}), "subject.apiVersion: write it as in a manifest"),
        (json!({"reason": "Too {{ 1 }}"}), "reason: use one word"),
    ] {
        let mistake = mistake_with(&fields);
        let text = format!("{}: {}", mistake.keys.join("."), mistake.message);
        assert!(text.starts_with(expected), "{fields}: {text}");
    }
}
