//! Keeps data and secrets out of the history. It puts `…` in their place.

use std::ops::Range;

use regex::Regex;

const MAX_MESSAGE_CHARS: usize = 300;
const SECRET_NAMES: [&str; 6] = ["password", "passwd", "secret", "token", "api_key", "apikey"];

/// Removes the logins from a script's addresses, and the values that it gives to names like `password`.
pub fn script(text: &str) -> String {
    let mut secrets = Vec::new();
    for (position, mark) in text.match_indices("://") {
        let start = position + mark.len();
        if let Some(length) = first_word(&text[start..]).rfind('@') {
            secrets.push(start..start + length);
        }
    }
    let lower_case = text.to_ascii_lowercase();
    for name in SECRET_NAMES {
        secrets.extend(lower_case.match_indices(name).filter_map(|(start, _)| find_value(text, start)));
    }
    secrets.sort_by_key(|secret| secret.start);

    let mut redacted = String::new();
    let mut end = 0;
    for secret in secrets {
        // Secrets can overlap.
        if secret.start >= end {
            redacted.extend([&text[end..secret.start], "…"]);
        }
        end = end.max(secret.end);
    }
    redacted + &text[end..]
}

/// Finds the value of the name at `start`. It is written as `name = "value"`, or as `name=value` in an option.
fn find_value(text: &str, start: usize) -> Option<Range<usize>> {
    let after_name = text[start..].trim_start_matches(|char: char| char.is_alphanumeric() || char == '_');
    let rest = after_name.trim_start().strip_prefix('=').filter(|rest| !rest.starts_with(['=', '>']))?;
    let value = rest.trim_start().trim_start_matches("f\"").trim_start_matches(['"', '\'']);
    let before_value = &rest[..rest.len() - value.len()];
    let length = match before_value.chars().last() {
        // The value may contain escaped quotes, so all up to the line's last quote is removed.
        Some(quote @ ('"' | '\'')) => value.lines().next()?.rfind(quote)?,
        Some(_) => return None,
        None => first_word(value).len(),
    };
    let start = text.len() - value.len();
    Some(start..start + length)
}

/// The text before the first white space or quote.
fn first_word(text: &str) -> &str {
    text.split(|char: char| char.is_whitespace() || "\"'".contains(char)).next().unwrap_or_default()
}

/// Removes each quotation, number, list and record from a message, unless the script contains it too.
/// Those are the forms in which messages show data and the values of parameters.
pub fn message(text: &str, script: &str) -> String {
    const VALUES: &str = r#""(?:[^"\\]|\\.)*"?…?|`[^`]*`?|[\[{].*|[^\s"`(]*[0-9/][^\s,;)]*"#;
    let hide = |found: &regex::Captures| {
        let value = &found[0];
        match value.chars().next() {
            _ if script.contains(value.trim_matches(['"', '`'])) => value.to_owned(),
            Some(mark @ ('"' | '`')) => format!("{mark}…{mark}"),
            _ => "…".into(),
        }
    };
    let first_line = text.lines().next().unwrap_or_default();
    let redacted = Regex::new(VALUES).map(|values| values.replace_all(first_line, hide)).unwrap_or_default();
    // In "… is not a time: REASON", the reason comes from a library, which may quote data in other ways.
    let reason = redacted.find(" is not a ").and_then(|start| Some(start + redacted[start..].find(": ")?));
    redacted[..reason.unwrap_or(redacted.len())].chars().take(MAX_MESSAGE_CHARS).collect()
}
