//! Imported stores that have lost their end or their key.

use std::fs;

use serde_json::{Value, json};

use super::{Sandbox, items};

/// A head frame is a type, a length, 40 bytes of payload and a checksum.
const HEAD_FRAME_BYTES: usize = 46;

fn warnings(answer: &Value) -> String {
    items(&answer["warnings"]).iter().map(|warning| warning.as_str().unwrap()).collect()
}

#[test]
fn every_command_says_that_an_import_is_cut_short() {
    let sandbox = Sandbox::with_scenario("storage-swift-url-changed");
    sandbox.output("import incident.jsonl --store store");
    let lines = ["status", "findings", "replay", "audit", "view storage"].map(|line| format!("{line} --store store"));
    for line in &lines {
        assert_eq!(warnings(&sandbox.json(line)), "", "{line}");
    }

    let segment = sandbox.path("store/log/00000001.seg");
    let whole = fs::read(&segment).unwrap();
    for kept in [Some(whole.len() - HEAD_FRAME_BYTES), Some(whole.len() - 100), None] {
        match kept {
            Some(kept) => fs::write(&segment, &whole[..kept]).unwrap(),
            None => fs::remove_file(&segment).unwrap(),
        }
        for line in &lines {
            assert!(warnings(&sandbox.json(line)).contains("the import is cut short"), "{line} with {kept:?} bytes");
            assert!(sandbox.run(line).stderr.contains("the import is cut short"), "{line} with {kept:?} bytes");
        }
        assert_eq!(sandbox.run("verify --store store").code, Some(1), "{kept:?} bytes");
        let refused = sandbox.run("import incident.jsonl --store store");
        assert!(refused.code == Some(3) && refused.stderr.contains("cut short"), "{refused:?}");
    }
}

fn write_secret(sandbox: &Sandbox, file: &str, version: u32) {
    let metadata = json!({"namespace": "shop", "name": "db", "uid": "db", "resourceVersion": version.to_string()});
    let object = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"password": "c2FtZQ=="}});
    let event = json!({"time": format!("2026-03-02T09:0{version}:00Z"), "type": "MODIFIED", "object": object});
    sandbox.write(file, format!("{event}\n"));
}

#[test]
fn a_lost_key_is_reported_before_when_and_after_it_is_replaced() {
    let sandbox = Sandbox::new();
    write_secret(&sandbox, "first.jsonl", 1);
    write_secret(&sandbox, "second.jsonl", 2);
    sandbox.write("empty.jsonl", "");
    assert_eq!(warnings(&sandbox.json("import first.jsonl --store store")), "");
    fs::remove_file(sandbox.path("store/key")).unwrap();
    assert_eq!(warnings(&sandbox.json("history secret db --store store")), "", "reading needs no key");

    assert_eq!(sandbox.run("import empty.jsonl --store store").code, Some(2));
    assert!(warnings(&sandbox.json("status --store store")).contains("restore it"), "a failed import makes no key");

    let imported = sandbox.run("import second.jsonl --store store -o json");
    assert!(imported.stderr.contains("a new key was made"), "{imported:?}");
    assert!(warnings(&serde_json::from_str(&imported.stdout).unwrap()).contains("a new key was made"));
    for line in ["status", "history secret db", "diff --from 2026-03-02T09:01:30Z"] {
        assert!(warnings(&sandbox.json(&format!("{line} --store store"))).contains("a new key was made"), "{line}");
    }
    assert_eq!(
        warnings(&sandbox.json("diff --from 2026-03-02T09:02:00Z --store store")),
        "",
        "no redacted value changes in this period"
    );
}
