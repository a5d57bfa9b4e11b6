//! Rewords the parser's errors so that they say how to correct the file.

/// Returns the message of a YAML error, without its position.
pub fn for_yaml_error(error: &serde_saphyr::Error) -> String {
    let text = error.without_snippet().to_string();
    let message = text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message);
    if message.starts_with("cannot deserialize null") {
        "this key has no value".into()
    } else if message == "expected mapping start" {
        "expected `key: value`, with a plain space after the colon".into()
    } else {
        with_nearest_name(message)
    }
}

/// YAML reads a bare `*` as an alias and a bare `!` as a tag, so its own message for `- *.example.com` misleads.
pub fn for_unquoted_pattern(text: &str, line: Option<u64>) -> Option<String> {
    let line = text.lines().nth(usize::try_from(line?).ok()?.checked_sub(1)?)?.trim_start();
    let items = line.strip_prefix("- ").or_else(|| line.strip_prefix("watch:"))?;
    let is_bare = |item: &str| item == "*" || item.starts_with("*.") || item.starts_with('!');
    let has_bare = items.split([' ', ',', '[', ']']).any(is_bare);
    has_bare.then(|| r#"write a pattern or an exclusion in quotes, as in ["*", "!events"]"#.into())
}

/// Adds a suggestion to a message of serde's form "unknown field `x`, expected one of …". Others stay unchanged.
pub fn with_nearest_name(message: &str) -> String {
    let reworded = || {
        let (what, rest) = message.split_once("unknown ")?.1.split_once(" `")?;
        let (found, expected) = rest.split_once("`, expected ")?;
        let expected = expected.trim_start_matches("one of ").replace('`', "").replace(" or ", ", ");
        let valid: Vec<&str> = expected.split(", ").collect();
        Some(unknown(if what == "field" { "key" } else { what }, found, &valid))
    };
    reworded().unwrap_or_else(|| message.into())
}

/// Returns a message such as "unknown key `grase`; did you mean `grace`? Valid here: mode, grace".
pub fn unknown(what: &str, found: &str, valid: &[&str]) -> String {
    let similarity = |name: &str| strsim::jaro_winkler(&name.to_lowercase(), &found.to_lowercase());
    match valid.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(nearest) => {
            format!("unknown {what} `{found}`; did you mean `{nearest}`? Valid here: {}", valid.join(", "))
        }
        None => format!("unknown {what} `{found}`"),
    }
}
