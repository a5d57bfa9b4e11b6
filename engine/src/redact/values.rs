//! Judges from a value whether it can be the secret that its name suggests.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{Sensitivity, is_among, words};
use super::{has_mark, is_mark, pattern};

/// Matches switches such as `true`, and templates or references that stand for a value that is kept elsewhere.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?: (?i: true | false | yes | no | on | off | none | null | nil | enabled | disabled | required | optional )
              | ~ | \*+ | \.\.\. | "" | '' | \{\} | \[\] | %[sv] | %\(\w+\)s | %[A-Z_]+% | __[A-Z_]+__
              | \$\( .* \) | `[a-z]+\ .*` | \$?\{\{ .* \}\} | <% .* %> | \#\{ .* \}
              | \$\{ [\w.-]+ (?: :-? | :\?[^}]* )? \} | \$\{ (?i:env|file|directory|vault|secrets?) : [^}]+ \} | \$__[a-z]+\{ [^}]+ \}
              | \$[A-Z_][A-Z_]*[0-9]?[A-Z_]* | \$[0-9] | \$[a-z-]+ [._:] [A-Za-z._:-]+ | \$(?:password|pass|token|secret|key)
              | \$[A-Z][A-Z0-9]* (?: _[A-Z0-9]+ )+ | \$[a-z-]+ (?: \.[a-z][\w-]* ){2,} | %%env_\w+%% | ENC\[k8s_secret@ \S+ \]
              | < [A-Za-z][A-Za-z\ _-]* > | <path: [^>]+ >
              | (?: arn:aws | vault: | ref\+[a-z]+:// | op:// | sm:// | os\.environ/ | process\.env\. | projects/[\w-]+/secrets/ ) \S+
              | (?: [a-z]+ (?:[._][A-Za-z]+)+ | file | env | getenv | ENV ) [(\[] .* [)\]] ;?
            )$"#,
    )
});

/// Matches paths under well-known directories, however random the rest of the path looks.
static USUAL_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^/(?:etc|var|run|tmp|opt|home|root|usr|srv|mnt|app|data|config|certs?|secrets?|tls|vault)[a-z-]*/[\w./-]+$",
    )
});

const FILE_EXTENSIONS: &str =
    "pem key crt cer pub der p12 pfx jks keytab json yaml yml txt csv conf cfg ini xml properties env gz zip parquet";

/// The words that come before the credential in a header such as `Authorization`.
const SCHEMES: &str = "basic bearer token apikey api-key digest negotiate ntlm splunk oauth ssws geniekey bot key";

const SHORTEST_GENERATED: usize = 8;

impl Sensitivity {
    /// Whether the whole value is a secret, given that its name has this sensitivity.
    pub fn hides(self, value: &str) -> bool {
        if self == Sensitivity::None {
            return false;
        }
        let value = value.trim();
        if value.is_empty() || is_mark(value) || is_placeholder(value) || is_path(value) {
            return false;
        }
        if let Some(credential) = after_scheme(value).filter(|_| self < Sensitivity::Password) {
            let is_word = credential.bytes().all(|byte| byte.is_ascii_lowercase());
            return !is_placeholder(credential) && !is_mark(credential) && (!is_word || self >= Sensitivity::Likely);
        }
        match self {
            Sensitivity::Password => true,
            _ if !value.contains(char::is_alphanumeric) || is_public(value) || is_image(value) => false,
            _ if is_quantity(value) || is_file_name(value) => false,
            _ if value.starts_with("https://") || value.starts_with("http://") => looks_generated(value),
            Sensitivity::Credential => true,
            Sensitivity::Likely => !is_object_name(value) && !is_document(value),
            _ => looks_generated(value) || has_password_punctuation(value),
        }
    }
}

pub(super) fn is_placeholder(value: &str) -> bool {
    PLACEHOLDER.is_match(value.as_bytes())
}

/// Whether the value starts with a public key or a certificate. A private key after it is found by its PEM header.
fn is_public(value: &str) -> bool {
    let starts = ["ssh-rsa ", "ssh-ed25519 ", "ecdsa-sha2-", "-----BEGIN CERTIFICATE", "-----BEGIN PUBLIC KEY"];
    starts.iter().any(|start| value.starts_with(start))
}

/// Whether the value is an image with a digest. The digest looks generated, and the image's variable is often named
/// after an operator such as `cloud-credential`.
fn is_image(value: &str) -> bool {
    value.split_once("@sha256:").is_some_and(|(name, digest)| has_only(name, b"./:_-") && has_only(digest, b""))
}

fn after_scheme(value: &str) -> Option<&str> {
    let (scheme, credential) = value.split_once(' ')?;
    let is_one_value = !credential.contains(' ') || credential.starts_with(['{', '$']);
    (is_one_value && is_among(&scheme.to_ascii_lowercase(), SCHEMES)).then_some(credential)
}

fn has_only(text: &str, punctuation: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

fn runs(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty())
}

pub(super) fn is_path(value: &str) -> bool {
    let rest = ["/", "./", "../", "~/", "file:", "classpath:"].iter().find_map(|start| value.strip_prefix(start));
    rest.is_some_and(|rest| {
        has_only(rest, b"/._-") && runs(rest).all(is_readable) || USUAL_PATH.is_match(value.as_bytes())
    })
}

fn is_file_name(value: &str) -> bool {
    value
        .rsplit_once('.')
        .is_some_and(|(stem, extension)| is_among(extension, FILE_EXTENSIONS) && has_only(stem, b"/._-"))
}

/// Whether the value is like `3600`, `0.5`, `77d` or `1h30m`. A longer number does not count, since it may be a code.
fn is_quantity(value: &str) -> bool {
    let is_unit = |unit: &str| is_among(unit, "ms s m h d w y k K M G Ki Mi Gi %");
    let mut units = value.split(|c: char| c.is_ascii_digit() || c == '.').filter(|unit| !unit.is_empty());
    value.len() <= 7 && value.starts_with(|c: char| c.is_ascii_digit()) && units.all(is_unit)
}

/// Whether the value is like `webhook-certs` or `prod/db-7h8k9m2t5f`, or several such names with commas. A single word
/// does not count if it has digits, or if people often choose it as a password.
fn is_object_name(value: &str) -> bool {
    const LONGEST_SUFFIX: usize = 10;
    let is_spelled_so = has_only(value, b"-./,_") && !value.bytes().any(|byte| byte.is_ascii_uppercase());
    let Some(first) = runs(value).next().filter(|_| is_spelled_so) else { return false };
    if first.len() == value.len() {
        let has_any = |parts: &[&str]| parts.iter().any(|part| value.contains(part));
        let is_word = !value.contains(char::is_numeric) && !has_any(&["secret", "pass", "change", "admin", "test"]);
        return is_readable(value) && (is_word || has_any(&["tls", "cert", "cred", "config"]));
    }
    let generated: Vec<&str> = runs(value).filter(|run| !is_readable(run)).collect();
    is_readable(first)
        && generated.len() <= 1 + value.matches(',').count()
        && generated.iter().all(|run| run.len() <= LONGEST_SUFFIX)
}

/// Whether the value has the punctuation of a password. `Summer24!` is readable, but no name or path looks like that.
fn has_password_punctuation(value: &str) -> bool {
    let has_digit = value.contains(char::is_numeric);
    let has_both_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    // `@`, `$` and `*` also occur in addresses, variables and patterns, so they need more evidence.
    let is_evidence = value.contains(['!', '#', '%', '&', '^']) && (has_digit || has_both_cases)
        || value.contains(['@', '$', '*']) && has_digit && has_both_cases;
    is_evidence && has_only(value, b"!#%&^@$*+=-_")
}

/// Whether the value has three or more words, none of which looks generated.
pub(super) fn is_sentence(value: &str) -> bool {
    let mut words = value.split_ascii_whitespace();
    words.clone().nth(2).is_some() && !words.any(looks_generated)
}

/// Whether the value is a configuration file. Such a value is searched for secrets instead of being hidden as a whole.
fn is_document(value: &str) -> bool {
    value.contains('\n') && (value.contains(": ") || value.contains(" = ") || value.starts_with(['{', '[', '<', '#']))
}

/// Whether the value is a token that a program generated at random, or contains one.
pub(super) fn looks_generated(value: &str) -> bool {
    let is_wrapped_base64 = || value.lines().all(|line| has_only(line.trim(), b"+/="));
    if value.contains(char::is_whitespace) && !is_wrapped_base64() || has_mark(value) || is_object_name(value) {
        return false;
    }
    let mut unreadable = runs(value).filter(|run| !is_readable(run));
    // Short random runs also occur in the names of objects, but those have no capitals.
    let is_evidence = |run: &str| run.len() >= SHORTEST_GENERATED || run.contains(char::is_uppercase);
    unreadable.clone().any(is_evidence) || unreadable.nth(1).is_some()
}

/// Whether a run of letters and digits looks as if a person wrote it, like `ldap7`, `v1beta1` or `NodeRestriction`.
fn is_readable(run: &str) -> bool {
    const LONGEST_WORD: usize = 24;
    const LONGEST_NUMBER: usize = 10;
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let is_pronounceable =
        |word: &str| word.split(|c| "aeiouyAEIOUY".contains(c)).all(|consonants| consonants.len() <= 6);
    let is_word = |word: &str| {
        if is_number(word) {
            word.len() <= LONGEST_NUMBER
        } else {
            word.len() <= LONGEST_WORD && is_pronounceable(word)
        }
    };
    let parts = words(run).count();
    let has_inner_number = words(run).take(parts.saturating_sub(1)).any(is_number);
    match run.len() {
        ..=5 => parts <= 3 || !run.contains(char::is_uppercase),
        6..=7 => parts <= 4,
        length => words(run).all(is_word) && !has_inner_number && length >= 3 * parts,
    }
}
