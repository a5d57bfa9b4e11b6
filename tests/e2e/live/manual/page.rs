//! Finds the commands in a page of Markdown.

/// One command that a page tells its reader to type.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub command: String,
    /// The output that the page shows for it. An `sh` block shows none.
    pub shown: Option<Vec<String>>,
}

/// The commands of the page's `sh` and `console` blocks, apart from `cargo`, which is what runs this test.
pub fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n') {
            Some(("sh", script)) => steps.extend(script_steps(script)),
            Some(("console", transcript)) => steps.extend(transcript_steps(transcript)),
            _ => panic!("this block is neither `sh` nor `console`, so nothing would check it:\n{block}"),
        }
    }
    steps.retain(|step| !step.command.starts_with("cargo "));
    steps
}

/// Each line is a command, except that a here-document belongs to the line that starts it.
fn script_steps(script: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        let mut command = line.to_string();
        if let Some((_, end)) = line.split_once("<<") {
            let document: Vec<&str> = lines.by_ref().take_while(|line| *line != end).collect();
            command = format!("{line}\n{}\n{end}", document.join("\n"));
        }
        steps.push(Step { command, shown: None });
    }
    steps
}

/// A line that starts with `$ ` is a command, and the lines up to the next one are its output.
fn transcript_steps(transcript: &str) -> Vec<Step> {
    let transcript = transcript.strip_prefix("$ ").expect("a console block starts with a command");
    let step = |text: &str| {
        let mut lines = text.lines().map(String::from);
        Step { command: lines.next().unwrap(), shown: Some(lines.collect()) }
    };
    transcript.split("\n$ ").map(step).collect()
}

#[test]
fn commands_are_found_in_both_kinds_of_block() {
    let page = "Text\n```sh\ncargo test\ncat <<END\na\nEND\nls\n```\nText\n```console\n$ true\n$ echo b\nb\n```\n";
    let expected = [
        Step { command: "cat <<END\na\nEND".into(), shown: None },
        Step { command: "ls".into(), shown: None },
        Step { command: "true".into(), shown: Some(vec![]) },
        Step { command: "echo b".into(), shown: Some(vec!["b".into()]) },
    ];
    assert_eq!(steps(page), expected);
}
