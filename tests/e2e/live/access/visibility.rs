//! Someone who may read one namespace sees that one, and no trace of another, on each route.

use driftlog_tests::fixtures::{config_map, deployment, object, widget};
use driftlog_tests::{Account, ControlPlane, Driftlog, TlsPort, wait_for, wait_until};
use serde_json::{Value, json};

use super::{RULE, serving, verbs_on_rules, viewer};
use crate::live::{assert_says, text, wait_until_recorded};

/// Every name and text that must stay hidden has this in it, and every one that must be shown has the other.
const HIDDEN: &str = "hush";
const SHOWN: &str = "plain";
const CONFIG: &str = "watch: [namespaces, nodes, pods, events, configmaps, deployments.apps]
silences: [{namespace: hush-ns, name: hush-quiet, reason: hush}, {namespace: shop, name: plain-quiet}]";

/// Gives a namespace a finding with a waiting command, a failing Deployment with an Event, and a change.
fn fill(plane: &ControlPlane, namespace: &str, word: &str) -> Value {
    let path = |name: &str| format!("{namespace}/{word}-{name}");
    plane.apply(&widget(&path("widget"), 1));
    plane.apply(&config_map(&path("settings"), word));
    let web = plane.apply(&deployment(&path("web"), json!([{"name": "WORD", "value": word}])));
    let web = plane.patch_as(&format!("{word}-scaler"), &web, json!({"spec": {"replicas": 2}}));
    let stuck =
        json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded", "message": word});
    plane.patch_status(&web, json!({"observedGeneration": 2, "conditions": [stuck]}));
    let about = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": namespace, "name": format!("{word}-web"), "uid": web["metadata"]["uid"]});
    let event = json!({"involvedObject": about, "type": "Warning", "reason": "Stuck", "message": word});
    plane.apply(&object("v1", "Event", &path("event"), event));
    plane.apply(&config_map(&path("settings"), &format!("{word} again")))
}

/// What each route answers. `target` is the namespace, the word and the ids that the routes about one object ask for.
fn answers(port: &TlsPort, driftlog: &Driftlog, account: &Account, target: &Target) -> Vec<(String, String)> {
    let Target { namespace, word, finding, command, from, to } = target;
    let web = format!("deployment {word}-web -n {namespace}");
    let lines = format!(
        "findings --all;findings -o json;audit;audit -o json;audit -o csv;explain {finding};explain {command} -o json;\
         why;why -o json;why {web};history {web};history {web} -o json;changes;changes -o json;diff --from {from};\
         get configmaps -A -o yaml;get namespaces;get events -A;view health --all;view health -o json;view nodes;\
         export;report -o markdown;report {finding} -o markdown;status;status -o json;silences;silences -o json;\
         approve {command} --dry-run"
    );
    let of_commands = lines.split(';').map(|line| {
        let finished = port.ask(driftlog, account, line);
        (line.to_owned(), finished.stdout + &finished.stderr)
    });

    let key = format!("apps/Deployment/{namespace}/{word}-web");
    let [from, to] = [from, to].map(|time| time.as_microsecond());
    let paths = format!(
        "/api/recording /api/problems /api/finding?id={finding} /api/why?id={key} /api/lanes?limit=99&width=900&from={from}&to={to} \
         /api/object?id={key} /api/events?id={key} /api/changes?limit=99 /api/comparison?from={from}&to={to} \
         /api/view?name=health /api/overview /api/story?id={finding} /api/report?from={from}&to={to} \
         /kubernetes/api/v1/configmaps /kubernetes/api/v1/namespaces /kubernetes/apis/example.com/v1/widgets \
         /kubernetes/apis/apps/v1/namespaces/{namespace}/deployments/{word}-web \
         /kubernetes/api/v1/configmaps?watch=true&timeoutSeconds=1"
    );
    let of_paths = paths.split(' ').map(|path| (path.to_owned(), port.get(&account.token, path).1));
    let state = ("/v1/state".to_owned(), port.post(&account.token, "/v1/state", &Value::Null).1);
    of_commands.chain(of_paths).chain([state]).collect()
}

struct Target {
    namespace: &'static str,
    word: &'static str,
    finding: String,
    command: String,
    from: jiff::Timestamp,
    to: jiff::Timestamp,
}

impl Target {
    /// Removes what the request itself has said, which an error may repeat.
    fn without_echo(&self, route: &str, answer: &str) -> String {
        let asked = [format!("{}-web", self.word), self.namespace.into(), self.finding.clone(), self.command.clone()];
        asked.iter().filter(|it| route.contains(*it)).fold(answer.to_owned(), |answer, it| answer.replace(it, ""))
    }
}

#[test]
fn a_user_of_one_namespace_sees_it_and_no_trace_of_another_on_each_route() {
    let Some(plane) = ControlPlane::start() else { return };
    let (driftlog, port) = serving(&plane, CONFIG, "");
    let _daemon = driftlog.run("observe");
    driftlog.wait_for_watches();
    let from = jiff::Timestamp::now();
    plane.apply(&object("v1", "Node", "hush-node", json!({})));
    fill(&plane, "hush-ns", HIDDEN);
    wait_until_recorded(&driftlog, &fill(&plane, "shop", SHOWN));
    let commands = wait_for("both commands", || driftlog.commands(RULE), |all| all.len() == 2);

    let (tenant, owner) = (viewer(&plane, "tenant", Some("shop")), viewer(&plane, "owner", None));
    plane.allow(&owner, None, verbs_on_rules(&["silence"], &[]));
    assert_eq!(
        port.ask(&driftlog, &owner, "silence -n hush-ns --name hush-other --for 1h --reason hush").code,
        Some(0)
    );
    let refused = port.ask(&driftlog, &viewer(&plane, "hush-user", Some("hush-ns")), "pause");
    assert_eq!(refused.code, Some(3));

    let [hidden, shown] = [("hush-ns", HIDDEN), ("shop", SHOWN)].map(|(namespace, word)| {
        let of_namespace = commands.iter().find(|it| it["subject"]["namespace"] == namespace).unwrap();
        let [finding, command] = ["finding", "id"].map(|field| text(&of_namespace[field]).to_owned());
        Target { namespace, word, finding, command, from, to: jiff::Timestamp::now() }
    });
    let has_trace = |answer: &str| [HIDDEN, &hidden.finding, &hidden.command].iter().any(|it| answer.contains(it));

    // Each route does show the other namespace to someone who may read it, so each could give it away.
    let for_owner = answers(&port, &driftlog, &owner, &hidden);
    let blind = for_owner.iter().filter(|(route, answer)| !has_trace(&hidden.without_echo(route, answer)));
    let blind = Vec::from_iter(blind);
    assert!(blind.is_empty(), "{blind:#?}");

    for (route, answer) in answers(&port, &driftlog, &tenant, &hidden) {
        assert!(!has_trace(&hidden.without_echo(&route, &answer)), "{route} gives away:\n{answer}");
    }
    for (route, answer) in answers(&port, &driftlog, &tenant, &shown) {
        assert!(!has_trace(&answer), "{route} gives away:\n{answer}");
        let own = shown.without_echo(&route, &answer).replace("this shows only what you may read (namespace shop)", "");
        let has_own = own.contains(SHOWN) || own.contains("shop") || route == "view nodes";
        assert!(has_own, "{route} lacks the user's own namespace:\n{answer}");
    }

    assert_says(&port.ask(&driftlog, &tenant, "view health").stderr, &["only what you may read (namespace shop)"]);
    assert_eq!(port.ask(&driftlog, &tenant, "verify").code, Some(2));
    assert_eq!(port.ask(&driftlog, &owner, "verify").code, Some(0));
    assert_eq!(port.ask(&driftlog, &owner, "audit").stdout, driftlog.output(&["audit"]));
}

#[test]
fn history_needs_the_viewer_role_and_follows_the_right_to_list_each_kind() {
    let Some(plane) = ControlPlane::start() else { return };
    let (driftlog, port) = serving(&plane, CONFIG, "");
    let _daemon = driftlog.run("observe");
    plane.apply(&config_map("shop/settings", HIDDEN));
    wait_until_recorded(&driftlog, &plane.apply(&widget("shop/plain-widget", 5)));

    let widgets = json!({"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["list"]});
    let history = json!({"apiGroups": ["driftlog"], "resources": ["history"], "verbs": ["get"]});
    let [reader, viewer, both] = ["reader", "viewer", "both"].map(|name| plane.account(name));
    plane.allow(&reader, Some("shop"), json!([widgets]));
    plane.allow(&viewer, Some("shop"), json!([history]));
    plane.allow(&both, Some("shop"), json!([widgets, history]));

    assert_says(&port.ask(&driftlog, &reader, "export").stderr, &["may see no history"]);
    assert!(!port.ask(&driftlog, &viewer, "export").stdout.contains(SHOWN));
    let exported = port.ask(&driftlog, &both, "export").stdout;
    assert!(exported.contains(SHOWN) && !exported.contains(HIDDEN), "{exported}");
    assert_says(&port.ask(&driftlog, &both, "get configmaps -n shop").stderr, &["only what you may read"]);

    // The cluster remembers a token for some seconds, so the watch begins, and is ended when the token no longer works.
    plane.delete(&object("v1", "ServiceAccount", "people/both", json!({})));
    let watch = std::thread::spawn(move || port.get(&both.token, "/kubernetes/apis/example.com/v1/widgets?watch=1"));
    wait_until("the watch to end", || watch.is_finished());
    let (status, events) = watch.join().unwrap();
    assert!(status == 401 || events.contains(SHOWN), "{status} {events}");
}
