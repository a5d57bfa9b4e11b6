//! Input beyond a limit is refused with a message that names the limit.
//!
//! The inputs are large enough that any work which grows faster than the input would hang these tests.

use std::io::Write;

use crate::support::packing::{gzip, tar, zstd};
use crate::support::template::expand;
use crate::support::{Folder, Replayed, captures, read_error};

#[track_caller]
fn check(content: impl AsRef<[u8]>, words: &str) {
    let folder = Folder::new();
    let message = read_error(&folder, captures([folder.write("big", content)]));
    assert!(message.contains(words) && message.starts_with("big"), "{message}");
}

fn widget(spec: &str) -> String {
    format!(r#"{{"apiVersion": "a/v1", "kind": "Widget", "metadata": {{"name": "w"}}, "spec": {spec}}}"#)
}

fn yaml_widget(spec: &str) -> String {
    format!("apiVersion: a/v1\nkind: Widget\nmetadata: {{name: w}}\nspec: {spec}\n")
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn object_size() {
    check(widget(&format!("\"{}\"", "x".repeat(16 << 20))), "the limit is 16777216");
}

#[test]
fn line_length() {
    let folder = Folder::new();
    let path = folder.write("big", " ".repeat(1000));
    std::fs::File::options().write(true).open(&path).unwrap().set_len(513 << 20).unwrap();
    let message = read_error(&folder, captures([path]));
    assert!(
        message.ends_with("big, line 1: cannot be read to its end: a line or document has more than 512 MiB"),
        "{message}"
    );
}

#[test]
fn nesting() {
    for form in [widget, yaml_widget] {
        let folder = Folder::new();
        assert_eq!(Replayed::of(captures([folder.write("deep", form(&nested(110)))])).unwrap().result.objects, 1);
    }
    check(widget(&nested(100_000)), "recursion limit exceeded");
    check(yaml_widget(&nested(100_000)), "exceeds a limit (120 levels");
    let lists = r#"{"kind": "List", "items": ["#.repeat(10_000) + &"]}".repeat(10_000);
    check(lists, "lists are nested more than 8 deep");
}

#[test]
fn yaml_aliases() {
    let bomb = (1..30).map(|level| format!("\n  - &a{level} [{}]", vec![format!("*a{}", level - 1); 9].join(", ")));
    check(yaml_widget(&format!("\n  - &a0 x{}", bomb.collect::<String>())), "exceeds a limit");
    check(yaml_widget(&format!("[&a x{}]", ", *a".repeat(10_001))), "10000 aliases");
    check(yaml_widget(&format!("[&a {}{}]", "x".repeat(200_000), ", *a".repeat(9_000))), "exceeds a limit");
}

#[test]
fn layers() {
    let layered = |count| (0..count).fold(expand("<Node n1 1>").into_bytes(), |inner, _| gzip(&inner));
    let folder = Folder::new();
    assert_eq!(Replayed::of(captures([folder.write("deep", layered(8))])).unwrap().result.objects, 1);
    check(layered(9), "more than 8 layers");
}

#[test]
fn expansion_is_fatal_although_objects_came_before() {
    let mut header = tar::Header::new_gnu();
    header.set_path("zeros").unwrap();
    header.set_size(1 << 40);
    header.set_cksum();
    let mut start = tar(&vec![("node".into(), expand("<Node n1 1>").into())]);
    start.truncate(1024);
    start.write_all(header.as_bytes()).unwrap();
    check(
        [zstd(&start), zstd(&vec![0; 64 << 20]).repeat(1000)].concat(),
        "it unpacks to more than 256 MiB plus 500 times",
    );
}

#[test]
fn many_documents_on_one_line() {
    check("[]".repeat(300_000) + "{", "holds no Kubernetes objects");
    check("--- ".repeat(300_000) + "x", "holds no Kubernetes objects");
}

#[test]
fn problems_beyond_a_hundred_are_only_counted() {
    let folder = Folder::new();
    let replayed = Replayed::of(folder.capture("w", &format!("<Node n1 1>\n{}", "{nope}\n".repeat(250)))).unwrap();
    assert_eq!((replayed.summary().problems.len(), replayed.summary().problem_count), (100, 250));
}
