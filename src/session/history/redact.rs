//! Keeps data and secrets out of the history.

use std::ops::Range;

use regex::Regex;

const MAX_MESSAGE: usize = 300;
const SECRET_NAMES: [&str; 6] = ["password", "passwd", "secret", "token", "api_key", "apikey"];

/// A script without the logins in its addresses, or the texts that it gives names like `password`.
pub fn script(text: &str) -> String {
    let lowered = text.to_ascii_lowercase();
    let logins = text.match_indices("://").filter_map(|(start, mark)| {
        let start = start + mark.len();
        Some(start..start + up_to_break(&text[start..]).rfind('@')?)
    });
    let names = SECRET_NAMES.iter().flat_map(|name| lowered.match_indices(name));
    let mut secrets: Vec<_> = logins.chain(names.filter_map(|(start, _)| assigned(text, start))).collect();
    secrets.sort_by_key(|secret| secret.start);
    let (mut kept, mut end) = (String::new(), 0);
    for secret in secrets {
        if secret.start >= end {
            kept.extend([&text[end..secret.start], "…"]);
        }
        end = end.max(secret.end);
    }
    kept + &text[end..]
}

/// Where the value is, if the name at `start` is followed by `= "value"` or, as in a program's option, `=value`.
fn assigned(text: &str, start: usize) -> Option<Range<usize>> {
    let after_name = text[start..].trim_start_matches(|char: char| char.is_alphanumeric() || char == '_');
    let rest = after_name.trim_start().strip_prefix('=').filter(|rest| !rest.starts_with(['=', '>']))?;
    let value = rest.trim_start().trim_start_matches("f\"").trim_start_matches(['"', '\'']);
    let length = match rest[..rest.len() - value.len()].chars().last() {
        // Up to the line's last quote, for the value may hold escaped ones.
        Some(quote @ ('"' | '\'')) => value.lines().next()?.rfind(quote)?,
        Some(_) => return None,
        None => up_to_break(value).len(),
    };
    let start = text.len() - value.len();
    Some(start..start + length)
}

fn up_to_break(text: &str) -> &str {
    text.split(|char: char| char.is_whitespace() || "\"'".contains(char)).next().unwrap_or_default()
}

/// A message without any quotation, number, list or record that the script does not hold too.
/// Those are the forms in which messages show data and the values of parameters.
pub fn message(text: &str, script: &str) -> String {
    const VALUES: &str = r#""(?:[^"\\]|\\.)*"?…?|`[^`]*`?|[\[{].*|[^\s"`(]*[0-9/][^\s,;)]*"#;
    let hide = |found: &regex::Captures| {
        let (value, inner) = (&found[0], found[0].trim_matches(['"', '`']));
        match value.chars().next() {
            _ if script.contains(inner) => value.to_owned(),
            Some(mark @ ('"' | '`')) => format!("{mark}…{mark}"),
            _ => "…".into(),
        }
    };
    let first_line = text.lines().next().unwrap_or_default();
    let hidden = Regex::new(VALUES).map(|values| values.replace_all(first_line, hide)).unwrap_or_default();
    // Why something is not a time or a regex is told in a library's words, which quote it in other ways.
    let reason = hidden.find(" is not a ").and_then(|start| Some(start + hidden[start..].find(": ")?));
    hidden[..reason.unwrap_or(hidden.len())].chars().take(MAX_MESSAGE).collect()
}
