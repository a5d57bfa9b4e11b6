//! A setting that one rule declares for itself.

use crate::RuleSettings;

/// A key under `rules.NAME` in the configuration.
///
/// A rule declares it as a `static` in its own file, lists it in `RuleInfo::parameters`, and reads it with
/// `Context::parameter`. The value is any YAML scalar, as text: `limit: 5` gives `"5"`.
#[derive(Debug)]
pub(crate) struct Parameter {
    /// The key, in camelCase.
    pub key: &'static str,
    /// The value when the configuration has none.
    pub default: &'static str,
    /// Checks a configured value when the configuration is loaded. The error tells the user what to write instead.
    pub validate: fn(&str) -> Result<(), &'static str>,
}

impl Parameter {
    /// The configured value, or the default.
    pub fn value<'a>(&self, settings: &'a RuleSettings) -> &'a str {
        settings.parameter(self.key).unwrap_or(self.default)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_default_is_valid() {
        for rule in crate::rules() {
            for parameter in rule.parameters {
                assert_eq!((parameter.validate)(parameter.default), Ok(()), "{}.{}", rule.name, parameter.key);
            }
        }
    }
}
