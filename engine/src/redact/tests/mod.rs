//! Tests that secrets are hidden, that other values are kept, and that the walk accepts exactly what serde does.

mod cases;
mod compare;

use base64::Engine as _;
use serde_json::{Value, json};

use super::*;

const CANARY: &str = "c4nary-S3cr3t-0123456789";

fn redacted(kind: &str, fields: &Value) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "n"}});
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Redactor::new([1; 32]).object(object.to_string().as_bytes()).unwrap().value().unwrap()
}

fn with_container(container: Value) -> Value {
    json!({"spec": {"install": {"deployments": [{"spec": {"template": {"spec": {"containers": [container]}}}}]}}})
}

fn secrets() -> Vec<(&'static str, Value)> {
    let pem = format!("-----BEGIN RSA PRIVATE KEY-----\n{CANARY}\n-----END RSA PRIVATE KEY-----\n");
    let last_applied = json!({"kubectl.kubernetes.io/last-applied-configuration": CANARY});
    let mut cases = vec![
        ("Secret", json!({"data": {"anything": CANARY}, "stringData": {"other": CANARY}})),
        ("Config", json!({"spec": {"httpSecret": CANARY}})),
        ("Pod", json!({"metadata": {"name": "n", "annotations": last_applied}})),
        ("Proxy", json!({"spec": {"httpProxy": format!("http://user:p@{CANARY}@proxy.example.com:3128/")}})),
        ("Route", json!({"spec": {"tls": {"key": pem}}})),
        ("MachineConfig", json!({"spec": {"config": {"storage": {"files": [{"contents": {"source": CANARY}}]}}}})),
        ("MachineConfig", json!({"spec": {"config": {"storage": {"luks": [{"keyFile": {"source": CANARY}}]}}}})),
        ("OAuthAccessToken", json!({"metadata": {"name": CANARY}, "authorizeToken": CANARY})),
        ("OAuthClient", json!({"secret": CANARY, "additionalSecrets": [CANARY]})),
        ("Event", json!({"message": format!("token sha256~{CANARY} expired")})),
        ("Pod", with_container(json!({"args": [format!("--db-password={CANARY}"), "--token", CANARY]}))),
        ("Pod", with_container(json!({"command": ["sh", "-c", format!("API_TOKEN='{CANARY}' run")]}))),
        ("ConfigMap", json!({"data": {"db.password": CANARY}})),
    ];
    let files = [
        format!("before\n{pem}after"),
        format!("-----BEGIN OPENSSH PRIVATE KEY-----\n{CANARY}"),
        format!("users:\n- user:\n    token: {CANARY}\n"),
        format!("{{\"auths\":{{\"example.com\":{{\"auth\":\"{CANARY}\"}}}}}}"),
        format!("env:\n- name: DB_PASSWORD\n  value: {CANARY}\n"),
        format!("https://example.com/hook?a=1&access_token={CANARY}&b=2"),
    ];
    cases.extend(files.map(|file| ("ConfigMap", json!({"data": {"file": file}}))));
    for name in ["REGISTRY_HTTP_SECRET", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "DB_PASS", "STRIPE_KEY"]
    {
        cases.push(("Csv", with_container(json!({"env": [{"name": name, "value": CANARY}]}))));
    }
    cases
}

#[test]
fn no_secret_survives_and_a_mark_passes_through_unchanged() {
    for (kind, fields) in secrets() {
        let once = redacted(kind, &fields);
        assert!(!once.to_string().contains(CANARY) && has_mark(&once.to_string()), "{once}");
        let twice = Redactor::new([2; 32]).object(once.to_string().as_bytes()).unwrap();
        assert_eq!(twice.value().unwrap(), once);
    }
}

#[test]
fn order_and_escapes_hide_nothing() {
    let json = format!(
        r#"{{"env":[{{"value":"{CANARY}","name":"A_\u0053ECRET"}}],"http\u0053ecret":"{CANARY}",
            "kind":"Pod","apiVersion":"v1","metadata":{{"name":"n"}}}}"#
    );
    let object = Redactor::new([1; 32]).object(json.as_bytes()).unwrap();
    assert!(!String::from_utf8_lossy(object.json()).contains(CANARY));
}

#[test]
fn an_encoded_private_key_is_marked_but_a_certificate_is_not() {
    let encode = |label| base64::engine::general_purpose::STANDARD.encode(format!("-----BEGIN {label}-----\nabc\n"));
    let fields = json!({"binaryData": {"a": encode("EC PRIVATE KEY"), "b": encode("CERTIFICATE")}});
    let data = &redacted("ConfigMap", &fields)["binaryData"];
    assert!(is_mark(data["a"].as_str().unwrap()));
    assert_eq!(data["b"], fields["binaryData"]["b"]);
}

#[test]
fn names_paths_and_explanations_are_not_secrets() {
    let variables = [
        ("TOKEN_MINTER_IMAGE", "token-minter:v1"),
        ("TOKEN_AUDIENCE", "https://example.com"),
        ("CA_CONFIG_MAP_KEY", "ca.crt"),
        ("ETCDCTL_KEY", "/etc/kubernetes/peer.key"),
        ("STATS_PASSWORD_FILE", "/conf/statsPassword"),
        ("SECRET_NAME", "pull-secret"),
        ("DB_PASSWORD", "$(OTHER)"),
        ("OPENSHIFT_IMG_OVERRIDES", "quay.io/token=mirror.example.com:5000/token,quay.io/auth=m.example.com/a"),
    ];
    let fields = json!({
        "spec": {
            "env": variables.map(|(name, value)| json!({"name": name, "value": value})),
            "args": ["--token-file", "t", "--use-service-account-credentials=true", "--tls-key=/var/run/tls.key"],
            "secretName": "tls",
            "pullSecret": {"name": "pull"},
            "image": "registry.example.com:5000/a/b@sha256:0123",
            "authURL": "https://keystone.example.com:13000/v3",
            "tolerations": [{"key": "a/b", "value": "c"}],
        },
        "status": {"message": "failed to get token: connection refused; secret \"tls\" not found"},
    });
    let object = redacted("Pod", &fields);
    assert_eq!((&object["spec"], &object["status"]), (&fields["spec"], &fields["status"]));
}

#[test]
fn a_change_shows_and_the_key_matters() {
    let mark = |key, secret| Redactor::new([key; 32]).mark(secret);
    assert_eq!(mark(1, "a"), mark(1, "a"));
    assert_ne!(mark(1, "a"), mark(1, "b"));
    assert_ne!(mark(1, "a"), mark(2, "a"));
    assert_eq!(without_hashes(&mark(1, "a")), without_hashes(&mark(2, "a")));
}

#[test]
fn an_error_keeps_its_explanation_and_loses_its_echo() {
    let echoes = [
        format!(r#"spec: Invalid value: v1.Spec{{Plain:"{CANARY}", Env:[]v1.EnvVar{{}}}}: field is immutable"#),
        format!(r#"spec: Invalid value: map[string]interface {{}}{{"plain":"{CANARY}"}}: field is immutable"#),
        format!(r#"patch: Invalid value: "{{\"spec\":{{\"plain\":\"{CANARY}\"}}}}": field is immutable"#),
        format!(r#"spec.httpSecret: Invalid value: "{CANARY}": field is immutable"#),
        format!(r#"denied: v1.EnvVar{{Name:"A_TOKEN", Value:"{CANARY}"}}, HTTPSecret:"{CANARY}": field is immutable"#),
    ];
    for echo in echoes {
        let message = Redactor::new([1; 32]).error(&echo);
        assert!(!message.contains(CANARY) && message.ends_with("field is immutable"), "{message}");
    }
    let plain = r#"spec.replicas: Invalid value: "two": must be a number"#;
    assert_eq!(Redactor::new([1; 32]).error(plain), plain);
}

#[test]
fn a_bad_object_is_refused_without_quoting_it() {
    let refusal = |json: &str| Redactor::new([1; 32]).object(json.as_bytes()).unwrap_err().to_string();
    assert_eq!(refusal(r#"{"apiVersion":"v1","kind":"Pod"}"#), "the object has no metadata.name");
    assert!(!refusal(&format!(r#"{{"metadata":"{CANARY}"}}"#)).contains(CANARY));
    let deep = format!(
        r#"{{"apiVersion":"v1","kind":"A","metadata":{{"name":"n"}},"a":{}{}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    assert!(refusal(&deep).contains("recursion limit"));
}

#[test]
fn a_users_paths_and_patterns_add_to_the_built_in_ones() {
    let settings = json!({"paths": ["Widget:spec.licence", "spec.env[name=PIN].value", "Other:spec.plain"],
                       "patterns": ["acme-[0-9a-f]{4}", r"code (\d+)"]});
    let redactor = Redactor::new([1; 32]).with(serde_json::from_value(settings).unwrap());
    let object = json!({"apiVersion": "v1", "kind": "Widget", "metadata": {"name": "n"}, "spec": {
        "licence": {"text": "l", "number": 7}, "plain": "p", "note": "acme-12ab and code 42",
        "env": [{"name": "PIN", "value": "1"}, {"name": "COLOUR", "value": "red"}]}});
    let once = redactor.object(object.to_string().as_bytes()).unwrap();
    let wanted = json!({
        "licence": {"text": "[redacted]", "number": "[redacted]"}, "plain": "p", "note": "[redacted] and code [redacted]",
        "env": [{"name": "PIN", "value": "[redacted]"}, {"name": "COLOUR", "value": "red"}]});
    assert_eq!(without_hashes(&once.value().unwrap()["spec"].to_string()), wanted.to_string());
    assert_eq!(redactor.object(once.json()).unwrap(), once);
}

#[test]
fn a_list_item_gets_the_type_that_it_lacks() {
    let item = |json: &str| Redactor::new([1; 32]).item(json.as_bytes(), "v1", "Pod").unwrap();
    assert_eq!(
        item(r#"{"metadata":{"name":"n"}}"#).json(),
        br#"{"kind":"Pod","apiVersion":"v1","metadata":{"name":"n"}}"#
    );
    assert_eq!(item(r#"{"kind":"","metadata":{"name":"n"}}"#).key().kind.name, "Pod");
    assert_eq!(item(r#"{"kind":"Node","apiVersion":"v1","metadata":{"name":"n"}}"#).key().kind.name, "Node");
}

/// Makes a random object that uses every form of JSON, and may then damage it. The objects share long parts under
/// different paths and kinds, which exercises the cache.
fn random_object(rng: &mut fastrand::Rng) -> Vec<u8> {
    const KEYS: [&str; 9] =
        ["data", "name", "value", "annotations", "password", "args", "managedFields", "fieldsV1", "a\\u0062"];
    const LEAVES: [&str; 12] = [
        r#"{"a-long-enough-part-to-be-remembered":"and looked up again later on, elsewhere"}"#,
        r#"["--password","hunter2","and some more text to pass the length of a prefix"]"#,
        r#""DB_PASSWORD""#,
        r#""x\n\"\u00e9\ud83d\ude00é""#,
        "0",
        "-1.5e3",
        "12345678901234567890",
        "null",
        "true",
        "{}",
        "[ ]",
        "{\n}",
    ];
    fn value(rng: &mut fastrand::Rng, depth: usize) -> String {
        let count = rng.usize(1..4);
        let shape = if depth == 0 { 0 } else { rng.u8(..4) };
        let inner = |rng: &mut fastrand::Rng| value(rng, depth - 1);
        match shape {
            0 => LEAVES[rng.usize(..LEAVES.len())].into(),
            1 => format!("[{}]", Vec::from_iter((0..count).map(|_| inner(rng))).join(",")),
            _ => format!(
                "{{{}}}",
                Vec::from_iter((0..count).map(|_| format!("\"{}\":{}", KEYS[rng.usize(..KEYS.len())], inner(rng))))
                    .join(", ")
            ),
        }
    }
    let key = KEYS[rng.usize(..4)];
    let kind = ["Secret", "Pod"][rng.usize(..2)];
    let text = format!(
        r#"{{"apiVersion":"v1","{key}":{},"kind":"{kind}","metadata":{{"name":"n"}}}}"#,
        value(rng, rng.clone().usize(..4))
    );
    let mut bytes = text.into_bytes();
    for _ in 0..rng.usize(..4).saturating_sub(1) {
        let at = rng.usize(..bytes.len());
        let byte = *rng.choice(b"\"\\{}[],:0e-. \n\x00\xff").unwrap();
        bytes.splice(at..at + rng.usize(..2), rng.bool().then_some(byte));
    }
    bytes
}

#[test]
fn the_scanner_agrees_with_serde_and_the_cache_changes_nothing() {
    let redactor = Redactor::new([1; 32]);
    let mut accepted = 0;
    for seed in 0..std::env::var("DRIFTLOG_SEEDS").map_or(10_000, |seeds| seeds.parse().unwrap()) {
        let json = random_object(&mut fastrand::Rng::with_seed(seed));
        let redacted = redactor.object(&json).ok().map(|object| object.json().to_vec());
        let is_valid =
            serde_json::from_slice::<Value>(&json).is_ok_and(|value| value.is_object()) && Header::parse(&json).is_ok();
        assert_eq!(redacted.is_some(), is_valid, "seed {seed}: {}", String::from_utf8_lossy(&json));
        let uncached = Redactor { fingerprint: seed, ..redactor.clone() };
        assert_eq!(uncached.object(&json).ok().map(|object| object.json().to_vec()), redacted, "seed {seed}");
        let line = [br#"{"type":"ADDED","object":"#, &json[..], b"}"].concat();
        let event = redactor.watch_event(&line).filter(|(_, rest)| serde_json::from_slice::<Value>(rest).is_ok());
        if let Some(redacted) = redacted {
            assert!(serde_json::from_slice::<Value>(&redacted).is_ok() && !redacted.contains(&b'\n'), "seed {seed}");
            assert!(
                event.is_none_or(|(object, _)| object.value().ok() == serde_json::from_slice(&redacted).ok()),
                "seed {seed}"
            );
            accepted += 1;
        }
    }
    assert!(accepted > 4_000);
}

#[test]
fn a_cached_secret_is_replaced_wherever_its_part_comes_again() {
    let redactor = Redactor::new([1; 32]);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut bytes = 0;
    while bytes < 3 * cache::SMALL_RING {
        let mut variable = |_| {
            let number = rng.u8(..40);
            json!({"name": format!("{}_{number}", ["PASSWORD", "COLOUR"][rng.usize(..2)]), "value": format!("{number:080}")})
        };
        let env = Value::from_iter((0..2).map(&mut variable));
        let new_parts = Value::from_iter((0..100).map(|_| rng.u64(..)));
        let metadata = json!({"name": "web", "uid": "u".repeat(rng.usize(..50))});
        let json =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"env": env}, "x": new_parts})
                .to_string();
        let uncached = Redactor { fingerprint: rng.u64(..), ..redactor.clone() };
        let [first, second] = [&redactor, &uncached].map(|redactor| redactor.object(json.as_bytes()).unwrap());
        assert_eq!(String::from_utf8_lossy(first.json()), String::from_utf8_lossy(second.json()));
        assert_eq!(has_mark(&String::from_utf8_lossy(first.json())), json.contains("PASSWORD"));
        bytes += json.len();
    }
}

#[test]
fn nesting_is_refused_exactly_where_serde_would() {
    for depth in 120..135 {
        let json = format!(
            r#"{{"apiVersion":"v1","kind":"A","metadata":{{"name":"n"}},"x":{}{{}}{}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        );
        assert_eq!(
            Redactor::new([1; 32]).object(json.as_bytes()).is_ok(),
            serde_json::from_str::<Value>(&json).is_ok(),
            "{depth}"
        );
    }
}
