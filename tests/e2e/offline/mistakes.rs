//! Bad usage and bad input give one message with the cause and the place, give the right exit code, and lose no data.

use std::process::Stdio;

use super::Sandbox;

#[test]
fn each_mistake_gets_one_clear_message() {
    let sandbox = Sandbox::with_scenario("storage-swift-url-changed");
    sandbox.write("typo.yaml", "mode: enforce\nrules:\n  storage-endpoint:\n    grase: 1m\n");
    sandbox.write("notes.txt", "nothing to see\n");
    let transcript = sandbox.transcript(&[
        "findings",
        "run --config typo.yaml",
        "run --config absent.yaml",
        "run",
        "check --kubeconfig absent",
        "replay absent.jsonl",
        "replay notes.txt",
        "import notes.txt --store fresh",
        "import incident.jsonl --store .",
        "findings --store absent",
        "findings -f incident.jsonl --at soon",
        "findings -f incident.jsonl --store other",
        "explain ffff -f incident.jsonl",
        "get confgs -f incident.jsonl",
        "get config nameless -f incident.jsonl",
        "get config -f incident.jsonl --at 2020-01-01",
        "history config -f incident.jsonl",
        "diff --from 1h --to 2h -f incident.jsonl",
        "verify -f incident.jsonl",
        "backtest -f incident.jsonl",
    ]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_malformed_line_is_named_and_the_rest_is_read_unless_strict() {
    let sandbox = Sandbox::with_scenario("storage-swift-url-changed");
    let whole = std::fs::read_to_string(sandbox.path("incident.jsonl")).unwrap();
    let mut lines: Vec<&str> = whole.lines().collect();
    lines.insert(2, r#"{"type": "MODIFIED", "object": {"kind": oops}}"#);
    sandbox.write("broken.jsonl", lines.join("\n"));

    let lenient = sandbox.run("import broken.jsonl --store store");
    assert!(lenient.code == Some(0) && lenient.stderr.starts_with("warning: broken.jsonl, line 3:"), "{lenient:?}");
    assert_eq!(lenient.stderr.lines().count(), 1);
    let stored = sandbox.output("export --store store");
    assert_eq!(sandbox.json("replay store")["events"], sandbox.json("replay incident.jsonl")["events"]);

    let strict = sandbox.run("import broken.jsonl --strict --store store");
    assert!(strict.code == Some(2) && strict.stderr.starts_with("error: broken.jsonl, line 3:"), "{strict:?}");
    assert_eq!(sandbox.output("export --store store"), stored);
}

#[test]
fn an_order_with_no_daemon_is_a_failure_of_the_environment() {
    let sandbox = Sandbox::new();
    sandbox.output("demo");
    for line in ["pause", "resume", "approve abcd", "silence abcd --for 1h"] {
        let finished = sandbox.run(line);
        assert!(finished.code == Some(3) && finished.stderr.contains("no daemon is running"), "{finished:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_failure_and_a_full_disk_is() {
    let sandbox = Sandbox::with_scenario("storage-swift-url-changed");
    for line in ["export -f incident.jsonl", "replay incident.jsonl"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(sandbox.command(line).stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(0));
        if let Ok(full) = std::fs::OpenOptions::new().write(true).open("/dev/full") {
            assert_eq!(sandbox.command(line).stdout(full).stderr(Stdio::null()).status().unwrap().code(), Some(3));
        }
    }
}
