//! The rule `write-fight`: which repeated changes of one field are a fight, and which happen by design.

use serde_json::{Value, json};

use super::stream::{Stream, managed_fields, opened, time, time_of_second};

/// Returns an object whose `spec.field` has this value, which this manager owns.
fn written(manager: &str, value: Value) -> Value {
    let owners = managed_fields(manager, json!({"f:spec": {"f:field": {}}}));
    json!({"metadata": {"managedFields": owners}, "spec": {"field": value}})
}

/// Returns an object without that field. managedFields does not show who removed it.
fn cleared() -> Value {
    json!({"metadata": {"managedFields": managed_fields("creator", json!({"f:spec": {}}))}, "spec": {}})
}

/// Alternates between two versions, and keeps each for its number of seconds.
fn take_turns(stream: &mut Stream, what: &str, rounds: u32, [(first, held), (second, rest)]: [(Value, u32); 2]) {
    for start in (0..rounds).map(|round| round * (held + rest)) {
        stream.event_at_second(start, "MODIFIED", what, first.clone());
        stream.event_at_second(start + held, "MODIFIED", what, second.clone());
    }
}

#[test]
fn writers_that_promptly_undo_each_other_and_keep_on_are_in_a_fight() {
    let mut stream = Stream::default();
    let mut turns = |name: &str, rounds, sides| take_turns(&mut stream, &format!("Widget {name}"), rounds, sides);
    turns("polled", 5, [(written("argo", json!(0)), 60), (written("hpa", json!(1)), 60)]);
    turns("script", 5, [(written("kubectl-patch", json!(0)), 1), (written("operator", json!(1)), 10)]);
    turns("switch", 5, [(written("one", json!(true)), 5), (written("other", json!(false)), 5)]);
    turns("lists", 5, [(written("one", json!(["a"])), 30), (written("other", json!(["b", "c"])), 30)]);
    turns("stripped", 40, [(written("labeller", json!("x")), 1), (cleared(), 1)]);
    turns("unowned", 40, [(json!({"spec": {"field": 1}}), 1), (json!({"spec": {"field": 2}}), 1)]);
    let status = |writer: &str| {
        let owners = managed_fields(writer, json!({"f:status": {"f:phase": {}}}));
        json!({"metadata": {"managedFields": owners}, "status": {"phase": writer}})
    };
    turns("status", 5, [(status("one"), 60), (status("other"), 60)]);
    for round in 0..5 {
        stream.put(2 * round, "Widget varying", written("argo", json!(2)));
        stream.put(2 * round + 1, "Widget varying", written("hpa", json!(4 + round)));
    }
    assert_eq!(
        opened(&stream.replay(120)),
        [
            r#"lists resolved 09:03: spec.field keeps flipping between ["a"] (by one) and ["b","c"] (by other)"#,
            "polled resolved 09:06: spec.field keeps flipping between 0 (by argo) and 1 (by hpa)",
            "script resolved 09:00: spec.field keeps flipping between 0 (by kubectl-patch) and 1 (by operator)",
            r#"status resolved 09:06: status.phase keeps flipping between "one" (by one) and "other" (by other)"#,
            r#"stripped resolved 09:00: spec.field keeps flipping between "x" (by labeller) and absent (by an unknown writer)"#,
            "switch resolved 09:00: spec.field keeps flipping between false (by other) and true (by one)",
            "unowned resolved 09:00: spec.field keeps flipping between 1 (by an unknown writer) and 2 (by an unknown writer)",
            "varying resolved 09:06: spec.field keeps flipping between 2 (by argo) and 6 (by hpa)",
        ]
    );
}

#[test]
fn what_happens_by_design_is_no_fight() {
    let mut stream = Stream::default();
    let mut turns = |what: &str, rounds, sides| take_turns(&mut stream, what, rounds, sides);
    turns("Widget trigger", 50, [(written("cron", json!("now")), 1), (cleared(), 9)]);
    turns("Widget emptied", 50, [(written("cron", json!("now")), 1), (written("worker", json!("")), 9)]);
    turns("Widget relabelled", 8, [(written("olm", json!("x")), 2), (cleared(), 0)]);
    turns("Widget tainted", 50, [(written("scaler", json!(["a", "x"])), 5), (written("nodes", json!(["a"])), 5)]);
    turns("Widget requested", 50, [(written("cron", json!(true)), 1), (written("worker", json!(false)), 29)]);
    turns("Widget person", 9, [(written("kubectl-edit", json!(0)), 1), (written("operator", json!(1)), 40)]);
    turns("Widget scheduled", 9, [(written("cron", json!(0)), 1), (written("operator", json!(1)), 120)]);
    turns("Widget twice", 2, [(written("argo", json!(0)), 1), (written("hpa", json!(1)), 1)]);
    turns("Widget alone", 50, [(written("hpa", json!(0)), 1), (written("hpa", json!(1)), 1)]);
    turns("Lease leader", 50, [(written("one", json!(0)), 1), (written("other", json!(1)), 1)]);
    turns("Widget flapping", 50, [(json!({"status": {"ready": false}}), 1), (json!({"status": {"ready": true}}), 1)]);
    let usage = |manager: &str, pods: u32| {
        let mut owners = managed_fields(manager, json!({"f:status": {"f:used": {"f:pods": {}}}}));
        owners[0]["subresource"] = json!("status");
        (json!({"metadata": {"managedFields": owners}, "status": {"used": {"pods": pods.to_string()}}}), 1)
    };
    turns("ResourceQuota compute", 50, [usage("kube-apiserver", 11), usage("kube-controller-manager", 10)]);
    turns("Node cordoned", 50, [(json!({"spec": {"unschedulable": true}}), 1), (json!({"spec": {}}), 1)]);
    for turn in 0..50 {
        let writer = ["argo", "hpa"][turn as usize % 2];
        stream.event_at_second(turn, "MODIFIED", "Widget growing", written(writer, json!(turn)));
        stream.event_at_second(turn, "MODIFIED", "Widget reset", written(writer, json!(turn * (turn % 2))));
        stream.event_at_second(turn, "MODIFIED", "Widget heartbeat", written(writer, json!(time(turn % 2))));

        // The manager's own time moves when the field goes, so it was the one that removed it.
        let mut own = if turn % 2 == 0 { written("creator", json!("x")) } else { cleared() };
        own["metadata"]["managedFields"][0]["time"] = json!(time_of_second(turn));
        stream.event_at_second(turn, "MODIFIED", "Widget own-lock", own);

        // A watch that catches up brings these at once, though they were written five minutes apart.
        let mut late = written(writer, json!(turn % 2));
        late["metadata"]["managedFields"][0]["time"] = json!(time(turn * 5));
        stream.put(250, "Widget caught-up", late);
    }
    assert_eq!(opened(&stream.replay(300)), [""; 0]);
}
