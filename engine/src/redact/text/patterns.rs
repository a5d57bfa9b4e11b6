//! Finds secrets by regular expressions: tokens that have a known format, and passwords inside known phrases.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Found;
use crate::redact::pattern;
use crate::redact::values::is_placeholder;

/// A quick filter. Every pattern below needs one of these, or one of [`super::STEMS`], or a `:` and then an `@`.
pub(super) const HINTS: &str = r#"-----BEGIN | eyJ | sha256~ | gh[pousr]_ | github_pat_ | gl[a-z]+[-_] | xox | xapp- | [sr]k[-_]
    | whsec_ | AIza | ya29\. | GOCSPX- | SG\. | npm_ | pypi- | dckr_ | hv[sbr]\. | do[por]_v1 | shp[a-z]+_ | hf_ | dapi
    | NRAK- | dt0c01 | atlasv1 | ATATT | Q~ | hook | \?code= | /bot | Basic\  | \$[0-9a-z-]+\$ | SHA | (?i:identified) | :[0-9*]+:[^:]+:[^:]+:
    | "md5 | user_ | ,"?system: | rabbitmqctl | mc\ (?:alias|config) | vault\ login | \ >"#;

/// Compiles each pattern separately. In a combined pattern, a branch that reads far and then fails would do so again
/// for every match of another branch. In each pattern, the first group that matches is the secret.
fn compile(sources: &[&str]) -> Vec<Regex> {
    sources.iter().map(|source| pattern(source)).collect()
}

static TOKENS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile(&[
        r"( -----BEGIN[\ A-Z0-9]*PRIVATE\ KEY[\ A-Z]*----- (?s:.*?) (?:-----END[\ A-Z0-9]*-----|\z) )",
        // A JSON Web Token has three parts, or five when it is encrypted.
        r"( eyJ[\w-]{8,} \. [\w-]* \. [\w-]* (?: \.[\w-]+\.[\w-]+ )? )",
        // The prefixes that issuers put on their tokens.
        r"\b( (?: sha256~ | gh[pousr]_ | github_pat_ | gl(?:pat|rt|dt|ptt|cbt)- | glsa_ | glc_ | xox[abeprs]- | xapp-[0-9]-
                | sk-(?:proj|ant|svcacct)- | [sr]k_(?:live|test)_ | whsec_ | AIza | ya29\. | GOCSPX- | dckr_pat_ | hv[sbr]\.
                | do[por]_v1_ | shp(?:at|ss|ca)_ | NRAK- | ATATT | pypi-AgE | AGE-SECRET-KEY- | tskey-[a-z]+- ) [\w-]{16,} [\w+/]* =*
              | (?: npm_ | hf_ | sk- ) [A-Za-z0-9]{30,} | dapi[0-9a-f]{32}
              | (?: SG | dt0c01 ) \. [\w-]{16,32} \. [\w-]{16,} | [A-Za-z0-9]{14} \.atlasv1\. [\w=-]{16,}
              | [\w~.]{3} [0-9]Q~ [\w~.-]{30,} )",
        // These webhook URLs are secrets, because anyone who has one can post to it.
        r"(?: hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)/ | discord(?:app)?\.com/api/(?:v[0-9]+/)?webhooks/
            | \.office(?:365)?\.com/webhook(?:b2)?/ | hooks\.zapier\.com/hooks/catch/ | api\.telegram\.org/bot
            | /open-apis/bot/v2/hook/ ) ( [\w/@:%.~-]{8,} )",
        r"\.azurewebsites\.net/api/[\w/-]+\?code= ( [\w%=/+-]{16,} )",
        // Mattermost and Rocket.Chat run on any host.
        r"/hooks/ ( [a-z0-9]{26}\b | [A-Za-z0-9]{17,24}/[A-Za-z0-9]{48} )",
        // Password hashes, as htpasswd, shadow files, LDAP and PostgreSQL have them.
        r"( \$(?:2[abxy]|apr1|[156y]|argon2i?d?|scrypt|pbkdf2[a-z0-9-]*)\$ [\w./$=,+-]{16,}
          | \{S?SHA[0-9]*\} [\w+/]{16,}=* | SCRAM-SHA-256\$ [\w+/=:$]{16,} )",
    ])
});

static PHRASES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile(&[
        r"\b(?: Bearer | (?i:authorization:\ *(?:basic|bearer|token)) ) \ ( [\w.~+/=-]{16,} )",
        r"\bBasic\ ( [A-Za-z0-9+/]{6,} =+ | [A-Za-z+/]*[0-9][A-Za-z0-9+/]{11,} )",
        r#"(?i) \bidentified \s+ (?: with \s+ \w+ \s+ )? (?:by|as) \s+ (?: password \s+ )?
           (?: '( (?:[^'\n]|'')+ )' | "( [^"\n]+ )" )"#,
        r"\bIDENTIFIED \s+ BY \s+ ( [\w\#$]+ ) (?: ; | \s+[A-Z] | \s*$ )",
        // .netrc
        r"\b(?: machine \s+ \S+ | login \s+ \S+ ) \s+ password \s+ ( \S+ ) (?m: \s*$ | \s+ (?:machine|login|account|default)\b )",
        // .pgpass
        r"(?m) ^[\ \t]* (?: (?: \* | [\w./-]+ ) : [0-9]?[2-6][0-9]{3} | (?: \* | localhost | [\w-]+\.[\w.-]+ ) : \* )
          : [\w*-]+ : [\w*@.-]+ : ( [^\r\n]+ )",
        // PgBouncer's list of users, and a user in Redis's access control list.
        r#""( md5[0-9a-f]{32} )""#,
        r"(?m) ^[\ \t]* user \ \S+ \ (?:on|off) \ (?: [^\s>]+\ )* >( \S+ )",
        // Connection strings that are not URLs: Go's MySQL driver, Oracle, and a proxy without a scheme.
        r#"(?: ^ | [\s="'] ) [\w.-]+ : ( [^\s/"][^\s"]* ) @ (?:tcp[46]?|unix)? \("#,
        r#"jdbc:oracle:[a-z]+: [\w$\#]+ / ( [^\s"]+ | "[^"\s]+" ) @"#,
        r#"(?: ^ | [\s="'] ) [\w.-]+ : ( [^\s/:"]+ ) @ [\w-]+ (?: (?:\.[\w-]+)+ : [0-9]{2,5} | : [0-9]{2,5} ) (?: $ | [\s/"',] )"#,
        // HAProxy's statistics, Kafka's users, and the API server's file of static tokens.
        r"\bstats\ auth\ [\w.-]+ : ( \S+ )",
        r#"(?: ^ | \s ) user_[\w-]+ =" ( [^"\n]+ ) " (?: ; | \s+user_ )"#,
        r#"(?m) ^( [\w.-]+ ) , [\w:@.-]+ , [\w:-]+ , "?system:"#,
        // A Secret in flow YAML.
        r"\bkind:\ Secret, [^\n]*? \b(?:data|stringData):\ \{ ( [^{}\n]+ ) \}",
        // Commands that take a password by its position.
        r#"\b(?: htpasswd \ -[A-Za-z]*b[A-Za-z]* (?: \ \S+ )? \ [\w$@.-]+ | rabbitmqctl\ (?:add_user|change_password) \ \S+
               | mc\ (?: alias\ set | config\ host\ add ) (?: \ \S+ ){3} | vault\ login )
           \ ["']? ( [^\s"'|>&;-][^\s"']* ) (?m: ["']? (?: \ * (?: $ | [|>&] | ;\  ) | \ -- ) )"#,
        r"\bsentinel\ auth-pass \ \S+ \ ( \S+ )",
        r"(?i) \bset\ password\ for\ \S+ \ ?=\ ? (?: password\( )? '( [^'\n]+ )'",
        // openssl's `-passin`, and a password that is piped to a program.
        r#"-pass(?:in|out|word)? \s+ ["']? pass: ( [^\s"']+ )"#,
        r#"\becho \s+ (?: -n \s+ )? (?: "([^"\n]+)" | '([^'\n]+)' | ([^\s|"']+) ) \s* \| [^|\n]* (?: --password-stdin | chpasswd )"#,
    ])
});

fn matches<'a>(patterns: &'a [Regex], text: &'a str) -> impl Iterator<Item = Found> {
    let matching = patterns.iter().filter(|pattern| pattern.is_match(text.as_bytes()));
    matching.flat_map(|pattern| secret_ranges(pattern, text)).filter_map(|range| {
        let is_secret = text.get(range.clone()).is_none_or(|value| !is_placeholder(value));
        is_secret.then_some(Found { trigger: range.start, range })
    })
}

/// Each search continues from the end of the last secret, because the words after one may also introduce the next.
fn secret_ranges<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> {
    let first_from =
        |at: usize| Some(pattern.captures_at(text.as_bytes(), at)?.iter().skip(1).flatten().next()?.range());
    std::iter::successors(first_from(0), move |range| first_from(range.end))
}

/// Adds the tokens that are secrets in any context.
pub(super) fn find_tokens(text: &str, ranges: &mut Vec<Range<usize>>) {
    ranges.extend(matches(&TOKENS, text).map(|found| found.range));
}

/// Adds the secrets in the statements and files of particular programs.
pub(super) fn find_phrases(text: &str, found: &mut Vec<Found>) {
    found.extend(matches(&PHRASES, text));
}
