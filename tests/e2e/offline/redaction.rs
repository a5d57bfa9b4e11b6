//! A store whose values were redacted differently is continued, and no writer is blamed for the difference.
//!
//! `redaction/store` is what release 0.1.0 imported from `redaction/config-map.json`, as captured at 09:00.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Sandbox;

/// Fires when any key of the data other than `colour` changes.
const RULE: &str = "
name: edited
summary: the settings were edited
subject: {apiVersion: v1, kind: ConfigMap}
when: object.data.exists(key, key != 'colour' && previous.data[key] != object.data[key])
grace: 0s
message: the settings were edited
";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/offline/redaction").join(name)
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        std::fs::copy(from, to).unwrap();
        return;
    }
    std::fs::create_dir(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

/// Copies the old store, and imports into it the same ConfigMap with this patch applied.
fn continued(patch: Value, config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy(&fixture("store"), &sandbox.path("store"));
    assert!(sandbox.output("export --store store").contains("missed-before"));
    let mut object: Value = serde_json::from_slice(&std::fs::read(fixture("config-map.json")).unwrap()).unwrap();
    json_patch::merge(&mut object, &patch);
    sandbox.write("later.json", object.to_string());
    sandbox.write("config.yaml", config);
    sandbox.write("rule.yaml", RULE);
    sandbox.output(
        "import later.json --store store --captured-at 2026-03-02T10:00:00Z --config config.yaml --rules rule.yaml",
    );
    assert!(!sandbox.output("get cm app -n shop -o yaml --store store").contains("missed-before"));
    sandbox
}

/// Returns the paths that `history` shows as changed, and whether the rule fired. `diff` must show the same paths.
fn seen(sandbox: &Sandbox) -> (Vec<String>, bool) {
    let paths = |items: &Value| -> Vec<String> {
        let changes = items.as_array().unwrap().iter().flat_map(|item| item["changes"].as_array().unwrap());
        changes.map(|change| change["path"].as_str().unwrap().to_owned()).collect()
    };
    let history = paths(&sandbox.json("history cm app -n shop --store store")["versions"]);
    assert_eq!(paths(&sandbox.json("diff --from 2026-03-02T09:30:00Z --store store")["objects"]), history);
    (history, sandbox.json("findings --all --store store").to_string().contains("the settings were edited"))
}

const CONFIGS: [&str; 2] = ["{}", "redact: {hashValues: true}"];

#[test]
fn the_same_version_redacted_differently_is_no_change() {
    for config in CONFIGS {
        let sandbox = continued(json!({}), config);
        assert_eq!(seen(&sandbox), (Vec::new(), false));
        let all = sandbox.transcript(&["history cm app -n shop --all --store store"]);
        assert!(all.contains("recorded again, unchanged") && !all.contains("modified by"), "{all}");
        assert!(all.contains("redaction changed"), "{all}");
        let field = sandbox.json("history cm app -n shop --field data --store store");
        assert_eq!(field["versions"].as_array().unwrap().len(), 1, "{field}");
    }
}

#[test]
fn the_next_change_shows_nothing_that_is_newly_hidden() {
    let recoloured = json!({"metadata": {"resourceVersion": "8"}, "data": {"colour": "blue"}});
    // These two values name Secrets, and 0.1.0 redacted them. No list came in between, so a writer
    // may have changed them.
    let no_longer_hidden = ["data.TLS_SERVING_SECRET", r#"data["app.yaml"]"#];
    let sandbox = continued(recoloured.clone(), CONFIGS[0]);
    assert_eq!(seen(&sandbox).0, [&no_longer_hidden[..], &["data.colour"]].concat());
    assert!(!sandbox.output("diff --from 2026-03-02T09:30:00Z --store store").contains("half-hidden"));
    // A hash cannot be compared with a plain value.
    assert_eq!(seen(&continued(recoloured, CONFIGS[1])), (Vec::new(), false));

    let moved =
        json!({"metadata": {"resourceVersion": "8"}, "data": {"redis.conf": "port 1\nrequirepass missed-before\n"}});
    assert_eq!(seen(&continued(moved, CONFIGS[0])).0, [&no_longer_hidden[..], &[r#"data["redis.conf"]"#]].concat());
}
