//! What the subcommands say about files that are incomplete, or were saved in unusual ways.

use serde_json::json;

use super::Sandbox;

#[test]
fn a_bundle_that_was_forbidden_to_list_pods_is_not_reported_as_healthy_even_once_imported() {
    let sandbox = Sandbox::new();
    let node = json!({"metadata": {"name": "a"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    std::fs::create_dir_all(sandbox.path("bundle/cluster-resources")).unwrap();
    sandbox.write("bundle/cluster-resources/nodes.json", json!([node]).to_string());
    sandbox.write("bundle/cluster-resources/pods-errors.json", r#"{"shop": "pods is forbidden"}"#);
    sandbox.output("import bundle --store imported");
    for line in ["replay bundle", "replay imported"] {
        let replayed = sandbox.run(line);
        assert_eq!(replayed.stderr.matches("pods is forbidden").count(), 1, "{replayed:#?}");
        assert!(replayed.stdout.contains("Health: incomplete"), "{replayed:#?}");
        assert_eq!(sandbox.json(line)["health"]["unseen"], json!(["Pod in shop"]));
    }
    let report = sandbox.output("report -f bundle -o markdown");
    assert!(report.contains("Not checked:** Pod in shop") && !report.contains("nothing is failing"), "{report}");
}

#[test]
fn a_source_that_yields_nothing_is_a_warning_beside_one_that_does() {
    let sandbox = Sandbox::with_scenario("node-replaced");
    sandbox.write("audit.log", "");
    let warnings = sandbox.run("get nodes -f incident.jsonl -f audit.log").stderr;
    assert!(warnings.contains("warning: audit.log: it is empty"), "{warnings}");
}

#[test]
fn configuration_and_rules_are_read_as_windows_and_web_pages_save_them() {
    let sandbox = Sandbox::new();
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let pasted = |text: &str| text.replace("  ", "\u{a0} ");
    sandbox.write("pod.yaml", pasted("apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  namespace: shop\n"));
    sandbox.write("config.yaml", utf16(&pasted("ruleFiles:\n  - rule.yaml\n")));
    let rule = "name: any-pod\nsubject:\n  apiVersion: v1\n  kind: Pod\nwhen: >\n  true\nmessage: Größe\n";
    sandbox.write("rule.yaml", pasted(rule));
    assert_eq!(sandbox.json("replay pod.yaml --config config.yaml")["findings"][0]["message"], "Größe");

    sandbox.write("rule.yaml", b"name: any-pod\nmessage: Gr\xf6\xdfe\n");
    let refusal = sandbox.run("replay pod.yaml --rules rule.yaml").stderr;
    assert!(refusal.contains("rule.yaml, line 2: the text is not UTF-8"), "{refusal}");
}
