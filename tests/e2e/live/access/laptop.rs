//! With only a kubeconfig, the command line finds the cluster's daemon and reaches it through the API server.

use driftlog_tests::fixtures::widget;
use driftlog_tests::{Finished, Served, get, wait_for};
use serde_json::{Value, json};

use super::{RULE, serving};
use crate::live::deployment::helm::Helm;
use crate::live::{assert_says, driftlog, text};

const SERVICE: &str = "driftlog/recorder-web";

#[test]
fn commands_kubectl_and_the_timeline_reach_the_daemon_of_the_current_context() {
    let Some((helm, mut plane)) = Helm::with_cluster() else { return };
    let (in_cluster, port) = serving(&plane, "watch: []", "");
    plane.put_behind_service(SERVICE, &port.address);
    let _daemon = in_cluster.run("observe");
    let small = plane.apply(&widget("shop/a", 1));
    plane.apply(&widget("bank/b", 1));
    wait_for("both commands", || in_cluster.commands(RULE), |all| all.len() == 2);

    let ada = plane.account("ada");
    plane.allow(&ada, Some("shop"), json!([{"apiGroups": ["example.com"], "resources": ["*"], "verbs": ["list"]}]));
    let laptop = driftlog(&plane, "").with_kubeconfig(ada.kubeconfig.clone());
    let run = |line: &str| Finished::of(&mut laptop.command(&Vec::from_iter(line.split(' '))));
    assert_says(&run("findings").stderr, &["nothing has been recorded"]);

    // From here on, every right but the one to list Widgets comes from the chart.
    helm.run("install recorder CHART", "");
    wait_for("the chart's roles", || run("findings").stderr, |error| error.contains("ada may see no history"));
    plane.kubectl(&[
        "create",
        "rolebinding",
        "ada",
        "-n",
        "shop",
        "--clusterrole=recorder-approver",
        "--user",
        &ada.user,
    ]);
    wait_for("the binding", || run("findings").code, |code| *code == Some(0));

    let findings: Value = serde_json::from_str(&run("findings -o json").stdout).unwrap();
    assert_eq!(findings["findings"].as_array().unwrap().len(), 1);
    assert_eq!(run("findings --fail-on warning").code, Some(1));
    assert_eq!(run("explain 0000").code, Some(2));
    assert_says(&run("why widget a -n shop").stdout, &["it is too small"]);
    assert_says(&run("report --out r.html").stderr, &["Wrote r.html"]);
    assert!(std::fs::read_to_string(laptop.file("r.html")).unwrap().contains("it is too small"));

    let before = jiff::Timestamp::now();
    assert_says(&run(&format!("approve {}", text(&findings["commands"][0]["id"]))).stdout, &["Approved 1 command"]);
    plane.wait_for("the remedy", &small, |now| now["spec"]["size"] == 4);
    wait_for("its history", || run("history widget a -n shop").stdout, |history| history.contains("size: 1 -> 4"));

    let served = Served::start(laptop.command(&["serve"]));
    let sizes = "kubectl get widgets -A -o jsonpath={..size}";
    assert_eq!(served.ask(sizes).stdout, "4");
    assert_eq!(served.ask(&format!("{sizes} --as {before}")).stdout, "1");
    let (page, token) = served.timeline().split_once("#token=").unwrap();
    assert!(get(page, &[]).1.contains("<title>"));
    assert_eq!(get(&format!("{page}api/recording"), &[]).0, 401);
    assert_eq!(get(&format!("{page}%2e%2e/%2e%2e/version"), &[]).0, 404);
    let (_, recording) = get(&format!("{page}api/recording"), &[("authorization", &format!("Bearer {token}"))]);
    assert_eq!(serde_json::from_str::<Value>(&recording).unwrap()["namespaces"], json!(["shop"]));

    // A client certificate opens the API server's proxy, and a token from a file tells the daemon who is asking.
    let (certificate, key) = plane.client_certificate(3);
    let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(&ada.kubeconfig).unwrap()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"client-certificate": "c.crt", "client-key": "c.key"});
    for (name, text) in [("c.crt", certificate), ("c.key", key), ("certificate.kubeconfig", kubeconfig.to_string())] {
        std::fs::write(laptop.file(name), text).unwrap();
    }
    let line = "findings --all --kubeconfig certificate.kubeconfig";
    assert_says(&run(line).stderr, &["kubectl create token", "--daemon-token-file"]);
    assert_says(&run(&format!("{line} --daemon-token-file {}", ada.token_file.display())).stdout, &["shop/a"]);
}
