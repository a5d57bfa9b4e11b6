//! Tells from a name whether its value is a secret.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// Annotations in which tools keep a copy of the whole object.
const COPIES: [&str; 5] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
    "openshift.io/token-secret.value",
];

/// Endings of API fields that hold a secret. Most fields that end in `Secret` or `Key` only name one.
const FIELD_ENDINGS: [&str; 16] = [
    "password",
    "passwd",
    "passphrase",
    "passwordhash",
    "token",
    "apikey",
    "privatekey",
    "secretkey",
    "accesskey",
    "accountkey",
    "httpsecret",
    "clientsecret",
    "cookiesecret",
    "sessionsecret",
    "sharedsecret",
    "registrypullsecret",
];

/// For variables, flags and configuration keys, where `SECRET` means the secret itself.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u)
        (?: secrets? | passw(?:or)?d | passphrase | token | credentials?
          | (?:api|access|private|account|encryption|signing|license|master|app|auth|client|tls|ssh|session) [_.-]? key
          | (?:^|[_.-]) (?:pass|pwd|auth|creds|dsn) | secret [_.-]? key [_.-]? base | secret [_.-]? key
        ) (?: [_.-]? (?:data|value|string|json|b64|base64|hash|\d+) )? $
        | (?:^|[_.-]) passw(?:or)?d [_.-] | _KEY$",
    )
});

/// Names that only point at a secret.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u) (?: name | file | path | dir | ref | length | policy | enabled
                    | (?:pull|tls|cert|existing) [_.-]? secrets?
                    | (?:map|label|annotation|topology|taint|public|cache|partition|sort|routing) [_.-]? key ) $",
    )
});

/// Values that give nothing away: switches, references to variables, and paths in the usual places.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) ^(?: (?i:true|false|yes|no|on|off|none|null)? | \$\([\w.-]+\) | \$\{[\w.-]+\} | \$[A-Z_]+
                    | /(?:etc|var|run|tmp|opt|home|root|usr|srv|mnt|app|data|config|certs?|secrets?|tls|vault)[a-z-]*/[\w./-]+ )$",
    )
});

fn ends_with_ignoring_case(name: &str, ending: &str) -> bool {
    name.len() >= ending.len() && name.as_bytes()[name.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
}

pub(super) fn is_copy_of_object(annotation: &str) -> bool {
    COPIES.contains(&annotation)
}

pub(super) fn is_secret_field(name: &str, value: &str) -> bool {
    // Nearly every field fails on its last two letters.
    let last = name.as_bytes().last_chunk::<2>().map(|letters| letters.map(|letter| letter.to_ascii_lowercase()));
    matches!(last.as_ref(), Some(b"rd" | b"wd" | b"se" | b"sh" | b"en" | b"ey" | b"et"))
        && FIELD_ENDINGS.iter().any(|ending| ends_with_ignoring_case(name, ending))
        && !HARMLESS.is_match(value)
}

pub(super) fn is_secret_setting(name: &str, value: &str) -> bool {
    SETTING.is_match(name) && !REFERENCE.is_match(name) && !HARMLESS.is_match(value)
}
