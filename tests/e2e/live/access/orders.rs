//! RBAC decides who may give an order, and the record says so.

use driftlog_tests::fixtures::widget;
use driftlog_tests::{ControlPlane, wait_for};
use serde_json::{Value, json};

use super::{RULE, approver, serving, verbs_on_rules, viewer};
use crate::live::{assert_says, text};

#[test]
fn an_unauthorised_approval_is_refused_and_recorded_and_an_authorised_one_is_sent() {
    let Some(plane) = ControlPlane::start() else { return };
    let (driftlog, port) = serving(&plane, "watch: []", "");
    let _daemon = driftlog.run("observe");
    let small = plane.apply(&widget("shop/a", 1));
    let id = text(&driftlog.wait_for_hold(RULE, "approval")["id"]).to_owned();
    let approve = format!("approve {id}");
    let order = json!({"actions": [{"approve": {"remedy": id}}]});

    let nobody = plane.account("nobody");
    let of_other_rule = viewer(&plane, "other-rule", Some("shop"));
    plane.allow(&of_other_rule, Some("shop"), verbs_on_rules(&["approve"], &["stale-config"]));
    plane.allow(&of_other_rule, Some("shop"), verbs_on_rules(&["pause", "silence"], &[]));
    let of_other_namespace = approver(&plane, "other-namespace", "bank");

    let refused = port.ask(&driftlog, &of_other_rule, &approve);
    assert_eq!(refused.code, Some(3));
    assert_says(&refused.stderr, &["other-rule may not approve", "the verb `approve`"]);
    assert_eq!(port.post(&of_other_namespace.token, "/v1/orders", &order).0, 403);

    // Someone who can run a command in the daemon's pod gets no further through the socket.
    let in_pod = |flags: &[&str]| driftlog.try_output(&[&["approve", &id], flags].concat());
    assert_says(&in_pod(&["--token-file", nobody.token_file.to_str().unwrap()]).stderr, &["nobody may not approve"]);
    assert_says(&in_pod(&["--kubeconfig", "absent", "--as", "ada"]).stderr, &["needs your token"]);

    let audit = driftlog.json(&["audit"]);
    let recorded = Vec::from_iter(audit["refusedOrders"].as_array().unwrap().iter().map(|it| text(&it["by"]["name"])));
    assert_eq!(recorded, [&of_other_rule.user, &of_other_namespace.user, &nobody.user]);
    assert_says(&driftlog.output(&["audit"]), &["Not allowed: approve on rule too-small in namespace shop"]);
    assert_eq!((&audit["commands"][0]["review"], plane.writes().len()), (&Value::Null, 0));

    // The daemon cannot be made to take a name from the request, or an order from a form on another site.
    let ada = approver(&plane, "ada", "shop");
    let as_form = [("x-forwarded-access-token", ada.token.as_str()), ("content-type", "text/plain")];
    assert_eq!(port.send("POST", "/v1/orders", &as_form, &order.to_string()).0, 415);
    let approved = port.ask(&driftlog, &ada, &format!("{approve} --as mallory --reason checked"));
    assert_says(
        &approved.stdout,
        &["spec.size: 1 -> 4", &format!("Approved 1 command, as {} (authenticated)", ada.user)],
    );

    plane.wait_for("the remedy", &small, |now| now["spec"]["size"] == 4);
    let review = driftlog.wait_for_command(RULE, "applied")["review"].clone();
    assert_eq!(review["by"], json!({"name": ada.user, "authenticated": true}));
    assert_says(text(&review["allowed"]), &["approve on rule too-small in namespace shop", "allowed by RoleBinding"]);
    assert_says(&driftlog.output(&["explain", &id]), &[&ada.user, "The cluster allowed it"]);
    assert_eq!(plane.writes(), ["patch widgets/a"]);
}

#[test]
fn each_order_needs_its_own_verb_for_all_that_it_covers() {
    let Some(plane) = ControlPlane::start() else { return };
    let (driftlog, port) = serving(&plane, "watch: []", "");
    let _daemon = driftlog.run("observe");
    let [pauser, silencer] = [plane.account("pauser"), viewer(&plane, "silencer", Some("shop"))];
    plane.allow(&pauser, None, verbs_on_rules(&["pause"], &[RULE]));
    plane.allow(&silencer, Some("shop"), verbs_on_rules(&["silence", "pause"], &[]));

    for (account, line, is_allowed) in [
        (&pauser, "pause", false),
        (&pauser, "pause --rule hot-loop", false),
        (&pauser, "silence --rule too-small --for 1h", false),
        (&pauser, "pause --rule too-small", true),
        (&silencer, "resume --rule too-small", false),
        (&silencer, "silence --rule too-small --for 1h", false),
        (&silencer, "silence -n shop* --for 1h", false),
        (&silencer, "silence -n shop --for 1h", true),
    ] {
        let finished = port.ask(&driftlog, account, line);
        assert_eq!(finished.code, Some(if is_allowed { 0 } else { 3 }), "{line}: {}", finished.stderr);
    }
    assert_eq!(driftlog.json(&["status"])["pauses"][0]["rule"], RULE);
    assert_eq!(port.ask(&driftlog, &pauser, "resume --rule too-small").code, Some(0));
    assert_eq!(driftlog.json(&["status"])["pauses"], json!([]));

    assert_says(&port.ask(&driftlog, &silencer, "silence -n shop --kind Widgt --for 1h").stderr, &["no kind"]);
    let silence = |name: u32| json!({"namespace": "shop", "name": name.to_string(), "until": "2300-01-01T00:00:00Z"});
    let actions = Vec::from_iter((0..10).map(|name| json!({"silenceAll": {"silence": silence(name)}})));
    let (_, refusal) =
        port.post(&silencer.token, "/v1/orders", &json!({"actions": actions, "reason": "x".repeat(2000)}));
    assert_says(&refusal, &["the silences of namespace shop may take 10 KiB"]);

    let id = text(&driftlog.json(&["silences"])["silences"][0]["id"]).to_owned();
    assert_eq!(port.ask(&driftlog, &viewer(&plane, "viewer", None), &format!("unsilence {id}")).code, Some(3));
    assert_eq!(port.ask(&driftlog, &silencer, &format!("unsilence {id}")).code, Some(0));
    wait_for("no silence", || driftlog.json(&["silences"])["silences"].clone(), |all| *all == json!([]));
}
