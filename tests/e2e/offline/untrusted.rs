//! In every output, an object's text cannot control the terminal, and its secrets do not appear.

use serde_json::{Value, json};

use super::Sandbox;

const CONTROL_CHARACTERS: &str = "a\u{1b}[2J\r\u{9b}31m\u{202e}\u{7f}\u{85}\nFORGED: line";
const SECRET: &str = "plantedSecret123";

const READ_ONLY_LINES: [&str; 19] = [
    "replay",
    "replay -o json",
    "view health",
    "view health -o json",
    "view nodes",
    "get pods,nodes -A -o wide --show-labels",
    "get pods -A -o yaml",
    "get pods -A -o json",
    "get pods -A -o name",
    "history pod web --all",
    "history pod web -o json",
    "diff --from 2026-03-01T10:00:30Z --all",
    "diff --from 2026-03-01T10:00:30Z -o json",
    "why",
    "why pod web -o json",
    "changes --all",
    "changes -o json",
    "findings --all",
    "export",
];

fn pod(version: u32, text: &str) -> Value {
    let waiting = json!({"waiting": {"reason": "CrashLoopBackOff", "message": text}});
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "namespace": "shop", "name": "web", "uid": "u", "resourceVersion": version.to_string(), "labels": {"note": text},
            "managedFields": [{"manager": text, "fieldsV1": {"f:metadata": {"f:labels": {"f:note": {}}}}}],
        },
        "spec": {"nodeName": text, "containers": [{"name": "web", "env": [{"name": "DB_PASSWORD", "value": format!("{SECRET}{version}")}]}]},
        "status": {"phase": "Running", "containerStatuses": [{"name": "web", "state": waiting}]},
    })
}

fn sandbox_with(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let event = |minute: u32, kind: &str, text: &str| json!({"time": format!("2026-03-01T10:0{minute}:00Z"), "type": kind, "object": pod(minute + 1, text)});
    sandbox.write("events.jsonl", format!("{}\n{}\n", event(0, "ADDED", "calm"), event(1, "MODIFIED", text)));
    sandbox
}

/// Returns each read-only command line with all that it prints, from the capture and from a store of it.
fn outputs(sandbox: &Sandbox, flags: &str) -> Vec<(String, String)> {
    sandbox.output(&format!("import events.jsonl --store store {flags}"));
    let lines = READ_ONLY_LINES
        .iter()
        .flat_map(|read| [format!("{read} -f events.jsonl {flags}"), format!("{read} --store store")]);
    let run = |line: String| {
        let finished = sandbox.run(&line);
        assert_eq!(finished.code, Some(0), "{line}: {finished:?}");
        (line, finished.stdout + &finished.stderr)
    };
    lines.map(run).collect()
}

#[test]
fn no_output_can_control_a_terminal_or_forge_a_line() {
    let sandbox = sandbox_with(CONTROL_CHARACTERS);
    let outputs = outputs(&sandbox, "");
    assert!(outputs.iter().filter(|(_, text)| text.contains("FORGED")).count() >= 20);
    // `export` is left out, because it gives programs the recorded bytes unchanged.
    for (line, text) in outputs.iter().filter(|(line, _)| !line.starts_with("export")) {
        let is_control = |c: char| c != '\n' && c.is_control() || c == '\u{202e}';
        assert!(!text.contains(is_control) && !text.contains("\nFORGED"), "{line} printed {text:?}");
    }
    let yaml: Value = serde_saphyr::from_str(&sandbox.output("get pod web -o yaml --store store")).unwrap();
    assert_eq!(
        [&yaml["spec"]["nodeName"], &sandbox.json("get pod web --store store")["spec"]["nodeName"]],
        [CONTROL_CHARACTERS; 2]
    );
}

#[test]
fn secrets_and_the_users_own_patterns_appear_in_no_output() {
    let sandbox = sandbox_with("ticket ACME-12345");
    sandbox.write("config.yaml", "redact:\n  patterns: ['ACME-[0-9]+']\n");
    let outputs = outputs(&sandbox, "--config config.yaml");
    assert!(outputs.iter().filter(|(_, text)| text.contains("ticket [redacted:")).count() >= 20);
    for (line, text) in outputs {
        assert!(!text.contains(SECRET) && !text.contains("ACME"), "{line} printed {text}");
    }
}
