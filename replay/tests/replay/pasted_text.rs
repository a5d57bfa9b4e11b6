//! Text that was pasted from a terminal or a web page, or saved on Windows, reads the same as the original.

use serde_json::Value;

use crate::support::template::expand;
use crate::support::{Folder, Replayed, captures, read_error};

const YAML: &str = "\
apiVersion: v1
items:
- apiVersion: v1
  data:
    notes.md: |
      # Größe
      $ kubectl get pods

      ```
      ---
    switch: on
  kind: ConfigMap
  metadata:
    creationTimestamp: \"2026-03-02T08:00:00Z\"
    name: a
    namespace: shop
kind: List
";

fn originals() -> [String; 3] {
    let stream = expand("<09:00 ADDED ConfigMap shop/a 1 data.a=Größe>\n<09:01 MODIFIED ConfigMap shop/a 2>\n");
    let pretty = stream.lines().map(|line| format!("{:#}\n", line.parse::<Value>().unwrap())).collect();
    [stream, pretty, YAML.into()]
}

/// The line with each two spaces of its indentation replaced by `step`.
fn indented_with(line: &str, step: &str) -> String {
    let content = line.trim_start_matches(' ');
    format!("{}{content}\n", step.repeat((line.len() - content.len()) / 2))
}

fn forms(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let utf16 =
        |mark: &str, bytes: fn(u16) -> [u8; 2]| format!("{mark}{crlf}").encode_utf16().flat_map(bytes).collect();
    let lines = |edit: &dyn Fn(&str) -> String| text.lines().map(edit).collect::<String>();
    let texts = [
        ("BOM", format!("\u{feff}{text}")),
        ("CRLF", crlf.clone()),
        ("CR", text.replace('\n', "\r")),
        ("no last newline", text.trim_end().into()),
        ("blank lines", format!("\n \n{}\n\t\n", text.replace("}\n{", "}\n\n{").replace("\nkind", "\n\nkind"))),
        ("indented", lines(&|line| format!("    {line}\n"))),
        ("no-break spaces", lines(&|line| indented_with(line, "\u{a0}\u{a0}"))),
        ("no-break spaces between plain ones", lines(&|line| indented_with(line, "\u{a0} "))),
        ("bash", format!("me@box:~/case$ kubectl get cm -o yaml\n{text}me@box:~/case$ \n")),
        ("bash on a Mac", format!("box:case me$ oc get cm\n{text}")),
        ("zsh", format!("➜  case git:(main) k get cm\n{text}")),
        ("PowerShell", format!("PS C:\\Users\\me> kubectl get cm\n{text}PS C:\\Users\\me>")),
        ("warnings", format!("Warning: v1 is old: use v2\nW0302 09:00:00.1 7 loader.go:2] no config\n{text}")),
        ("comments", format!("# from Ann\n// and Bob\n{text}")),
        ("fence", format!("```yaml\n{text}```\n")),
        (
            "Markdown",
            format!("# Case\n\nStatus: broken\nHere it is.\n\n```\n$ oc get cm\n{text}```\n\nNote: thanks!\n"),
        ),
        ("below a fence", format!("```sh\noc get cm\n```\n{text}")),
    ];
    let wide =
        [("UTF-16", utf16("\u{feff}", u16::to_le_bytes)), ("UTF-16, big-endian", utf16("\u{feff}", u16::to_be_bytes))];
    texts.into_iter().map(|(form, text)| (form, text.into_bytes())).chain(wide).collect()
}

#[test]
fn every_form_gives_the_same_events_and_objects() {
    let folder = Folder::new();
    let read = |content: &[u8]| {
        let replayed = Replayed::of(captures([folder.write("Output (2).TXT", content)]));
        replayed.map(|it| (it.objects(), it.problems(&folder), it.events)).map_err(|error| error.to_string())
    };
    for original in originals() {
        let clean = read(original.as_bytes());
        assert_eq!(clean.as_ref().map(|(objects, problems, _)| (objects.len(), problems.len())), Ok((1, 0)));
        for (form, content) in forms(&original) {
            assert_eq!(read(&content), clean, "{form}");
        }
    }
}

#[test]
fn the_error_for_utf_16_without_a_byte_order_mark_names_the_cause() {
    let folder = Folder::new();
    let wide: Vec<u8> = YAML.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cause = "dir/wide.yaml: it is not text in UTF-8, or in UTF-16 with a byte order mark";
    let alone = read_error(&folder, captures([folder.write("dir/wide.yaml", &wide)]));
    assert!(alone.ends_with(cause), "{alone}");
    folder.write("dir/plain.yaml", YAML);
    folder.write("dir/core", &wide);
    assert_eq!(Replayed::of(captures([folder.path("dir")])).unwrap().problems(&folder), [cause]);
}

#[test]
fn yaml_values_keep_their_types() {
    let yaml = "kind: Widget\napiVersion: a/v1\nmetadata: {name: w}\n\
                spec: {mode: 0644, switch: on, count: 1_000, quoted: \"7\", day: 2026-03-02, none: ~, 80: http}\n";
    let expected = r#"{"mode": 420, "switch": "on", "count": "1_000", "quoted": "7", "day": "2026-03-02", "none": null, "80": "http"}"#;
    let folder = Folder::new();
    let replayed = Replayed::of(folder.capture("w", yaml));
    assert_eq!(replayed.unwrap().objects()[0]["spec"], expected.parse::<Value>().unwrap());
}
