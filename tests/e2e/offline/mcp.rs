//! `mcp`, through the official client library.

use std::process::Stdio;

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

use super::{Sandbox, items};

struct Client {
    service: RunningService<RoleClient, ()>,
    server: tokio::process::Child,
}

impl Client {
    async fn start(sandbox: &Sandbox, flags: &str) -> Client {
        let mut command = tokio::process::Command::from(sandbox.command(&format!("mcp {flags}")));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let service = ().serve((server.stdout.take().unwrap(), server.stdin.take().unwrap())).await.unwrap();
        Client { service, server }
    }

    /// Returns the answer, which has `error` if the call failed.
    async fn call(&self, tool: &str, arguments: Value) -> Value {
        let request =
            CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments.as_object().unwrap().clone());
        let result = self.service.call_tool(request).await.unwrap();
        let text = &result.content[0].as_text().unwrap().text;
        assert!(text.len() < 60_000 && text.starts_with(r#"{"notice":"Everything under `data`"#), "{text:.200}");
        let answer: Value = serde_json::from_str(text).unwrap();
        assert_eq!(result.is_error, Some(answer["error"].is_string()));
        answer
    }
}

#[tokio::test]
async fn each_tool_is_listed_as_read_only_and_answers() {
    let sandbox = Sandbox::new();
    sandbox.output("demo --store demo");
    let before = sandbox.json("verify --store demo");
    let mut client = Client::start(&sandbox, "--store demo").await;
    let id = client.call("findings", json!({"all": true})).await["data"]["findings"][1]["id"].clone();

    let settings = json!({"kind": "configmap", "name": "web-settings"});
    let calls = [
        ("health", json!({}), "/failing/0/likelyCause/object/name", json!("web-settings")),
        (
            "why",
            json!({"kind": "deploy", "name": "web", "namespace": "shop"}),
            "/causes/0/writer",
            json!("kubectl-edit"),
        ),
        ("changes", json!({"namespace": "shop", "by": "edit"}), "/changes/0/changes/0/to", json!("0")),
        ("findings", json!({"all": true}), "/findings/0/state", json!("resolved")),
        ("explain", json!({"id": id}), "/finding/rule", json!("request-serving-nodes")),
        ("history", settings.clone(), "/versions/1/changes/0/from", json!("10")),
        ("get", settings, "/data/POOL_SIZE", json!("0")),
        ("diff", json!({"kind": "cm", "from": "20m"}), "/objects/0/writes/0/writer", json!("kubectl-edit")),
    ];
    let tools = client.service.list_all_tools().await.unwrap();
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &*tool.name)), calls.each_ref().map(|call| call.0));
    assert!(tools.iter().all(|tool| tool.annotations.as_ref().unwrap().read_only_hint == Some(true)));
    for (tool, arguments, pointer, expected) in calls {
        let answer = client.call(tool, arguments).await;
        assert_eq!(answer["data"].pointer(pointer), Some(&expected), "{tool}: {answer:#}");
    }

    client.service.cancel().await.unwrap();
    assert!(client.server.wait().await.unwrap().success());
    assert_eq!(sandbox.json("verify --store demo"), before);
}

#[tokio::test]
async fn answers_are_cut_to_size_and_no_argument_names_another_file() {
    let (sandbox, _) = super::why::staged();
    sandbox.write("other.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: private}\n");
    let client = Client::start(&sandbox, "-f outages.zst").await;

    let pods = client.call("get", json!({"kind": "pods,replicasets,events"})).await;
    assert!(pods["cut"][0].as_str().unwrap().starts_with("items has only the first"), "{}", pods["cut"]);
    assert!(!items(&pods["data"]["items"]).is_empty());

    let attempts = [
        json!({"kind": "configmap", "filename": "other.yaml"}),
        json!({"kind": "configmap", "name": "--filename=other.yaml"}),
        json!({"kind": "--filename=other.yaml", "name": "configmap"}),
        json!({"kind": "configmap", "name": "private", "namespace": "default --filename=other.yaml"}),
        json!({"kind": ["configmap", "-f", "other.yaml"]}),
        json!({"name": "private"}),
    ];
    for arguments in attempts {
        let answer = client.call("get", arguments).await;
        assert!(answer["error"].is_string() && answer["data"].is_null(), "{answer}");
    }
    assert!(client.service.call_tool(CallToolRequestParams::new("pause")).await.is_err());
}
