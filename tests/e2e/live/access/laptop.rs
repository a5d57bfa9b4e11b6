//! With only a kubeconfig, the command line finds the cluster's daemon and reaches it through the API server.

use driftlog_tests::fixtures::{object, widget};
use driftlog_tests::{ControlPlane, Finished, Served, get, wait_for};
use serde_json::{Value, json};

use super::{RULE, approver, serving};
use crate::live::{assert_says, driftlog, text};

const SERVICE: &str = "recorder/driftlog-web";

#[test]
fn commands_kubectl_and_the_timeline_reach_the_daemon_of_the_current_context() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let (in_cluster, port) = serving(&plane, "watch: []", "");
    plane.put_behind_service(SERVICE, &port.address);
    let _daemon = in_cluster.run("observe");
    let small = plane.apply(&widget("shop/a", 1));
    plane.apply(&widget("bank/b", 1));
    wait_for("both commands", || in_cluster.commands(RULE), |all| all.len() == 2);

    let ada = approver(&plane, "ada", "shop");
    let laptop = driftlog(&plane, "").with_kubeconfig(ada.kubeconfig.clone());
    let run = |line: &str| Finished::of(&mut laptop.command(&Vec::from_iter(line.split(' '))));
    assert_says(&run("findings").stderr, &["nothing has been recorded"]);

    let discovery = json!({"metadata": {"annotations": {"driftlog/service": SERVICE}}});
    plane.apply(&object("rbac.authorization.k8s.io/v1", "ClusterRole", "driftlog-discovery", discovery));
    plane.allow(&ada, None, json!([{"apiGroups": ["*"], "resources": ["clusterroles"], "verbs": ["get"]}]));
    assert_says(&run("findings").stderr, &["cannot reach the daemon at the Service", "services/proxy"]);
    let proxy = json!([{"apiGroups": [""], "resources": ["services/proxy"], "verbs": ["get", "create"]}]);
    plane.allow(&ada, Some("recorder"), proxy.clone());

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
