//! No secret reaches any output, whichever format it comes in. An export is used to see everything that a store holds.

use driftlog_engine::{Redaction, Settings};
use driftlog_replay::{Captures, ExportFilter, Recording, import};
use serde_json::Value;

use crate::support::template::expand;
use crate::support::{Folder, Replayed, captures, exported};

const CANARY: &str = "canary0123456789canary";
const OBJECTS: [&str; 8] = [
    "<Secret shop/a 1 data.anything=CANARY>",
    "<Config cluster 1 spec.httpSecret=CANARY>",
    r#"<Deployment shop/a 1 spec.template.spec.containers=[{"env":[{"name":"REGISTRY_HTTP_SECRET","value":"CANARY"}]}]>"#,
    r#"<Pod shop/a 1 metadata.annotations={"kubectl.kubernetes.io/last-applied-configuration":"CANARY"}>"#,
    "<Proxy cluster 1 spec.httpProxy=http://me:CANARY@proxy.example>",
    r#"<ConfigMap shop/a 1 data.pem="-----BEGIN\u0020PRIVATE\u0020KEY-----\nCANARY">"#,
    r#"<MachineConfig a 1 spec.config.storage.files=[{"contents":{"source":"data:,CANARY"}}]>"#,
    "<OAuthAccessToken sha256~CANARY 1 uid=token>",
];
const INPUT_FORMS: [(&str, &str); 9] = [
    ("object", "OBJECT"),
    ("list", r#"{"kind": "List", "items": [OBJECT]}"#),
    ("yaml", "kind: List\nitems:\n- OBJECT\n"),
    ("watch", r#"{"type": "ADDED", "object": OBJECT}"#),
    ("delete", r#"{"type": "DELETED", "object": OBJECT}"#),
    ("audit", r#"{<audit 09:00 ann create things shop/a>, "requestObject": OBJECT, "responseObject": OBJECT}"#),
    ("collection", r#"{<audit 09:00 ann deletecollection things shop/>, "responseObject": {"items": [OBJECT]}}"#),
    ("mg/namespaces/shop/core/things/a.yaml", "OBJECT"),
    ("sb/cluster-resources/things/shop.json", "[OBJECT]"),
];

/// All output for the captures: the summary, exports with and without a store, and the error of a strict read.
fn outputs(folder: &Folder, mut captures: Captures, redaction: &Redaction) -> String {
    let imported = import(captures.clone(), &folder.path("store"), Some(Settings::default()), redaction.clone());
    captures.options.redactor = captures.options.redactor.with(redaction.clone());
    let exports =
        [folder.store(), captures.clone().into()].map(|it: Recording| exported(&it, &ExportFilter::default()));
    captures.options.strict = true;
    format!("{:?} {} {:?}", imported.unwrap().summary, exports.concat(), Replayed::of(captures).err())
}

#[test]
fn every_secret_is_redacted_in_every_input_form() {
    for (path, template) in INPUT_FORMS {
        for object in OBJECTS {
            let folder = Folder::new();
            folder.write(&format!("in/{path}"), expand(&template.replace("OBJECT", object)).replace("CANARY", CANARY));
            let outputs = outputs(&folder, captures([folder.path("in")]), &Redaction::default());
            assert!(!outputs.contains(CANARY) && outputs.contains("[redacted:"), "{path}, {object}: {outputs}");
        }
    }
}

#[test]
fn messages_names_and_notices_contain_no_secret() {
    let files = [
        ("a", r#"{"type": "ERROR", "object": {"code": 500, "message": "dial https://me:CANARY@etcd.example"}}"#),
        ("a", r#"{"type": "BOOKMARK", "notice": {"gap": {"reason": "password=CANARY"}}, "object": {}}"#),
        ("a", r#"{"type": "BOOKMARK", "notice": "CANARY", "object": {}}"#),
        ("a", r#"{"type": "ADDED", "actor": "https://me:CANARY@a.example", "object": <Pod shop/a 1>}"#),
        ("a", r#"{"apiVersion": "v1", "kind": "Secret", "metadata": "CANARY"}"#),
        ("a", r#"{"apiVersion": "v1", "kind": "Secret", "data": {"a": CANARY}}"#),
        ("a", r#"{"auditID": "1", "verb": "create", "user": "CANARY"}"#),
        ("a", r#"{"auditID": "1", "verb": "create", "stageTimestamp": "CANARY"}"#),
        ("a", "{<audit 09:00 ann delete oauthaccesstokens CANARY>}"),
        ("a", "apiVersion: v1\nkind: Secret\nstringData:\n  a: *CANARY\n"),
        ("a", "apiVersion: v1\nkind: Secret\nstringData:\n  a: !!int CANARY\n"),
        ("a", "apiVersion: v1\nkind: Secret\nstringData:\n  a: !CANARY! x\n"),
        ("a", "apiVersion: v1\nkind: Secret\nstringData:\n  a: \"CANARY\n"),
        ("a", "apiVersion: v1\nkind: Secret\nstringData: {CANARY, CANARY}\n"),
        ("oauthaccesstokens/sha256~CANARY.yaml", "apiVersion: ["),
        ("oauthaccesstokens/sha256~CANARY.yaml", ""),
    ];
    for (path, template) in files {
        let folder = Folder::new();
        folder.write("in/z", expand("<Node n1 1>"));
        folder.write(&format!("in/{}", path.replace("CANARY", CANARY)), expand(template).replace("CANARY", CANARY));
        let outputs = outputs(&folder, captures([folder.path("in")]), &Redaction::default());
        assert!(!outputs.contains(CANARY), "{template}: {outputs}");
    }
}

#[test]
fn a_user_adds_paths_and_patterns() {
    let redaction = serde_saphyr::from_str("{paths: ['Pod:spec.plan'], patterns: ['acme-[0-9]+']}").unwrap();
    let folder = Folder::new();
    let binding =
        r#"{<audit 09:00 acme-1 create pods/binding shop/a>, "requestObject": {"target": {"name": "acme-2"}}}"#;
    let text = format!("<Pod shop/a 1 spec.plan=acme-gold spec.note=for-acme-3 spec.size=large>\n{binding}");
    let outputs = outputs(&folder, folder.capture("in", &text), &redaction);
    assert!(!outputs.contains("acme") && outputs.contains("large") && outputs.contains("nodeName"), "{outputs}");
}

#[test]
fn a_change_still_shows_and_a_redaction_marker_survives_another_import() {
    let folder = Folder::new();
    let versions = "<09:00 ADDED Secret a/b 1 data.a=x>\n<09:01 MODIFIED Secret a/b 2 data.a=x>\n<09:02 MODIFIED Secret a/b 3 data.a=y>";
    folder.import(&folder.capture("in", versions)).unwrap();
    let marks = |recording: &Recording| -> Vec<Value> {
        let lines = exported(recording, &ExportFilter::default());
        lines.lines().map(|line| line.parse::<Value>().unwrap()["object"]["data"]["a"].clone()).collect()
    };
    let stored = marks(&folder.store());
    assert!(stored[0] == stored[1] && stored[1] != stored[2], "{stored:?}");
    assert_eq!(marks(&folder.export(&folder.store(), &ExportFilter::default())), stored);
}
