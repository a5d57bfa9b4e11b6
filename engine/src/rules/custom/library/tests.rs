use serde_json::{Value, json};

use crate::rules::custom::{Compiler, Evaluate, ObjectScope};
use crate::{Redactor, Time};

/// Runs an expression on a ConfigMap. A mistake at load is an error that begins with `refused`.
fn run(source: &str) -> Result<Value, String> {
    let data = json!({"a": "1", "b": "2", "bad": "("});
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": data});
    let object = Redactor::new([0; 32]).object(object.to_string().as_bytes()).unwrap();
    let expression =
        Compiler::for_object().expression(&["it"], source).map_err(|it| format!("refused: {}", it.message))?;
    ObjectScope::new(&object, Time::default()).json("it", &expression)
}

#[test]
fn expressions_mean_what_they_do_in_an_admission_policy() {
    let lines = include_str!("admission_policy.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut wrong = Vec::new();
    for line in lines {
        let outcome = run(line.trim_start_matches("fails: "));
        let is_right = match &outcome {
            Ok(value) => *value == true && !line.starts_with("fails: "),
            Err(error) => line.starts_with("fails: ") && error.starts_with("it: "),
        };
        if !is_right {
            wrong.push(format!("{line}\n  gave {outcome:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The API server of the tests is too old to take these in a new policy.
#[test]
fn the_newest_list_functions_work() {
    for source in [
        "[1, 2, 3, 4].slice(1, 3) == [2, 3]",
        "[[1], [2, 3]].flatten() == [1, 2, 3]",
        "[2, 1, 2].distinct() == [2, 1] && [1, 2].reverse() == [2, 1]",
        "['b', 'a'].sort() == ['a', 'b'] && ['bb', 'a', 'ccc'].sortBy(s, -size(s)) == ['ccc', 'bb', 'a']",
        "lists.range(3) == [0, 1, 2]",
        "[1, 2].includes(2) && 'a'.includes('a') && !'ab'.includes('a')",
    ] {
        assert_eq!(run(source), Ok(json!(true)), "{source}");
    }
}

#[test]
fn work_that_outgrows_its_arguments_is_charged() {
    for source in [
        "size(lists.range(9223372036854775807))",
        "size(lists.range(2000).distinct())",
        "sets.contains(lists.range(2000), lists.range(2000))",
        "lists.range(2000).all(i, a, lists.range(2000).all(j, b, true)) || true",
        "lists.range(5000).all(i, 'a'.find('b') == '')",
        "size(lists.range(9000).map(i, 'abcd').join('').findAll('.'))",
        &format!("size(['abcdefgh']{})", ".map(s, '%s%s%s%s'.format([s, s, s, s]))".repeat(14)),
    ] {
        assert_eq!(run(source), Err("it: it takes more than the limit of 500000 steps".into()), "{source}");
    }
    assert_eq!(run("size(lists.range(5000).transformMap(i, v, v))"), Ok(json!(5000)));
}

#[test]
fn a_map_is_visited_and_printed_in_the_order_of_its_keys() {
    let map = "'hgfedcba'.split('').transformMapEntry(i, letter, {letter: i})";
    assert_eq!(run(&format!("{map}.transformList(key, value, key).join('')")), Ok(json!("abcdefgh")));
    assert_eq!(run(&format!("'%s'.format([{map}]).substring(0, 11)")), Ok(json!("{a: 7, b: 6")));
    assert_eq!(
        run(&format!("[1, 2].transformMapEntry(i, v, {map})")),
        Err("it: transformMapEntry gives the key a twice".into())
    );
}

#[test]
fn a_failure_names_the_function_or_the_value() {
    for (source, expected) in [
        ("['a'].sum()", "it: a value has the wrong type for list.sum(), on numbers of one type or on durations"),
        ("quantity(object.data.bad)", r#"it: "(" is not a quantity such as 500m, 2Gi or 1e3"#),
        ("quantity('1e60').add(quantity('1n'))", "it: the result has more than 38 digits"),
        ("semver('1.0.0').isLessThan(quantity('1'))", "it: a value has the wrong type for a.isLessThan(b)"),
        ("quantity('1').sign()", "refused: call it as sign(quantity)"),
    ] {
        let error = run(source).unwrap_err();
        assert!(error.starts_with(expected), "{source}: {error}");
    }
}
