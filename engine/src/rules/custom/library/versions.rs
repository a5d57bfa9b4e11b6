//! Kubernetes' functions on semantic versions, such as `semver('1.2.3').major()`.

use std::sync::Arc;

use cel::Value;
use cel::objects::Opaque;
use semver::{BuildMetadata, Version};

use super::{Failure, Function, Outcome, downcast};

/// Comparing two versions is charged as one step, so a version must be short.
const MAX_BYTES: usize = 256;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::global("semver", "semver(string) or semver(string, normalize)", 1..=2, |_, values| {
        Ok(Value::Opaque(Arc::new(parse_arguments(values)??)))
    }),
    Function::global("isSemver", "isSemver(string) or isSemver(string, normalize)", 1..=2, |_, values| {
        Ok(Value::Bool(parse_arguments(values)?.is_ok()))
    }),
    Function::method("major", "semver.major()", 0..=0, |_, values| number(values, |version| version.major)),
    Function::method("minor", "semver.minor()", 0..=0, |_, values| number(values, |version| version.minor)),
    Function::method("patch", "semver.patch()", 0..=0, |_, values| number(values, |version| version.patch)),
];

/// A version without its build metadata, which counts neither for order nor for equality.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Semver(Version);

impl Opaque for Semver {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Semver"
    }
}

impl Semver {
    /// With `normalize`, it also takes spellings such as `v1.2` and `1.02.3`.
    pub fn parse(text: &str, normalize: bool) -> Result<Semver, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a semantic version can have at most {MAX_BYTES} bytes"));
        }
        let parsed = if normalize { Version::parse(&normalized(text)) } else { Version::parse(text) };
        match parsed {
            Ok(version) => Ok(Semver(Version { build: BuildMetadata::EMPTY, ..version })),
            Err(error) => Err(format!("{text:.80?} is not a semantic version: {error}")),
        }
    }
}

/// Removes a `v` and leading zeros, and adds the minor and the patch number if they are missing.
fn normalized(text: &str) -> String {
    let without_zeros = |part: &str| match part.trim_start_matches('0') {
        rest if part.len() < 2 || rest.starts_with(|c: char| c.is_ascii_digit()) => {
            if rest.is_empty() { part } else { rest }.to_owned()
        }
        rest => format!("0{rest}"),
    };
    let mut parts = Vec::from_iter(text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(without_zeros));
    parts.resize(3, "0".into());
    parts.join(".")
}

fn parse_arguments(values: &[Value]) -> Result<Result<Semver, String>, Failure> {
    match values {
        [Value::String(text)] => Ok(Semver::parse(text, false)),
        [Value::String(text), Value::Bool(normalize)] => Ok(Semver::parse(text, *normalize)),
        _ => Err(Failure::WrongType),
    }
}

fn number(values: &[Value], part: fn(&Version) -> u64) -> Outcome {
    let [version] = values else { return Err(Failure::WrongType) };
    let number = part(&downcast::<Semver>(version)?.0);
    Ok(Value::Int(number.try_into().map_err(|_| format!("{number} is too large for an int"))?))
}
