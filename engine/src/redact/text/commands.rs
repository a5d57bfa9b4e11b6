//! Finds the secrets among a command's arguments: `--password x`, `mysql -px` and `curl -u user:x`.

use super::quotes::{end_of_word, quoted};
use super::{Found, end_of_line};
use crate::redact::names::{Sensitivity, is_among};
use crate::redact::values::looks_generated;

/// Matches the flags that take a password although their names do not say so.
pub(super) const HINTS: &str = r#"[\s"']-[pPawuU] | --(?:proxy-)?user"#;

/// Words that follow a flag in a sentence, as in `--password is required`. They are not the flag's value.
const PROSE_WORDS: &str =
    "is was must and or to for with in not flag option argument requires cannot can should instead";

/// Reads the arguments of one command in order, and says which of them are secrets.
#[derive(Default)]
pub(in crate::redact) struct Arguments {
    /// The short flag that takes a password, once the name of a known program has been seen.
    password_flag: Option<&'static str>,
    /// Whether the password must be joined to that flag, as in `mysql -psecret`.
    is_joined_only: bool,
    is_curl: bool,
    /// Whether the program is `mkdir` or `cp`, whose first `-p` or `-a` is followed by a path.
    is_file_tool: bool,
    expected: Expected,
}

/// What the previous argument says about the next one.
#[derive(Default, Clone, Copy)]
enum Expected {
    #[default]
    Anything,
    Value(Sensitivity),
    UserAndPassword,
}

impl Arguments {
    /// Reads the next argument. If the argument ends with a secret, returns the offset at which that secret starts.
    pub fn secret_in(&mut self, argument: &str) -> Option<usize> {
        let expected = std::mem::take(&mut self.expected);
        if argument.starts_with('-') {
            return self.flag(argument);
        }
        match expected {
            Expected::Value(sensitivity) => {
                (!is_among(argument, PROSE_WORDS) && sensitivity.hides(argument)).then_some(0)
            }
            Expected::UserAndPassword => self.password_after_user(argument, 0),
            Expected::Anything => {
                self.program(argument.rsplit(['/', '(', '"', '\'', '`']).next().unwrap_or_default());
                None
            }
        }
    }

    /// Whether the last argument was a flag whose value may be a secret.
    fn expects_value(&self) -> bool {
        !matches!(self.expected, Expected::Anything)
    }

    fn program(&mut self, name: &str) {
        let flag = match name {
            "curl" => {
                self.is_curl = true;
                return;
            }
            "mkdir" | "cp" => {
                self.is_file_tool = true;
                return;
            }
            "sshpass" | "login" | "mongo" | "mongosh" | "mongodump" | "mongorestore" | "cqlsh" | "rabbitmqadmin" => {
                "-p"
            }
            "redis-cli" | "valkey-cli" => "-a",
            "sqlcmd" | "mosquitto_pub" | "mosquitto_sub" | "ipmitool" => "-P",
            _ if name.starts_with("mysql") || name.starts_with("mariadb") => "-p",
            _ if name.starts_with("ldap") => "-w",
            _ => return,
        };
        self.password_flag = Some(flag);
        self.is_joined_only = name.starts_with("mysql") || name.starts_with("mariadb");
    }

    fn flag(&mut self, flag: &str) -> Option<usize> {
        if let Some(joined) = self.password_flag.and_then(|own| flag.strip_prefix(own)) {
            // sshpass runs a second program, whose `-p` is a port.
            self.password_flag = None;
            if joined.is_empty() && !self.is_joined_only {
                self.expected = Expected::Value(Sensitivity::Password);
            }
            return Sensitivity::Password.hides(joined.trim_matches(['"', '\''])).then_some(2);
        }
        match flag.split_once('=') {
            Some((name @ ("--user" | "--proxy-user"), _)) => return self.password_after_user(flag, name.len() + 1),
            Some(_) => return None,
            None => {}
        }
        self.expected = match flag {
            "-u" | "-U" | "--user" | "--proxy-user" => Expected::UserAndPassword,
            "-p" | "-a" if std::mem::take(&mut self.is_file_tool) => Expected::Anything,
            // A pod's `args` do not include the program, so only the value can show whether this is a password.
            "-p" | "-P" | "-a" | "-w" => Expected::Value(Sensitivity::Possible),
            _ if flag
                .strip_prefix("-p")
                .is_some_and(|rest| rest.contains(char::is_numeric) && looks_generated(rest)) =>
            {
                return Some(2);
            }
            _ if flag.starts_with("-u") && flag.contains(':') => return self.password_after_user(flag, 2),
            _ if flag.contains(char::is_whitespace) => Expected::Anything,
            _ => match Sensitivity::of(flag) {
                Sensitivity::None => Expected::Anything,
                sensitivity => Expected::Value(sensitivity),
            },
        };
        None
    }

    /// Finds the password in `user:password`. Programs other than curl take values such as `-u 1000:1000`, so for them
    /// the password must look like one.
    fn password_after_user(&self, argument: &str, start: usize) -> Option<usize> {
        let (user, password) = argument[start..].split_once(':')?;
        // The colon may belong to a URL or to a mark.
        if password.starts_with("//") || user.contains('[') {
            return None;
        }
        let sensitivity = if self.is_curl { Sensitivity::Password } else { Sensitivity::Possible };
        sensitivity.hides(password).then_some(start + user.len() + 1)
    }
}

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    let mut arguments = Arguments::default();
    let mut at = 0;
    while at < text.len() {
        let line_end = end_of_line(text, at);
        find_in_line(text, at, line_end, &mut arguments, found);
        if !text[at..line_end].ends_with('\\') {
            arguments = Arguments::default();
        }
        at = line_end + if text[line_end..].starts_with("\r\n") { 2 } else { 1 };
    }
}

fn find_in_line(text: &str, mut at: usize, line_end: usize, arguments: &mut Arguments, found: &mut Vec<Found>) {
    // After one quote that never closes, searching for the end of each later one could take quadratic time.
    let mut do_quotes_close = true;
    while let Some(skipped) = text[at..line_end].find(|c: char| !c.is_ascii_whitespace()) {
        let start = at + skipped;
        let word = text[start..line_end].split_ascii_whitespace().next().unwrap_or_default();
        let mut range = start..start + word.len();
        at = range.end;
        match word {
            "\\" => continue,
            "|" | "||" | "&&" | ";" | "&" | ">" | "<" => {
                *arguments = Arguments::default();
                continue;
            }
            _ => {}
        }

        // Quotes count only around a flag's value, so that the command inside `sh -c "…"` is searched too.
        let quote = if word.starts_with("-p") { start + 2 } else { start };
        let may_be_value = arguments.expects_value() || quote > start;
        let is_quoted = may_be_value && text[quote..].starts_with(['"', '\'']);
        let inner = if is_quoted && do_quotes_close { quoted(text, quote, line_end) } else { None };
        do_quotes_close &= !is_quoted || inner.is_some();
        match inner {
            Some(inner) if quote == start => range = inner,
            Some(inner) => range.end = inner.end + 1,
            None if may_be_value => {
                let end = end_of_word(text, start, line_end);
                range.end = start + text[start..end].trim_end_matches(';').len();
            }
            None => {}
        }

        at = at.max(range.end);
        if let Some(offset) = arguments.secret_in(&text[range.clone()]) {
            found.push(Found { trigger: start, range: range.start + offset..range.end });
        }
        if word.ends_with(';') {
            *arguments = Arguments::default();
        }
    }
}
