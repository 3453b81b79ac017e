//! Reads the name of a `name=value` folder, as Hive, Spark and pandas write it.

use crate::data::Value;

pub const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";
pub const EMPTY_FOLDER: &str = "__EMPTY__";

/// The field and the value that a folder's name stands for.
pub fn level(folder: &str) -> Option<(String, Value)> {
    let (name, value) = folder.split_once('=').filter(|(name, _)| !name.is_empty())?;
    let value = match value {
        NULL_FOLDER => Value::Null,
        EMPTY_FOLDER => Value::auto(""),
        _ => Value::auto(&percent_decoded(value)),
    };
    Some((percent_decoded(name), value))
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| !digits.starts_with('+'));
        let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend_from_slice(&piece.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}
