//! Finds the secrets among a command's arguments: `--password x`, `mysql -px` and `curl -u user:x`.

use super::quotes::{end_of_word, quoted};
use super::{Found, end_of_line};
use crate::redact::names::{Sensitivity, is_among};
use crate::redact::values::looks_generated;

/// A short flag has no name that would give it away.
pub(super) const HINTS: &str = r#"[\s"']-[pPawuU] | --(?:proxy-)?user"#;

/// In `--password is required`, the flag is only being talked about.
const PROSE: &str = "is was must and or to for with in not flag option argument requires cannot can should instead";

/// Follows the arguments of one command, and tells which are secrets.
#[derive(Default)]
pub(in crate::redact) struct Arguments {
    /// The short flag with which the program takes a password, once its name has come.
    password_flag: Option<&'static str>,
    /// Whether the program takes the password only joined to its flag.
    is_joined_only: bool,
    is_curl: bool,
    /// The program's first `-p` or `-a` comes before the name of a file.
    is_file_tool: bool,
    expected: Expected,
}

#[derive(Default, Clone, Copy)]
enum Expected {
    #[default]
    Anything,
    Value(Sensitivity),
    UserAndPassword,
}

impl Arguments {
    /// Takes the next argument. If its end is a secret, returns where that starts.
    pub fn secret_in(&mut self, argument: &str) -> Option<usize> {
        let expected = std::mem::take(&mut self.expected);
        if argument.starts_with('-') {
            return self.flag(argument);
        }
        match expected {
            Expected::Value(sensitivity) => (!is_among(argument, PROSE) && sensitivity.hides(argument)).then_some(0),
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
            "curl" => return self.is_curl = true,
            "mkdir" | "cp" => return self.is_file_tool = true,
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
            // A pod names its program apart from its arguments, so the value alone has to tell.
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

    /// Other programs take `-u 1000:1000` or `-u redis://host`.
    fn password_after_user(&self, argument: &str, start: usize) -> Option<usize> {
        let (user, password) = argument[start..].split_once(':')?;
        // That colon may be a URL's or a mark's.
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
    // Once a quote has not closed, looking for the end of each later one could take quadratic time.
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
        // Only a flag's value is read as quoted, so that the command inside `sh -c "…"` is seen too.
        let quote = if word.starts_with("-p") { start + 2 } else { start };
        let may_be_value = arguments.expects_value() || quote > start;
        let is_quoted = may_be_value && text[quote..].starts_with(['"', '\'']);
        let inner = (is_quoted && do_quotes_close).then(|| quoted(text, quote, line_end)).flatten();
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
            found.push(Found { cause: start, range: range.start + offset..range.end });
        }
        if word.ends_with(';') {
            *arguments = Arguments::default();
        }
    }
}
