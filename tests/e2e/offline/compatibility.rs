//! What a release has promised. A fixture is never rewritten, and a line of the snapshot is never removed.

use std::path::Path;

use driftlog_tests::Finished;
use serde_json::Value;

use super::Sandbox;

/// Whether `now` has all that `then` had. Later releases may add fields.
fn contains(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, value)| contains(&now[name], value)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(a, b)| contains(a, b))
        }
        _ => now == then,
    }
}

#[test]
fn each_released_store_verifies_and_says_what_it_said_then() {
    let sandbox = Sandbox::new();
    let mut stores = 0;
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores").read_dir().unwrap() {
        let store = entry.unwrap().path();
        let answers: Value = serde_json::from_slice(&std::fs::read(store.join("answers.json")).unwrap()).unwrap();
        for (line, then) in answers.as_object().unwrap() {
            let now = sandbox.json(&format!("{line} --store {}", store.display()));
            assert!(contains(&now, then), "{}: {line} gave {now:#}", store.display());
        }
        stores += 1;
    }
    assert!(stores >= 2);
}

/// Collects the flags and arguments of a subcommand, and of those below it, from `-h`.
fn flags_of(sandbox: &Sandbox, command: &str, lines: &mut Vec<String>) {
    let help = sandbox.output(&format!("{command}-h"));
    let mut section = "";
    for line in help.lines() {
        let first = line.trim_start().split("  ").next().unwrap_or_default();
        match (section, line.len() - line.trim_start().len()) {
            (_, 0) => section = line,
            ("Commands:", 2) if first != "help" => flags_of(sandbox, &format!("{command}{first} "), lines),
            ("Store and cluster:", _) if !command.is_empty() => {}
            (_, 2 | 6) if first.starts_with(['-', '<', '[']) && !first.starts_with("-h") => {
                lines.push(format!("{command}{first}"))
            }
            _ => {}
        }
    }
    lines.push(command.trim_end().into());
}

#[test]
fn commands_and_flags() {
    let mut lines = Vec::new();
    flags_of(&Sandbox::new(), "", &mut lines);
    lines.sort();
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn it_is_a_kubectl_plugin_and_completes_its_commands() {
    let plugin = Finished::of(std::process::Command::new(env!("CARGO_BIN_EXE_kubectl-driftlog")).arg("--version"));
    assert_eq!(plugin.stdout, concat!("driftlog ", env!("CARGO_PKG_VERSION"), "\n"));
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.output("completions bash"));
    let complete =
        ". ./script; COMP_WORDS=(driftlog back); COMP_CWORD=1; _driftlog driftlog back driftlog; echo ${COMPREPLY[*]}";
    assert_eq!(
        Finished::of(std::process::Command::new("bash").args(["-c", complete]).current_dir(sandbox.path(""))).stdout,
        "backtest\n"
    );
}
