//! Judges from the name of a field, a variable, a flag or a setting how likely it is that its value is a secret.
//!
//! A name is split into words, so `apiKey`, `API_KEY` and `x-api-key` are treated alike. The last word that suggests a
//! secret decides, together with the word before it (`publicKey`) and the words after it (`TOKEN_TTL`).

use std::cell::RefCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::has_mark;
use crate::Name;

/// Anything longer is not a name but data, such as a run of base64.
const LONGEST_NAME: usize = 253;
const CACHED_NAMES: usize = 1024;

/// How strongly a name suggests a secret. [`Sensitivity::hides`] then looks at the value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sensitivity {
    /// Like `image`, `secretName` or `TOKEN_TTL`. The value is not a secret.
    #[default]
    None,
    /// Like `key`, `AUTH` or `webhook_url`. The value is a secret only if it looks generated.
    Possible,
    /// Like `WEBHOOK_SECRET`. The value is a secret unless it looks like the name of an object.
    Likely,
    /// Like `token` or `apiKey`. The value is a secret unless it is a quantity, a file name or an address.
    Credential,
    /// Like `password`. The value is a secret even if it is a number.
    Password,
}

thread_local! {
    /// The name of every string value is classified, and objects repeat the same few hundred names.
    static CACHE: RefCell<Vec<(Name, Sensitivity)>> = RefCell::new(vec![Default::default(); CACHED_NAMES]);
}

impl Sensitivity {
    pub fn of(name: &str) -> Sensitivity {
        if name.len() > LONGEST_NAME {
            return Sensitivity::None;
        }
        CACHE.with_borrow_mut(|cache| {
            let slot = &mut cache[FixedState::default().hash_one(name) as usize % CACHED_NAMES];
            if slot.0 != name {
                *slot = (Name::new(name), classify(name));
            }
            slot.1
        })
    }

    /// The sensitivity of the field `name` inside the field `parent`. For an item of a list, `name` is empty.
    pub fn of_field(parent: &str, name: &str) -> Sensitivity {
        let own = match name {
            "" if parent.ends_with("ecrets") => Sensitivity::of(parent).min(Sensitivity::Possible),
            "" | "value" | "values" | "plain" | "plaintext" | "inline" | "raw" | "literal" => Sensitivity::of(parent),
            _ => match Sensitivity::of(name) {
                // In `passwords: {ann: …}`, the parent says what the value is.
                Sensitivity::None if is_collection(parent) && !is_describing(name) => Sensitivity::Possible,
                own => own,
            },
        };
        match parent {
            _ if own == Sensitivity::None => own,
            // These stay readable because rules select by them and remedies write them back.
            "labels" | "matchLabels" | "selector" | "nodeSelector" | "taints" | "tolerations" | "matchExpressions" => {
                Sensitivity::None
            }
            "passwordSecret" if name == "value" => Sensitivity::Password,
            // Strimzi names a Secret's key here.
            "passwordSecret" if name == "password" => Sensitivity::Likely,
            // The fields of a reference name the keys of a Secret.
            _ if ["Ref", "Selector", "secretKeys"].iter().any(|ending| parent.ends_with(ending)) => {
                Sensitivity::Possible
            }
            _ => own,
        }
    }
}

fn is_collection(name: &str) -> bool {
    name.ends_with('s') && (name.ends_with("ecrets") || Sensitivity::of(name) >= Sensitivity::Likely)
}

fn is_describing(name: &str) -> bool {
    words(name).any(|word| is_among(&word.to_ascii_lowercase(), DESCRIBING))
}

/// Whether the field is a map in which every value is a secret, whatever its key.
pub(super) fn holds_only_secrets(name: &str) -> bool {
    matches!(name, "stringData" | "secureJsonData" | "secure_settings" | "secureSettings" | "basic_auth_users")
}

/// Whether a tool uses this annotation for a copy of the whole object, which includes any secrets.
pub(super) fn is_copy_of_object(annotation: &str) -> bool {
    matches!(
        annotation,
        "kubectl.kubernetes.io/last-applied-configuration"
            | "kapp.k14s.io/original"
            | "objectset.rio.cattle.io/applied"
            | "banzaicloud.com/last-applied"
            | "kopf.zalando.org/last-handled-configuration"
            | "openshift.io/token-secret.value"
    )
}

/// Splits a name into words: `DBPassword_2` gives `DB`, `Password` and `2`.
pub(super) fn words(name: &str) -> impl Iterator<Item = &str> {
    let bytes = name.as_bytes();
    let starts_word = move |at: usize| {
        let previous = bytes[at - 1];
        let is_before_lowercase = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        previous.is_ascii_digit() != bytes[at].is_ascii_digit()
            || bytes[at].is_ascii_uppercase() && (previous.is_ascii_lowercase() || is_before_lowercase)
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = (end..bytes.len()).find(|at| bytes[*at].is_ascii_alphanumeric())?;
        let ends_word = |at: &usize| !bytes[*at].is_ascii_alphanumeric() || starts_word(*at);
        end = (start + 1..bytes.len()).find(ends_word).unwrap_or(bytes.len());
        Some(&name[start..end])
    })
}

/// Whether `word` is one of the space-separated words of `list`.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// After a word such as `token`, these words mean that the value only describes the secret or points to it.
const DESCRIBING: &str = "name names file files filename path paths dir directory folder location ref refs reference \
    selector namespace ns id ids uid arn url urls uri endpoint host hostname server address addr port issuer audience \
    audiences scope scopes type types kind mode method methods scheme provider providers backend driver class plugin \
    strategy policy algorithm algo alg encoder encoding encryption format version length len size bits count limit \
    min max age ttl timeout expiry expiration expires lifetime duration interval period seconds days time timestamp \
    enabled enable disabled required optional header field attribute label annotation prefix suffix pattern regex \
    template image user username login email domain realm role region mount volume source from env var command cmd \
    stdin prompt hint description message alias fingerprint checksum digest sha generation revision usage usages \
    status reason authentication helper";

/// After a word such as `token`, these words leave the sensitivity as it is.
const QUALIFYING: &str = "value data string str text txt json b base enc encoded encrypted hex pem plain raw content \
    contents prod production staging stage dev development test qa live old new current previous next primary \
    secondary default admin root ro rw read write v";

/// Before `key`, these words mean that the value is a credential.
const SECRET_KEYS: &str = "api access secret private priv account encryption encrypt crypto signing sign license \
    licence master app application auth client tls ssl ssh session service integration subscription shared preshared \
    hmac jwt fernet admin write ingest deploy unseal recovery gossip cookie aes storage consumer webhook";

/// Before `key`, these words mean that the value is not a secret.
const PLAIN_KEYS: &str = "public pub publishable map label annotation topology taint toleration cache partition sort \
    foreign idempotency lock object authorized host site kms gpg";

/// Before `secret`, these words mean that the value is the secret itself and not the name of a Secret.
const LITERAL_SECRETS: &str = "client http cookie session shared jwt app application api consumer signing hmac csrf \
    encryption key token access master radius totp otp nextauth";

/// Before `secret`, these words mean that the value is the name of a Secret.
const NAMED_SECRETS: &str =
    "pull tls ssl cert certs certificate ca config kubeconfig credential credentials from password";

/// Before `pass`, these mean that it is not a password, as in `bypass` or a web server's `proxy_pass`.
const OTHER_PASSES: &str = "by com encom sur over under tres ask multi proxy fastcgi uwsgi scgi grpc memcached first \
    second single low high";

fn classify(name: &str) -> Sensitivity {
    let (prefix, own) = name.rsplit_once('/').unwrap_or(("", name));
    // Numbers are dropped below, so `.p12` is replaced with its synonym.
    let own = own.replace(".p12", ".pfx");
    let lowercase: Vec<String> = words(&own).map(str::to_ascii_lowercase).collect();
    let words: Vec<&str> = lowercase.iter().map(String::as_str).filter(|word| word.parse::<u64>().is_err()).collect();
    let word_before = |at: usize| at.checked_sub(1).map_or("", |before| words[before]);
    let last_secret = (0..words.len()).rev().find_map(|at| Some((at, of_word(word_before(at), words[at])?)));
    let Some((at, sensitivity)) = last_secret else { return Sensitivity::None };

    // Operators and charts note the hash of a Secret in annotations such as `checksum/secret`.
    let is_checksum = prefix.contains("checksum")
        || !prefix.is_empty() && own.starts_with("dep-")
        || words[..at].iter().any(|word| is_among(word, "checksum sha"));
    let is_identifier = matches!(words[..], [.., "slack", "channel"] | [.., "auth", "tenant"] | [.., "key", "vault"]);
    if is_checksum || is_identifier || has_mark(name) {
        return Sensitivity::None;
    }
    // Confluent's clients take `KEY:SECRET` under this name.
    if words.ends_with(&["auth", "user", "info"]) {
        return Sensitivity::Credential;
    }

    let is_webhook = words[at].ends_with("hook") || words[at] == "slack";
    let sensitivity = words[at + 1..].iter().fold(sensitivity, |sensitivity, word| match *word {
        "url" | "uri" if is_webhook => sensitivity,
        "hash" | "sha" if sensitivity == Sensitivity::Password => sensitivity,
        "hash" => Sensitivity::None,
        // Vault calls an AppRole's password a secret ID, and its root token a token ID.
        "id" if words[at] == "secret" || word_before(at) == "root" => sensitivity.min(Sensitivity::Possible),
        // `PASSWORD_USER` may be a user's name or that user's password.
        "user" | "source" if sensitivity == Sensitivity::Password => Sensitivity::Possible,
        _ if is_among(word, DESCRIBING) => Sensitivity::None,
        _ if is_among(word, QUALIFYING) => sensitivity,
        _ if sensitivity == Sensitivity::Password => Sensitivity::Likely,
        _ => sensitivity.min(Sensitivity::Possible),
    });
    sensitivity.min(max_sensitivity(&own, &words))
}

/// The highest sensitivity that a name can have, which is lower if it refers to a secret that is kept elsewhere. The
/// spelling counts: the variable `TOKEN_SECRET` holds a secret, but a chart's `tokenSecret` names one.
fn max_sensitivity(name: &str, words: &[&str]) -> Sensitivity {
    // OLM's variables name images, and the annotations of Vault's agent name paths.
    if words.contains(&"existing") || name.starts_with("RELATED_IMAGE_") || name.starts_with("agent-inject-secret-") {
        Sensitivity::Possible
    } else if is_among(name, "tokenSecret apiKeySecret sshKeySecret passwordSecretKey") {
        Sensitivity::Likely
    } else {
        Sensitivity::Password
    }
}

/// The sensitivity of one word, given the word before it, or `None` if the word says nothing about secrets. The word
/// may have another joined to its front, as in `PGPASSWORD`.
fn of_word(before: &str, word: &str) -> Option<Sensitivity> {
    let singular = word.strip_suffix('s').filter(|rest| !rest.ends_with('s')).unwrap_or(word);
    let ahead_of = |ending: &str| singular.strip_suffix(ending).map(|own| if own.is_empty() { before } else { own });
    if ["password", "passwd", "passphrase", "passcode", "passwordhash", "pwd"].iter().any(|it| ahead_of(it).is_some())
        || is_among(word, "pw psw bindpw rootpw adminpw dbpw userpw masterauth psk")
        || before == "pass" && is_among(word, "word phrase")
    {
        return Some(Sensitivity::Password);
    }
    if let Some(ahead) = ahead_of("pass") {
        return (!is_among(ahead, OTHER_PASSES)).then_some(Sensitivity::Password);
    }
    if let Some(ahead) = ahead_of("token") {
        let is_other = is_among(ahead, "max min num page continue continuation bos eos pad unk");
        return Some(if is_other { Sensitivity::None } else { Sensitivity::Credential });
    }
    if let Some(ahead) = ahead_of("secret") {
        return Some(match ahead {
            _ if is_among(ahead, LITERAL_SECRETS) => Sensitivity::Credential,
            _ if is_among(ahead, NAMED_SECRETS) || word != singular => Sensitivity::Possible,
            _ => Sensitivity::Likely,
        });
    }
    if let Some(ahead) = ahead_of("key") {
        return Some(match ahead {
            _ if is_among(ahead, PLAIN_KEYS) => Sensitivity::None,
            _ if is_among(ahead, SECRET_KEYS) || ahead.ends_with("api") => Sensitivity::Credential,
            _ => Sensitivity::Possible,
        });
    }
    match singular {
        "credential" | "cred" | "pin" | "salt" | "pepper" => Some(Sensitivity::Likely),
        "cookie" if before == "erlang" => Some(Sensitivity::Credential),
        "mnemonic" | "rocommunity" | "rwcommunity" => Some(Sensitivity::Credential),
        "community" if before == "snmp" => Some(Sensitivity::Credential),
        "signature" if is_among(before, "amz goog") => Some(Sensitivity::Credential),
        // The digit in `NEO4J_AUTH` splits the name, so the word before `auth` is `j`.
        "auth" if is_among(before, "redis j") => Some(Sensitivity::Credential),
        "auth" if before == "basic" => Some(Sensitivity::Likely),
        // By itself, `encrypt` is Consul's gossip key. After another word it is only a verb.
        "encrypt" if before.is_empty() => Some(Sensitivity::Possible),
        "auth" | "basicauth" | "authorization" | "bearer" | "jwt" | "pat" | "cookie" | "dsn" | "sig" | "hmac"
        | "webhook" | "slack" | "keystore" | "keytab" | "keyring" | "pfx" => Some(Sensitivity::Possible),
        _ if is_among(word, "sas jks pkcs") => Some(Sensitivity::Possible),
        _ => None,
    }
}
