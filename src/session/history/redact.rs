//! Keeps data and secrets out of the history.

use regex::Regex;

const LONGEST_MESSAGE: usize = 300;
const SECRET_NAMES: [&str; 6] = ["password", "passwd", "secret", "token", "api_key", "apikey"];

/// A script without the logins in its addresses, or the texts that it gives names like `password`.
pub fn script(text: &str) -> String {
    let lowered = text.to_ascii_lowercase();
    // Compiling a regex takes longer than all the rest of recording a run.
    if !text.contains('@') && !SECRET_NAMES.iter().any(|name| lowered.contains(name)) {
        return text.into();
    }
    let names = SECRET_NAMES.join("|");
    let secrets = format!(
        r#"(?i-u)(://)(?u:[^\s"'@]+)(@)|((?:{names})\w* *= *")(?u:[^"\\\n]|\\.)*|((?:{names})\w* *= *')(?u:[^'\n]*)|((?:{names})\w*=)(?u:[^\s"'&=]+)"#
    );
    Regex::new(&secrets)
        .map_or_else(|_| String::new(), |secrets| secrets.replace_all(text, "${1}${3}${4}${5}…${2}").into())
}

/// A message without any quotation, number, list or record that the script does not hold too.
/// Those are the forms in which messages show data and the values of parameters.
pub fn message(text: &str, script: &str) -> String {
    const VALUES: &str = r#"(?s)"(?:[^"\\]|\\.)*"?…?|`[^`]*`?|[\[{].*|[^\s"`(]*[0-9/][^\s,;)]*"#;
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
    hidden.chars().take(LONGEST_MESSAGE).collect()
}
